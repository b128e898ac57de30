"""Prints the median seconds of a training step of GPT-2 small, as JSON. It runs in the `pytorch` stack.

python -m benchmarks.watch_probe REPEATS [plain | watched]
"""

from __future__ import annotations

import json
import sys
import tempfile

import torch
import transformers

import tb_varhide
from benchmarks.processes import taking_turns

TOKENS = 64


def main(repeats: int, *kinds: str) -> None:
    model, tokens = transformers.GPT2LMHeadModel(transformers.GPT2Config()), torch.arange(TOKENS)[None]
    optimizer = torch.optim.AdamW(model.parameters())

    def plain() -> None:
        model(tokens, labels=tokens).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    def watched() -> None:
        with tempfile.TemporaryDirectory() as folder, tb_varhide.watch(model, folder, steps=1):
            plain()

    steps = {"plain": plain, "watched": watched}
    print(json.dumps(taking_turns(repeats, {kind: steps[kind] for kind in kinds or steps})))


if __name__ == "__main__":
    main(int(sys.argv[1]), *sys.argv[2:])
