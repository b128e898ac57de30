"""What a trial finds, and how it is told."""

from __future__ import annotations

from typing import Any, NamedTuple

from tests.oracle.shrinking import written


class Failure(NamedTuple):
    program: Any  # a `Program`, or a training program's `Plan`
    view: str
    check: str
    account: str


def account_of(builder: str, seed: int, failures: list[Failure]) -> str:
    """The first failure of each kind, and the program of the first."""
    firsts = {(failure.view, failure.check): failure for failure in reversed(failures)}
    lines = [f"  {failure.view}: {failure.check}: {failure.account}" for failure in reversed(firsts.values())]
    return "\n".join([f"{builder}, seed {seed}", *lines, f"  {written(failures[0].program)}"])
