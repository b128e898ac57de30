"""What a figure calls a box whose name tells nothing. Search and the report keep to the name."""

from __future__ import annotations

import re
from collections import Counter

from tb_varhide.analysis.blocks.by_name import common_prefix
from tb_varhide.analysis.blocks.levels import Levels
from tb_varhide.analysis.blocks.naming import GroupNames
from tb_varhide.analysis.blocks.op_names import is_attention
from tb_varhide.analysis.blocks.parts import Part
from tb_varhide.analysis.blocks.repeats import family_of
from tb_varhide.model.names import has_default_name, stem
from tb_varhide.model.purposes import Purpose, purpose_of
from tb_varhide.model.recording import ModuleFacts

_TOLD_BY_PURPOSE = (Purpose.TO_PYTHON, Purpose.SLICE, Purpose.CAST, Purpose.CONCAT)
_SIGNS = (Purpose.ADD, Purpose.MULTIPLY)
_INDEX = re.compile(r"\d[\d._]*")


class Titles:
    def __init__(self, levels: Levels, names: GroupNames) -> None:
        self._levels, self._names = levels, names

    def of(self, part: Part) -> str:
        return self._of_group(part) if part.members else indexed(part.name, self._levels.stated(part))

    def _of_group(self, group: Part) -> str:
        name = self._names.of(group)
        if group.kind in ("row", "series") and not group.name:
            return self._of_repeats(group)
        return self._of_block(group) if group.kind == "block" and name == self._names.span(group) else name

    def of_op(self, op: Part) -> str | None:
        """For an op that its author did not name: `+` for a sum of activations, `view` for `view_3`."""
        if self._names.is_named(op):
            return None
        purpose = purpose_of(self._names.class_of(op))
        is_join = len({wire.tail for wire in op.takes}) > 1 and not (op.has_weights or op.is_aside)
        if purpose and purpose in _TOLD_BY_PURPOSE + (_SIGNS if is_join else ()):
            return purpose.value
        return stem(op.name) if self._has_default_name(op) and stem(op.name) != op.name else None

    def _of_repeats(self, group: Part) -> str:
        """`layers.0 … layers.11`, but `dense` for `dense … dense_11`."""
        first, last = group.members[0], group.members[-1]
        start, end = self.of(first).split(" … ")[0], self.of(last).split(" … ")[-1]
        if group.kind == "series":
            families = {family_of(next(member.plain()).name) for member in group.members}
            return family_of(start) or start if len(families) == 1 else "graph"
        if stem(start) == stem(end) and (start == stem(start) or self._has_default_name(first)):
            return stem(start)
        return f"{start} … {end}"

    def _of_block(self, block: Part) -> str:
        """For what its author called its layers, or else for how it is built."""
        parts = list(block.plain())
        layers = [part for part in parts if part.products] or [part for part in parts if part.has_weights]
        names = [self.of(part) for part in block.members if part.products]
        stems, prefix = set(map(stem, names)), common_prefix(names)
        if len(stems) > 1 and len(prefix) > 1 and prefix not in stems and not _INDEX.fullmatch(prefix):
            return prefix
        if all(
            self._levels.stated(part) and not self._has_default_name(part) for part in (parts[0], parts[-1])
        ):
            return f"{self.of(parts[0])} … {self.of(parts[-1])}"
        classes = list(map(self._names.class_of, parts))
        if is_attention(classes):
            return "attention block" if len(layers) == 1 else "transformer block"
        if block.products > 1 and (joined := self._join(block)):
            return "residual block" if joined == Purpose.ADD else "branching block"
        kinds = Counter(self._names.class_of(part).rstrip("0123456789") for part in layers or parts)
        ((commonest, _),) = kinds.most_common(1)
        return f"{commonest} block".strip()

    def _join(self, block: Part) -> Purpose | None:
        """How paths that part within the block, or at its input, meet again."""
        parts = list(block.plain())
        takers = Counter(tail for part in parts for tail in {wire.tail for wire in part.takes})
        joins = (part for part in parts if not part.has_weights and len({w.tail for w in part.takes}) > 1)
        purposes = {purpose_of(self._names.class_of(part)) for part in joins}
        has_fork = max(takers.values(), default=0) > 1
        return next((p for p in (Purpose.ADD, Purpose.CONCAT) if has_fork and p in purposes), None)

    def _has_default_name(self, part: Part) -> bool:
        """As far as can be told: a scope whose class is not stated passes for one."""
        return not part.members and has_default_name(part.name, self._names.class_of(part))


def indexed(name: str, stated: ModuleFacts | None) -> str:
    """A bare index with what holds it, `features.3`; where that has no name, `Conv2d #3`."""
    if not _INDEX.fullmatch(name):
        return name
    for holder in reversed(stated.path.split("/")[:-1] if stated else []):
        name = f"{holder}.{name}"
        if not _INDEX.fullmatch(holder):
            return name
    return f"{(stated and stated.class_name) or 'block'} #{name}"
