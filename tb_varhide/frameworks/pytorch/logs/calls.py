"""Cut a log's ops into calls. A scope does not say where one call ends and the next begins.

A call ends where an op of another scope runs. Calls that follow each other directly are told apart by clues,
each of which has one value throughout a call:

- which module of that name it is (`down.0` or `up.0`), since a weight's path names the list;
- the node that fetches one of its own weights, since each call fetches them anew;
- the holder through which a child fetches a weight, since each call looks its children up anew.

Without a clue, ops that repeat exactly, on the same weights, are several calls.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.pytorch.logs.log import Labels, Log, class_of
from tb_varhide.model.kinds import Kind


@dataclass(eq=False)
class Call:
    label: str
    steps: list[int]  # also those of the calls inside
    module: Labels = ()  # empty until a weight or `identify_modules` tells
    children: list[Call] = field(default_factory=list)

    def walk(self) -> Iterator[Call]:
        pending = [self]
        while pending:
            call = pending.pop()
            yield call
            pending.extend(reversed(call.children))


@dataclass(frozen=True)
class _OwnWeight:
    """A weight that the innermost call around a step fetched for itself."""

    fetch: int
    modules: tuple[Labels, ...]  # the module of each call around the step, outermost first


def split_calls(log: Log) -> Call:
    """The model's one call."""
    splitter, root = _Splitter(log), Call("", log.steps)
    pending = [(root, 0)]
    while pending:
        call, depth = pending.pop()
        for label, run in groupby(call.steps, lambda step: log.labels[step][depth : depth + 1]):  # noqa: B023
            if label:
                call.children += splitter.calls(label[0], list(run), depth)
        pending += [(child, depth + 1) for child in call.children]
    return root


def align(scope: Labels, owner: Labels) -> tuple[Labels, ...] | None:
    """The module that each part of an op's scope would be, were the weight's owner in the innermost."""
    modules, end = [], 0
    for label in scope:
        if label not in owner[end:]:
            return None
        end = owner.index(label, end) + 1
        modules.append(owner[:end])
    if scope and owner[-1] == scope[-1]:
        modules[-1] = owner  # as in `Block[0]/ModuleList[inner]/Block[0]`
    return tuple(modules)


