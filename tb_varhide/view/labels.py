"""What is written on a box."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from functools import cached_property

import numpy as np

from tb_varhide.analysis.blocks.naming import GroupNames
from tb_varhide.analysis.blocks.parts import Part
from tb_varhide.analysis.blocks.titles import Titles, indexed
from tb_varhide.analysis.structure import Structure
from tb_varhide.model.graph import Ints
from tb_varhide.model.kinds import Kind
from tb_varhide.model.modules import Holding, Module
from tb_varhide.model.names import bare_op, join, leaf, stem
from tb_varhide.model.scopes import ROOT
from tb_varhide.model.tensors import Shape, format_shape, output_shape
from tb_varhide.model.variables import Variable
from tb_varhide.view.alerts import IN_PART, Alerts
from tb_varhide.view.chips import MOST_CHIPS, node_chips, variable_chips
from tb_varhide.view.groups import FEW_CALLS, Entry, Groups
from tb_varhide.view.marks import HOLDS, SHARES, SHARES_SOME, Marks
from tb_varhide.view.model import Box, BoxKind, Chip
from tb_varhide.view.numbers import Figures
from tb_varhide.view.picture import Picture
from tb_varhide.view.remainder import Remainder
from tb_varhide.view.sizes import Sizes, size_text, weights_text
from tb_varhide.wording import counted

_MOST_CLASSES = 4
_MOST_LISTED_OPS = 2
_GROUP_KINDS: dict[str, BoxKind] = {
    "layer": "layer",
    "op group": "group",
    "block": "block",
    "row": "block",
    "series": "stack",
}
_NOUNS = {"input": "input", "output": "output", "scope": "scope", "op group": "group"}


class Labels:
    def __init__(
        self, picture: Picture, groups: Groups, structure: Structure, sizes: Sizes, alerts: Alerts
    ) -> None:
        self._sizes, self.alerts, self.numbers = sizes, alerts, sizes.numbers
        self._picture, self._groups, self._structure = picture, groups, structure
        self._analysis, self._graph = picture.analysis, picture.graph
        self._marks, self._names = Marks(structure), GroupNames(groups.levels)
        self._titles = Titles(groups.levels, self._names)

    def chips(self, remainder: Remainder, node: int) -> list[Chip]:
        return node_chips(remainder, self._structure, node)

    def entry(self, entry: Entry) -> Box:
        part = self._groups.part(entry)
        drawn = self._group(entry) if isinstance(entry, Part) else self._plain(entry, part)
        weights = self.weights(part)
        drawn.frozen, drawn.optimizers = self._marks.frozen(weights), self._marks.optimizers(weights)
        drawn.finding, drawn.verdict = self.alerts.finding_text(weights), self.alerts.verdict_text(weights)
        if self._has_failed(part):
            drawn.finding, drawn.detail = "fails", self._size(part)  # it gave no shape
        if drawn.badge or drawn.call:
            drawn.module = self._marks.colour(part.weights)
        return drawn

    def weights(self, part: Part) -> Collection[Holding]:
        weights = self._sizes.weights(self._picture, part)
        if part.kind != "variable" and not (part.members and part.members[0].kind == "variable"):
            return weights
        nodes = (node for one in part.plain() for node in self._groups.levels.nodes_in(one.box).tolist())
        return weights | dict.fromkeys(weight for node in nodes for weight in self._unused_weights(node))

    def figures(self, entry: Entry) -> Figures:
        part = self._groups.part(entry)
        return self.numbers.of(self.weights(part), self.ops(part))

    def ops(self, part: Part) -> Ints:
        nodes = np.concatenate([self._groups.levels.nodes_in(one.box) for one in part.plain()])
        return self._sizes.ops_among(self._picture, nodes)

    def opened(self, entry: Entry, box: Box) -> Box:
        """A header keeps its count. What holds for some boxes inside is theirs to say, if all are drawn."""
        size = self._size(self._groups.part(entry))
        box.open, box.chips, box.detail = True, [], size if size != box.caption else ""
        if box.badge and box.badge.startswith((SHARES_SOME, HOLDS)):
            box.badge, box.module = box.badge if box.page else None, None
        if box.finding and box.finding.startswith(IN_PART) and not box.page:
            box.finding = None
        return box

    def title(self, box: Box) -> str:
        """A call's label is its module's, which tells nothing in a list of its calls."""
        return leaf(box.name) if box.call and not box.badge else box.label

    def span(self, entries: list[Entry]) -> tuple[str, str]:
        """The full name and the label of entries in a row."""
        first, last = self.entry(entries[0]), self.entry(entries[-1])
        if len(entries) == 1:
            return first.name + " …", self.title(first)
        end = leaf(last.name).rpartition(" … ")[2]
        words = (self.title(first).partition(" … ")[0], self.title(last).rpartition(" … ")[2])
        return f"{first.name.partition(' … ')[0]} … {end}", " … ".join(dict.fromkeys(words))

    def _has_failed(self, part: Part) -> bool:
        failed, picture = self._analysis.failed_scope, self._picture
        boxes = (one.box for one in part.plain() if picture.is_scope(one.box))
        return failed is not None and any(failed in picture.original_scopes(box) for box in boxes)

    def _plain(self, box: int, part: Part) -> Box:
        picture = self._picture
        name = picture.name(box)
        drawn = Box(picture.key(box), name, leaf(name) or name, "", "scope")
        if picture.is_scope(box):
            self._describe_scope(drawn, box, part)
        else:
            self._describe_node(drawn, picture.node_of(box), part)
        if part.is_leaf or drawn.kind == "layer":
            self._add_settings(drawn, box)
        self._mark_calls(drawn, box)
        self._retitle(drawn, box, part)
        if (
            not (drawn.badge or drawn.call)
            and part.uses > len(part.weights)
            and (scope := picture.original_scope(box))
        ):
            drawn.badge = self._marks.inner_calls(scope, part.weights)
        return drawn

    def _add_settings(self, drawn: Box, box: int) -> None:
        """Ops stay white, so that the layers stand out."""
        if drawn.kind == "junction" or not (settings := self.numbers.settings(self._picture, box)):
            return
        if drawn.kind in ("layer", "scope", "module", "block"):
            unnamed = settings.family if settings.gist and not drawn.op else None  # "dense 8, relu"
            drawn.family, drawn.gist = settings.family, " ".join(filter(None, [unnamed, settings.gist]))
        elif drawn.kind == "op" and settings.family != "dense":  # its weight's shape gives its width
            drawn.gist = settings.gist

    def _retitle(self, drawn: Box, box: int, part: Part) -> None:
        """One who opens a layer or a group of ops wants the ops' own names."""
        if drawn.kind != "op":
            drawn.label = indexed(drawn.label, self._picture.stated(box))
        elif title := self._titles.of_op(part):
            outer = self._groups.outer(box)
            if outer == ROOT or not self._groups.part(outer).is_leaf:
                drawn.label, drawn.caption = title, ""

    def _mark_calls(self, drawn: Box, box: int) -> None:
        picture, marks, paths = self._picture, self._marks, self._structure.paths
        scope, is_folding = picture.original_scope(box), picture.draft.options.fold != "never"
        if module := picture.module(box):
            drawn.badge = marks.times(module.calls)
        elif scope is None:
            return
        elif number := picture.call_number(box):
            outer = picture.parent(box)
            drawn.call, drawn.label = number, picture.scopes.leaves[picture.draft.tree.of_scope[scope]]
            if picture.holds_calls(outer):
                drawn.label = picture.scopes.leaves[outer]
                is_one_of_many = picture.holds_calls(outer) > FEW_CALLS
                drawn.caption = f"call {number}" if is_one_of_many else drawn.caption
            else:
                drawn.badge = marks.one_call(scope, number, len(picture.draft.split[scope]))
        elif scope in paths.numbered and len(paths.numbered[scope][0].calls) > 1:
            family, drawn.call = paths.numbered[scope]
            drawn.badge = marks.one_call(scope, drawn.call, len(family.calls))
            drawn.label = self._analysis.scopes.leaves[family.home] if is_folding else drawn.label
        else:
            drawn.badge = marks.badge(scope)
            drawn.call = marks.place_among_calls(scope) if drawn.badge == SHARES else None
            if is_folding and (stated := picture.stated(box)) and stem(drawn.label) == leaf(stated.path):
                drawn.label = leaf(stated.path)

    def _describe_scope(self, drawn: Box, box: int, part: Part) -> None:
        picture, stated = self._picture, self._picture.stated(box)
        drawn.open, drawn.device = False, self._devices[box]
        if picture.holds_calls(box) or picture.is_function(box):
            drawn.kind = "module" if picture.holds_calls(box) else "function"
        elif stated and (stated.is_layer or part.is_leaf):
            drawn.kind = "layer"
        elif part.kind == "op" and not part.has_weights:
            drawn.kind = "group"
        size, shape = self._size(part), shape_text(part.shape)
        if stated and stated.class_name:
            drawn.op = drawn.caption = stated.class_name
            drawn.detail = _joined(shape, size or (self._layer_count(part) if part.weights else ""))
            return
        variables = picture.variables_in(box) if part.is_leaf and len(part.weights) <= MOST_CHIPS else []
        drawn.caption = size or size_text(self._analysis, variables) or self._ops_in(part)
        drawn.detail = shape if part.has_weights else ""
        if len(variables) <= MOST_CHIPS and not picture.holds_calls(box):
            drawn.chips = variable_chips(self._structure, variables)

    def _unused_weights(self, node: int) -> list[Variable]:
        """Those that a variable's node stands for, since no call reads them."""
        unused, usage = self.alerts.unused.get(node), self._analysis.usage
        if isinstance(unused, Module) and self._picture.draft.options.hide_variable_edges:
            return [variable for variable in unused.variables if usage[variable].kind == "weight"]
        variable = self._analysis.program.carriers.get(node)
        return (
            [variable]
            if variable and usage[variable].kind == "weight" and not usage[variable].forward
            else []
        )

    def _ops_in(self, part: Part) -> str:
        if len(ops := self.ops(part)) > _MOST_LISTED_OPS:
            return counted(len(ops), "op")
        return _tally(Counter(bare_op(self._graph.ops[node]) for node in ops))

    def _describe_node(self, drawn: Box, node: int, part: Part) -> None:
        graph, picture = self._graph, self._picture
        if picture.draft.removed[node]:
            drawn.kind, drawn.label = "junction", ""
            return
        definition, variable = graph.definition(node), self._analysis.program.carriers.get(node)
        drawn.op, drawn.device, drawn.kind = graph.ops[node], definition.device or None, "op"
        drawn.caption = "" if stem(drawn.label).lower() == bare_op(drawn.op).lower() else drawn.op
        if (
            isinstance(unused := self.alerts.unused.get(node), Module)
            and picture.draft.options.hide_variable_edges
        ):
            drawn.kind, drawn.name, drawn.label, drawn.op = "layer", unused.path, leaf(unused.path), None
            drawn.caption, drawn.detail = (unused.facts and unused.facts.class_name) or "", self._size(part)
        elif variable and node in variable.nodes:
            drawn.kind, drawn.caption = "variable", variable_chips(self._structure, [variable])[0].text
        elif node in picture.outputs:
            flow = self._analysis.flow  # no arrow leads to what the input has no part in
            origin = "" if flow.active[node] or flow.weighted[node] or flow.gradient[node] else "constant"
            drawn.kind, drawn.label, drawn.caption = "output", picture.outputs[node], origin
        elif picture.is_closed_layer[node]:
            drawn.kind, drawn.caption = "layer", drawn.op
            drawn.detail = _joined(shape_text(part.shape), self._size(part))
        if self._analysis.kinds.has(node, Kind.INPUT):
            drawn.kind, drawn.detail = "input", ""
            shape = output_shape(definition)  # even "?x?" tells more than its op type
            drawn.caption = format_shape(shape) if shape else drawn.caption

    def _group(self, group: Part) -> Box:
        picture, kind = self._picture, _GROUP_KINDS[group.kind]
        drawn = Box(
            self._groups.key(group), "", self._names.of(group), self._classes(group), kind, open=False
        )
        if group.has_weights:
            drawn.detail = _joined(shape_text(group.shape), self._size(group))
        drawn.badge = self._sharing(group)
        if group.kind == "block" and (blocks := _blocks_in(group)) > 1:
            drawn.caption = counted(blocks, "block")
        elif group.kind == "block" and group.products == 1:  # it stays closed, so it speaks for its layer
            self._add_settings(drawn, next(part.box for part in group.plain() if part.products))
        elif group.kind in ("row", "series"):
            self._describe_repeats(drawn, group)
        drawn.name = join(picture.name(picture.parent(group.box)), drawn.label)
        if group.kind == "op group":  # its label is often the name of an op within it
            drawn.name += f" ({self._names.span(group)})"
        elif drawn.label == self._names.of(group):
            drawn.label = self._titles.of(group)
        return drawn

    def _describe_repeats(self, drawn: Box, group: Part) -> None:
        first, count, picture = group.members[0], len(group.members), self._picture
        if picture.call_number(first.box) and picture.holds_calls(picture.parent(first.box)):
            drawn.caption, drawn.badge = counted(count, "call"), None
        elif group.shared and all(member.shared == group.weights.keys() for member in group.members):
            drawn.label = self._marks.module_names(group.weights) or self._titles.of(first)
            drawn.caption, drawn.badge = counted(count, "step"), self._marks.times_of(group.weights, count)
        elif group.kind == "row" and self._shares_constants(group):
            drawn.kind, drawn.caption, drawn.badge = "stack", counted(count, "step"), "shares constants"
        elif group.kind == "row":
            drawn.repeats, drawn.caption = count, self._classes(first)
        elif group.name:
            drawn.label, drawn.caption = counted(count, group.name), ""
        else:
            drawn.caption = counted(count, "layer" if first.has_weights else _NOUNS.get(first.kind, "op"))

    def _shares_constants(self, row: Part) -> bool:
        """The weights of a frozen graph are constants, and its steps may all apply the same."""
        graph, levels, analysis = self._graph, self._groups.levels, self._analysis

        def constants(block: Part) -> set[int]:
            nodes = (node for part in block.plain() for node in levels.nodes_in(part.box).tolist())
            products = (node for node in nodes if analysis.kinds.has(node, Kind.APPLY))
            return {
                source for n in products for source in graph.inputs[n] if not analysis.flow.active[source]
            }

        return not row.weights and not constants(row.members[0]).isdisjoint(constants(row.members[1]))

    def _sharing(self, group: Part) -> str | None:
        outer = self._picture.parent(group.box)
        return self._marks.sharing(group, self._picture.original_scope(outer) or ROOT)

    def _classes(self, part: Part) -> str:
        """What a box without a name of its own is made of."""
        classes = Counter(self._names.class_of(one) for one in part.plain() if one.kind != "variable")
        if len(classes) > _MOST_CLASSES:
            return counted(len(self.ops(part)), "op") if part.kind == "op group" else self._layer_count(part)
        return _tally(classes)

    def _layer_count(self, part: Part) -> str:
        if not part.members:
            return counted(len(part.weights), "layer") if not part.is_leaf else ""
        return counted(_layers_in(part), "layer")

    def _size(self, part: Part) -> str:
        size = weights_text(self._analysis, self.weights(part))
        return f"{size} in all" if size and part.kind in ("row", "series") else size

    @cached_property
    def _devices(self) -> list[str | None]:
        """Of each scope, where all its placed nodes agree."""
        picture, scopes = self._picture, self._picture.scopes
        numbers: dict[str, int] = {"": 0}
        of_nodes = np.array(
            [numbers.setdefault(self._graph.definition(n).device, len(numbers)) for n in picture.nodes]
        )
        placed = of_nodes > 0
        low, high = np.full(len(scopes), len(numbers)), np.zeros(len(scopes), int)
        for extreme, combine in ((low, np.minimum), (high, np.maximum)):
            combine.at(extreme, scopes.node_scopes[placed], of_nodes[placed])
            scopes.pass_up(extreme, combine)
        names = list(numbers)
        return [names[number] or None for number in np.where(low == high, high, 0).tolist()]


def shape_text(shape: Shape | None) -> str:
    """Nothing for a shape that says only "?". Old graphs state no dimensions for an unknown one."""
    return format_shape(shape) if shape and max(shape) >= 0 else ""


def _layers_in(part: Part) -> int:
    if part.members and part.kind != "layer":
        return sum(map(_layers_in, part.members))
    return part.kind == "scope" or part.has_weights


def _blocks_in(part: Part) -> int:
    """0 if it has a layer of its own, such as one that joins branches."""
    if any(member.is_leaf for member in part.members):
        return 0
    return sum(len(member.members) if member.kind == "row" else 1 for member in part.members)


def _tally(counts: Counter[str]) -> str:
    return ", ".join(name if count == 1 else f"{count} {name}" for name, count in counts.items())


def _joined(*texts: str) -> str:
    return ", ".join(filter(None, texts))
