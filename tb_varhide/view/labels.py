"""What is written on a box: its caption, its badge and its chips."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from tb_varhide.analysis import Analysis
from tb_varhide.analysis.describe import variable_label
from tb_varhide.analysis.structure import Structure
from tb_varhide.model.constants import constant_text
from tb_varhide.model.graph import members
from tb_varhide.model.kinds import Kind
from tb_varhide.model.modules import Family, Holding
from tb_varhide.model.names import is_within, join, leaf, stem
from tb_varhide.model.tensors import format_shape, output_shape
from tb_varhide.model.variables import Variable
from tb_varhide.view.model import Box, BoxKind, Chip
from tb_varhide.view.picture import Picture
from tb_varhide.view.stacks import Entry, Stack
from tb_varhide.wording import abbreviated, counted

_MOST_CHIPS = 4


class Labels:
    def __init__(self, picture: Picture, structure: Structure) -> None:
        self._picture, self._structure = picture, structure
        self._analysis, self._graph = picture.analysis, picture.graph

    def entry(self, entry: Entry) -> Box:
        return self.stack(entry) if isinstance(entry, Stack) else self.box(entry)

    def box(self, box: int) -> Box:
        picture = self._picture
        name = picture.name(box)
        drawn = Box(picture.key(box), name, leaf(name) or name, "", "scope")
        if picture.is_scope(box):
            self._describe_scope(drawn, box)
        else:
            self._describe_node(drawn, picture.node_of(box))
        if module := picture.module(box):
            drawn.badge, drawn.module = (
                f"x{self._call_count(module)}",
                self._colour(box),
            )
        elif (scope := picture.original_scope(box)) is not None and (badge := self._badge(scope)):
            drawn.badge, drawn.module = badge, self._colour(box)
        return drawn

    def stack(self, stack: Stack) -> Box:
        picture, members = self._picture, stack.members
        first, last = self.box(members[0]), self.box(members[-1])
        label = f"{first.label} … {last.label}"
        is_layers = picture.holds_weights(members[0])
        noun = "layer" if is_layers else "scope" if picture.is_scope(members[0]) else "op"
        caption = counted(len(members), "call" if (first.badge or "").startswith("call ") else noun)
        if stack.noun == "step":
            caption = counted(sum(map(picture.size, members)), "op")
        elif stack.noun:
            label, caption = counted(len(members), stack.noun), ""
        if variables := list(dict.fromkeys(v for box in members for v in self._picture.variables_in(box))):
            caption = ", ".join(filter(None, [caption, size_text(self._analysis, variables)]))
        same = {
            key: getattr(first, key) for key in ("module", "op") if getattr(first, key) == getattr(last, key)
        }
        name = f"{first.name} … {last.label}"
        return Box(stack.key, name, label, caption, "stack", open=False, **same)

    def _describe_scope(self, drawn: Box, box: int) -> None:
        picture, analysis = self._picture, self._analysis
        scope = picture.original_scope(box)
        path = "" if scope is None else analysis.scopes.paths[scope]
        variables = self._picture.variables_in(box)
        drawn.open = False
        drawn.kind = "module" if picture.module(box) else "scope"
        if self._graph.index.get(path) in analysis.expansion.calls:
            drawn.kind = "function"
        first_call = module.calls[0] if (module := picture.module(box)) else scope
        stated = None if first_call is None else analysis.program.calls.get(first_call)
        drawn.op = stated.class_name if stated else None
        size = size_text(analysis, variables)
        if not size and not (stated and stated.closed):
            layers = (
                {
                    analysis.scopes.of_node[n]
                    for n in members(picture.is_closed_layer & analysis.scopes.nodes_under([first_call]))
                }
                if stated and first_call
                else ()
            )
            size = counted(len(layers), "layer") if layers else counted(picture.size(box), "op")
        drawn.caption = ", ".join(filter(None, [drawn.op, size]))
        if 0 < len(variables) <= _MOST_CHIPS and not any(map(picture.holds_weights, picture.children(box))):
            drawn.chips = self._variable_chips(variables)
        drawn.device = self._devices[box]

    def _describe_node(self, drawn: Box, node: int) -> None:
        graph, picture = self._graph, self._picture
        if picture.draft.removed[node]:
            drawn.kind, drawn.label = "junction", ""
            return
        definition = graph.definition(node)
        drawn.op, drawn.device, drawn.kind = graph.ops[node], definition.device or None, self._kind(node)
        drawn.caption = "" if stem(drawn.label).lower() == drawn.op.lower() else drawn.op
        if drawn.kind == "variable":
            variable = self._analysis.program.carriers[node]
            drawn.caption = self._variable_chips([variable])[0].text
            return
        # Old graphs state no dimensions for an unknown shape, so that says nothing.
        if drawn.kind == "input" and (shape := output_shape(definition)):
            drawn.caption = format_shape(shape)
        constants = [source for source in graph.inputs[node] if picture.is_constant[source]]
        chips = (
            self._variable_chips(self._picture.variables_of(node))
            if picture.draft.options.hide_variable_edges
            else []
        )
        chips += [Chip("constant", self._constant_text(source)) for source in constants[: _MOST_CHIPS + 1]]
        if len(chips) > _MOST_CHIPS:
            total = len(chips) + max(0, len(constants) - _MOST_CHIPS - 1)
            chips[_MOST_CHIPS - 1 :] = [Chip(chips[-1].kind, f"+{total - _MOST_CHIPS + 1}")]
        drawn.chips = chips

    def _kind(self, node: int) -> BoxKind:
        variable = self._analysis.program.carriers.get(node)
        if variable and node in variable.nodes:
            return "variable"
        if self._analysis.kinds.has(node, Kind.INPUT):
            return "input"
        return "layer" if self._picture.is_closed_layer[node] else "op"

    def _constant_text(self, node: int) -> str:
        graph = self._graph
        if (text := self._analysis.program.constant_text(node)) is not None:
            return text
        return constant_text(
            graph.definition(node if self._analysis.kinds.has(node, Kind.CONSTANT) else graph.inputs[node][0])
        )

    def _variable_chips(self, variables: Iterable[Variable]) -> list[Chip]:
        chips = []
        for variable in variables:
            usage, shape = self._analysis.usage[variable], variable.facts.shape
            text = variable_label(self._analysis.program, variable, usage) + (
                f" {format_shape(shape)}" if shape else ""
            )
            chips.append(Chip("weight" if usage.kind == "weight" else "state", text, usage.shared))
        alike = Counter(chips).items()
        return [replace(chip, text=f"{chip.text} ({count})") if count > 1 else chip for chip, count in alike]

    def _call_count(self, module: Family) -> int:
        return sum(map(self._structure.calls.entries, module.calls))

    def _badge(self, scope: int) -> str | None:
        structure, analysis = self._structure, self._analysis
        calls, paths = structure.calls, structure.paths
        if scope in paths.numbered and len(paths.numbered[scope][0].calls) > 1:
            module, number = paths.numbered[scope]
            return f"call {number} of {len(module.calls)}"
        if scope not in analysis.holdings or analysis.layers.is_op_scope(scope):
            return None
        if calls.entries(scope) > calls.entries(analysis.layers.outside(scope)):
            return f"x{calls.entries(scope)}"
        path, used = paths.module(scope), analysis.holdings[scope]
        shared = {
            held for held in used if not all(is_within(user, path) for user in self._users.get(held, ()))
        }
        if not shared:
            return None
        return "shares weights" if shared >= analysis.weights_among(used) else "shares some weights"

    def _colour(self, box: int) -> int | None:
        return min(
            (self._colours[h] for h in self._picture.holdings_in(box) if h in self._colours), default=None
        )

    @cached_property
    def _users(self) -> dict[Holding, set[str]]:
        """The places, with calls named after their modules, that use each shared weight or layer."""
        analysis, path_of = self._analysis, self._structure.paths.module
        users: dict[Holding, set[str]] = defaultdict(set)
        for variable, usage in analysis.usage.items():
            for use in usage.forward if usage.shared else ():
                users[variable].add(path_of(use.layer))
        for scope, module in analysis.stated_calls.items():
            for holding in analysis.holdings.get(scope, ()):
                if self._structure.is_shared(holding):
                    users[holding].add(join(path_of(analysis.scopes.parents[scope]), leaf(module.path)))
        return users

    @cached_property
    def _colours(self) -> dict[Holding, int]:
        """One number for what is shared of each outermost module that is reused."""
        structure, numbers, colours = self._structure, dict[str, int](), {}
        unlisted = (module for module in self._analysis.stated_calls.values() if module.unlisted_weights)
        holdings: list[Holding] = [*structure.owner_of, *unlisted]
        for holding in filter(structure.is_shared, holdings):
            owner = structure.owner(holding)
            reused = [o.path for o in structure.around(owner) if o.path and o.calls > 1]
            colours[holding] = numbers.setdefault(reused[-1] if reused else owner.path, len(numbers))
        return colours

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


def size_text(analysis: Analysis, variables: list[Variable]) -> str:
    sizes = [variable.size for variable in variables if analysis.usage[variable].kind == "weight"]
    if None in sizes or not sizes:
        return counted(len(variables), "variable") if variables else ""
    total = sum(filter(None, sizes))
    return f"{abbreviated(total)} parameter{'' if total == 1 else 's'}"
