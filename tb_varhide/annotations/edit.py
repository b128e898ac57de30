"""Change the names, inputs and attrs of the nodes that stay, and record what they were."""

from __future__ import annotations

import numpy as np
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.node_def_pb2 import NodeDef

from tb_varhide.annotations import keys
from tb_varhide.graph.core import MISSING, Flags, members
from tb_varhide.graph.inputs import CONTROL, format_input, is_plain_name, rename_input
from tb_varhide.passes.draft import Draft

_COLOCATION = "loc:@"
_READ_ONLY = "_read_only_resource_inputs"


class NodeEditor:
    def __init__(self, draft: Draft) -> None:
        self.draft, self.graph = draft, draft.graph
        self.sources: list[int] = draft.graph.sources.tolist()
        self.ports: list[int] = draft.graph.ports.tolist()
        self.kept: list[bool] = draft.kept_edges.tolist()
        self.bridges: dict[int, list[str]] = {}
        for source, port, target in draft.bridges:
            self.bridges.setdefault(target, []).append(format_input(draft.names[source], port))

    def edit(self, out: GraphDef, positions: list[int]) -> bool:
        draft, graph, names = self.draft, self.graph, self.draft.names
        renamed = np.array([new != old for new, old in zip(names, graph.names, strict=True)], bool)
        follows = graph.flags(graph.targets[renamed[graph.sources] & (graph.sources != MISSING)].tolist())
        rewired = self._rewired(follows)
        top_level = len(graph.positions)
        any_moved = bool(renamed.any() or draft.removed.any())
        is_renamed, does_follow, is_rewired = renamed.tolist(), follows.tolist(), rewired.tolist()
        for node in members(~draft.removed):
            definition = out.node[positions[node]]
            attrs = definition.attr
            if node >= top_level:
                self._adopt(definition, node)
                continue
            if is_rewired[node]:
                attrs[keys.ORIGINAL_INPUTS].list.s.extend([text.encode() for text in definition.input[:]])
                self._rewire(definition, node)
            elif does_follow[node]:
                self._follow_renames(definition, node)
            if is_renamed[node]:
                attrs[keys.ORIGINAL_NAME].s = graph.names[node].encode()
                definition.name = names[node]
            if any_moved and "_class" in attrs:
                self._move_colocation(definition)
        return bool(any_moved or rewired.any())

    def _rewired(self, follows: Flags) -> Flags:
        """The nodes whose original inputs cannot be told from their new ones and the original names."""
        draft, graph, top_level = self.draft, self.graph, self.draft.analysis.top_level
        rewired = graph.flags([*graph.targets[~draft.kept_edges].tolist(), *self.bridges])
        if draft.inlined:
            calls = [node for node in draft.analysis.expansion.calls if node < len(top_level)]
            rewired[calls] = True
            rewired[[consumer for call in calls for consumer in top_level.consumers[call]]] = True
        if not all(map(is_plain_name, [*graph.names, *draft.names])):
            rewired[:] = True
        rewired[graph.targets[list(graph.missing)]] |= follows[graph.targets[list(graph.missing)]]
        return rewired & ~draft.removed

    def _follow_renames(self, definition: NodeDef, node: int) -> None:
        old, new, first = self.graph.names, self.draft.names, self.graph.first_edge[node]
        inputs = definition.input
        for position, text in enumerate(inputs[:]):
            source = self.sources[first + position]
            if new[source] is not old[source]:
                inputs[position] = rename_input(text, old[source], new[source])

    def _rewire(self, definition: NodeDef, node: int) -> None:
        edges = self.graph.edges_into(node)
        kept = [edge for edge in edges if self.kept[edge]]
        data = [self._text(edge) for edge in kept if self.ports[edge] != CONTROL]
        control = [self._text(edge) for edge in kept if self.ports[edge] == CONTROL]
        bridges = [text for text in self.bridges.get(node, ()) if text not in data]
        definition.input[:] = data + bridges + control
        if _READ_ONLY in definition.attr:
            is_expanded = self.draft.inlined and node in self.draft.analysis.expansion.calls
            place = {} if is_expanded else {edge - edges.start: i for i, edge in enumerate(kept)}
            positions = definition.attr[_READ_ONLY].list.i[:]
            if (renumbered := [place[i] for i in positions if i in place]) != positions:
                _keep_original(definition, _READ_ONLY)
                definition.attr[_READ_ONLY].list.i[:] = renumbered

    def _text(self, edge: int) -> str:
        if self.sources[edge] == MISSING:
            return self.graph.missing[edge]
        return format_input(self.draft.names[self.sources[edge]], self.ports[edge])

    def _adopt(self, definition: NodeDef, node: int) -> None:
        """Make a function's node a node of the graph."""
        definition.name = self.draft.names[node]
        for key in keys.ORIGINAL_ATTRS:  # they speak of the body's names and inputs
            if key in definition.attr:
                del definition.attr[key]
        self._rewire(definition, node)
        definition.attr[keys.ADDED].b = True

    def _move_colocation(self, definition: NodeDef) -> None:
        entries = definition.attr["_class"].list.s[:]
        moved = []
        for entry in entries:
            text = entry.decode(errors="replace")
            node = self.graph.index.get(text[len(_COLOCATION) :]) if text.startswith(_COLOCATION) else None
            if node is None:
                moved.append(entry)
            elif not self.draft.removed[node]:
                moved.append((_COLOCATION + self.draft.names[node]).encode())
        if moved != entries:
            _keep_original(definition, "_class")
            definition.attr["_class"].list.s[:] = moved


def _keep_original(definition: NodeDef, key: str) -> None:
    definition.attr[keys.ORIGINAL_ATTRS[key]].CopyFrom(definition.attr[key])
