"""The name that each node of a log is shown under.

    Siamese/Sequential[encoder]/Linear[0]/input.1    ->  encoder/0/linear
    Siamese/Sequential[encoder]/Linear[0]/input.7    ->  encoder_1/0/linear
    TwoLists/Linear[0]/input                         ->  up.0/linear

A list of modules gets no scope. The layers of two lists often take turns, which would draw a loop.
"""

from __future__ import annotations

import re
from collections import defaultdict

from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.pytorch.logs.calls import Call
from tb_varhide.frameworks.pytorch.logs.log import Labels, Log, attribute_of, dotted
from tb_varhide.frameworks.pytorch.naming import distinct
from tb_varhide.model.kinds import Kind
from tb_varhide.model.names import join, leaf

_COUNTER = re.compile(r"\.[0-9]+$")  # which TorchScript adds to a Python name


def place_nodes(log: Log, root: Call) -> tuple[list[str], list[tuple[Call, str]]]:
    """Each node's place, and each call's."""
    homes = _homes(log, root)
    nodes_in = defaultdict(list)
    for node, home in enumerate(homes):
        nodes_in[home].append(node)
    places, scopes = [""] * len(homes), {root: ""}
    for call in root.walk():
        nodes = nodes_in[call]
        wanted = [_call_name(call, child) for child in call.children] + [_node_name(log, n) for n in nodes]
        names = [join(scopes[call], name) for name in distinct(wanted)]
        scopes.update(zip(call.children, names, strict=False))
        for node, name in zip(nodes, names[len(call.children) :], strict=True):
            places[node] = name
    return places, list(scopes.items())


def _homes(log: Log, root: Call) -> list[Call]:
    """The innermost call around each node. What does not compute goes with the first node that takes it."""
    graph = log.graph
    homes, first_call = dict[int, Call](), dict[Labels, Call]()
    for call in root.walk():
        homes.update(dict.fromkeys(call.steps, call))
        first_call.setdefault(call.module, call)
    homes.update(dict.fromkeys(log.kinds.nodes(Kind.INPUT | Kind.OUTPUT), root))
    for node in reversed(range(len(graph))):
        if node not in homes:
            homes[node] = next((homes[user] for user in graph.consumers[node] if user in homes), root)
    for node, fetch in log.fetches.items():
        users = [homes[user] for user in graph.consumers[node]]
        home = next((call for call in users if call.module == fetch.owner), None)
        homes[node] = home or first_call.get(fetch.owner) or next(iter(users), root)
    return [homes[node] for node in range(len(graph))]


def _call_name(caller: Call, call: Call) -> str:
    depth = len(caller.module)
    is_held = call.module[:depth] == caller.module and len(call.module) > depth
    return dotted(call.module[depth:]) if is_held else attribute_of(call.label)


def _node_name(log: Log, node: int) -> str:
    if node in log.fetches:
        return log.fetches[node].name or "weight"
    if log.kinds.has(node, Kind.OUTPUT):
        return "output"
    if log.kinds.has(node, Kind.INPUT):
        name = _COUNTER.sub("", leaf(log.graph.names[node]))
        return name if name.isidentifier() else "input"
    return ops.short_name(log.graph.ops[node]).replace("/", "_")