class _Splitter:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._own = _own_weights(log)

    def calls(self, label: str, run: list[int], depth: int) -> Iterator[Call]:
        for part in _cut(run, self._cuts_by_clues(run, depth)):
            for steps in _cut(part, self._cuts_by_repeats(label, part, depth)):
                module = next((own.modules[depth] for step in steps for own in self._own[step]), ())
                yield Call(label, steps, module)

    def _clues(self, step: int, depth: int) -> Iterator[tuple[Hashable, Hashable, int]]:
        """Each as a question, its answer, and the fetch that gives it."""
        for own in self._own[step]:
            fetch = self._log.fetches[own.fetch]
            yield "module", own.modules[depth], own.fetch
            if len(own.modules) == depth + 1:
                yield (fetch.owner, fetch.name), own.fetch, own.fetch
            elif len(own.modules) == depth + 2 and own.modules[-1] == fetch.owner and fetch.holder:
                yield (fetch.owner, fetch.name, "holder"), fetch.holder, own.fetch

    def _cuts_by_clues(self, run: list[int], depth: int) -> list[int]:
        cuts, at = [0], 0
        answers: dict[Hashable, tuple[Hashable, int]] = {}  # with where the fetch that first gave each lies
        last_asked: dict[Hashable, int] = {}
        while at < len(run):
            for question, answer, fetch in self._clues(run[at], depth):
                fetched = bisect_left(run, fetch)
                known, first = answers.setdefault(question, (answer, fetched))
                if known != answer and last_asked[question] < at:
                    # A call fetches its weights first. What led up to a child last time does so again.
                    cut, earliest = max(fetched, last_asked[question] + 1), last_asked[question] + 1
                    while first > cuts[-1] and cut > earliest and self._alike(run[first - 1], run[cut - 1]):
                        first, cut = first - 1, cut - 1
                    cuts.append(cut)
                    answers, at = {}, cut - 1
                    break
                last_asked[question] = at
            at += 1
        return cuts[1:]

    def _alike(self, a: int, b: int) -> bool:
        log = self._log
        return log.graph.ops[a] == log.graph.ops[b] and log.labels[a] == log.labels[b]

    def _cuts_by_repeats(self, label: str, run: list[int], depth: int) -> range:
        log = self._log
        if len(run) < 2 or not (any(log.weights[step] for step in run) or self._is_one_op(label, run[0])):
            return range(0)
        pattern = [
            (
                log.graph.ops[step],
                log.labels[step],
                [(log.fetches[node].owner, log.fetches[node].name) for node in log.weights[step]],
            )
            for step in run
        ]
        for period in range(1, len(run) // 2 + 1):
            if len(run) % period == 0 and pattern[period:] == pattern[:-period]:
                first, second = (set(self._ties(run[at : at + period], depth)) for at in (0, period))
                if first.isdisjoint(second):
                    return range(period, len(run), period)
        return range(0)

    def _is_one_op(self, label: str, step: int) -> bool:
        """Whether the module is named after the op, as `MaxPool2d` is after `max_pool2d`."""
        op = ops.short_name(self._log.graph.ops[step])
        return (class_of(label) or "").lower() == op.replace("_", "").lower()

    def _ties(self, steps: list[int], depth: int) -> Iterator[Hashable]:
        """What ops can have in common only within one call."""
        log = self._log
        for step in steps:
            yield from (clue[:2] for clue in self._clues(step, depth) if clue[0] != "module")
            if depth == 0:  # equal constants are pooled within each call that the model itself makes
                constants = (node for node in log.graph.inputs[step] if log.kinds.has(node, Kind.CONSTANT))
                yield from (node for node in constants if log.labels[node][:1] == log.labels[step][:1])


def _cut(run: list[int], cuts: list[int] | range) -> Iterator[list[int]]:
    return (run[start:end] for start, end in pairwise([0, *cuts, len(run)]))


def _own_weights(log: Log) -> dict[int, list[_OwnWeight]]:
    found: dict[int, list[_OwnWeight]] = {step: [] for step in log.steps}
    for step, node in fetched_within(log):
        if modules := align(log.labels[step], log.fetches[node].owner):
            found[step].append(_OwnWeight(node, modules))
    return found


def fetched_within(log: Log) -> Iterator[tuple[int, int]]:
    """Each step, with each weight that it takes from a fetch which its own call may have made.

    A call fetches its own weights as it begins. A borrowed one is fetched earlier, by a caller.
    """
    last_outside = [-1]  # by depth: the latest step that was not in the current scope of that depth
    last_use: dict[Hashable, tuple[int, int]] = {}  # of each weight: the step, and its fetch
    own_fetches: set[int] = set()
    previous, around = -1, Labels()
    for step in log.steps:
        scope = log.labels[step]
        kept = next((n for n, (a, b) in enumerate(zip(scope, around, strict=False)) if a != b), len(around))
        last_outside = last_outside[: min(kept, len(scope)) + 1]
        last_outside += [previous] * (len(scope) + 1 - len(last_outside))
        for node in log.weights[step]:
            fetch = log.fetches[node]
            used_at, used_through = last_use.get((fetch.owner, fetch.name), (-1, -1))
            is_fresh = node > used_at or (node == used_through and node in own_fetches)
            last_use[fetch.owner, fetch.name] = step, node
            # Where the fetches start at `self`, one may serve every call of its module.
            serves_all = log.graph.inputs[node] and scope[-1:] == fetch.owner[-1:]
            is_made_here = is_fresh and last_outside[-1] < node < step
            if fetch.holder is not None and scope and (is_made_here or serves_all):
                own_fetches.add(node)
                yield step, node
        previous, around = step, scope
