"""Weights that came to be borrowed, copied or used again, and those that no longer are."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from tb_varhide.model.names import outwards
from tb_varhide.report.diff.changes import Change
from tb_varhide.report.diff.pairing import Pair, Pairing
from tb_varhide.report.diff.sides import Side, Unit
from tb_varhide.report.diff.variables import Variables
from tb_varhide.report.phrases import borrowing_text, following_text
from tb_varhide.wording import counted

_Tie = tuple[Unit, Unit, str]  # the owner, who takes its weights, and how


def sharing_changes(pairing: Pairing, variables: Variables) -> Iterator[Change]:
    before, after = _ties(pairing, pairing.old), _ties(pairing, pairing.new)
    told: set[Pair | None] = set()
    for own, others in ((before, after), (after, before)):
        for owner, taker, text in (tie for key, tie in own.items() if key not in others):
            told.add(pairing.of.get(owner))
            pair = pairing.of.get(taker)
            if own is before:
                yield Change("removed", "sharing", taker, pair.new if pair else None, text)
            else:
                yield Change("added", "sharing", pair.old if pair else None, taker, text)
    for pair, twins in variables.twins.items():
        old, new = pair.old.module, pair.new.module
        if old and new and old.calls == new.calls and pair not in told:
            had = sum(pairing.old.structure.is_shared(was) for was, _ in twins)
            has = sum(pairing.new.structure.is_shared(now) for _, now in twins)
            if had != has:
                text = f"{counted(has, 'shared variable')}, was {had:,}"
                yield Change("changed", "sharing", pair.old, pair.new, text)


def _ties(pairing: Pairing, side: Side) -> dict[Hashable, _Tie]:
    ties: dict[Hashable, _Tie] = {}

    def add(owner_path: str, taker_path: str, how: Hashable, text: str) -> None:
        owner, taker = (
            next(side.units[outer] for outer in outwards(path) if outer in side.units)
            for path in (owner_path, taker_path)
        )
        key = pairing.of.get(owner, owner), pairing.of.get(taker, taker), how
        ties[key] = owner, taker, text.removeprefix(f"{taker.path or 'the top level'} ")

    root = side.structure.root
    for borrowing in side.contents.borrowings_in(root):
        how = borrowing.through if pairing.is_one_dialect else ()
        add(borrowing.owner, borrowing.borrower, how, borrowing_text(borrowing))
    # Only a step shows a copy being made.
    if pairing.old.structure.verdicts.has_step == pairing.new.structure.verdicts.has_step:
        for following in side.contents.followings_in(root):
            add(following.source.path, following.target.path, "follows", following_text(following))
    return ties
