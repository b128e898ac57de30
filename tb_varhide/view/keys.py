"""The keys that address boxes. They are made of original names, so that they outlast a switch.

| Key | Box |
|---|---|
| `n:NODE`, `s:SCOPE` | a node or a scope |
| `m:SCOPE` | the module that is named after the scope, around its calls |
| `c2:SCOPE` | what the scope holds of the second of several calls that share it |
| `p:PATH` | a scope that only the picture has |
| `k:KEY`, `k1:KEY` | the outermost group that starts with that box, and the one within it |
"""

from __future__ import annotations

import re
from enum import Enum
from typing import NamedTuple, NewType

BoxKey = NewType("BoxKey", str)

_KEY = re.compile(r"([nsmpck])([0-9]{0,9}):(.*)", re.DOTALL)


class Of(Enum):
    NODE = "n"
    SCOPE = "s"
    MODULE = "m"
    CALL = "c"
    PATH = "p"
    GROUP = "k"


class Address(NamedTuple):
    of: Of
    name: str
    number: int = 0

    @property
    def key(self) -> BoxKey:
        return BoxKey(f"{self.of.value}{self.number or ''}:{self.name}")


def parse_key(key: str) -> Address | None:
    """None for any other text, as from an old link."""
    match = _KEY.fullmatch(key)
    return match and Address(Of(match[1]), match[3], int(match[2] or 0))
