"""Names that TensorFlow refuses, such as `编码器` or `my enc`. It traces with a stand-in for each."""

from __future__ import annotations

import re
from collections.abc import MutableSequence

from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.frameworks.builder import safe_name

_VALID = re.compile(r"[A-Za-z0-9.][A-Za-z0-9_.-]*")
_STAND_IN = re.compile(r"varhide(\d+)name")
# A function's arguments are named after scopes too, with no slash, and its signature keeps those names.
_STAND_IN_SCOPE = re.compile(r"varhide(\d+)name(?=(?:_\d+)?/)")


class StandIns:
    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def valid(self, name: str) -> str:
        if _VALID.fullmatch(name):
            return name
        return f"varhide{self._numbers.setdefault(safe_name(name), len(self._numbers))}name"

    def real(self, text: str, pattern: re.Pattern[str] = _STAND_IN) -> str:
        return pattern.sub(lambda match: list(self._numbers)[int(match[1])], text)

    def put_back(self, graph_def: GraphDef) -> None:
        if not self._numbers:
            return
        bodies = [(function.node_def, _STAND_IN_SCOPE) for function in graph_def.library.function]
        for nodes, pattern in [(graph_def.node, _STAND_IN), *bodies]:
            for node in nodes:
                node.name = self.real(node.name, pattern)
                node.input[:] = [self.real(text, pattern) for text in node.input]
                if "_class" in node.attr:
                    colocated: MutableSequence[bytes] = node.attr["_class"].list.s
                    colocated[:] = [self.real(text.decode(), pattern).encode() for text in colocated]
        for function in graph_def.library.function:
            for results in (function.ret, function.control_ret):
                results.update({key: self.real(text, _STAND_IN_SCOPE) for key, text in results.items()})
