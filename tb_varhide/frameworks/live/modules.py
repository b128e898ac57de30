"""What the live objects say of each module, and the further names under which a model holds its parts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from tb_varhide.frameworks.live.holders import Holder, name_under
from tb_varhide.frameworks.live.variables import Known
from tb_varhide.frameworks.settings import plain_settings
from tb_varhide.model.names import join
from tb_varhide.model.recording import Alias, ModuleFacts


def module_facts(
    modules: Sequence[Holder], variables: Sequence[Known], optimized: Mapping[int, Sequence[Known]]
) -> tuple[ModuleFacts, ...]:
    """`optimized` is by the id of an optimizer."""
    borrowed: dict[Holder | None, list[str]] = defaultdict(list)
    for known in variables:
        for holder in dict.fromkeys(holding.holder for holding in known.holdings):
            if holder is not known.owner and known.facts.kind in (None, "weight", "state"):
                borrowed[holder].append(f"V:{known.facts.name}")
    spares = {id(spare) for holder in modules for spare in holder.library.spares(holder.value)}
    return tuple(
        _of_optimizer(holder, optimized.get(id(holder.value)))
        if holder.role == "optimizer"
        else _of_module(holder, borrowed[holder], id(holder.value) in spares)
        for holder in modules
    )


def aliases(modules: Sequence[Holder], variables: Sequence[Known]) -> Iterator[Alias]:
    """A Keras layer has the same name wherever it is held, and needs none."""
    for holder in modules:
        for member, part in holder.held:
            name, is_own_name = name_under(holder, member, part.library), not part.library.goes_by_attribute
            is_first = name == part.name and (part.parent is holder or is_own_name)
            if part.role == "module" and not is_first and not (is_own_name and member.keys):
                yield Alias(join(holder.path, name), f"M:{part.path}")
    for known in variables:
        for holding in known.holdings[1:]:
            member, other = holding.member, holding.holder
            if (
                other
                and other.role == "module"
                and not member.keys
                and (other is not known.owner or other.library.goes_by_attribute)
            ):
                yield Alias(join(other.path, member.attribute), f"V:{known.facts.name}")


def _of_module(holder: Holder, borrowed: list[str], is_spare: bool) -> ModuleFacts:
    # A layer's reference to a model around it does not make that model a part of the layer.
    around = set(holder.lineage())
    parts = (part for _, part in holder.held if part.role == "module" and part not in around)
    elsewhere = dict.fromkeys(part.path for part in parts if part.parent is not holder)
    return ModuleFacts(
        holder.path,
        holder.library.class_name(holder.value),
        trainable=holder.library.is_trainable(holder.value),
        is_layer=holder.role == "module" and holder.library.is_layer(holder.value),
        also_holds=(*elsewhere, *borrowed),
        settings=plain_settings(holder.library.settings(holder.value)),
        shows_one_step=holder.library.shows_one_step(holder.value) or None,
        spare=is_spare or None,
    )


def _of_optimizer(holder: Holder, given: Sequence[Known] | None) -> ModuleFacts:
    return ModuleFacts(
        holder.path,
        holder.library.class_name(holder.value),
        is_optimizer=True,
        holder=holder.path if holder.library.goes_by_attribute else holder.held_as.lstrip("_") or None,
        optimizes=None if given is None else tuple(str(known.facts.name) for known in given),
    )
