"""The smallest program that still shows a fault, and how to print it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import MISSING, fields, is_dataclass, replace
from typing import Any

from tests.oracle.description import Call, Choice, Input, Loop, Program, Value, arguments_of
from tests.oracle.truth import is_well_formed
from tests.oracle.variants import without_uncalled


def shrunk(program: Program, still_fails: Callable[[Program], bool]) -> Program:
    """Goes on from the place of the last success, as what failed before it would mostly fail again."""
    program, start = without_uncalled(program), 0
    while True:
        pruned = map(without_uncalled, filter(is_well_formed, _simpler(program)))
        candidates = list(filter(is_well_formed, pruned))
        places = [*range(start, len(candidates)), *range(min(start, len(candidates)))]
        start = next((place for place in places if still_fails(candidates[place])), None)
        if start is None:
            return program
        program = candidates[start]


def _simpler(thing: Any) -> Iterator[Any]:
    if isinstance(thing, tuple) and not all(isinstance(item, str) for item in thing):
        yield from (thing[:place] + thing[place + 1 :] for place in range(len(thing)))
        for place, item in enumerate(thing):
            if is_dataclass(item):
                yield from ((*thing[:place], simpler, *thing[place + 1 :]) for simpler in _simpler(item))
    elif isinstance(thing, tuple):
        yield from (thing[:place] + thing[place + 1 :] for place in range(len(thing)))
    elif is_dataclass(thing):
        if isinstance(thing, Value) and not isinstance(thing, Input):
            yield from arguments_of(thing) or [Input()]
        if isinstance(thing, Loop | Choice):
            yield Call(thing.network, thing.argument)
        for field in sorted(fields(thing), key=lambda field: field.name != "phases"):
            member = getattr(thing, field.name)
            if field.default is not MISSING and member != field.default:
                yield replace(thing, **{field.name: field.default})
            yield from (replace(thing, **{field.name: simpler}) for simpler in _simpler(member))


def written(thing: Any) -> str:
    """As Python, without the defaults."""
    if isinstance(thing, tuple):
        return f"({', '.join(map(written, thing))}{',' * (len(thing) == 1)})"
    if not is_dataclass(thing):
        return repr(thing)
    members = [(field, getattr(thing, field.name)) for field in fields(thing)]
    words = [
        written(member) if field.default is MISSING else f"{field.name}={written(member)}"
        for field, member in members
        if member != field.default
    ]
    separator = ",\n        " if isinstance(thing, Program) else ", "
    return f"{type(thing).__name__}({separator.join(words)})"
