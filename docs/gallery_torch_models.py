"""The PyTorch models of the gallery, each with example inputs. Those on `meta` have their published sizes."""

from __future__ import annotations

import copy
from typing import Any

import torch
import transformers
from torch import nn

Source = tuple[Any, Any]


def gpt2() -> Source:
    return _on_meta(transformers.GPT2LMHeadModel, transformers.GPT2Config()), {"input_ids": _tokens()}


def llama() -> Source:
    return _on_meta(transformers.LlamaForCausalLM, transformers.LlamaConfig()), {"input_ids": _tokens()}


def mixtral() -> Source:
    return _on_meta(transformers.MixtralForCausalLM, transformers.MixtralConfig()), {"input_ids": _tokens()}


def t5() -> Source:
    model = _on_meta(transformers.T5ForConditionalGeneration, transformers.T5Config())
    return model, {"input_ids": _tokens(), "decoder_input_ids": _tokens(32)}


def vit() -> Source:
    model = _on_meta(transformers.ViTForImageClassification, transformers.ViTConfig(num_labels=1000))
    return model, {"pixel_values": torch.zeros(1, 3, 224, 224)}


def clip() -> Source:
    model = _on_meta(transformers.CLIPModel, transformers.CLIPConfig())
    return model, {"input_ids": _tokens(77), "pixel_values": torch.zeros(1, 3, 224, 224)}


def byol() -> Source:
    def mlp(inputs: int) -> nn.Module:
        return nn.Sequential(nn.Linear(inputs, 256), nn.BatchNorm1d(256), nn.ReLU(), nn.Linear(256, 64))

    encoder = nn.Sequential(nn.Conv2d(3, 32, 3, 2), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten())
    online = nn.Sequential()
    online.add_module("encoder", encoder)
    online.add_module("projector", mlp(32))
    target, predictor = copy.deepcopy(online).requires_grad_(False), mlp(64)
    optimizer = torch.optim.Adam([*online.parameters(), *predictor.parameters()])

    def train(view_1: Any, view_2: Any) -> Any:
        pairs = ((view_1, view_2), (view_2, view_1))
        first, second = (torch.cosine_similarity(predictor(online(a)), target(b)) for a, b in pairs)
        loss = (4 - 2 * (first + second)).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        with torch.no_grad():
            for follower, weight in zip(target.parameters(), online.parameters(), strict=True):
                follower.lerp_(weight, 0.004)
        return loss

    return train, (torch.randn(8, 3, 32, 32), torch.randn(8, 3, 32, 32))


def _on_meta(model_class: Any, config: Any) -> Any:
    with torch.device("meta"):
        return model_class(config).eval()


def _tokens(length: int = 128) -> Any:
    return torch.zeros(1, length, dtype=torch.long)
