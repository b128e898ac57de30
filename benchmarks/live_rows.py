"""Recording a live GPT-2 small, beside what only traces, draws or logs it."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterator
from statistics import median

from benchmarks.processes import Command, side_by_side
from benchmarks.results import Result, bounded, ratio, seconds, size


def keras_gpt2(repeats: int) -> Iterator[Result]:
    figures = _probe("keras-3.15", "benchmarks.keras_probe", repeats)
    what = "`log_model` of a Keras GPT-2 small"
    yield ratio(what, figures["log"], figures["trace"], of="one plain trace", at_most=2)
    yield ratio(
        "What it allocates",
        figures["allocated"],
        figures["weights"],
        of="the weights",
        at_most=0.1,
        unit=size,
    )
    yield bounded("Weights and random states that it changes", figures["changed"], under=1, unit=str)


def pytorch_gpt2(repeats: int) -> Iterator[Result]:
    times = _probe("pytorch", "benchmarks.pytorch_probe", 3 * repeats)  # its times are short, and noisy
    what = "`inspect` of a PyTorch GPT-2 small"
    yield ratio(what, times["inspect"], times["torchview"], of="torchview's `draw_graph`", at_most=1)
    yield ratio(what, times["inspect"], times["add_graph"], of="`add_graph`", at_most=1)


def drawing_gpt2(repeats: int) -> Iterator[Result]:
    def cost(task: str) -> dict[str, float]:
        return _probe("pytorch", "benchmarks.drawing_probe", task)

    rounds = [(cost("inspect")["seconds"], cost("svg")["seconds"]) for _ in range(repeats)]
    inspecting, drawing = map(median, zip(*rounds, strict=True))
    what = "What `draw` of GPT-2 small to SVG adds to `inspect`, in a new process"
    yield bounded(what, drawing - inspecting, under=1, baseline=f"{seconds(inspecting)}, `inspect`")
    yield bounded("Its HTML file", cost("html")["bytes"], under=2e6, unit=size)


def watched_step(repeats: int) -> Iterator[Result]:
    python, module = python_of("pytorch"), "benchmarks.watch_probe"
    times = _probe("pytorch", module, repeats)
    what = "A watched training step of GPT-2 small"
    yield ratio(what, times["watched"], times["plain"], of="a plain step", at_most=2)
    probe: Command = [python, "-m", module, "1"]
    watched, plain = side_by_side(1, [*probe, "watched"], [*probe, "plain"])
    yield ratio(
        "Its peak memory", watched.peak_bytes, plain.peak_bytes, of="a plain step", at_most=1.25, unit=size
    )


def layers_made_in_forward(repeats: int) -> Iterator[Result]:
    times = _probe("pytorch", "benchmarks.loose_layers_probe", repeats)
    what = "`inspect` of 2,000 layers that `forward` makes"
    yield ratio(what, times["2000"], times["200"], of="200 of them", at_most=15)


def python_of(stack: str) -> str:
    from tests.stacks.__main__ import prepare

    return str(prepare(stack))


def _probe(stack: str, module: str, argument: object) -> dict[str, float]:
    command = [python_of(stack), "-m", module, str(argument)]
    return dict(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))
