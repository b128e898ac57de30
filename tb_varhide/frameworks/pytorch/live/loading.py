"""Where `from_pretrained` would put a checkpoint's tensors. Files keep the names of older releases."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tb_varhide.frameworks.checkpoints.tensors import Checkpoint, StoredTensor
from tb_varhide.model.recording import Misfit

_ONCE_STORED = (r"rotary_emb\.inv_freq$", r"(^|\.)position_ids$")  # buffers that are now made anew


@dataclass(frozen=True)
class Loading:
    tensors: Mapping[str, StoredTensor] = field(default_factory=dict)  # those taken as they are, by new name
    misfit: Misfit | None = None
    notes: Sequence[str] = ()


def as_loaded(model: Any, checkpoint: Checkpoint) -> Loading:
    expected = model.state_dict(keep_vars=True)
    places_of = _renaming(model, expected)
    tensors, filled, unexpected = {}, set[int](), []
    for name, tensor in checkpoint.tensors.items():
        places, is_converted = places_of(name)
        if not (places := [place for place in places if place in expected]):
            unexpected.append(name)
        elif not is_converted:
            tensors[places[0]] = tensor
        filled.update(id(expected[place]) for place in places)
    first_names = {id(tensor): name for name, tensor in reversed(expected.items())}
    missing = (name for key, name in reversed(first_names.items()) if key not in filled)
    misfit = Misfit(
        _except(missing, model._keys_to_ignore_on_load_missing or ()),
        _except(unexpected, [*(model._keys_to_ignore_on_load_unexpected or ()), *_ONCE_STORED]),
        tuple(name for name, tensor in tensors.items() if tensor.shape != tuple(expected[name].shape)),
    )
    fit = [] if misfit != Misfit() else ["The folder's weights fit it."]
    return Loading(tensors, misfit, fit)


def _renaming(model: Any, expected: Mapping[str, Any]) -> Callable[[str], tuple[list[str], bool]]:
    """For a stored name: where the tensor goes, and whether it is split or stacked on its way."""
    from transformers.conversion_mapping import get_model_conversion_mapping
    from transformers.core_model_loading import WeightConverter, WeightRenaming, rename_source_key

    rules, prefix = get_model_conversion_mapping(model), model.base_model_prefix
    renamings = [rule for rule in rules if isinstance(rule, WeightRenaming)]
    converters = [rule for rule in rules if isinstance(rule, WeightConverter)]
    targets = {source: rule.target_patterns for rule in converters for source in rule.source_patterns}

    def places_of(name: str) -> tuple[list[str], bool]:
        new, source = rename_source_key(name, renamings, converters, prefix, expected)
        if new not in expected and name in expected:
            return [name], False
        if source is None:
            return [new], False
        return [new.replace(targets[source][0], target) for target in targets[source]], True

    return places_of


def _except(names: Iterable[str], patterns: Iterable[str]) -> tuple[str, ...]:
    ignored = list(map(re.compile, patterns))
    return tuple(name for name in names if not any(pattern.search(name) for pattern in ignored))
