"""A cache that makes each value once, however many threads ask for it together."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from threading import Lock
from typing import Generic, TypeVar

_V = TypeVar("_V")


class Cache(Generic[_V]):
    """Keeps the most recently used values whose `weigh` adds up to `budget`, and always the last one."""

    def __init__(self, budget: int, weigh: Callable[[_V], int]) -> None:
        self._budget, self._weigh = budget, weigh
        self._futures: OrderedDict[Hashable, Future[_V]] = OrderedDict()
        self._weights: dict[Hashable, int] = {}
        self._lock = Lock()

    def get(self, key: Hashable, make: Callable[[], _V]) -> _V:
        with self._lock:
            is_mine = key not in self._futures
            future = self._futures.setdefault(key, Future())
            self._futures.move_to_end(key)
        if is_mine:
            try:
                value = make()
                self._admit(key, self._weigh(value))
                future.set_result(value)
            except BaseException as error:
                with self._lock:
                    del self._futures[key]
                future.set_exception(error)
        return future.result()

    def _admit(self, key: Hashable, weight: int) -> None:
        with self._lock:
            self._weights[key] = weight
            total = sum(self._weights.values())
            for oldest in [old for old in self._futures if old != key and old in self._weights]:
                if total <= self._budget:
                    break
                total -= self._weights.pop(oldest)
                del self._futures[oldest]
