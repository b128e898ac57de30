"""Watch live layers being called, so that the truth about a model owes nothing to its graph."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


def count_calls(layers: list[Any], run: Callable[[], object]) -> Counter[Any]:
    counts: Counter[Any] = Counter()

    def record(layer: Any, arguments: Any, result: Any) -> Any:
        counts[layer] += 1
        return result

    with watching(layers, record):
        run()
    return counts


@contextmanager
def watching(layers: list[Any], record: Callable[[Any, Any, Any], Any]) -> Iterator[None]:
    """Pass each call's result through `record(layer, arguments, result)`."""

    def watched(layer: Any, call: Any) -> Any:
        return lambda *args, **kwargs: record(layer, (args, kwargs), call(*args, **kwargs))

    originals = [vars(layer).get("call") for layer in layers]
    for layer in layers:
        vars(layer)["call"] = watched(layer, layer.call)
    try:
        yield
    finally:
        for layer, original in zip(layers, originals, strict=True):
            del vars(layer)["call"]
            if original is not None:
                vars(layer)["call"] = original
