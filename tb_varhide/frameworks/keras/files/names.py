"""The scopes of the calls within one model."""

from __future__ import annotations

import re
from collections.abc import Collection

from tb_varhide.frameworks.builder import GraphBuilder, Scope, safe_name

_NAMELESS = re.compile(r"^/|/$|/(?=/)")  # these would leave a scope without a name
_LONGEST = 200


class CallScopes:
    """A slash in a name opens a scope, unless a sibling has that scope's name: the layer would seem its part.

    `block/conv` lies in `block`. Beside a layer `block`, it is `block_conv`.
    """

    def __init__(self, builder: GraphBuilder, around: Scope, layers: Collection[str]) -> None:
        self._builder = builder
        self._siblings = {"/".join(map(safe_name, _parts(name))) for name in layers}
        self._opened = {"": around}

    def next(self, layer: str) -> Scope:
        path, (name, *parts) = "", _parts(layer)
        for part in parts:
            if (inner := f"{path}{safe_name(name)}") in self._siblings:
                name += f"/{part}"
                continue
            if f"{inner}/" not in self._opened:
                self._opened[f"{inner}/"] = self._builder.scope(name, self._opened[path])
            path, name = f"{inner}/", part
        return self._builder.scope(name, self._opened[path])


def _parts(name: str) -> list[str]:
    return _NAMELESS.sub(":", name[:_LONGEST]).split("/")
