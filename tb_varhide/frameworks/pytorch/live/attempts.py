"""Look at modules, in one way after another where the example leaves that open."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial

import torch

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.live.recorder import record_with
from tb_varhide.frameworks.live.stack import Stack
from tb_varhide.frameworks.live.subjects import Recorded, Subject
from tb_varhide.frameworks.pytorch.live.examples import examples_to_try
from tb_varhide.frameworks.pytorch.live.library import ModuleLibrary
from tb_varhide.frameworks.pytorch.live.look import NEST, LookTracer, Refusal, refuse_what_cannot_be_put_back
from tb_varhide.frameworks.pytorch.live.optimizers import OptimizerLibrary
from tb_varhide.frameworks.pytorch.live.tracer import reporting


def record(subjects: Sequence[Subject]) -> Recorded:
    failures = []
    for attempt, mode in _attempts(subjects):
        library = ModuleLibrary(refuse_what_cannot_be_put_back)
        stack = Stack(
            partial(LookTracer, library), NEST, [library, OptimizerLibrary()], [reporting], builds=False
        )
        try:
            with mode:
                return record_with(stack, attempt)
        except Refusal:
            raise
        except VarhideError as error:
            failures.append(error)
    raise failures[0]


def _attempts(subjects: Sequence[Subject]) -> Iterator[tuple[list[Subject], AbstractContextManager[object]]]:
    """Only a run with gradients shows where they stop, but a model may rely on its caller's `no_grad`."""
    for examples in examples_to_try(list(subjects)):
        attempt = [
            replace(own, example_inputs=example) for own, example in zip(subjects, examples, strict=True)
        ]
        if not (torch.is_grad_enabled() or torch.is_inference_mode_enabled()):
            yield attempt, torch.enable_grad()
        yield attempt, nullcontext()
