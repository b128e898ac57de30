"""What changed in the dataflow of each call that both models have."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Container, Iterable, Mapping
from dataclasses import dataclass

from tb_varhide.model.names import stem
from tb_varhide.model.scopes import ROOT
from tb_varhide.model.variables import Variable
from tb_varhide.report.diff.arguments import differing
from tb_varhide.report.diff.changes import Change, Spot
from tb_varhide.report.diff.circuits import CallKey, Circuit, Flow, Value
from tb_varhide.report.diff.pairing import Pair, Pairing, matched
from tb_varhide.report.diff.sides import Side
from tb_varhide.wording import counted, listed

Numbers = tuple[dict[Value, int], dict[Value, int]]  # of the old call and the new. One number, one value

_LONGEST = 60


@dataclass(frozen=True)
class Leeway:
    """What the rest of the comparison has said already, and would only be repeated in terms of ops."""

    recounted: Collection[Pair]  # called more or less often
    other_ops: Container[Pair]  # layers of another class, say
    other_arguments: Container[Pair]
    with_arguments: bool
    with_sizes: bool


class Wiring:
    def __init__(self, pairing: Pairing, old: Flow, new: Flow, leeway: Leeway) -> None:
        self._pairing, self._old, self._new, self._leeway = pairing, old, new, leeway
        self._has_other_modules = any(pair.added or pair.removed for pair in pairing.of.values())
        self.changes: dict[tuple[Pair, str], Change] = {}  # of each module's first call that differs
        self._rewired_layers: set[int] = set()  # what they take is said of their callers
        self.partners: dict[int, int] = {}  # the new call, by the old
        by_order = ({v: n for n, v in enumerate(sorted(flow.entering[ROOT]))} for flow in (old, new))
        self._enter(pairing.root, ROOT, ROOT, (next(by_order), next(by_order)))

    def _enter(self, pair: Pair, was: int, now: int, inputs: Numbers) -> None:
        """A wrapper's own ops come with the wrapper. The limit on depth bounds the recursion."""
        self.partners[was] = now
        old_call, new_call = (
            _wrapped_call(self._old.side, was, pair),
            _wrapped_call(self._new.side, now, pair),
        )
        if old_call is None or new_call is None or pair.old.is_closed or pair.new.is_closed:
            return
        if (
            pair in self._leeway.recounted
            and not pair.old.facts
            and len(pair.old.scopes) == len(pair.new.scopes)
        ):
            return  # one scope holds all its calls
        self.partners[old_call] = new_call
        if (old_call, new_call) != (was, now):
            inputs = _numbered(
                _handed_on(self._old, old_call, inputs[0]), _handed_on(self._new, new_call, inputs[1])
            )
        old, new, inner = self._circuits(pair, (old_call, new_call), inputs)
        if pair not in self._leeway.other_ops and now not in self._rewired_layers:
            self._compare(pair, old, new, inner, is_top=was == ROOT)
        for before, after in inner:
            numbered = _numbered(old.taken_by_call(before), new.taken_by_call(after))
            self._enter(self._pairing.of[self._new.side.unit_of(after)], before, after, numbered)

    def _circuits(
        self, pair: Pair, calls: tuple[int, int], inputs: Numbers
    ) -> tuple[Circuit, Circuit, list[tuple[int, int]]]:
        """With the calls that both make."""
        flows = self._old, self._new
        keys = [self._calls(flow.side, call) for flow, call in zip(flows, calls, strict=True)]
        old_calls = {key: call for call, key in keys[0].items()}
        inner = [(old_calls[key], call) for call, key in keys[1].items() if key in old_calls]
        results = [
            _numbered(self._makers(self._old, was), self._makers(self._new, now)) for was, now in inner
        ]
        names = _weight_names(self._old.side, pair.old.own) & _weight_names(self._new.side, pair.new.own)

        def circuit(side: int) -> Circuit:
            def name(variable: Variable) -> str:
                return label if (label := stem(flows[side].side.label(variable))) in names else ""

            numbers = {both[side]: numbered[side] for both, numbered in zip(inner, results, strict=True)}
            recounted = self._leeway.recounted
            counting = {c: key for c, key in keys[side].items() if c in numbers or key[0] not in recounted}
            return Circuit(flows[side], calls[side], inputs[side], counting, numbers, name)

        return circuit(0), circuit(1), inner

    def _makers(self, flow: Flow, call: int) -> dict[Value, int]:
        """A call's results, the last first, each with a digest of the module and the op that make it."""
        side, makers = flow.side, {}
        for value in sorted(flow.leaving[call], reverse=True):
            pair = self._pairing.of.get(side.unit_of(flow.home[value[0]]))
            makers[value] = hash((pair, side.analysis.graph.ops[value[0]], value[1]))
        return makers

    def _calls(self, side: Side, call: int) -> dict[int, CallKey]:
        counts, keys = Counter[Pair](), dict[int, CallKey]()
        for inner in side.calls_in.get(call, ()):
            if pair := self._pairing.of.get(side.unit_of(inner)):
                counts[pair] += 1
                keys[inner] = (pair, counts[pair])
        return keys

    def _compare(
        self, pair: Pair, old: Circuit, new: Circuit, inner: list[tuple[int, int]], *, is_top: bool
    ) -> None:
        ops = list(matched(old.digests.items(), new.digests.items(), lambda item: item[1]))
        kept_old, kept_new = {was for (was, _), _ in ops}, {now for _, (now, _) in ops}
        gone, come = (
            [n for n in old.digests if n not in kept_old],
            [n for n in new.digests if n not in kept_new],
        )
        # Which of a module's calls came or went cannot be told, and so neither can who takes from which.
        is_recounted = any(key[0] in self._leeway.recounted for key in new.calls.values())
        rewired = (
            [] if is_recounted and pair not in self._leeway.recounted else self._rewired(old, new, inner)
        )
        self._rewired_layers.update(call for call, _ in rewired if self._new.side.unit_of(call).is_layer)
        # All that follows a changed op has another digest too, and is no change of its own.
        texts, spots = _other_ops(old, new), _surplus(old, gone, new, come)
        texts += _other_calls(old, new)
        if come and gone and not texts:
            texts, spots = (
                [f"{new.text((come[0], 0))}, was {old.text((gone[0], 0))}"],
                [Spot("changed", node=come[0])],
            )
        elif rewired:
            rewired = rewired[:1] if come or gone else rewired
            texts.append(f"{new.name(rewired[0][0])} {rewired[0][1]}{_and_more(len(rewired) - 1, 'call')}")
            spots += [Spot("changed", scope=call, note=text) for call, text in rewired]
        if not (texts or self._leeway.recounted) and (
            results := self._other_results(old, new, is_top=is_top)
        ):
            texts.append(results)
        if texts:
            change = Change("changed", "wiring", pair.old, pair.new, "; ".join(texts), spots=tuple(spots))
            self.changes.setdefault((pair, "wiring"), change)
        if self._leeway.with_arguments and pair not in self._leeway.other_arguments:
            self._compare_arguments(pair, new, [(was, now) for (was, _), (now, _) in ops])

    def _compare_arguments(self, pair: Pair, new: Circuit, ops: list[tuple[int, int]]) -> None:
        with_sizes = self._leeway.with_sizes
        found = {
            now: t
            for was, now in ops
            if (t := differing(self._old, was, self._new, now, with_sizes=with_sizes))
        }
        if found:
            first = min(found)
            text = f"{new.op_type(first)} {found[first]}{_and_more(len(found) - 1, 'op')}"
            spots = tuple(Spot("changed", node=node, note=note) for node, note in found.items())
            self.changes.setdefault(
                (pair, "settings"), Change("changed", "settings", pair.old, pair.new, text, spots=spots)
            )

    def _rewired(self, old: Circuit, new: Circuit, inner: list[tuple[int, int]]) -> list[tuple[int, str]]:
        """The order of a call's inputs shows within it, and so does one that a block no longer needs."""
        found = []
        for was, now in inner:
            before, after, unit = old.taken_by_call(was), new.taken_by_call(now), self._new.side.unit_of(now)
            had, has = list(before.values()), list(after.values())
            if unit.is_closed:
                is_same = had == has
            else:
                is_same = Counter(had) == Counter(has) or (not unit.is_layer and _is_nested(had, has))
            if not is_same:
                found.append((now, f"takes {_values(new, after)}, took {_values(old, before)}"))
        return found

    def _other_results(self, old: Circuit, new: Circuit, *, is_top: bool) -> str | None:
        """A call's results are those that its caller takes, so only the model's own have an order."""
        before, after = old.results(), new.results()
        had, has = list(before.values()), list(after.values())
        if had == has or (not is_top and Counter(had) == Counter(has)):
            return None
        if _is_nested(had, has) and (self._has_other_modules or not is_top):
            return None
        return f"gives {_values(new, after)}, gave {_values(old, before)}"


