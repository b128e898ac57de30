"""What a comparison finds, and what it could not look at."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from tb_varhide.report.diff.sides import Unit

Kind = Literal["added", "removed", "changed"]
Aspect = Literal[
    "modules",
    "calls",
    "shapes",
    "sharing",
    "flags",
    "optimizers",
    "weightless",  # layers that came or went
    "names",
    "classes",
    "settings",
    "dtypes",
    "verdicts",
    "wiring",
]

# These decide the command's status, unless it is told to compare everything.
BASIC: frozenset[Aspect] = frozenset(("modules", "calls", "shapes", "sharing", "flags", "optimizers"))
SIGNS: dict[Kind, str] = {"added": "+", "removed": "-", "changed": "~"}


@dataclass(frozen=True)
class Spot:
    """A call or an op within the changed module, where a change of wiring shows."""

    kind: Kind  # what was removed is of the old graph, and all else of the new
    scope: int | None = None
    node: int | None = None
    note: str = ""


@dataclass(frozen=True)
class Change:
    kind: Kind
    aspect: Aspect
    old: Unit | None
    new: Unit | None
    text: str
    variables: int = 0  # how many it is about, if it speaks for all of a module's
    spots: tuple[Spot, ...] = ()


@dataclass(frozen=True)
class Gap:
    """Something that was not compared."""

    what: str
    why: str


class Gaps:
    def __init__(self) -> None:
        self._stated: dict[Gap, None] = {}
        self._untold: dict[str, set[str]] = {}

    def add(self, why: str, *whats: str) -> None:
        self._stated |= dict.fromkeys(Gap(what, why) for what in whats)

    def are_told(self, what: str, old: object, new: object) -> bool:
        """Whether neither is None. If one is, that is a gap."""
        if silent := {name for name, value in (("old", old), ("new", new)) if value is None}:
            self._untold.setdefault(what, set()).update(silent)
        return not silent

    def all(self) -> list[Gap]:
        explained = {gap.what for gap in self._stated}
        untold = [Gap(what, _silence(sides)) for what, sides in self._untold.items() if what not in explained]
        return [*self._stated, *untold]


def _silence(sides: set[str]) -> str:
    return (
        f"the {min(sides)} source does not state them" if len(sides) == 1 else "the sources do not state them"
    )
