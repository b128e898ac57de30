"""Which module of the new model is which of the old.

1. A name that its author chose is the module. `dense_3` and `3` are only places in a count.
2. The others are aligned in the order in which they run, by class, settings, shapes and ops. So in
   `Linear, ReLU, Linear` and `Linear, ReLU, Dropout, Linear` the old `2` is the new `3`.
3. What is left has moved or changed, and pairs off by name.
4. A module whose parts have all moved one or more levels down was wrapped, as PEFT wraps a model, and a
   `q_proj` as its `base_layer`. It is paired with what the wrapper holds.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from tb_varhide.model.names import outwards, stem
from tb_varhide.report.diff.alignment import align
from tb_varhide.report.diff.sides import INDEX, Side, Unit, as_numbered

_T = TypeVar("_T")

_MOST_WRAPPERS = 4
# One exact match outweighs two changed ones, so two layers that swap places have moved.
_EXACT, _RENAMED, _CHANGED, _REPLACED, _SAME_NAME = 8, 4, 3, 1, 0.25


@dataclass(eq=False)
class Pair:
    old: Unit
    new: Unit
    old_wrappers: list[Unit] = field(default_factory=list)  # the outermost first
    new_wrappers: list[Unit] = field(default_factory=list)
    inner: list[Pair] = field(default_factory=list)
    removed: list[Unit] = field(default_factory=list)
    added: list[Unit] = field(default_factory=list)

    @property
    def outermost(self) -> tuple[Unit, Unit]:
        """As the module around them holds the two."""
        return [*self.old_wrappers, self.old][0], [*self.new_wrappers, self.new][0]

    @property
    def is_flattened(self) -> bool:
        """One source shows the layers inside it, and the other does not."""
        return self.old.is_closed != self.new.is_closed


class Pairing:
    def __init__(self, old: Side, new: Side) -> None:
        self.old, self.new = old, new
        self.is_one_dialect = old.dialect == new.dialect
        self.of: dict[Unit, Pair] = {}  # wrappers too
        self._have_classes = all(any(u.class_name for u in side.units.values()) for side in (old, new))
        self._have_settings = self.is_one_dialect and all(
            any(map(side.every_setting, side.units.values())) for side in (old, new)
        )
        self._have_shapes = all(v.facts.shape is not None for s in (old, new) for v in s.structure.owner_of)
        self._forms: dict[Unit, int] = {}
        self._parts: dict[Unit, frozenset[str]] = {}
        for side in (old, new):
            for unit in reversed(list(side.root.with_inner())):
                self._describe(side, unit)
        self.root = self._pair(old.root, new.root)

    def _describe(self, side: Side, unit: Unit) -> None:
        """By what both sources tell. Its inner modules are described already."""
        children = [child for child in unit.children if child.has_weights or self.is_one_dialect]
        nodes = side.ops_in.get(unit.scopes[0], ()) if unit.scopes and self.is_one_dialect else ()
        form = (
            self._have_classes and unit.class_name,
            self._have_settings and frozenset((side.every_setting(unit) or {}).items()),
            self._have_shapes and tuple(sorted(variable.facts.shape or () for variable in unit.own)),
            tuple(sorted(side.analysis.graph.ops[node] for node in nodes)),
            tuple(sorted((child.family, self._forms[child]) for child in children)),
        )
        self._forms[unit] = hash(form)
        labels = (f"variable {stem(side.label(variable))}" for variable in unit.own)
        self._parts[unit] = frozenset([*labels, *(child.family for child in children if child.has_weights)])

    def _pair(self, old: Unit, new: Unit) -> Pair:
        """The limit on the depth of scopes bounds the recursion."""
        pair = Pair(old, new)
        if wrapped := self._wrapped(old, new):
            pair.new, pair.new_wrappers = wrapped, _between(self.new, new, wrapped)
        elif wrapped := self._wrapped(new, old):
            pair.old, pair.old_wrappers = wrapped, _between(self.old, old, wrapped)
        self.of |= dict.fromkeys([pair.old, pair.new, *pair.old_wrappers, *pair.new_wrappers], pair)
        before, after = (
            [] if pair.is_flattened else self._in_order(u.children) for u in (pair.old, pair.new)
        )
        partners = self._partners(before, after)
        pair.inner = [self._pair(partners[unit], unit) for unit in after if unit in partners]
        pair.removed = [unit for unit in (*before, *_beside(pair.old_wrappers)) if unit not in self.of]
        pair.added = [unit for unit in (*after, *_beside(pair.new_wrappers)) if unit not in self.of]
        return pair

    def _in_order(self, units: list[Unit]) -> list[Unit]:
        have_flow = self.old.has_flow and self.new.has_flow
        return sorted(units, key=lambda unit: (have_flow and unit.start, as_numbered(unit)))

    def _partners(self, before: list[Unit], after: list[Unit]) -> dict[Unit, Unit]:
        """The old unit, by the new."""
        partners = {now: was for was, now in self._by_name(before, after) if self._may_pair(was, now)}
        settled = {*partners, *partners.values()}

        def score(was: Unit, now: Unit) -> float:
            """Those that are settled still tell where the others lie."""
            if was in settled or now in settled:
                return _EXACT if partners.get(now) is was else 0
            likeness = self._likeness(was, now)
            return likeness + _SAME_NAME if likeness and was.name == now.name else likeness

        if len(settled) < len(before) + len(after):
            aligned = align(before, after, score, lambda was, now: score(was, now) >= _EXACT)
            partners |= {now: was for was, now in aligned}
        keys: list[Callable[[Unit], Hashable]] = [
            lambda unit: (unit.family, self._forms[unit]),
            lambda unit: unit.name,
            lambda unit: unit if unit.family == INDEX else unit.family,
        ]
        for key in keys:
            taken = set(partners.values())
            rest = [u for u in before if u not in taken], [u for u in after if u not in partners]
            partners |= {now: was for was, now in matched(*rest, key) if self._may_pair(was, now)}
        return partners

    def _by_name(self, before: list[Unit], after: list[Unit]) -> Iterator[tuple[Unit, Unit]]:
        """Numbered names count too, where each of a family is as it was."""
        families: dict[str, tuple[list[Unit], list[Unit]]] = defaultdict(lambda: ([], []))
        for side, units in enumerate((before, after)):
            for unit in units:
                families[unit.family][side].append(unit)
        for family, (old, new) in families.items():
            if len(old) == len(new) == 1 and family != INDEX:
                yield old[0], new[0]
            elif len(old) == len(new):
                same = list(matched(old, new, lambda unit: (unit.name, self._forms[unit])))
                yield from same if len(same) == len(old) else ()

    def _likeness(self, was: Unit, now: Unit) -> float:
        is_exact, is_one_class = self._forms[was] == self._forms[now], self._is_one_class(was, now)
        if was.family != now.family:
            if is_exact:
                return _RENAMED if was.has_weights or self._have_classes else 0
            is_mostly_kept = bool(was.children) and is_one_class and self._kept(was, now) > 0.5
            return _REPLACED if is_mostly_kept else 0
        if is_exact:
            return _EXACT
        return 0 if not self._may_pair(was, now) else _CHANGED if is_one_class else _REPLACED

    def _may_pair(self, was: Unit, now: Unit) -> bool:
        """A `Linear` that gave way to an MLP or to a ReLU went, whatever has its name now."""
        if self._is_one_class(was, now) or self._kept(was, now):
            return True
        if not any(child.has_weights for child in (*was.children, *now.children)):
            return was.has_weights == now.has_weights
        return bool(self._wrapped(was, now) or self._wrapped(now, was))

    def _is_one_class(self, was: Unit, now: Unit) -> bool:
        return was.class_name == now.class_name or None in (was.class_name, now.class_name)

    def _kept(self, unit: Unit, other: Unit) -> float:
        """The share of its variables' and modules' names that the other has too."""
        parts = self._parts[unit]
        return len(parts & self._parts[other]) / len(parts) if parts else 0

    def _wrapped(self, unit: Unit, wrapper: Unit) -> Unit | None:
        """What is more like `unit` than `wrapper` is, and lies in that."""
        least = max(self._kept(unit, wrapper), 0.5)
        if least == 1 or not self._parts[unit] or (wrapper.is_layer and unit.is_closed != wrapper.is_closed):
            return None
        inside, level = [], [wrapper]
        for _ in range(_MOST_WRAPPERS):
            level = [child for outer in level for child in outer.children if child.has_weights]
            inside += level
        # Every layer has a `weight`, so a layer is known by its shapes.
        is_leaf = not any(child.has_weights for child in unit.children)
        fitting = (
            u for u in inside if self._kept(unit, u) > least and (not is_leaf or _same_shapes(unit, u))
        )
        return max(
            fitting, key=lambda u: (self._kept(unit, u), self._forms[u] == self._forms[unit]), default=None
        )


def matched(old: Iterable[_T], new: Iterable[_T], key: Callable[[_T], Hashable]) -> Iterator[tuple[_T, _T]]:
    """Those with one key pair off in order."""
    waiting: dict[Hashable, deque[_T]] = defaultdict(deque)
    for was in old:
        waiting[key(was)].append(was)
    for now in new:
        if queue := waiting.get(key(now)):
            yield queue.popleft(), now


def _same_shapes(unit: Unit, other: Unit) -> bool:
    own, others = ({variable.facts.shape for variable in u.own} for u in (unit, other))
    return own <= others or None in own | others


def _between(side: Side, wrapper: Unit, wrapped: Unit) -> list[Unit]:
    around = outwards(wrapped.path)
    return [side.units[path] for path in reversed(around[1 : around.index(wrapper.path) + 1])]


def _beside(wrappers: list[Unit]) -> Iterator[Unit]:
    """What wrappers hold, but for the slots that they leave empty."""
    for wrapper in wrappers:
        yield from (u for u in wrapper.children if u.has_weights or any(i.scopes for i in u.with_inner()))
