"""Prints what one first use of tb-varhide on GPT-2 small costs, as JSON. It runs in the `pytorch` stack."""

from __future__ import annotations

import json
import sys
import tempfile
import time
from pathlib import Path

import torch
import transformers

import tb_varhide


def main(task: str) -> None:
    """`task` is "inspect", or the extension of a file to draw."""
    model, tokens = transformers.GPT2LMHeadModel(transformers.GPT2Config()).eval(), torch.arange(16)[None]
    with tempfile.TemporaryDirectory() as folder:
        file, start = Path(folder, f"model.{task}"), time.perf_counter()
        if task == "inspect":
            file.write_text(str(tb_varhide.inspect(model, tokens)), encoding="utf-8")
        else:
            tb_varhide.draw(model, file, tokens)
        print(json.dumps({"seconds": time.perf_counter() - start, "bytes": file.stat().st_size}))


if __name__ == "__main__":
    main(sys.argv[1])
