"""`watch`: record the user's real PyTorch training."""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Iterable, Mapping
from types import TracebackType
from typing import TYPE_CHECKING, Any

from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.errors import FindingsError, VarhideError
from tb_varhide.event_files import op_graph_event, write_events
from tb_varhide.frameworks.live.subjects import Recorded, Subject, derives_from
from tb_varhide.model.stored import ModelGraph
from tb_varhide.wording import listed

if TYPE_CHECKING:
    from tb_varhide.frameworks.pytorch.live.watcher import Watcher


def watch(
    models: Any,
    logdir: str | os.PathLike[str] | None = None,
    *,
    steps: int | None = None,
    allow: Iterable[str] = (),
    strict: bool = False,
) -> Watch:
    """Record the PyTorch code that a `with` block runs, or its first `steps` optimizer steps.

    `models` is a module, or a list or dict of them. When recording ends, the log is written and the findings
    are told: those that `allow` does not name are a warning, or with `strict` an error.
    """
    if logdir is not None and not isinstance(logdir, str | os.PathLike):
        raise VarhideError(f"logdir must be a path, not a {type(logdir).__name__}")
    if steps is not None and (type(steps) is not int or steps < 1):
        raise VarhideError(f"steps must be a whole number from 1 on, not {steps!r}")
    return Watch(
        _subjects(models), logdir, steps, (allow,) if isinstance(allow, str) else tuple(allow), strict
    )


class Watch:
    """A source for `inspect`, `draw` and the other functions, once its recording has ended."""

    def __init__(
        self,
        subjects: list[Subject],
        logdir: str | os.PathLike[str] | None,
        steps: int | None,
        allow: tuple[str, ...],
        strict: bool,
    ) -> None:
        self._subjects, self._logdir, self._steps = subjects, logdir, steps
        self._allow, self._strict = allow, strict
        self.__name__ = listed([subject.title for subject in subjects])  # a picture's title
        self._watcher: Watcher | None = None
        self._has_failed = False  # the user's block
        self._outcome: Recorded | str = "this watch has recorded nothing; use it in a with statement"

    def __enter__(self) -> Watch:
        from tb_varhide.frameworks.pytorch.live.watcher import Watcher

        if self._watcher is not None:
            raise VarhideError("this watch is recording already")
        self._outcome, self._has_failed = (
            "this watch is still recording; look after the block, or pass steps=",
            False,
        )
        self._watcher = Watcher(self._subjects, self._steps, self._ended, _warn)
        self._watcher.begin()
        return self

    def __exit__(self, cls: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if self._watcher is not None:
            self._has_failed = error is not None
            self._watcher.end(f"the block raised {type(error).__name__}" if self._has_failed else None)

    def as_graph_def(self) -> GraphDef:
        return recorded_by(self).graph.graph_def

    def _ended(self, outcome: Recorded | Exception) -> None:
        from tb_varhide.frameworks.pytorch.live.watcher import is_first_process

        self._watcher = None
        if isinstance(outcome, Exception):
            cause = outcome if isinstance(outcome, VarhideError) else f"{type(outcome).__name__}: {outcome}"
            self._outcome = f"this watch has recorded nothing: {cause}"
            if not self._has_failed:
                _warn(f"nothing was recorded: {cause}")
            return
        self._outcome = outcome
        try:
            if self._logdir is not None and is_first_process():
                write_events(self._logdir, [op_graph_event(outcome.graph.graph_def)])
        except VarhideError as error:
            _warn(str(error))
        if not self._has_failed and (self._strict or is_first_process()):
            self._judge(outcome.graph)

    def _judge(self, graph: ModelGraph) -> None:
        from tb_varhide.alarms import warn_of_findings

        try:
            warn_of_findings(graph, "tb_varhide.watch", self._allow, self._strict)
        except FindingsError:
            raise
        except Warning:  # where warnings are errors
            pass
        except Exception as error:
            _warn(f"the findings cannot be told: {error}")


def recorded_by(seen: Watch) -> Recorded:
    if isinstance(seen._outcome, str):
        raise VarhideError(seen._outcome)
    return seen._outcome


def _subjects(models: Any) -> list[Subject]:
    if isinstance(models, Mapping):
        subjects = [Subject(model, name=str(key)) for key, model in models.items()]
    else:
        subjects = list(map(Subject, models if isinstance(models, list | tuple) else [models]))
    if not subjects:
        raise VarhideError(f"the {type(models).__name__} of models is empty")
    for model in (subject.model for subject in subjects):
        if derives_from(model, "keras.Layer", "tf_keras.Layer"):
            raise VarhideError(
                "watch records PyTorch modules; for a Keras model, give fit a tb_varhide.GraphLogger"
            )
        if not derives_from(model, "torch.Module"):
            raise VarhideError(
                f"watch takes a PyTorch module, or a list or dict of them, not a {type(model).__name__}"
            )
    return subjects


def _warn(message: str) -> None:
    with contextlib.suppress(Warning):  # raised where warnings are errors
        warnings.warn(f"tb_varhide.watch: {message}", stacklevel=2)
