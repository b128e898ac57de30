"""Recording and analysing a PyTorch model, beside the tools that only draw or log it."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterator

from benchmarks.results import Result, ratio


def gpt2(repeats: int) -> Iterator[Result]:
    from tests.stacks.__main__ import prepare

    command = [str(prepare("pytorch")), "-m", "benchmarks.pytorch_probe", str(repeats)]
    times = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    what = "`inspect` of a live GPT-2 small"
    yield ratio(what, times["inspect"], times["torchview"], of="torchview's `draw_graph`", at_most=1)
    yield ratio(what, times["inspect"], times["add_graph"], of="`add_graph`", at_most=1)
