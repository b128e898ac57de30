"""All that differs between two models. What a source cannot tell is a gap, and never a change."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from tb_varhide.model.names import parent, stem
from tb_varhide.model.tensors import format_shape
from tb_varhide.report.contents import Contents
from tb_varhide.report.diff.changes import Aspect, Change, Gaps
from tb_varhide.report.diff.circuits import Flow
from tb_varhide.report.diff.layers import changed, layer_changes, title
from tb_varhide.report.diff.pairing import Pair, Pairing
from tb_varhide.report.diff.sharing import sharing_changes
from tb_varhide.report.diff.sides import INDEX, Side, Unit
from tb_varhide.report.diff.variables import Variables, would_list
from tb_varhide.report.diff.wiring import Leeway, Wiring
from tb_varhide.report.phrases import module_note, times
from tb_varhide.wording import counted, listed

_OF_FLOW = ("calls", "sharing", "verdicts", "weightless", "wiring")


class Comparison:
    def __init__(self, old: Contents, new: Contents) -> None:
        self.old, self.new = Side(old), Side(new)
        self.pairing, self._gaps = Pairing(self.old, self.new), Gaps()
        self._variables = Variables(self.pairing, self._gaps)
        self._have_flow = self.old.has_flow and self.new.has_flow
        self._differ_in_step = old.structure.verdicts.has_step != new.structure.verdicts.has_step
        self._modes = [side.analysis.program.recording.mode for side in (self.old, self.new)]
        self._differ_in_mode = None not in self._modes and len(set(self._modes)) > 1
        self._recounted: set[Pair] = set()
        self.partners: Mapping[int, int] = {}  # the new call, by the old

        self._note_gaps()
        changes = [*self._modules(self.pairing.root, (1, 1)), *self._variables.throughout()]
        hide_weights = {
            any(unit.hides_weights for unit in side.units.values()) for side in (self.old, self.new)
        }
        if self._have_flow and len(hide_weights) == 1:
            changes += sharing_changes(self.pairing, self._variables)
        elif self._have_flow:
            self._gaps.add("only one source lists all its weights", "sharing")
        if self._have_flow and self.pairing.is_one_dialect:
            changes += self._wiring(changes)
        places = {unit: n for n, unit in enumerate(_reading_order(self.pairing.root))}
        self.changes = sorted(changes, key=lambda change: places.get(change.new or change.old, len(places)))
        self.gaps = self._gaps.all()

    def _note_gaps(self) -> None:
        gaps, sides = self._gaps, {"old": self.old, "new": self.new}
        if bare := [name for name, side in sides.items() if not side.has_flow]:
            who = "the sources hold" if len(bare) > 1 else f"the {bare[0]} source holds"
            gaps.add(f"{who} weights alone", *_OF_FLOW, "classes", "settings", "flags")
            gaps.add("only their names, shapes and dtypes are read", "the values of weights")
            return
        if not self.pairing.is_one_dialect:
            gaps.add("the sources are of different kinds", "weightless", "wiring")
        if self._differ_in_step:
            gaps.add("only one source has a training step", "verdicts", "the ops at the top level")
        if self._differ_in_mode:
            why = f"the old model ran in {self._modes[0]} mode, and the new in {self._modes[1]} mode"
            gaps.add(why, "the ops inside layers", "the arguments of ops")
        for side in sides.values():
            if spots := [spot.scope or "the model" for spot in side.structure.blind_spots.all]:
                gaps.add("it is a blind spot", f"all of {listed(list(dict.fromkeys(spots)), 2)}")

    def _modules(self, pair: Pair, outer_calls: tuple[int, int]) -> Iterator[Change]:
        """The limit on the depth of scopes bounds the recursion."""
        yield from self._wrappers(pair)
        calls = self._calls(pair) or outer_calls
        if calls[0] != calls[1]:
            self._recounted.add(pair)
        # A module that is called more often only because the one around it is has not changed.
        if calls[0] * outer_calls[1] != calls[1] * outer_calls[0]:
            aspect: Aspect = "calls" if pair.new.module else "wiring"
            yield changed(pair, aspect, f"{times(calls[1])}, was {times(calls[0])}")
        yield from layer_changes(self.pairing, pair, self._gaps)
        yield from self._variables.of_module(pair)
        yield from self._children(pair, is_recounted=calls[0] != calls[1])
        for inner in pair.inner:
            yield from self._modules(inner, (calls[0] or 1, calls[1] or 1))

    def _calls(self, pair: Pair) -> tuple[int, int] | None:
        old, new = pair.old, pair.new
        if not (self._have_flow and old.path and new.path):
            return None
        if old.module and new.module:
            return old.module.calls, new.module.calls
        # A dropout that does nothing leaves no op, and so no call.
        is_told = self.pairing.is_one_dialect and old.facts and new.facts and not self._differ_in_mode
        is_told = is_told and not self.new.units[parent(new.path)].is_layer  # whose settings decide that
        return (len(old.scopes), len(new.scopes)) if is_told and (old.scopes or new.scopes) else None

    def _wrappers(self, pair: Pair) -> Iterator[Change]:
        old, new = pair.outermost
        for side, wrappers, inner, words in (
            (self.new, pair.new_wrappers, pair.new, "now"),
            (self.old, pair.old_wrappers, pair.old, "no longer"),
        ):
            # Some sources put the model in a scope of its name, and others at the top level.
            is_habit = not self.pairing.is_one_dialect and side.has_flow and wrappers == [side.root]
            if wrappers and not (is_habit and not side.root.class_name):
                place = side.spelled(inner.path.removeprefix(wrappers[0].path).lstrip("/"))
                text = f"{words} wrapped" + (f" in a {name}" if (name := wrappers[0].class_name) else "")
                own = sum(len(wrapper.own) for wrapper in wrappers)
                text += f" with {counted(own, 'variable')}" if own else ""
                yield Change("changed", "modules", old, new, f"{text}, as {place}")

    def _children(self, pair: Pair, *, is_recounted: bool) -> Iterator[Change]:
        def is_evident(unit: Unit, own: Side, other: Side) -> bool:
            """Whether the other source would show it if its model had it."""
            variables = (variable for inner in unit.with_inner() for variable in inner.own)
            if any(would_list(other, own, v) for v in variables) or any(
                u.hides_weights for u in unit.with_inner()
            ):
                return True
            if not (self._have_flow and self.pairing.is_one_dialect):
                return False
            is_of_step = (
                self._differ_in_step and own.structure.verdicts.has_step and not pair.outermost[0].path
            )
            return unit.module is not None or not (is_of_step or (is_recounted and not unit.facts))

        removed = [unit for unit in pair.removed if is_evident(unit, self.old, self.new)]
        added = [unit for unit in pair.added if is_evident(unit, self.new, self.old)]
        named = [inner.outermost for inner in pair.inner]
        shifted = [
            (a, b) for a, b in named if a.family == b.family == INDEX and a.name != b.name and b.module
        ]
        # Its name in a checkpoint changes with a module's index, so that counts as a change of modules.
        causes = [unit for unit in (*added, *removed) if unit.family == INDEX] if shifted else []
        for unit in (*removed, *added):
            side = self.old if self.old.units.get(unit.path) is unit else self.new
            aspect: Aspect = "modules" if unit.module or (causes and unit.family == INDEX) else "weightless"
            text = _note(side, unit)
            if side is self.old:
                yield Change("removed", aspect, unit, None, text)
            else:
                yield Change("added", aspect, None, unit, text)
        renamed = [(was, now) for was, now in named if was.family != now.family]
        for was, now in renamed + ([] if causes else shifted):
            yield Change(
                "changed", "modules" if now.module else "names", was, now, f"was named {stem(was.name)}"
            )

    def _wiring(self, changes: list[Change]) -> list[Change]:
        old, new = Flow(self.old), Flow(self.new)
        told = {self.pairing.of[c.new] for c in changes if c.new in self.pairing.of and c.new and c.old}
        aspects = {change.aspect for change in changes}
        pairs = set(self.pairing.of.values())
        # Which ops a layer runs follows from its class, settings, flags and dtype, and from the mode.
        is_recast = not aspects.isdisjoint(("dtypes", "flags"))
        other_ops = {pair for pair in told if pair.new.is_layer or (pair.new.facts and not pair.inner)}
        other_ops |= {
            p for p in pairs if p.new.is_layer and (self._differ_in_mode or (is_recast and p.new.own))
        }
        if self._differ_in_step:
            other_ops.add(self.pairing.root)
        inputs = [[flow.shape((node, 0)) for node in flow.inputs] for flow in (old, new)]
        other_inputs = [
            (a, b) for a, b in zip(*inputs, strict=False) if a != b and a is not None and b is not None
        ]
        if other_inputs:
            had, has = map(format_shape, other_inputs[0])
            self._gaps.add(f"an input is {has} and was {had}", "the sizes among the arguments of ops")
        leeway = Leeway(
            self._recounted,
            other_ops,
            told,
            with_arguments=not self._differ_in_mode and "dtypes" not in aspects,
            with_sizes=not other_inputs and "shapes" not in aspects,
        )
        wiring = Wiring(self.pairing, old, new, leeway)
        self.partners = wiring.partners
        return list(wiring.changes.values())


def _note(side: Side, unit: Unit) -> str:
    titled = unit
    while len(titled.children) == 1 and not titled.scopes:  # a dict of one layer
        titled = titled.children[0]
    has_note = unit.module is not None and (unit.has_weights or len(unit.scopes) != 1)
    note = module_note(side.contents, unit.module) if unit.module and has_note else ""
    ops = sum(len(side.ops_in.get(call, ())) for inner in unit.with_inner() for call in inner.scopes)
    return ", ".join(filter(None, [title(side, titled), note])) or counted(ops, "op")


def _reading_order(pair: Pair) -> Iterator[Unit | None]:
    yield from (*pair.new_wrappers, pair.new, *pair.removed)
    children: list[tuple[Unit, Pair | None]] = [(inner.outermost[1], inner) for inner in pair.inner]
    for unit, inner in sorted([*children, *((unit, None) for unit in pair.added)], key=lambda c: c[0].start):
        yield from _reading_order(inner) if inner else unit.with_inner()
