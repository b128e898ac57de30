"""A sign that a model does not share, or does not train, what its author meant it to."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from tb_varhide.analysis.variables import Variable


@dataclass(frozen=True)
class Finding:
    kind: Literal["look_alikes", "partial_sharing", "never_updated"]
    message: str
    scopes: list[str]
    variables: list[str]
    evidence: list[str]


def sorted_names(variables: Iterable[Variable]) -> list[str]:
    return sorted(variable.name for variable in variables)
