"""Record what runs on TensorFlow: Keras models, `tf.Module`s, Sonnet modules and functions."""

from __future__ import annotations

from collections.abc import Sequence

from tb_varhide.frameworks.live.subjects import Recorded, Subject, explained


def record(subjects: Sequence[Subject]) -> Recorded:
    with explained(f"cannot trace {subjects[0].title}"):
        from tb_varhide.frameworks.tensorflow.live.recorder import record_on_tensorflow

    return record_on_tensorflow(subjects)