def _wrapped_call(side: Side, call: int, pair: Pair) -> int | None:
    queue = [call]
    for inner in queue:
        unit = side.unit_of(inner)
        if unit is pair.old or unit is pair.new:
            return inner
        if unit in pair.old_wrappers or unit in pair.new_wrappers:
            queue += side.calls_in.get(inner, ())
    return None


def _handed_on(flow: Flow, call: int, numbers: Mapping[Value, int]) -> dict[Value, int]:
    return {value: numbers.get(value, -1) for value in flow.entering[call]}


def _numbered(old: Mapping[Value, int], new: Mapping[Value, int]) -> Numbers:
    """Values with one digest get one number. The others pair off in order."""
    before = {value: number for number, value in enumerate(old)}
    after = {
        now: before[was] for (was, _), (now, _) in matched(old.items(), new.items(), lambda item: item[1])
    }
    free = sorted(set(range(len(old) + len(new))) - set(after.values()))
    return before, after | dict(zip((value for value in new if value not in after), free, strict=False))


def _weight_names(side: Side, variables: Iterable[Variable]) -> set[str]:
    return {stem(side.label(variable)) for variable in variables}


def _other_ops(old: Circuit, new: Circuit) -> list[str]:
    fewer, more = (
        listed([op if count == 1 else f"{count:,} {op}" for op, count in surplus.items()])
        for surplus in (old.op_types - new.op_types, new.op_types - old.op_types)
    )
    if fewer and more:
        return [f"{more} in place of {fewer}"]
    return [f"now with {more}"] if more else [f"now without {fewer}"] if fewer else []


