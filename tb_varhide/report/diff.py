"""What changed between two graphs' modules, calls and sharing.

Uniquifying suffixes depend on what else a process built, so they are no part of a module's identity.
Siblings with one base name are paired by their likeness, in order.
"""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterator
from itertools import zip_longest

from tb_varhide.model.modules import Module
from tb_varhide.model.names import leaf, stem
from tb_varhide.model.tensors import format_shape
from tb_varhide.report import Report, contents_of
from tb_varhide.report.contents import Borrowing, Contents
from tb_varhide.report.phrases import borrowing_text, following_text, module_note, times
from tb_varhide.wording import counted, listed


def differences(old_report: Report, new_report: Report) -> list[str]:
    """Lines that start with `+` for what appeared, `-` for what went and `~` for what changed."""
    old, new = contents_of(old_report), contents_of(new_report)
    lines = list(_Comparison(old, new).modules(old.structure.root, new.structure.root, (1, 1)))
    before, after = _ties(old), _ties(new)
    lines += [f"- {text}" for key, text in before.items() if key not in after]
    return lines + [f"+ {text}" for key, text in after.items() if key not in before]


class _Comparison:
    def __init__(self, old: Contents, new: Contents) -> None:
        self._old, self._new = old, new
        trainings = old.structure.training, new.structure.training
        both_train = all(training.optimizers for training in trainings)
        self._compares_optimizers = both_train and any(
            training.has_several_optimizers for training in trainings
        )

    def modules(self, old: Module, new: Module, outer_calls: tuple[int, int]) -> Iterator[str]:
        calls = (old.calls, new.calls) if new.path else outer_calls
        name = new.path or "(top level)"
        # A module that is called more often only because the one around it is has not changed.
        if calls[0] * outer_calls[1] != calls[1] * outer_calls[0]:
            yield f"~ {name}: {times(calls[1])}, was {times(calls[0])}"
        if _shapes_differ(old, new):
            yield f"~ {name}: has {_own_text(new)}, had {_own_text(old)}"
        elif calls[0] == calls[1] and (before := _shared(self._old, old)) != (
            after := _shared(self._new, new)
        ):
            yield f"~ {name}: {counted(after, 'shared variable')}, was {before:,}"
        if _states_flags(old) and _states_flags(new) and (had := _freezing(old)) != (has := _freezing(new)):
            yield f"~ {name}: {has}, was {had}"
        if self._compares_optimizers:
            by = [
                listed(c.structure.training.optimizers_of(m.own)) or "no optimizer"
                for c, m in ((self._old, old), (self._new, new))
            ]
            yield from [f"~ {name}: updated by {by[1]}, was by {by[0]}"] * (by[0] != by[1])
        for was, now in _pairs(old.children, new.children):
            if was and now:
                yield from self.modules(was, now, (calls[0] or 1, calls[1] or 1))
            elif was:
                yield f"- {was.path}: {module_note(self._old, was)}"
            elif now:
                yield f"+ {now.path}: {module_note(self._new, now)}"


def _pairs(old: list[Module], new: list[Module]) -> Iterator[tuple[Module | None, Module | None]]:
    families: dict[str, tuple[list[Module], list[Module]]] = defaultdict(lambda: ([], []))
    for side, owners in enumerate((old, new)):
        for owner in sorted(owners, key=lambda owner: (len(owner.path), owner.path)):  # as they were made
            families[stem(leaf(owner.path))][side].append(owner)
    for before, after in families.values():
        if len(before) == len(after):
            yield from zip(before, after, strict=True)
            continue
        waiting: dict[Hashable, deque[Module]] = defaultdict(deque)
        for module in before:
            waiting[_form(module)].append(module)
        partners = {now: waiting[_form(now)].popleft() for now in after if waiting[_form(now)]}
        yield from ((was, now) for now, was in partners.items())
        paired = set(partners.values())
        yield from zip_longest(
            (m for m in before if m not in paired), (m for m in after if m not in partners)
        )


def _form(owner: Module) -> Hashable:
    return owner.calls, tuple(variable.facts.shape for variable in owner.variables)


def _shapes_differ(old: Module, new: Module) -> bool:
    if any(module.facts and module.facts.unlisted_weights for module in (old, new)):
        return False
    before, after = (Counter(variable.facts.shape for variable in owner.own) for owner in (old, new))
    return before.total() != after.total() if None in before or None in after else before != after


def _states_flags(owner: Module) -> bool:
    return bool(owner.own) and all(variable.facts.trainable is not None for variable in owner.own)


def _freezing(owner: Module) -> str:
    trainable = sum(bool(variable.facts.trainable) for variable in owner.own)
    return counted(trainable, "trainable variable") if trainable else "frozen"


def _own_text(owner: Module) -> str:
    shapes = [format_shape(v.facts.shape) for v in owner.own if v.facts.shape is not None]
    return counted(len(owner.own), "variable") + f" ({listed(shapes)})" * bool(shapes)


def _shared(contents: Contents, owner: Module) -> int:
    return sum(contents.analysis.usage[variable].shared for variable in owner.own)


def _ties(contents: Contents) -> dict[Hashable, str]:
    def plain(path: str) -> tuple[str, ...]:
        return tuple(map(stem, path.split("/")))

    def key(borrowing: Borrowing) -> Hashable:
        return plain(borrowing.owner), plain(borrowing.borrower), borrowing.through

    root = contents.structure.root
    ties = {key(borrowing): borrowing_text(borrowing) for borrowing in contents.borrowings_in(root)}
    return ties | {
        (plain(f.source.path), plain(f.target.path)): following_text(f) for f in contents.followings_in(root)
    }
