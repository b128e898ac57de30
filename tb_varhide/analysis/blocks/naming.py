"""What a group is called."""

from __future__ import annotations

from functools import cached_property
from typing import TypeGuard

import numpy as np

from tb_varhide.analysis.blocks.by_name import common_prefix
from tb_varhide.analysis.blocks.levels import Levels
from tb_varhide.analysis.blocks.op_names import is_attention, work_of
from tb_varhide.analysis.blocks.parts import Part
from tb_varhide.analysis.flow import feeding, giving
from tb_varhide.model.graph import Flags, Ints
from tb_varhide.model.kinds import Kind
from tb_varhide.model.modules import Holding
from tb_varhide.model.names import bare_op, has_default_name, leaf, parent, stem
from tb_varhide.model.purposes import Purpose, purpose_of
from tb_varhide.model.variables import Variable

_LONGEST_SPAN = 44  # letters
_LARGEST_SAMPLE = 16  # ops; a draw within more is a detail, such as dropout
_STEPWISE = (Purpose.CHOICE, Purpose.MASK)  # no gradient passes back through these


class GroupNames:
    def __init__(self, levels: Levels) -> None:
        self._levels, self._analysis = levels, levels.analysis

    def of(self, part: Part) -> str:
        if part.kind in ("op group", "layer"):
            return self._of_ops(part) if part.kind == "op group" else self._of_layer(part)
        if not part.members or (part.name and part.kind != "series"):
            return part.name
        return self._of_last_layer(part) or self.span(part)

    def span(self, group: Part) -> str:
        """From its first member to its last."""

        def end(part: Part, side: int) -> str:
            return self.of(part).split(" … ")[side] if part.members else part.name

        first, last = end(group.members[0], 0), end(group.members[-1], -1)
        if len(first + last) > _LONGEST_SPAN:
            last = last.removeprefix(common_prefix([first, last])).lstrip("_.-") or last
        return f"{first} … {last}"

    def class_of(self, part: Part) -> str:
        """Of a plain part: its stated class or its op type; else its name without a number."""
        analysis = self._analysis
        if (stated := self._levels.stated(part)) and stated.class_name:
            return stated.class_name
        if self._levels.is_node(part):
            return bare_op(analysis.graph.ops[self._levels.nodes_in(part.box)[0]])
        return stem(part.name)

    def _of_last_layer(self, block: Part) -> str:
        """An author who leaves a block's layers their default names may name the last: `mixed3`."""
        first, *_, last = block.plain()
        is_named = [not has_default_name(part.name, self.class_of(part)) for part in (first, last)]
        return (
            last.name if block.kind == "block" and last.kind == "scope" and is_named == [False, True] else ""
        )

    def _of_ops(self, group: Part) -> str:
        """As its author named its result, or else for what it does."""
        if name := group.name or next((part.name for part in group.members if part.members), ""):
            return name
        parts = list(group.plain())
        inner = {wire for part in parts for wire in part.takes}
        results = [part for part in parts if not (part.gives and inner.issuperset(part.gives))] or parts[-1:]
        if named := [part.name for part in results if self.is_named(part)]:
            return ", ".join(named[:2]) + ", …" * (len(named) > 2)
        nodes = np.concatenate([self._levels.nodes_in(part.box) for part in parts])
        ops = list(map(self.class_of, parts))
        purposes = set(map(purpose_of, ops))
        if is_attention(ops):
            return "attention"
        if Purpose.LOSS in purposes or self._is_loss(group, nodes, is_smooth=purposes.isdisjoint(_STEPWISE)):
            return "loss"
        if purposes >= {*_STEPWISE, Purpose.REDUCE} and self._is_last(group):
            return "accuracy"
        is_random = any(self._analysis.kinds.has(node, Kind.RANDOM) for node in nodes.tolist())
        if is_random and group.takes and len(nodes) <= _LARGEST_SAMPLE and Purpose.DROPOUT not in purposes:
            return "sample"
        return "mask" if Purpose.MASK in purposes and group.is_aside else work_of(ops)

    def _of_layer(self, group: Part) -> str:
        """What its weights' names have in common: `conv1` of `conv1_w` and `conv1_b`, or of `W_conv1`."""
        if named := [part.name for part in group.members[::-1] if self.is_named(part)]:
            return named[0]
        names = [weight.name for weight in group.weights if self._is_named_weight(weight)]
        if len(names) < 2:
            return _own_name(names[0]) if names else group.members[0].name
        leaves, homes = list(map(leaf, names)), set(map(parent, names))
        prefix, endings = common_prefix(leaves), {name.partition("_")[2] for name in leaves}
        if len(homes) == 1 and homes != {self._scope_of(group)}:
            return leaf(homes.pop()) or _own_name(leaves[0])
        if prefix and not any(letter.isdigit() for letter in leaves[0][len(prefix) :]):
            return _own_name(prefix)
        return (len(endings) == 1 and endings.pop()) or _own_name(leaves[0])

    def _scope_of(self, group: Part) -> str:
        analysis = self._analysis
        return analysis.scopes.paths[analysis.layers.of(int(self._levels.nodes_in(group.box)[0]))]

    def _is_named_weight(self, weight: Holding) -> TypeGuard[Variable]:
        if not isinstance(weight, Variable) or (weight.is_handle and not weight.facts.name):
            return False
        return not self._analysis.graph.ops[weight.nodes[0]].startswith(stem(leaf(weight.name)))

    def is_named(self, part: Part) -> bool:
        """Whether its author named it. A composite op has a name that its last op does not."""
        nodes = self._levels.nodes_in(part.box)
        if part.kind == "scope":
            return True
        op = self._analysis.graph.ops[nodes[0]]
        return len(nodes) == 1 and not has_default_name(part.name, op) and purpose_of(op) != Purpose.TO_PYTHON

    def _is_loss(self, group: Part, nodes: Ints, *, is_smooth: bool) -> bool:
        """It sums up what the layers made, it has a gradient, and only other sums come after it.

        The gradient of `-mean(critic(x))` takes none of its values, so in a step it is enough that nothing
        else takes what it sums up.
        """
        analysis = self._analysis
        sums = analysis.kinds.flags(Kind.REDUCE)[nodes] & analysis.flow.layered[nodes]
        if not (sums.any() and self._is_last(group) and self._differentiated.any()):
            return False
        takers = {taker for wire in group.takes for taker in analysis.graph.consumers[wire.tail]}
        others = list(takers.difference(nodes.tolist()))
        return bool(self._differentiated[nodes].any() or (is_smooth and not analysis.computes[others].any()))

    def _is_last(self, group: Part) -> bool:
        return not self._before_sum[[wire.head for wire in group.gives]].any()

    @cached_property
    def _differentiated(self) -> Flags:
        analysis, graph = self._analysis, self._analysis.graph
        return graph.flags(analysis.program.backward.differentiated) | giving(graph, analysis.flow.gradient)

    @cached_property
    def _before_sum(self) -> Flags:
        analysis = self._analysis
        ends = analysis.kinds.flags(Kind.REDUCE | Kind.APPLY) & analysis.computes
        return feeding(analysis.graph, ends, ~analysis.computes)


def _own_name(weight: str) -> str:
    """`cls_token` of `vit.embeddings.cls_token`; but an index stays with its list, as in `scales.0`."""
    *holders, name = leaf(weight).split(".")
    return f"{holders[-1]}.{name}" if holders and name.isdigit() else name
