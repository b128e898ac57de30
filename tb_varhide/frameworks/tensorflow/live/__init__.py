"""Record a `tf.Module`, a Sonnet module or a function."""

from __future__ import annotations

from collections.abc import Sequence

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.live.subjects import Recorded, Subject, explained


def record(subjects: Sequence[Subject]) -> Recorded:
    if len(subjects) > 1:
        raise VarhideError("pass one model")
    with explained(f"cannot trace {subjects[0].title}"):
        from tb_varhide.frameworks.tensorflow.live.trace import trace

        return Recorded(trace(subjects[0].model, subjects[0].example_inputs))
