"""Two weights that seem to be one, and train apart."""

from __future__ import annotations

from collections.abc import Iterator

from tb_varhide.analysis.structure import Structure
from tb_varhide.report.findings.finding import Finding
from tb_varhide.wording import listed

_ONE_MEMORY = (
    "each gets a gradient and an optimizer's state of its own, and a move to another device parts them",
    "load_state_dict(assign=True) does this to a tie; tie them again afterwards",
)
_PROMISED = ("the two are separate weights, and train apart; tie them again, or change the config",)


def broken_tie(structure: Structure) -> Iterator[Finding]:
    owners = structure.owner_of
    in_one_memory = {v.name: v.facts.memory_of for v in owners if v.facts.memory_of}
    told = {frozenset(pair) for pair in in_one_memory.items()}
    promised = {v.name: v.facts.promised_tie for v in owners if v.facts.promised_tie}
    promised = {name: other for name, other in promised.items() if frozenset((name, other)) not in told}
    for pairs, message, advice in (
        (in_one_memory, "{} and {} lie in one memory, but are separate parameters", _ONE_MEMORY),
        (promised, "the config ties {} to {}, but the model does not", _PROMISED),
    ):
        if pairs:
            names = {*pairs, *pairs.values()}
            scopes = list(dict.fromkeys(owner.path for v, owner in owners.items() if v.name in names))
            sides = listed(list(pairs), 2), listed(list(dict.fromkeys(pairs.values())), 2)
            yield Finding("broken_tie", message.format(*sides), scopes, sorted(names), list(advice))
