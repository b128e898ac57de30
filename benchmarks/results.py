"""A measured figure beside its baseline and its target, and the table of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

Unit = Callable[[float], str]

HEADER = "| What | tb-varhide | Baseline | Target | Figure | |\n|---|---|---|---|---|---|"


def seconds(value: float) -> str:
    return f"{value * 1000:.0f} ms" if value < 1 else f"{value:.2f} s"


def size(value: float) -> str:
    return f"{value / 1e3:,.1f} kB" if value < 1e6 else f"{value / 1e6:,.1f} MB"


@dataclass(frozen=True)
class Result:
    what: str
    ours: str
    baseline: str
    target: str
    figure: str
    is_met: bool

    def markdown(self) -> str:
        verdict = "met" if self.is_met else "**MISSED**"
        return f"| {' | '.join([self.what, self.ours, self.baseline, self.target, self.figure, verdict])} |"


def ratio(
    what: str, ours: float, baseline: float, *, of: str, at_most: float, unit: Unit = seconds
) -> Result:
    figure = ours / baseline
    return Result(
        what,
        unit(ours),
        f"{unit(baseline)}, {of}",
        f"≤ {at_most:.3g} x",
        f"{figure:.3g} x",
        figure <= at_most,
    )


def bounded(what: str, ours: float, *, under: float, baseline: str = "", unit: Unit = seconds) -> Result:
    return Result(what, unit(ours), baseline, f"< {unit(under)}", unit(ours), ours < under)
