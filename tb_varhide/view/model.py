"""What the tab is sent. frontend/src/protocol.ts describes each field."""

from __future__ import annotations

from dataclasses import dataclass, field, is_dataclass
from functools import cache
from typing import Any, Literal

from tb_varhide.model.settings import Family

BoxKind = Literal[
    "op",
    "input",
    "output",
    "layer",
    "variable",
    "scope",
    "function",
    "module",
    "block",
    "group",
    "stack",
    "more",
    "junction",
    "outside",
]
Measure = Literal["parameters", "flops", "memory", "gradient"]
Changed = Literal["added", "removed", "changed", "inside"]
ArrowKind = Literal["data", "variable", "control", "copy"]


@dataclass(frozen=True)
class Chip:
    kind: Literal["weight", "state", "constant"]
    text: str
    shared: bool = False


@dataclass(frozen=True)
class Amount:
    value: float
    text: str


@dataclass(frozen=True)
class Page:
    index: int
    count: int


@dataclass
class Box:
    key: str
    name: str
    label: str
    caption: str
    kind: BoxKind
    parent: str | None = None
    open: bool | None = None
    badge: str | None = None
    module: int | None = None
    op: str | None = None
    device: str | None = None
    chips: list[Chip] = field(default_factory=list)
    page: Page | None = None
    turns_to: int | None = None
    lit: bool = False
    detail: str = ""
    gist: str = ""
    family: Family | None = None
    amount: Amount | None = None
    call: int | None = None
    repeats: int | None = None
    frozen: float | None = None
    optimizers: list[str] = field(default_factory=list)
    twin: str | None = None
    finding: str | None = None
    verdict: str | None = None
    change: Changed | None = None
    change_note: str = ""


@dataclass
class Arrow:
    source: str
    target: str
    kind: ArrowKind
    label: str
    count: int
    bridged: bool = False
    hub: bool = False
    removed: bool = False
    lit: bool = False


@dataclass(frozen=True)
class Crumb:
    key: str
    label: str
    module: int | None = None


@dataclass(frozen=True)
class Hidden:
    text: str
    undo: dict[str, Any]


@dataclass(frozen=True)
class OpType:
    op: str
    count: int


@dataclass(frozen=True)
class View:
    boxes: list[Box]
    arrows: list[Arrow]
    selected: str | None
    breadcrumbs: list[Crumb]
    hidden: list[Hidden]
    notes: list[str]
    op_types: list[OpType]
    variable: str | None = None
    changes: Changes | None = None


@dataclass(frozen=True)
class Link:
    key: str | None
    name: str
    note: str = ""
    shown_by: Hidden | None = None


@dataclass(frozen=True)
class Changes:
    lines: list[Link]
    more: int
    not_compared: list[str]


@dataclass(frozen=True)
class Fact:
    label: str
    value: str


@dataclass(frozen=True)
class Links:
    title: str
    links: list[Link]
    more: int


@dataclass(frozen=True)
class Details:
    name: str
    facts: list[Fact]
    attrs: list[Fact]
    lists: list[Links]
    highlight: str | None = None


@dataclass(frozen=True)
class Hits:
    hits: list[Link]
    total: int
    at_least: bool = False


def to_json(value: Any) -> Any:
    if is_dataclass(value):
        return {camel_case(name): to_json(inner) for name, inner in vars(value).items()}
    return [to_json(inner) for inner in value] if isinstance(value, list) else value


@cache
def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.capitalize, rest))
