"""What the config of a transformers model says: what the model takes, and which of its weights are tied."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from typing import Any

import torch
from torch import nn

Slot = tuple[nn.Module, str]  # a module, and the name of one of its parameters

_TOKENS = 8
_SAMPLES = 4000  # of raw audio: enough for a frame or more
_IMAGE_SIZE = 224


def usual_inputs(model: Any) -> dict[str, torch.Tensor] | None:
    """A batch of one. None where the config does not say enough."""
    config, taken = model.config, inspect.signature(model.forward).parameters
    text, vision = config.get_text_config(), getattr(config, "vision_config", None)
    main, inputs = model.main_input_name, {}
    # Low ids are padding and other marks, and a classifier may look for the one that ends the text.
    tokens = torch.full((1, _TOKENS), min(5, getattr(text, "vocab_size", 6) - 1), device="cpu")
    if isinstance(end := getattr(text, "eos_token_id", None), int) and end < getattr(text, "vocab_size", 0):
        tokens[0, -1] = end
    has_towers = vision is not None and hasattr(model, "get_text_features")
    if main == "input_ids" or has_towers:
        inputs["input_ids"] = tokens
    if main == "pixel_values" or has_towers:
        inputs["pixel_values"] = _zeros(model, _image_shape(vision or getattr(config, "encoder", config)))
    elif main == "input_values":
        inputs[main] = _zeros(model, (1, _SAMPLES))
    elif main == "input_features" and hasattr(config, "num_mel_bins"):
        inputs[main] = _zeros(model, (1, config.num_mel_bins, 2 * config.max_source_positions))
    if inputs and getattr(config, "is_encoder_decoder", False) and "decoder_input_ids" in taken:
        inputs["decoder_input_ids"] = tokens
    return inputs or None


def promised_ties(model: Any) -> Iterator[tuple[Slot, Slot]]:
    """Each weight that should be another, with that other."""
    if not getattr(model.config, "tie_word_embeddings", False):
        return
    if hasattr(model, "get_expanded_tied_weights_keys"):
        for names in model.get_expanded_tied_weights_keys().items():
            tied, source = (_slot(model, name) for name in names)
            if tied and source:
                yield tied, source
    elif (head := model.get_output_embeddings()) is not None:  # before transformers 5
        yield (head, "weight"), (model.get_input_embeddings(), "weight")


def _slot(model: nn.Module, name: str) -> Slot | None:
    path, _, attribute = name.rpartition(".")
    try:
        return model.get_submodule(path), attribute
    except AttributeError:  # the user has replaced that part
        return None


def _image_shape(config: Any) -> tuple[int, ...]:
    size = getattr(config, "image_size", None) or _IMAGE_SIZE
    frames = [config.num_frames] if hasattr(config, "num_frames") else []
    return 1, *frames, getattr(config, "num_channels", 3), *([size] * 2 if isinstance(size, int) else size)


def _zeros(model: Any, shape: tuple[int, ...]) -> torch.Tensor:
    return torch.zeros(shape, dtype=model.dtype, device="cpu")
