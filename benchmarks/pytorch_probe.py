"""Prints the median seconds of each tool on GPT-2 small, as JSON. It runs in the `pytorch` stack."""

from __future__ import annotations

import json
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from statistics import median

import torch
import transformers
from torch.utils.tensorboard import SummaryWriter
from torchview import draw_graph

import tb_varhide

TOKENS = 16


class Logits(torch.nn.Module):  # type: ignore[misc]
    """`add_graph` takes no model that returns a dict."""

    def __init__(self) -> None:
        super().__init__()
        self.model = transformers.GPT2LMHeadModel(transformers.GPT2Config(use_cache=False))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.model(tokens).logits


def seconds_of(tool: Callable[[], object]) -> float:
    start = time.perf_counter()
    tool()
    return time.perf_counter() - start


def main(repeats: int) -> None:
    warnings.simplefilter("ignore")
    model, tokens = Logits().eval(), torch.arange(TOKENS)[None]
    with tempfile.TemporaryDirectory() as folder, SummaryWriter(folder) as writer:
        tools: dict[str, Callable[[], object]] = {
            "inspect": lambda: str(tb_varhide.inspect(model, tokens)),
            "torchview": lambda: draw_graph(model, input_data=tokens),
            "add_graph": lambda: writer.add_graph(model, tokens),
        }
        # They take turns, and the first round pays for imports.
        rounds = [{name: seconds_of(tool) for name, tool in tools.items()} for _ in range(repeats + 1)][1:]
    print(json.dumps({name: median(times[name] for times in rounds) for name in tools}))


if __name__ == "__main__":
    main(int(sys.argv[1]))
