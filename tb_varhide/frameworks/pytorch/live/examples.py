"""Example inputs where the user gave only sizes, or nothing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch
from torch import nn
from torch.utils._pytree import tree_leaves, tree_map

from tb_varhide.frameworks.live.members import within_reach
from tb_varhide.frameworks.live.nests import ObjectNest
from tb_varhide.frameworks.live.subjects import Subject, derives_from
from tb_varhide.frameworks.pytorch.live.library import forward_of
from tb_varhide.frameworks.pytorch.live.transformers import usual_inputs


def examples_to_try(subjects: list[Subject]) -> Iterator[list[Any]]:
    """A size does not say whether the model takes numbers or indices, so first one and then the other."""
    yield [_example(subject, None) for subject in subjects]
    if any(_has_only_sizes(subject.example_inputs) for subject in subjects):
        yield [_example(subject, torch.int64) for subject in subjects]


def _example(subject: Subject, dtype: torch.dtype | None) -> Any:
    given = subject.example_inputs
    if given is None and (model := _transformer(subject.model)) and (usual := usual_inputs(model)):
        device = _like_weights(model)["device"]
        return {name: tensor.to(device) for name, tensor in usual.items()}
    if not _has_only_sizes(given):
        return given
    options = _like_weights(subject.model) | ({"dtype": dtype} if dtype else {})
    return tree_map(
        lambda own: torch.zeros(own, **options) if _is_size(own) else own, given, is_leaf=_is_size
    )


def _has_only_sizes(given: Any) -> bool:
    """Beside a tensor, a size is an argument like any, such as that of an upsampling."""
    has_size = any(map(_is_size, tree_leaves(given, is_leaf=_is_size)))
    return has_size and not ObjectNest(torch.Tensor).flatten(given)


def _is_size(value: Any) -> bool:
    return isinstance(value, torch.Size)


def _transformer(model: Any) -> Any:
    model = getattr(forward_of(model), "__self__", model) if isinstance(model, nn.Module) else None
    if derives_from(model, "peft.PeftModel"):
        return model.get_base_model()
    return model if derives_from(model, "transformers.PreTrainedModel") else None


def _like_weights(model: Any) -> dict[str, Any]:
    modules = [model] if isinstance(model, nn.Module) else within_reach(model)
    weights = (w for own in modules if isinstance(own, nn.Module) for w in own.parameters())
    first = next((weight for weight in weights if weight.is_floating_point()), torch.empty(0))
    return {"dtype": first.dtype, "device": "cpu" if first.is_meta else first.device}
