"""Modules, and the scopes that are their calls."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from tb_varhide.model.recording import ModuleFacts
from tb_varhide.model.variables import Variable

# What two calls can have in common: a variable, or a module whose weights the graph does not list.
Holding = Variable | ModuleFacts


def name_of(holding: Holding) -> str:
    return holding.name if isinstance(holding, Variable) else holding.path


@dataclass(frozen=True)
class Family:
    """Sibling scopes that are calls of one module, and so can be folded into one box."""

    home: int  # the scope that gives it its name: its first call, or the scope of its variables
    calls: tuple[int, ...]  # in order of creation
    reentries: tuple[int, ...] = ()  # scopes that only go on with its one call


@dataclass(eq=False)
class Module:
    """A layer or scope that owns variables, holds such modules, or is called more than once."""

    path: str
    facts: ModuleFacts | None = None  # where it is stated
    own: list[Variable] = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)  # its own and its inner modules'
    children: list[Module] = field(default_factory=list)
    sites: dict[int, int] = field(default_factory=dict)  # scope -> the calls that start in it
    calls: int = 0

    def with_inner(self) -> Iterator[Module]:
        """In reading order."""
        yield self
        for child in self.children:
            yield from child.with_inner()
