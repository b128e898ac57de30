"""The rows that open a Llama of 7B parameters: from its weights, and from its config."""

from __future__ import annotations

import json
import math
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.live_rows import python_of
from benchmarks.processes import side_by_side
from benchmarks.results import Result, bounded, seconds, size

_WIDTH, _INNER, _WORDS, _LAYERS = 4_096, 11_008, 32_000, 32  # the defaults of transformers' LlamaConfig
_BLOCK = {
    **{f"self_attn.{name}_proj": (_WIDTH, _WIDTH) for name in "qkvo"},
    **{f"mlp.{name}_proj": (_INNER, _WIDTH) for name in ("gate", "up")},
    "mlp.down_proj": (_WIDTH, _INNER),
    **{f"{name}_layernorm": (_WIDTH,) for name in ("input", "post_attention")},
}


def large_safetensors(repeats: int) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as scratch:
        length = _write_sparse(path := Path(scratch, "model.safetensors"))
        (ours,) = side_by_side(repeats, [sys.executable, "-m", "tb_varhide", "inspect", path])
    yield bounded(f"`inspect` of a sparse safetensors file of {length / 1e9:.1f} GB", ours.seconds, under=2)
    yield bounded("Its peak memory", ours.peak_bytes, under=200e6, unit=size)


def config_alone(repeats: int) -> Iterator[Result]:
    python = python_of("pytorch")
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch, "config.json")
        config.write_text(json.dumps({"model_type": "llama", "architectures": ["LlamaForCausalLM"]}))
        ours, importing = side_by_side(
            repeats,
            [python, "-m", "tb_varhide", "draw", config, "-o", Path(scratch, "llama.svg")],
            [python, "-c", "from transformers import LlamaForCausalLM"],
        )
    what = "What `draw` of a 7B Llama's config adds to importing its class"
    baseline = f"{seconds(importing.seconds)}, the import"
    yield bounded(what, ours.seconds - importing.seconds, under=3, baseline=baseline)


def _write_sparse(path: Path) -> int:
    shapes = {f"model.layers.{n}.{name}": shape for n in range(_LAYERS) for name, shape in _BLOCK.items()}
    shapes |= {"model.embed_tokens": (_WORDS, _WIDTH), "model.norm": (_WIDTH,), "lm_head": (_WORDS, _WIDTH)}
    header, end = {}, 0
    for name, shape in shapes.items():
        offsets = [end, end := end + 2 * math.prod(shape)]
        header[f"{name}.weight"] = {"dtype": "BF16", "shape": shape, "data_offsets": offsets}
    text = json.dumps(header).encode()
    with path.open("wb") as file:
        return file.truncate(file.write(len(text).to_bytes(8, "little") + text) + end)
