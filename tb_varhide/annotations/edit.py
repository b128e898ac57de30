"""Change the names, inputs and attrs of the nodes that stay, and record what they were."""

from __future__ import annotations

import operator
from collections.abc import MutableMapping
from itertools import compress

import numpy as np
from tensorboard.compat.proto.attr_value_pb2 import AttrValue
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.node_def_pb2 import NodeDef

from tb_varhide.annotations import keys
from tb_varhide.model.columns import Columns
from tb_varhide.model.graph import MISSING, Flags, members
from tb_varhide.model.inputs import CONTROL, are_plain_names, format_input
from tb_varhide.passes.draft import Draft

_COLOCATION = b"loc:@"
_ORIGINAL_CLASS = keys.ORIGINAL_ATTRS["_class"]
_READ_ONLY = "_read_only_resource_inputs"


class NodeEditor:
    def __init__(self, draft: Draft) -> None:
        self.draft, self.graph = draft, draft.graph
        self.texts = draft.graph.input_texts(draft.names)
        self.kept: list[bool] = draft.kept_edges.tolist()
        self.removed: list[bool] = draft.removed.tolist()
        self.bridges: dict[int, list[str]] = {}
        for source, port, target in draft.bridges:
            self.bridges.setdefault(target, []).append(format_input(draft.names[source], port))

    def edit(self, out: GraphDef, positions: list[int]) -> tuple[Columns, bool]:
        """Gives the new wiring, and whether anything changed."""
        draft, graph = self.draft, self.graph
        renamed = np.fromiter(map(operator.ne, draft.names, graph.names), bool, len(graph))
        follows = graph.flags()
        follows[graph.targets[renamed[graph.sources] & (graph.sources != MISSING)]] = True
        any_moved = bool(renamed.any() or draft.removed.any())
        top_level = len(graph.positions)
        stays, rewired = ~draft.removed, self._rewired(follows)

        new_inputs: dict[int, list[str]] = {}
        for node in members(rewired[:top_level]):
            definition = out.node[positions[node]]
            originals = [text.encode() for text in definition.input[:]]
            definition.attr[keys.ORIGINAL_INPUTS].list.s.extend(originals)
            new_inputs[node] = self._rewire(definition, node)
        for node in range(top_level, len(graph)):
            if stays[node]:
                new_inputs[node] = self._adopt(out.node[positions[node]], node)

        if any_moved:
            self._follow_renames(out, positions, renamed, follows & ~rewired)
        return self._columns(new_inputs), any_moved or bool(rewired.any())

    def _follow_renames(self, out: GraphDef, positions: list[int], renamed: Flags, follows: Flags) -> None:
        """Nearly every node runs this, so it is flat. Setting an item costs a third of setting a slice."""
        graph, texts, original_name = self.graph, self.texts, keys.ORIGINAL_NAME
        definitions = map(out.node.__getitem__, positions[: len(graph.positions)])
        counts = np.where(follows, graph.input_counts, 0).tolist()  # of the inputs to set
        columns = (definitions, graph.first_edge, counts, renamed.tolist(), graph.names, self.draft.names)
        rows = compress(zip(*columns, strict=False), (~self.draft.removed).tolist())
        for definition, first, count, is_renamed, old_name, name in rows:
            if count == 1:
                definition.input[0] = texts[first]
            elif count == 2:
                inputs = definition.input
                inputs[0], inputs[1] = texts[first], texts[first + 1]
            elif count:
                definition.input[:] = texts[first : first + count]
            attrs = definition.attr
            if is_renamed:
                attrs[original_name].s = old_name.encode()
                definition.name = name
            if "_class" in attrs:
                self._move_colocation(attrs)

    def _columns(self, new_inputs: dict[int, list[str]]) -> Columns:
        """The wiring of the nodes that stay. Runs of nodes that have no `new_inputs` are copied whole."""
        draft, graph = self.draft, self.graph
        counts = graph.input_counts.copy()
        inputs: list[str] = []
        copied_to = 0
        for node in sorted([*new_inputs, *members(draft.removed)]):
            inputs += self.texts[copied_to : graph.first_edge[node]]
            inputs += new_inputs.get(node, ())
            copied_to = graph.first_edge[node + 1]
        inputs += self.texts[copied_to:]
        counts[list(new_inputs)] = list(map(len, new_inputs.values()))
        stays = (~draft.removed).tolist()
        names, ops = list(compress(draft.names, stays)), list(compress(graph.ops, stays))
        return Columns(names, ops, inputs, counts[~draft.removed].tolist())

    def _rewired(self, follows: Flags) -> Flags:
        """The nodes whose original inputs cannot be told from their new ones and the original names."""
        draft, graph, top_level = self.draft, self.graph, self.draft.analysis.top_level
        rewired = graph.flags([*graph.targets[~draft.kept_edges].tolist(), *self.bridges])
        if draft.inlined:
            calls = [node for node in draft.analysis.expansion.calls if node < len(top_level)]
            rewired[calls] = True
            rewired[[consumer for call in calls for consumer in top_level.consumers[call]]] = True
        if draft.names != graph.names and not (are_plain_names(graph.names) and are_plain_names(draft.names)):
            rewired[:] = True
        rewired[graph.targets[list(graph.missing)]] |= follows[graph.targets[list(graph.missing)]]
        return rewired & ~draft.removed

    def _rewire(self, definition: NodeDef, node: int) -> list[str]:
        edges, attrs = self.graph.edges_into(node), definition.attr
        kept = [edge for edge in edges if self.kept[edge]]
        data = [self.texts[edge] for edge in kept if self.graph.ports[edge] != CONTROL]
        control = [self.texts[edge] for edge in kept if self.graph.ports[edge] == CONTROL]
        direct = set(data)
        inputs = data + [text for text in self.bridges.get(node, ()) if text not in direct] + control
        definition.input[:] = inputs
        if _READ_ONLY in attrs:
            is_expanded = self.draft.inlined and node in self.draft.analysis.expansion.calls
            place = {} if is_expanded else {edge - edges.start: i for i, edge in enumerate(kept)}
            positions = attrs[_READ_ONLY].list.i[:]
            if (renumbered := [place[i] for i in positions if i in place]) != positions:
                attrs[keys.ORIGINAL_ATTRS[_READ_ONLY]].CopyFrom(attrs[_READ_ONLY])
                attrs[_READ_ONLY].list.i[:] = renumbered
        return inputs

    def _adopt(self, definition: NodeDef, node: int) -> list[str]:
        """Make a function's node a node of the graph."""
        definition.name = self.draft.names[node]
        definition.attr[keys.ADDED].b = True
        for key in keys.ORIGINAL_ATTRS:  # they speak of the body's names and inputs
            definition.attr.pop(key, None)
        return self._rewire(definition, node)

    def _move_colocation(self, attrs: MutableMapping[str, AttrValue]) -> None:
        value = attrs["_class"]
        stored = value.list.s
        if len(stored) == 1 and (moved := self._colocation(entry := stored[0])):  # nearly all
            if moved != entry:
                attrs[_ORIGINAL_CLASS].CopyFrom(value)
                stored[0] = moved
        elif (kept := [new for new in map(self._colocation, stored) if new is not None]) != stored[:]:
            attrs[_ORIGINAL_CLASS].CopyFrom(value)
            stored[:] = kept

    def _colocation(self, entry: bytes) -> bytes | None:
        """What an entry of `_class` becomes. None if its node is removed."""
        name = entry.removeprefix(_COLOCATION)
        if name == entry or (node := self.graph.index.get(name.decode(errors="replace"))) is None:
            return entry
        return None if self.removed[node] else _COLOCATION + self.draft.names[node].encode()
