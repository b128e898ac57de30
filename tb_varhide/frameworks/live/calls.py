"""The calls of one trace. Libraries report them here, and the tracer gives each a scope."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from tb_varhide.frameworks.live.holders import Holder, Holders, name_under
from tb_varhide.frameworks.live.nests import Nest
from tb_varhide.frameworks.live.tracer import Tracer
from tb_varhide.model.names import join
from tb_varhide.model.tensors import format_shape
from tb_varhide.wording import listed

_TRAINING_FLAGS = ("training", "is_training")


class _Running(threading.local):
    """A distribution strategy runs each replica in a thread of its own."""

    def __init__(self) -> None:
        self.holders: list[Holder] = []


@dataclass(frozen=True)
class FailedCall:
    """The innermost call that raised."""

    holder: Holder
    place: str  # in words
    taken: list[Any]  # its inputs as they arrive in its scope, where the graph is to end there


class Calls:
    def __init__(self, holders: Holders, tracer: Tracer, nest: Nest) -> None:
        self.holders = holders
        self.tracer = tracer
        self.numbers: dict[Holder, int] = {}  # in the order of their first calls
        self.run_whole: set[Holder] = set()  # not just some other method of theirs
        self.is_training = False
        self.losses: list[Any] = []  # results that modules hand over on the side
        self.output_names: list[str] = []  # of what the subjects returned
        self.failure: FailedCall | None = None
        self._call_names: dict[tuple[Holder, Holder | None], str] = {}
        self._nest = nest
        tracer.module_names = holders.names
        self._running = _Running()

    @property
    def current(self) -> Holder | None:
        return self._running.holders[-1] if self._running.holders else None

    @property
    def running(self) -> list[Holder]:
        """Outermost first."""
        return self._running.holders

    def of(self, holder: Holder, given: Any = ()) -> AbstractContextManager[None]:
        """A module that calls a method of its own is still in the same call."""
        return nullcontext() if holder is self.current else self.entering(holder, given)

    @contextmanager
    def entering(self, holder: Holder, given: Any = ()) -> Iterator[None]:
        """A new call. `given` are its arguments, for the message if it fails."""
        caller = self.current
        self.is_training |= holder.role == "optimizer"
        if holder not in self.numbers and caller is not None and not holder.library.goes_by_attribute:
            self.holders.move(holder, caller)
        number = self.numbers.setdefault(holder, len(self.numbers))
        has_scope = holder.name or caller
        self._running.holders.append(holder)
        try:
            with self.tracer.call(number, self._call_name(holder, caller)) if has_scope else nullcontext():
                try:
                    yield
                except Exception:
                    self.failure = self.failure or self._failure(holder, given)
                    raise
            self.failure = None  # the code around it has caught whatever failed before
        finally:
            self._running.holders.pop()

    def forward(
        self,
        holder: Holder,
        run: Callable[[], Any],
        args: Any,
        keywords: Mapping[str, Any],
        carry: Callable[[Any, Any], None] = lambda tensor, copy: None,
    ) -> Any:
        """Run a whole module. Its results come from its own scope, so that an idle one stands in the flow."""
        self.run_whole.add(holder)
        self.is_training |= any(keywords.get(flag) is True for flag in _TRAINING_FLAGS)
        if holder is self.current:
            return run()
        with self.entering(holder, args):
            result = run()
            leaves, copies = self._nest.flatten(result), {}
            for leaf in leaves:
                is_new = self.tracer.is_tensor(leaf) and id(leaf) not in copies
                if is_new and (copy := self.tracer.passed_on(leaf)) is not leaf:
                    carry(leaf, copy)
                    copies[id(leaf)] = copy
        if not copies:
            return result
        return self._nest.pack_sequence_as(result, [copies.get(id(leaf), leaf) for leaf in leaves])

    def _call_name(self, holder: Holder, caller: Holder | None) -> str:
        if holder.role == "optimizer" or not holder.library.goes_by_attribute:
            return holder.name
        if (holder, caller) not in self._call_names:
            self._call_names[holder, caller] = _as_its_caller_has_it(holder, caller).replace("/", ".")
        return self._call_names[holder, caller]

    def _failure(self, holder: Holder, given: Any) -> FailedCall:
        tensors = [leaf for leaf in self._nest.flatten(given) if hasattr(leaf, "shape")]
        shapes = [format_shape(own) for own in map(self.tracer.shape_of, tensors) if own is not None]
        name = holder.path.replace("/", ".") if holder.library.goes_by_attribute else holder.path
        layer = f"{name!r} ({holder.library.class_name(holder.value)})" if name else "the model itself"
        place = f"in {layer}, on an input of shape {listed(shapes)}" if shapes else f"in {layer}"
        is_drawn = any(subject.is_partial for subject in self.holders.subjects)
        taken = [self.tracer.passed_on(own) for own in tensors if is_drawn and self.tracer.is_tensor(own)]
        return FailedCall(holder, place, taken)


def _as_its_caller_has_it(holder: Holder, caller: Holder | None) -> str:
    """Such as `layers/0`: a list of modules is never called, and so has no scope."""
    if caller is not None and caller is not holder and caller in holder.lineage():
        return holder.path[len(caller.path) :].lstrip("/")
    pending, seen = [("", caller)] if caller else [], set()
    for path, outer in pending:
        for member, part in outer.held:
            if part not in seen:
                seen.add(part)
                pending.append((join(path, name_under(outer, member, part.library)), part))
                if part is holder:
                    return pending[-1][0]
    return holder.path or type(holder.value).__name__
