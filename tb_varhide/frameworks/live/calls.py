"""The calls of one trace. Libraries report them here, and the tracer gives each a scope."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from tb_varhide.frameworks.live.holders import Holder, Holders, numbered
from tb_varhide.frameworks.live.tracer import Nest, Tracer

_TRAINING_FLAGS = ("training", "is_training")


class _Running(threading.local):
    """A distribution strategy runs each replica in a thread of its own."""

    def __init__(self) -> None:
        self.holders: list[Holder] = []


class Calls:
    def __init__(self, holders: Holders, tracer: Tracer, nest: Nest) -> None:
        self.holders = holders
        self.tracer = tracer
        self.numbers: dict[Holder, int] = {}  # in the order of their first calls
        self.run_whole: set[Holder] = set()  # not just some other method of theirs
        self.is_training = False
        self.losses: list[Any] = []  # results that modules hand over on the side
        self._nest = nest
        self._running = _Running()

    @property
    def current(self) -> Holder | None:
        return self._running.holders[-1] if self._running.holders else None

    @contextmanager
    def of(self, holder: Holder) -> Iterator[None]:
        """A module that calls a method of its own is still in the same call."""
        if holder is self.current:
            yield
            return
        self.is_training |= holder.role == "optimizer"
        if holder not in self.numbers and self.current is not None:
            self.holders.move(holder, self.current)
        number = self.numbers.setdefault(holder, len(self.numbers))
        self._running.holders.append(holder)
        try:
            with self.tracer.call(number, partial(self._names, holder)):
                yield
        finally:
            self._running.holders.pop()

    def forward(
        self,
        holder: Holder,
        run: Callable[[], Any],
        keywords: Mapping[str, Any],
        carry: Callable[[Any, Any], None] = lambda tensor, copy: None,
    ) -> Any:
        """Run a whole module. Its results come from its own scope, so that an idle one stands in the flow."""
        self.run_whole.add(holder)
        self.is_training |= any(keywords.get(flag) is True for flag in _TRAINING_FLAGS)
        if holder is self.current:
            return run()
        with self.of(holder):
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

    def _names(self, holder: Holder) -> Iterator[str]:
        """The second call of `dense` must not pass for the layer `dense_1`."""
        return (
            name for name in numbered(holder.name) if name == holder.name or name not in self.holders.names
        )
