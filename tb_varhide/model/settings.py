"""A layer's settings: its family, the few that belong on its box, and all of them.

Libraries agree on the words for layers, and nearly on those for their settings, so one table serves all.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

Family = Literal[
    "attention",
    "convolution",
    "recurrent",
    "embedding",
    "normalization",
    "pooling",
    "dropout",
    "dense",
    "activation",
    "shape",
]

# The first that the name of a class or an op ends in, or holds as a word.
_FAMILIES: dict[Family, re.Pattern[str]] = {
    "attention": re.compile(r"[Aa]ttention(_forward)?$|Attn$"),
    "recurrent": re.compile(r"(?i)(lstm|gru|rnn)(_?cell|[123]d)?$|^Bidirectional$"),
    "convolution": re.compile(r"(?i)conv(olution)?(_?transpose)?[123]d|conv(olution)?$|^conv_general"),
    "embedding": re.compile(r"(?i)embed(ding)?(_?bag)?$"),
    "normalization": re.compile(r"(?i)[a-z_]norm(alization)?([123]d|V\d)?$|^Normalization$"),
    "pooling": re.compile(r"(?i)pool(ing)?([123]d)?$"),
    "dropout": re.compile(r"(?i)drop(out|path)([123]d)?$"),
    "dense": re.compile(r"(?i)(dense|linear)$|^(mat_?mul|addmm|dot_general)$"),
    "activation": re.compile(
        r"(?i)(activation|[ers]e?lu6?|gelu|silu|swish|mish|tanh|sigmoid|softmax|softplus)_?$"
    ),
    "shape": re.compile(r"(?i)^(flatten|reshape|permute)$|padding[123]d$|pad[123]d$|upsampl|cropping"),
}
_TIMES = "\N{MULTIPLICATION SIGN}"
_NAMES = {
    "kernel": ("kernel_size", "pool_size", "kernel_shape", "ksize"),
    "stride": ("strides", "stride"),
    "dilation": ("dilation_rate", "dilation"),
    "width": ("filters", "out_channels", "units", "out_features", "nf", "output_size", "output_channels"),
    "state": ("units", "hidden_size"),
    "heads": ("num_heads", "num_attention_heads", "n_heads", "num_query_heads"),
    "rows": ("input_dim", "num_embeddings", "vocab_size"),
    "columns": ("output_dim", "embedding_dim", "embed_dim"),
    "experts": ("num_experts", "num_local_experts", "n_routed_experts"),
    "rate": ("rate", "p", "drop_prob"),
}


@dataclass(frozen=True)
class LayerSettings:
    family: Family | None
    gist: str  # "3x3 /2, 64, relu"; empty where none of them matters
    every: Mapping[str, str]


def layer_settings(class_name: str, every: Mapping[str, str]) -> LayerSettings:
    family = next((family for family, pattern in _FAMILIES.items() if pattern.search(class_name)), None)
    # transformers' Conv1D is a dense layer.
    family = "dense" if family == "convolution" and "nf" in every else family
    return LayerSettings(family, ", ".join(filter(None, _gist(family, every))), every)


def _gist(family: Family | None, every: Mapping[str, str]) -> Iterator[str]:
    own = {part: next((every[key] for key in keys if key in every), "") for part, keys in _NAMES.items()}
    if family in ("convolution", "pooling"):
        yield " ".join(filter(None, [_sizes(own["kernel"]), _unless_one(own["stride"], "/")]))
        yield _unless_one(own["dilation"], "dilated ")
        yield _unless_one(every.get("groups", ""), "") and f"{every['groups']} groups"
    if family in ("convolution", "dense"):
        yield own["width"]
    elif family == "recurrent":
        yield own["state"]
        yield _unless_one(every.get("num_layers", ""), "") and f"{every['num_layers']} layers"
        yield "both ways" if every.get("bidirectional") == "True" else ""
    elif family == "attention":
        yield own["heads"] and f"{own['heads']} heads"
    elif family == "embedding":
        yield own["rows"] and own["columns"] and f"{own['rows']}{_TIMES}{own['columns']}"
    elif family == "dropout":
        yield own["rate"]
    elif family is None and own["experts"]:
        yield f"top {every['top_k']} of {own['experts']}" if "top_k" in every else f"{own['experts']} experts"
    if family in ("convolution", "dense", "activation") and every.get("activation") != "linear":
        yield every.get("activation", "")


def _sizes(text: str) -> str:
    return _TIMES.join(re.findall(r"\d+", text))


def _unless_one(text: str, prefix: str) -> str:
    """`(2, 2)` gives `/2`, `(2, 1)` gives `/2x1`, and `(1, 1)` gives nothing."""
    sizes = re.findall(r"\d+", text)
    if set(sizes) <= {"1"}:
        return ""
    return prefix + (sizes[0] if len(set(sizes)) == 1 else _TIMES.join(sizes))
