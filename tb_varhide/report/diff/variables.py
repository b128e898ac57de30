"""What changed of the variables of modules that both models have."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator

from tb_varhide.analysis.verdicts import Verdict
from tb_varhide.model.names import stem
from tb_varhide.model.tensors import format_shape
from tb_varhide.model.variables import Variable
from tb_varhide.report.diff.changes import Aspect, Change, Gaps
from tb_varhide.report.diff.pairing import Pair, Pairing, matched
from tb_varhide.report.diff.sides import Side, Unit
from tb_varhide.wording import counted, listed

Twins = list[tuple[Variable, Variable]]
Difference = Callable[[Variable, Variable], str | None]

_STATES: dict[Verdict | None, str] = {
    "trains": "trained",
    "zero_gradient": "trained",  # one batch proves little
    "follows": "following other weights",
    "unused": "unused",
    "frozen": "frozen",
    "no_gradient": "without a gradient",
    "no_optimizer": "without an optimizer",
    None: "within reach of a gradient",
}


class Variables:
    def __init__(self, pairing: Pairing, gaps: Gaps) -> None:
        self._pairing, self._old, self._new, self._gaps = pairing, pairing.old, pairing.new, gaps
        self.twins: dict[Pair, Twins] = {}
        self._own: dict[Pair, tuple[list[Variable], list[Variable]]] = {}
        for pair in dict.fromkeys(pairing.of.values()):
            self._match(pair)

    def of_module(self, pair: Pair) -> Iterator[Change]:
        if pair not in self._own:
            return
        (before, after), twins = self._own[pair], self.twins[pair]
        known = [(a, b) for a, b in twins if self._gaps.are_told("shapes", a.facts.shape, b.facts.shape)]
        if not len(before) == len(after) == len(twins) or any(
            a.facts.shape != b.facts.shape for a, b in known
        ):
            yield Change(
                "changed", "shapes", pair.old, pair.new, f"has {_listing(after)}, had {_listing(before)}"
            )
        for was, now in twins if self._pairing.is_one_dialect else ():
            had, has = self._old.label(was), self._new.label(now)
            if was.facts.name and now.facts.name and stem(had) != stem(has):
                yield Change("changed", "names", pair.old, pair.new, f"{has} was named {had}")

    def throughout(self) -> Iterator[Change]:
        """What often changes for a whole model at once."""
        differences: dict[Aspect, Difference] = {"dtypes": self._dtype, "flags": self._flag}
        structures = self._old.structure, self._new.structure
        if self._old.has_flow and self._new.has_flow:
            if structures[0].verdicts.has_step == structures[1].verdicts.has_step:
                differences["verdicts"] = self._verdict
            trainings = [structure.training for structure in structures]
            if all(t.optimizers for t in trainings) and any(t.has_several_optimizers for t in trainings):
                differences["optimizers"] = self._optimizers
        for aspect, difference in differences.items():
            yield from self._hoisted(self._pairing.root, aspect, difference)[1]

    def _match(self, pair: Pair) -> None:
        self.twins[pair] = twins = []
        if not self._gaps.are_told(
            "weights", *(None if u.hides_weights else u for u in (pair.old, pair.new))
        ):
            return
        before, after = _held(pair.old, pair), _held(pair.new, pair)
        have_shapes = all(variable.facts.shape is not None for variable in (*before, *after))
        labels = {v: stem(self._old.label(v)) for v in before} | {v: stem(self._new.label(v)) for v in after}
        keys: list[Callable[[Variable], Hashable]] = [
            lambda variable: (labels[variable], have_shapes and variable.facts.shape),
            lambda variable: variable.facts.shape if have_shapes else labels[variable],
            lambda variable: have_shapes and labels[variable],
        ]
        gone, come = dict.fromkeys(before), dict.fromkeys(after)
        for key in keys:
            for was, now in list(matched(gone, come, key)):
                twins.append((was, now))
                del gone[was], come[now]
        self._own[pair] = (
            [v for v in before if v not in gone or would_list(self._new, self._old, v)],
            [v for v in after if v not in come or would_list(self._old, self._new, v)],
        )

    def _hoisted(
        self, pair: Pair, aspect: Aspect, difference: Difference
    ) -> tuple[set[str | None], list[Change]]:
        """A change of all parameters in a module is said once, of the outermost such module.

        It also gives what holds for the variables within, where None is a parameter that stays as it was.
        """
        own: dict[str | None, list[Variable]] = defaultdict(list)
        for was, now in self.twins[pair]:
            text = difference(was, now)
            if text or (self._old.structure.is_parameter(was) and self._new.structure.is_parameter(now)):
                own[text].append(now)
        texts, changes = set(own), []
        for text, some in own.items():
            names = listed(list(dict.fromkeys(map(self._new.label, some))))
            changes += (
                [Change("changed", aspect, pair.old, pair.new, f"{names} {text}", len(some))] if text else []
            )
        inner = [found for child in pair.inner if (found := self._hoisted(child, aspect, difference))[0]]
        for inner_texts, inner_changes in inner:
            texts |= inner_texts
            changes += inner_changes
        if len(texts) == 1 and changes and (own or len(inner) > 1):
            count = sum(change.variables for change in changes)
            changes = [Change("changed", aspect, pair.old, pair.new, min(filter(None, texts)), count)]
        return texts, changes

    def _dtype(self, was: Variable, now: Variable) -> str | None:
        had, has = was.facts.dtype, now.facts.dtype
        return f"{has}, was {had}" if self._gaps.are_told("dtypes", had, has) and had != has else None

    def _flag(self, was: Variable, now: Variable) -> str | None:
        had, has = was.facts.trainable, now.facts.trainable
        if not self._gaps.are_told("flags", had, has) or had == has:
            return None
        return "trainable, was frozen" if has else "frozen, was trainable"

    def _verdict(self, was: Variable, now: Variable) -> str | None:
        if any(side.analysis.usage[v].kind != "weight" for side, v in ((self._old, was), (self._new, now))):
            return None
        had, has = _state(self._old, was), _state(self._new, now)
        if not self._gaps.are_told("verdicts", had, has) or had == has:
            return None
        # Where only a flag differs, or only one source has it, that is all there is to say.
        is_by_flag = _STATES["frozen"] in (had, has) and was.facts.trainable != now.facts.trainable
        return None if is_by_flag else f"{has}, was {had}"

    def _optimizers(self, was: Variable, now: Variable) -> str | None:
        had, has = (
            listed(side.structure.training.optimizers_of([variable])) or "no optimizer"
            for side, variable in ((self._old, was), (self._new, now))
        )
        return None if had == has else f"updated by {has}, was by {had}"


def would_list(side: Side, other: Side, variable: Variable) -> bool:
    """Whether a source would list the other's variable if its model had it.

    A checkpoint need not hold a buffer, and a trace holds only what it reads.
    """
    if not side.has_flow:
        return not other.has_flow or other.structure.is_parameter(variable)
    if not other.has_flow or side.dialect == other.dialect:
        return True
    usage = other.analysis.usage[variable]
    return other.structure.is_parameter(variable) and (side.is_recorded or bool(usage.forward))


def _held(unit: Unit, pair: Pair) -> list[Variable]:
    return (
        [variable for inner in unit.with_inner() for variable in inner.own] if pair.is_flattened else unit.own
    )


def _state(side: Side, variable: Variable) -> str | None:
    """Without a step, a weight that has no verdict is read, and a gradient can reach it."""
    verdicts = side.structure.verdicts
    verdict = verdicts.of(variable)
    is_unknown = verdicts.has_step or verdicts.is_out_of_sight(variable) or variable.facts.read_elsewhere
    return None if verdict is None and is_unknown else _STATES[verdict]


def _listing(variables: list[Variable]) -> str:
    shapes = [format_shape(v.facts.shape) for v in variables if v.facts.shape is not None]
    return counted(len(variables), "variable") + (f" ({listed(shapes)})" if shapes else "")
