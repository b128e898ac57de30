"""Prints the median seconds of `inspect` as JSON, by the number of layers that `forward` makes."""

from __future__ import annotations

import json
import sys
from functools import partial

import torch
from torch import nn

import tb_varhide
from benchmarks.processes import taking_turns


class MakesNorms(nn.Module):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(4, 4) for _ in range(count))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        for layer in self.layers:
            x = nn.LayerNorm(4)(layer(x))
        return x


def main(repeats: int) -> None:
    looks = {
        str(count): partial(tb_varhide.inspect, MakesNorms(count), torch.ones(3, 4)) for count in (200, 2000)
    }
    print(json.dumps(taking_turns(repeats, looks)))


if __name__ == "__main__":
    main(int(sys.argv[1]))