def _surplus(old: Circuit, gone: list[int], new: Circuit, come: list[int]) -> list[Spot]:
    """Of each type that one has more of, the first ops that the other lacks."""
    spots = []
    for own, nodes, other, kind in ((old, gone, new, "removed"), (new, come, old, "added")):
        surplus = own.op_types - other.op_types
        for node in nodes:
            if surplus[own.op_type(node)] > 0:
                surplus[own.op_type(node)] -= 1
                spots.append(Spot("removed" if kind == "removed" else "added", node=node))
    return spots


def _other_calls(old: Circuit, new: Circuit) -> list[str]:
    """A module that is called as often as before, but from elsewhere."""
    texts = []
    for own, other, words in ((new, old, "now calls"), (old, new, "no longer calls")):
        keys = set(other.calls.values())
        if names := [own.name(call) for call, key in own.calls.items() if key not in keys]:
            texts.append(f"{words} {listed(list(dict.fromkeys(names)))}")
    return texts


def _is_nested(had: Collection[int], has: Collection[int]) -> bool:
    return len(had) != len(has) and (set(had) <= set(has) or set(has) <= set(had))


def _values(circuit: Circuit, values: Collection[Value]) -> str:
    texts = [listed([circuit.text(value, depth) for value in values]) for depth in (2, 1, 0)]
    return next((text for text in texts if len(text) <= _LONGEST), texts[-1]) or "nothing"


def _and_more(count: int, noun: str) -> str:
    return f" (and {counted(count, f'more {noun}')})" if count else ""
