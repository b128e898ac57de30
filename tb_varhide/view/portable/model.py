"""What an HTML file holds. frontend/src/offline/parts.ts describes each field."""

from __future__ import annotations

from dataclasses import dataclass, field

from tb_varhide.view.model import Amount, Arrow, Box, Details, Link, View


@dataclass
class Piece:
    closed: Box
    outer: int | None
    on_page: int
    opened: Box | None = None
    starts_open: bool = False
    pages: list[list[int]] = field(default_factory=list)
    details: Details | None = None
    amounts: dict[str, Amount] = field(default_factory=dict)


@dataclass(frozen=True)
class PieceArrow:
    source: int
    target: int
    arrow: Arrow


@dataclass(frozen=True)
class Copying:
    sources: list[int]
    targets: list[int]
    label: str
    count: int


@dataclass(frozen=True)
class Lighting:
    key: str
    lit: list[int]
    source: Box | None
    arrows: list[tuple[int, Arrow]]


@dataclass(frozen=True)
class Selectable:
    key: str
    piece: int | None
    details: Details


@dataclass(frozen=True)
class Alias:
    key: str
    piece: int
    opens: bool


@dataclass(frozen=True)
class Findable:
    texts: list[str]
    link: Link


@dataclass
class SceneParts:
    empty: View
    pieces: list[Piece]
    top: list[int]
    arrows: list[PieceArrow]
    copies: list[list[Copying]]
    lightings: list[Lighting]
    variables: list[Selectable]
    findables: list[Findable]
    aliases: list[Alias] = field(default_factory=list)
