"""The modules and variables that models and functions can reach, and where each sits."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from tb_varhide.frameworks.live.library import Library, Role
from tb_varhide.frameworks.live.members import Member, leads_on, members
from tb_varhide.frameworks.live.subjects import Subject


@dataclass(eq=False)
class Holder:
    """An object that can hold variables."""

    value: Any
    library: Library
    role: Role
    name: str  # unique under its parent
    parent: Holder | None
    held: list[tuple[Member, Holder]] = field(default_factory=list)

    @property
    def path(self) -> str:
        return "/".join(reversed([holder.name for holder in self.lineage()]))

    def lineage(self) -> Iterator[Holder]:
        """Itself, then its parent, and so on."""
        holder: Holder | None = self
        while holder is not None:
            yield holder
            holder = holder.parent


@dataclass(frozen=True, eq=False)
class Holding:
    """One place where a variable is held."""

    member: Member
    library: Library  # the variable's
    holder: Holder | None  # None for a function


class Holders:
    def __init__(self, subjects: Sequence[Subject], libraries: Sequence[Library]) -> None:
        self.libraries = libraries
        self.holdings: list[Holding] = []
        self.names: set[str] = set()
        self._by_id: dict[int, Holder] = {}
        self._places: set[tuple[Holder | None, str]] = set()
        self._followed: set[int] = set()
        self._queue: deque[tuple[Any, Holder | None]] = deque()
        for subject in subjects:
            start = subject.step_of if subject.is_step else subject.model
            if not self._place(Member(start, ""), None, subject.name):
                self._queue.append((subject.model, None))
        self._walk()

    def __iter__(self) -> Iterator[Holder]:
        return iter(list(self._by_id.values()))

    def get(self, value: Any) -> Holder | None:
        return self._by_id.get(id(value))

    def add(self, value: Any, caller: Holder | None) -> Holder | None:
        """For a module that no attribute leads to, and that shows itself by being called."""
        holder = self._place(Member(value, ""), caller)
        self._walk()
        return holder

    def move(self, holder: Holder, caller: Holder) -> None:
        """Of several modules that hold one, it belongs under the first to call it."""
        is_free = (caller, holder.name) not in self._places and holder not in caller.lineage()
        if is_free and holder.parent is not None and any(part is holder for _, part in caller.held):
            self._places.add((caller, holder.name))
            holder.parent = caller

    def claim(self, value: Any) -> tuple[Library, Role] | None:
        for library in self.libraries:
            if role := library.role(value):
                return library, role
        return None

    def _walk(self) -> None:
        """Nearest first, so that each has its shortest path."""
        while self._queue:
            value, holder = self._queue.popleft()
            for member in members(value):
                claim = self.claim(member.value)
                if claim is None:
                    if holder is None and id(member.value) not in self._followed and leads_on(member, value):
                        self._followed.add(id(member.value))
                        self._queue.append((member.value, None))
                elif claim[1] == "variable":
                    self.holdings.append(Holding(member, claim[0], holder))
                elif holder is None:
                    self._place(member, None)
                elif holder.library.is_part(member, holder) and (part := self._place(member, holder)):
                    holder.held.append((member, part))

    def _place(self, member: Member, parent: Holder | None, name: str | None = None) -> Holder | None:
        if known := self.get(member.value):
            return known
        claim = self.claim(member.value)
        if claim is None or claim[1] == "variable":
            return None
        library, role = claim
        if role == "optimizer":  # no part of the model that holds it
            parent = None
        names = numbered(valid_name(name or library.label(member)))
        name = next(name for name in names if (parent, name) not in self._places)
        holder = self._by_id[id(member.value)] = Holder(member.value, library, role, name, parent)
        self._places.add((parent, name))
        self.names.add(holder.name)
        self._queue.append((holder.value, holder))
        return holder


def numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}_{number}" for number in count(1))


def valid_name(text: str) -> str:
    """As a GraphDef allows for one part of a node's name."""
    return re.sub(r"[^A-Za-z0-9_.-]", "_", text).lstrip("_-") or "unnamed"
