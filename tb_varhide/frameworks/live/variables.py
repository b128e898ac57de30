"""What the live objects say of each variable: its name, its owner, and whether it is held and trains."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tb_varhide.frameworks.live.holders import Holder, Holders, Holding, numbered
from tb_varhide.frameworks.live.library import Inventory, Role
from tb_varhide.frameworks.live.members import Member
from tb_varhide.model.names import join, leaf, parent
from tb_varhide.model.stored import VariableFacts, VariableKind

_DEFAULT_NAME = re.compile(r"[Vv]ariable(_\d+)?")
_KINDS: dict[Role, VariableKind] = {"optimizer": "optimizer", "metric": "metric", "generator": "other"}


@dataclass(eq=False)
class Known:
    variable: Any
    holdings: list[Holding]  # the owner's first
    facts: VariableFacts  # with the name that it was given, if that is worth keeping
    object_path: str
    is_buffer: bool

    @property
    def owner(self) -> Holder | None:
        return self.holdings[0].holder


class Variables:
    """`complete`: the subjects are models, so a variable that none of them leads to is not theirs."""

    def __init__(self, holders: Holders, complete: bool) -> None:
        self._holders = holders
        self._complete = complete
        self._inventories = _inventories(holders)
        self._tracked = {key for inventory in self._inventories.values() for key in inventory.tracked}
        self._trainable = {
            key for inventory in self._inventories.values() for key in inventory.trainable or ()
        }
        self._flagged = {
            key for own in self._inventories.values() if own.trainable is not None for key in own.tracked
        }
        places: dict[int, list[Holding]] = {}
        for holding in holders.holdings:
            places.setdefault(holding.library.identity(holding.member.value), []).append(holding)
        self._known = {key: self._describe(key, _owner_first(found)) for key, found in places.items()}

    def __iter__(self) -> Iterator[Known]:
        return iter(self._known.values())

    def find(self, variable: Any) -> Known:
        library = next(library for library in self._holders.libraries if library.role(variable))
        key = library.identity(variable)
        if key not in self._known:
            self._known[key] = self._describe(key, [Holding(Member(variable, "variable"), library, None)])
        return self._known[key]

    def _describe(self, key: int, holdings: list[Holding]) -> Known:
        member, owner = holdings[0].member, holdings[0].holder
        facts = holdings[0].library.variable_facts(member.value)
        library, given = holdings[0].library, facts.name or ""
        short = leaf(given)
        if library.goes_by_attribute:
            given, short = dotted_name(holdings[0]), ""
        elif _DEFAULT_NAME.fullmatch(short):
            given, short = "", "_".join([member.attribute.lstrip("_"), *member.keys])
        elif owner and owner.role == "optimizer":
            short = given  # or a slot would pass for the weight that it is named after
        elif owner and not owner.library.keeps_name(member.value):
            given = ""
        lineage = list(owner.lineage()) if owner else []
        kind = next((_KINDS[holder.role] for holder in lineage if holder.role in _KINDS), facts.kind)
        is_buffer = (owner or holdings[0]).library.is_buffer(member.value, owner and owner.value)
        # A library knows what it does with the state of its own modules, such as that of a recurrent layer.
        is_internal = owner is not None and is_buffer and owner.library.defines(type(owner.value))
        is_tracked = kind is not None or is_internal or key in self._tracked
        if not is_tracked:
            is_tracked = not any(h in self._inventories for h in lineage) if owner else not self._complete
        module = next((h.path for h in lineage if h.role in ("module", "optimizer")), None)
        facts = replace(
            facts,
            name=given,
            trainable=key in self._trainable if key in self._flagged else facts.trainable,
            module=None if kind == "metric" else module,
            kind=kind
            or library.stated_kind(member.value, is_tracked_weight=key in self._tracked and not is_buffer),
            tracked=None if is_tracked else False,
        )
        object_path = join(owner.path if owner else "", short) if short else given
        return Known(member.value, holdings, facts, object_path, is_buffer)


def dotted_name(holding: Holding) -> str:
    """As in a `state_dict`."""
    path, member = holding.holder.path if holding.holder else "", holding.member
    return join(path, ".".join((member.attribute, *member.keys))).replace("/", ".")


def unique_names(variables: Sequence[Known]) -> list[str]:
    """A name that two variables were given goes to neither."""
    given = Counter(known.facts.name for known in variables)
    taken = {name for name, count in given.items() if name and count == 1}
    candidates: dict[str, Iterator[str]] = {}
    names = []
    for known in variables:
        name = known.facts.name
        if not name or given[name] > 1:
            fresh = candidates.setdefault(known.object_path, numbered(known.object_path))
            name = next(candidate for candidate in fresh if candidate not in taken)
            taken.add(name)
        names.append(name)
    return names


def _owner_first(holdings: list[Holding]) -> list[Holding]:
    return sorted(holdings, key=_claim) if len(holdings) > 1 else holdings


def _claim(holding: Holding) -> tuple[bool, ...]:
    """Best first. A tied weight belongs to the layer that made it, and an optimizer's list says little."""
    holder, member = holding.holder, holding.member
    made_in = leaf(parent(holding.library.variable_facts(member.value).name or ""))
    return (
        holder is None,
        holder is None or made_in != getattr(holder.value, "name", None),
        bool(member.keys) and holder is not None and holder.role != "module",
        holder is not None and holder.library is not holding.library,
        bool(member.keys),
    )


def _inventories(holders: Holders) -> dict[Holder, Inventory]:
    """Those of the outermost modules that have one."""
    found: dict[Holder, Inventory] = {}
    for holder in holders:
        is_outermost = holder.role == "module" and not any(outer in found for outer in holder.lineage())
        if is_outermost and (inventory := holder.library.inventory(holder.value)) is not None:
            found[holder] = inventory
    return found
