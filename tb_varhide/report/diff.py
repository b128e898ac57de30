"""What changed between two graphs' modules, calls and sharing.

Uniquifying suffixes depend on what else a process built, so they are no part of a module's identity.
Siblings with one base name are paired by their likeness, in order.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from difflib import SequenceMatcher
from itertools import zip_longest

from tb_varhide.analysis.structure import Owner
from tb_varhide.model.names import leaf, stem
from tb_varhide.model.tensors import format_shape
from tb_varhide.report import Report, contents_of
from tb_varhide.report.contents import Borrowing, Contents
from tb_varhide.report.phrases import borrowing_text, module_note, times
from tb_varhide.wording import counted, listed


def differences(old_report: Report, new_report: Report) -> list[str]:
    """Lines that start with `+` for what appeared, `-` for what went and `~` for what changed."""
    old, new = contents_of(old_report), contents_of(new_report)
    lines = list(_Comparison(old, new).modules(old.structure.root, new.structure.root, (1, 1)))
    before, after = _borrowings(old), _borrowings(new)
    lines += [f"- {text}" for key, text in before.items() if key not in after]
    return lines + [f"+ {text}" for key, text in after.items() if key not in before]


class _Comparison:
    def __init__(self, old: Contents, new: Contents) -> None:
        self._old, self._new = old, new

    def modules(self, old: Owner, new: Owner, outer_calls: tuple[int, int]) -> Iterator[str]:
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
        for was, now in _pairs(old.children, new.children):
            if was and now:
                yield from self.modules(was, now, (calls[0] or 1, calls[1] or 1))
            elif was:
                yield f"- {was.path}: {module_note(self._old, was)}"
            elif now:
                yield f"+ {now.path}: {module_note(self._new, now)}"


def _pairs(old: list[Owner], new: list[Owner]) -> Iterator[tuple[Owner | None, Owner | None]]:
    families: dict[str, tuple[list[Owner], list[Owner]]] = defaultdict(lambda: ([], []))
    for side, owners in enumerate((old, new)):
        for owner in sorted(owners, key=lambda owner: (len(owner.path), owner.path)):  # as they were made
            families[stem(leaf(owner.path))][side].append(owner)
    for before, after in families.values():
        if len(before) == len(after):
            yield from zip(before, after, strict=True)
            continue
        matcher = SequenceMatcher(None, list(map(_form, before)), list(map(_form, after)), autojunk=False)
        for _, i, i_end, j, j_end in matcher.get_opcodes():
            yield from zip_longest(before[i:i_end], after[j:j_end])


def _form(owner: Owner) -> Hashable:
    return owner.calls, tuple(variable.facts.shape for variable in owner.variables)


def _shapes_differ(old: Owner, new: Owner) -> bool:
    if any(variable.is_layer for variable in old.own + new.own):
        return False
    before, after = (Counter(variable.facts.shape for variable in owner.own) for owner in (old, new))
    return before.total() != after.total() if None in before or None in after else before != after


def _own_text(owner: Owner) -> str:
    shapes = [format_shape(v.facts.shape) for v in owner.own if v.facts.shape is not None]
    return counted(len(owner.own), "variable") + f" ({listed(shapes)})" * bool(shapes)


def _shared(contents: Contents, owner: Owner) -> int:
    return contents.totals(owner.own).shared_variables


def _borrowings(contents: Contents) -> dict[Hashable, str]:
    def plain(path: str) -> tuple[str, ...]:
        return tuple(map(stem, path.split("/")))

    def key(borrowing: Borrowing) -> Hashable:
        return plain(borrowing.owner), plain(borrowing.borrower), borrowing.through

    return {
        key(borrowing): borrowing_text(borrowing)
        for borrowing in contents.borrowings_in(contents.structure.root)
    }
