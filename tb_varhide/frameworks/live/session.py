"""Run the subjects under a tracer, and leave them as they were."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.live.arguments import Arguments
from tb_varhide.frameworks.live.calls import Calls
from tb_varhide.frameworks.live.draws import Draws
from tb_varhide.frameworks.live.holders import Holders
from tb_varhide.frameworks.live.library import Signature
from tb_varhide.frameworks.live.nests import leaf_names
from tb_varhide.frameworks.live.stack import Stack
from tb_varhide.frameworks.live.subjects import Subject, explained
from tb_varhide.frameworks.live.tracer import Input, Trace, with_stand_ins_stated

_ONE_TRACE = threading.RLock()  # two threads would undo each other's replacements out of order
_OUTPUT, _FAILS = "output", "fails here"
_STAND_IN_BATCH = 2
_STAND_IN_SIZES = (32, 4, 256)  # a model may have a longest sequence, or a smallest image


class Session:
    """One trace. `training` overrides the mode of the subjects that have one."""

    def __init__(self, subjects: Sequence[Subject], stack: Stack, *, training: bool = False) -> None:
        self.subjects = subjects
        self.stack = stack
        self.signatures = [self._signature(subject.model) for subject in subjects]
        self.has_built = False
        self.error: VarhideError | None = None  # at which a partial trace ends
        self._overrides = {"training": True} if training else {}
        with _ONE_TRACE, Draws() as draws:
            self.holders = Holders(subjects, stack.libraries)
            self.calls = Calls(self.holders, stack.new_tracer(), stack.nest)
            before = _state(self.holders) if stack.builds else None
            try:
                self.trace = self._trace()
            finally:
                after = before and _state(Holders(subjects, stack.libraries))
                self.has_built = after != before
                # The draws for new weights stand, or the next model would repeat them.
                has_new_weights = before and after and after.variables != before.variables
                if not (has_new_weights or self.calls.tracer.made_variables):
                    draws.take_back()

    def _signature(self, model: Any) -> Signature:
        known = (library.signature(model) for library in self.stack.libraries)
        return next(filter(None, known), Signature(model))

    def _trace(self) -> Trace:
        tracer, nest = self.calls.tracer, self.stack.nest
        pairs = list(zip(self.subjects, self.signatures, strict=True))
        arguments = [Arguments(subject, signature, tracer, nest) for subject, signature in pairs]

        def run(tensors: list[Any]) -> list[Any]:
            remaining, results = iter(tensors), []
            for (subject, signature), own in zip(pairs, arguments, strict=True):
                results.append(self._run_or_fail(subject, signature, *own.filled(remaining)))
            self.calls.output_names = self._told_apart([[name for name, _ in own] for own in results])
            return [tensor for own in results for _, tensor in own]

        names = iter(self._told_apart([[one.name for one in own.inputs] for own in arguments]))
        inputs = [replace(one, name=next(names)) for own in arguments for one in own.inputs]
        try:
            return self._watch(run, inputs)
        except Exception:
            if not any(map(_is_free, inputs)):
                raise
        failures = []
        for size in _STAND_IN_SIZES:
            self.calls = Calls(self.holders, self.stack.new_tracer(), nest)
            try:
                trace = self._watch(run, [_with_stand_ins(given, size) for given in inputs])
            except VarhideError as error:
                failures.append(error)
            else:
                note = f"The model needs every size, so a free batch size was traced as {_STAND_IN_BATCH}"
                trace = with_stand_ins_stated(trace, inputs, _STAND_IN_BATCH)
                return replace(trace, notes=[*trace.notes, f"{note} and any other as {size}."])
        advice = "if the cause is a size that the model leaves free, pass example_inputs"
        raise VarhideError(f"{failures[0]} ({advice})") from failures[0].__cause__

    def _told_apart(self, names: list[list[str]]) -> list[str]:
        """A name that several subjects have gets the subject's before it."""
        counts = Counter(name for own in names for name in set(own))
        pairs = zip(self.subjects, names, strict=True)
        return [
            f"{subject.title}_{name}" if counts[name] > 1 else name for subject, own in pairs for name in own
        ]

    def _watch(self, run: Callable[[list[Any]], list[Any]], inputs: list[Input]) -> Trace:
        variables = {id(holding.member.value): holding.member.value for holding in self.holders.holdings}
        with ExitStack() as watches:
            for hook in self.stack.hooks:
                watches.enter_context(hook(self.calls))
            return self.calls.tracer.trace(run, inputs, list(variables.values()))

    def _run_or_fail(self, subject: Subject, *arguments: Any) -> list[tuple[str, Any]]:
        calls = self.calls
        try:
            with explained(
                f"cannot trace {subject.title}", lambda: calls.failure.place if calls.failure else None
            ):
                return self._run(subject, *arguments)
        except VarhideError as error:
            if not (subject.is_partial and calls.failure):
                raise
            self.error = error
            return [(_FAILS, tensor) for tensor in calls.failure.taken if calls.tracer.is_tensor(tensor)]

    def _run(
        self, subject: Subject, signature: Signature, args: Any, kwargs: Mapping[str, Any]
    ) -> list[tuple[str, Any]]:
        tracer, nest = self.calls.tracer, self.stack.nest
        self.calls.losses.clear()
        if trained := self.holders.get(subject.step_of):  # what its step leaves out is unused
            self.calls.run_whole.add(trained)
        keywords = {key: self._overrides.get(key, value) for key, value in signature.keywords.items()}
        result = tracer.returned(tracer.converted(subject.model)(*args, **{**keywords, **kwargs}))
        leaves, names = nest.flatten(result), leaf_names(result, _OUTPUT, nest)
        if isinstance(result, Mapping) or hasattr(result, "_fields"):
            names = [name.removeprefix(f"{_OUTPUT}_") for name in names]
        elif len(signature.output_names) == len(leaves) > 1:
            names = list(signature.output_names)
        named = list(zip(names, leaves, strict=True))
        if self.holders.get(subject.model):  # a function returns the losses that it cares for
            named += [("added_loss", loss) for loss in self.calls.losses]
        return [(name, leaf) for name, leaf in named if tracer.is_tensor(leaf)]


def _is_free(given: Input) -> bool:
    return None in (given.shape or ())


def _with_stand_ins(given: Input, size: int) -> Input:
    if not _is_free(given):
        return given
    shape = (own or (size if axis else _STAND_IN_BATCH) for axis, own in enumerate(given.shape or ()))
    return replace(given, shape=tuple(shape), example=None)


@dataclass(frozen=True)
class _State:
    variables: frozenset[int]
    built: tuple[bool, ...]


def _state(holders: Holders) -> _State:
    return _State(
        frozenset(id(holding.member.value) for holding in holders.holdings),
        tuple(getattr(holder.value, "built", None) is True for holder in holders),
    )
