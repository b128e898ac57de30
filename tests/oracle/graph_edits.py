"""Edits of a GraphDef that leave what it computes alone."""

from __future__ import annotations

import random
import re
from collections.abc import Callable, Iterator
from typing import Any

from tests.oracle.variants import MISLEADING


def shuffled(graph_def: Any, rng: random.Random) -> Any:
    result = type(graph_def).FromString(graph_def.SerializeToString())
    for nodes in _node_lists(result):
        places = {node.name: rng.random() for node in nodes}
        nodes.sort(key=lambda node: places[node.name])
    return result


def with_scope_renamed(
    graph_def: Any, rng: random.Random, kept: set[str]
) -> tuple[Any, str, str, Callable[[str], str]]:
    """One word is replaced wherever it names a scope, with any suffix. Gives the old and new word too."""
    nodes = [node for some in _node_lists(graph_def) for node in some]
    scopes = {_word(part) for node in nodes for part in node.name.split("/")[:-1]}
    leaves = {_word(node.name.rpartition("/")[2]) for node in nodes}
    # An op's own scope is part of the op. Under another name it would be a layer that the program lacks.
    old = rng.choice(
        sorted(scopes - (leaves - {"cond", "while"}) - {"batchnorm", "moments"} - kept) or ["none"]
    )
    new = rng.choice([word for word in (*MISLEADING, "stage") if _word(word) not in scopes | leaves])
    pattern = re.compile(rf"(?:^|(?<=[/^@])){re.escape(old)}(?=(?:_\d+)*(?:_grad(?:_\d+)*)?(?:$|[/:]))")

    def rename(name: str) -> str:
        return pattern.sub(new, name)

    result = type(graph_def).FromString(graph_def.SerializeToString())
    for node in (node for nodes in _node_lists(result) for node in nodes):
        node.name, node.input[:] = rename(node.name), map(rename, list(node.input))
        if "_class" in node.attr:
            node.attr["_class"].list.s[:] = [
                rename(name.decode()).encode() for name in node.attr["_class"].list.s
            ]
        for attr in {"frame_name", "shared_name"}.intersection(node.attr):
            node.attr[attr].s = rename(node.attr[attr].s.decode()).encode()
    for function in result.library.function:
        for argument in function.signature.input_arg:
            argument.name = rename(argument.name)
        for results in function.ret, function.control_ret:
            results.update({key: rename(name) for key, name in results.items()})
    return result, old, new, rename


def _node_lists(graph_def: Any) -> Iterator[Any]:
    yield graph_def.node
    yield from (function.node_def for function in graph_def.library.function)


def _word(part: str) -> str:
    return re.sub(r"(_\d+)*(_grad(_\d+)*)?$", "", part)
