"""Prints the median seconds of each tool on GPT-2 small, as JSON. It runs in the `pytorch` stack."""

from __future__ import annotations

import json
import sys
import tempfile
import warnings
from collections.abc import Callable

import torch
import transformers
from torch.utils.tensorboard import SummaryWriter
from torchview import draw_graph

import tb_varhide
from benchmarks.processes import taking_turns

TOKENS = 16


class Logits(torch.nn.Module):  # type: ignore[misc]
    """`add_graph` takes no model that returns a dict."""

    def __init__(self) -> None:
        super().__init__()
        self.model = transformers.GPT2LMHeadModel(transformers.GPT2Config(use_cache=False))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.model(tokens).logits


def main(repeats: int) -> None:
    warnings.simplefilter("ignore")
    model, tokens = Logits().eval(), torch.arange(TOKENS)[None]
    with tempfile.TemporaryDirectory() as folder, SummaryWriter(folder) as writer:
        tools: dict[str, Callable[[], object]] = {
            "inspect": lambda: str(tb_varhide.inspect(model, tokens)),
            "torchview": lambda: draw_graph(model, input_data=tokens),
        }
        times = taking_turns(repeats, tools)
        # Last and alone, since it slows whatever runs next.
        times |= taking_turns(repeats, {"add_graph": lambda: writer.add_graph(model, tokens)})
    print(json.dumps(times))


if __name__ == "__main__":
    main(int(sys.argv[1]))
