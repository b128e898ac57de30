"""Weights that a called module holds and the trace did not read, and what else may read them."""

from __future__ import annotations

import inspect
from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise

from tb_varhide.frameworks.live.holders import Holder
from tb_varhide.frameworks.live.members import names_in
from tb_varhide.frameworks.live.variables import Known

# They mention a module's parts without running them.
_BOOKKEEPING = ("_", "build", "compile", "compute_output", "get_config", "load_own", "save_own")


def unread_weights(
    variables: Iterable[Known], read: Collection[Known], run: Collection[Holder]
) -> list[Known]:
    """`run` are the modules that ran as a whole."""
    held, pending = set(run), list(run)
    for holder in pending:
        parts = {part for _, part in holder.held if part.role == "module"} - held
        held |= parts
        pending += parts
    return [
        known
        for known in variables
        if known not in read
        and known.facts.kind in (None, "weight")
        and known.facts.tracked is not False
        and any(holding.holder in held for holding in known.holdings)
    ]


def other_reader(known: Known, traced: Collection[Holder]) -> str | None:
    """A method, such as `train_step` or `decode`, of a traced module that mentions the way to the weight."""
    if known.owner is None:
        return None
    steps = [(known.owner, {h.member.attribute for h in known.holdings if h.holder is known.owner})]
    for inner, outer in pairwise(known.owner.lineage()):
        if inner in traced:
            break
        steps.append((outer, {member.attribute for member, part in outer.held if part is inner}))
    holder, attributes = steps[-1]
    return next((title for title, names in _methods(holder) if names & attributes), None)


def _methods(holder: Holder) -> Iterator[tuple[str, set[str]]]:
    """The public methods that the user wrote, each with the attributes that it mentions."""
    library = holder.library
    for cls in type(holder.value).__mro__:
        if library.defines(cls):
            continue
        for name, method in vars(cls).items():
            if name.startswith(_BOOKKEEPING) or name in library.forward_methods or not callable(method):
                continue
            if inspect.isfunction(function := inspect.unwrap(method)):
                yield f"{cls.__name__}.{name}", set(names_in(function.__code__))
