"""When a watch records and when it steps aside. No fault of ours gets to the user's code."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from importlib import import_module
from types import TracebackType
from typing import Any

import torch

from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.live.subjects import Recorded, Subject
from tb_varhide.frameworks.pytorch.live.modes import Arguments, Keywords
from tb_varhide.frameworks.pytorch.live.step_tracer import StepTracer, is_distributed

_TOO_FEW_STEPS = "recording stopped before another of its optimizers had stepped; give watch more steps"
_COMPILED = "compiled code ran eagerly while it was recorded, so its roundings and random draws may differ"


class Watcher(StepTracer):
    """`on_end` is called once, with what was recorded or with the fault that ended the recording."""

    def __init__(
        self,
        subjects: Sequence[Subject],
        steps: int | None,
        on_end: Callable[[Recorded | Exception], None],
        warn: Callable[[str], None],
    ) -> None:
        super().__init__(subjects)
        self._most_steps, self._on_end, self._warn = steps, on_end, warn
        self._hooks: ExitStack | None = None
        self._own_work = self.dataflow.own_work = _OwnWork(self)

    def begin(self) -> None:
        import_module("torch._dynamo")  # as any optimizer does; what it compiles meanwhile must run eagerly
        self._hooks = ExitStack()
        self._hooks.enter_context(self.recording())

    def end(self, unfinished: str | None = None) -> None:
        """`unfinished` says why the recording may stop within a step."""
        if self._hooks is None:
            return
        hooks, self._hooks = self._hooks, None
        hooks.close()
        if self.has_compiled_code:
            self._warn(_COMPILED)
        if self._is_full:
            unfinished = f"recording stopped at its limit of {limits.MAX_WATCHED_OPS:,} ops"
            self._warn(f"{unfinished}; steps=1 stops it after the first optimizer step")
        self._on_end(self._own_work.fault or self._result(unfinished))

    def _result(self, unfinished: str | None) -> Recorded | Exception:
        if not (self.outer_calls or self.dataflow.gradients.passes):
            return VarhideError("no module ran in the block")
        if unfinished and not self.steps.count:
            self.blind_spot(
                f"{unfinished} before any optimizer stepped", scope=self.tape.root, may_use_any_weight=True
            )
        try:
            if self._has_all_steps and self.steps.has_yet_to_step():
                self.blind_spot(_TOO_FEW_STEPS, scope=self.tape.root, may_use_any_weight=True)
            return self.recorded()
        except Exception as error:
            return error

    @property
    def _is_full(self) -> bool:
        return len(self.tape.nodes) >= limits.MAX_WATCHED_OPS

    @property
    def _has_all_steps(self) -> bool:
        return self._most_steps is not None and self.steps.count >= self._most_steps

    @property
    def is_done(self) -> bool:
        return self._has_all_steps or self._is_full or self._own_work.fault is not None

    def _end_if_done(self) -> None:
        """Within an op the mode cannot be taken off."""
        if self.is_done and not self.dataflow.interceptor.is_busy:
            self.end()

    def run_module(self, module: Any, run: Callable[..., Any], args: Arguments, kwargs: Keywords) -> Any:
        if not self.is_in_call:
            self._end_if_done()
        return super().run_module(module, run, args, kwargs)

    def after_step(self, optimizer: Any) -> None:
        super().after_step(optimizer)
        self._end_if_done()


class _OwnWork:
    """Keeps our fault from the user's code. From then on, and once the tape is full, no op is noted."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self.fault: Exception | None = None

    def __enter__(self) -> None:
        pass

    def __exit__(self, cls: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        if isinstance(error, Exception):
            self.fault = self.fault or error
        if self.fault or len(self._watcher.tape.nodes) >= limits.MAX_WATCHED_OPS:
            self._watcher.dataflow.is_muted = True
        return isinstance(error, Exception)


def is_first_process() -> bool:
    return not is_distributed() or torch.distributed.get_rank() == 0
