"""The modules and variables that models and functions can reach, and where each sits."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from tb_varhide.frameworks.builder import safe_name
from tb_varhide.frameworks.live.library import Library, Role
from tb_varhide.frameworks.live.members import Member, leads_on, members
from tb_varhide.frameworks.live.subjects import Subject


@dataclass(eq=False)
class Holder:
    """An object that can hold variables."""

    value: Any
    library: Library
    role: Role
    name: str  # unique under its parent; empty for a model that adds nothing to its parts' names
    parent: Holder | None
    held_as: str  # the attribute or variable through which it was found, if any
    held: list[tuple[Member, Holder]] = field(default_factory=list)

    @property
    def path(self) -> str:
        path, outer = self.name, self.parent
        while outer is not None:
            path = f"{outer.name}/{path}" if outer.name and path else path or outer.name
            outer = outer.parent
        return path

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
        self.subjects, self.libraries = subjects, libraries
        self.holdings: list[Holding] = []
        self.names: set[str] = set()
        self._all: list[Holder] = []
        self._by_id: dict[int, Holder] = {}
        self._places: set[tuple[Holder | None, str]] = set()
        self._untried: dict[tuple[Holder | None, str], Iterator[str]] = {}
        self._queue: deque[Holder] = deque()
        roots = self._outermost([root for subject in subjects for root in self._behind(subject)])
        models = [root for root in roots if root.role == "module"]
        is_alone = len(subjects) == len(models) == 1 and subjects[0].name is None
        for root in roots:
            is_nameless = is_alone and root is models[0] and root.library.goes_by_attribute
            self._place(root.member, None, "" if is_nameless else root.name)
        self._walk()

    def __iter__(self) -> Iterator[Holder]:
        return iter(self.since(0))

    def since(self, count: int) -> list[Holder]:
        """All but the first `count` that were found."""
        return self._all[count:]

    def get(self, value: Any) -> Holder | None:
        return self._by_id.get(id(value))

    def add(self, value: Any, caller: Holder | None, name: str = "") -> Holder | None:
        """For a module that no attribute leads to, and that shows itself by being called."""
        holder = self._place(Member(value, name), caller)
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

    def _behind(self, subject: Subject) -> Iterator[_Root]:
        """The subject itself, or what a function refers to."""
        start = subject.step_of if subject.is_step else subject.model
        if claim := self.claim(start):
            yield _Root(Member(start, ""), *claim, subject.name)
            return
        functions, followed = [start], set()
        for function in functions:
            for member in members(function):
                if (claim := self.claim(member.value)) is None:
                    if id(member.value) not in followed and leads_on(member, function):
                        followed.add(id(member.value))
                        functions.append(member.value)
                elif claim[1] == "variable":
                    self.holdings.append(Holding(member, claim[0], None))
                else:
                    is_named = claim[0].goes_by_attribute and not member.name
                    yield _Root(member, *claim, subject.name if is_named else None)

    def _outermost(self, roots: list[_Root]) -> list[_Root]:
        """Each once, and none that another has registered."""
        first = {id(root.member.value): root for root in reversed(roots)}
        inner: set[int] = set()
        pending = [(root.member.value, root.library) for root in first.values()] if len(first) > 1 else []
        for value, library in pending:
            for member in library.registered(value):
                if id(member.value) not in inner and library.role(member.value) == "module":
                    inner.add(id(member.value))
                    pending.append((member.value, library))
        unique = [root for root in roots if first[id(root.member.value)] is root]
        return [root for root in unique if id(root.member.value) not in inner] or unique

    def _walk(self) -> None:
        """Nearest first, so that each has its shortest path."""
        while self._queue:
            holder = self._queue.popleft()
            for member in holder.library.parts(holder.value):
                self._hold(holder, member)

    def _hold(self, holder: Holder, member: Member) -> None:
        if (claim := self.claim(member.value)) is None:
            return
        if claim[1] == "variable":
            self.holdings.append(Holding(member, claim[0], holder))
        elif holder.library.is_part(member, holder.value) and (part := self._place(member, holder)):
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
        if name is None:
            name = name_under(parent, member, library)
        elif name:
            name = safe_name(name)
        place = parent if parent and parent.name else None  # a nameless model's parts lie beside it
        names = self._untried.setdefault((place, name), numbered(name))
        name = next(name for name in names if (place, name) not in self._places)
        holder = self._by_id[id(member.value)] = Holder(
            member.value, library, role, name, parent, member.name
        )
        self._all.append(holder)
        self._places.add((place, name))
        self.names.add(name)
        self._queue.append(holder)
        for own in library.registered(holder.value):
            self._hold(holder, own)
        return holder


@dataclass(frozen=True, eq=False)
class _Root:
    member: Member
    library: Library
    role: Role
    name: str | None  # that the user gave it


def name_under(parent: Holder | None, member: Member, library: Library) -> str:
    if parent and library.goes_by_attribute:
        return "/".join(map(safe_name, (member.attribute, *member.keys)))
    return safe_name(library.label(member).lstrip("" if library.goes_by_attribute else "_-"))


def numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}_{number}" for number in count(1))
