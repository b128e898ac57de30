"""What a builder hands to the judge: a report on a program, and how to know the variables in it."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from tests.oracle.description import CLOCK, METER, Layer, Network, Program, Var

Identify = Callable[[Mapping[str, Any]], Var | None]  # takes an item of the report's `variables`


@dataclass(frozen=True)
class View:
    label: str
    program: Program  # as much as this view holds of it
    source: tuple[Any, ...]  # the arguments of `tb_varhide.inspect`; a GraphDef is also shuffled and renamed
    identify: Identify
    states_flags: bool = False  # it says which variables are trainable
    states_modules: bool = False  # its modules have the program's names
    merges_calls: bool = (
        False  # they have one scope, so only a network's layers show for sure how many there are
    )
    has_metrics: bool = False  # the framework keeps some that the program does not tell of
    may_be_blind: bool = False  # it may answer "cannot tell", but never wrongly


def by_node(nodes: Mapping[str, Var]) -> Identify:
    return lambda item: nodes.get(item["node"])


def by_layer_name(program: Program, roles: Mapping[str, str] | None = None) -> Identify:
    """Where a module's name ends in the layer's, and a variable's in the role, as `roles` translates it."""
    holders = {
        key: network.key
        for network in program.called
        if isinstance(network, Network)
        for key in network.parts
    }
    layers = [part for part in program.called if isinstance(part, Layer)]
    loose = {"total": Var(METER, "total"), "count": Var(METER, "count"), "ticks": Var(CLOCK, "ticks")}

    def identify(item):
        path, last = re.split("[/.]", item["module"] or ""), re.split("[/.]", item["name"])[-1]
        role = (roles or {}).get(last, last)
        found = [layer for layer in layers if [program.name(layer.key)] == path[-1:]]
        if len(found) > 1:
            found = [layer for layer in found if [program.name(holders[layer.key])] == path[-2:-1]]
        if len(found) == 1 and Var(found[0].key, role) in found[0].variables:
            return Var(found[0].key, role)
        return loose.get(role)

    return identify
