"""Building a seed's program, and judging every view and variant of it."""

from __future__ import annotations

import importlib
import random
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from tests.oracle.description import Program, Slope
from tests.oracle.failures import Failure, account_of
from tests.oracle.generator import generate
from tests.oracle.graph_edits import shuffled, with_scope_renamed
from tests.oracle.judge import Judge
from tests.oracle.training import trials as training
from tests.oracle.variants import grown, renamed
from tests.oracle.views import View

# A builder is a function in `builders/`. It takes a program and a folder for files, and yields views.
BUILDERS = {
    "reference": "graph_mode:with_reference_variables",
    "resource": "graph_mode:with_resource_variables",
    "tf-keras": "keras_step:in_keras_2",
    "keras": "keras_step:in_keras_3",
    "fit": "keras_fit:in_keras_3",
    "tf-keras-fit": "keras_fit:in_keras_2",
    "model": "keras_model:live",
    "files": "keras_model:saved",
    "tf-keras-files": "keras_model:saved_by_keras_2",
    "torch": "pytorch_model:live",
    "add-graph": "pytorch_model:logged",
}

# One seed in so many is also built under other names, and one in so many with more layers.
_RENAMED_EVERY, _GROWN_EVERY = 8, 24
_MORE_LAYERS = 9


def trial(builder: str, seed: int) -> list[Failure]:
    if builder in training.BUILDERS:
        return training.trial(builder, seed)
    program = generate(seed)
    failures, verdicts = examine(builder, program, seed)
    variants = {}
    if seed % _RENAMED_EVERY == 1:
        variants["renamed"] = renamed(program, "misleading", random.Random(seed))
    if seed % _GROWN_EVERY == 2:
        variants["grown"] = grown(program, _MORE_LAYERS)
    for change, variant in variants.items():
        more, others = examine(builder, variant, seed)
        failures += more
        for view in verdicts.keys() & others.keys():
            failures += [
                Failure(variant, view, change, account) for account in _changes(verdicts[view], others[view])
            ]
    return failures


def examine(builder: str, program: Program, seed: int) -> tuple[list[Failure], dict[str, dict]]:
    """The failures, and each view's verdicts."""
    module, function = BUILDERS[builder].split(":")
    build = getattr(importlib.import_module(f"tests.oracle.builders.{module}"), function)
    failures, verdicts = [], {}
    with tempfile.TemporaryDirectory() as folder:
        for view in build(program, Path(folder)):
            first = Judge(view)
            faults, verdicts[view.label] = first.faults(), first.verdicts()
            failures += [Failure(program, view.label, *fault) for fault in faults]
            for edited in () if faults else _edited(view, random.Random(seed)):
                judge = Judge(edited)
                changes = [("changed", account) for account in _changes(first.verdicts(), judge.verdicts())]
                failures += [Failure(program, edited.label, *fault) for fault in judge.faults() or changes]
    return failures, verdicts


def _edited(view: View, rng: random.Random) -> Iterator[View]:
    graph_def = view.source[0]
    if type(graph_def).__name__ != "GraphDef":
        return
    yield replace(view, label=f"{view.label}, shuffled", source=(shuffled(graph_def, rng),))
    # A penalty's gradient starts from plain ones, so only its scope tells it from a tied layer.
    has_penalty = any(isinstance(value, Slope) for value in view.program.values)
    kept = {"gradient_tape", "gradients"} if has_penalty else set()
    result, old, new, rename = with_scope_renamed(graph_def, rng, kept)
    originals = {rename(node.name): node.name for node in graph_def.node}
    names = tuple((key, rename(view.program.name(key))) for key in view.program.parts)
    yield replace(
        view,
        label=f"{view.label}, renamed: {old} to {new}",
        program=replace(view.program, names=names),
        source=(result,),
        identify=lambda item: view.identify({**item, "node": originals.get(item["node"])}),
    )


def _changes(before: dict, after: dict) -> Iterator[str]:
    for var in sorted(before.keys() & after.keys()):
        if before[var] != after[var]:
            yield f"{'.'.join(var)} was {before[var]}, and is now {after[var]}"


def assert_true_answers(builder: str, seeds: Iterable[int]) -> None:
    accounts = [account_of(builder, seed, failures) for seed in seeds if (failures := trial(builder, seed))]
    hint = f"To reduce one: python -m tests.oracle {builder} --seeds SEED --shrink"
    assert not accounts, "\n".join([*accounts, hint])
