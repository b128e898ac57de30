"""State on each `stop_gradient` where the user wrote it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.python.ops import gen_array_ops
from tensorflow.python.util import tf_stack

from tb_varhide.frameworks.live.patching import replaced
from tb_varhide.frameworks.live.places import first_place
from tb_varhide.frameworks.live.tracer import Tracer
from tb_varhide.model.facts import encode_facts
from tb_varhide.model.recording import CUT_ATTR, Cut

_PACKAGE = os.path.join(Path(__file__).parents[3], "")  # whose frames lie around each call of a layer


@contextmanager
def marking_cuts(tracer: Tracer) -> Iterator[None]:
    """By an attr scope, which also reaches the ops in the body of a function or a loop."""
    stop_gradient = gen_array_ops.stop_gradient

    def marked(*args: Any, **kwargs: Any) -> Any:
        if not tracer.is_tracing():
            return stop_gradient(*args, **kwargs)
        cut = tf.compat.v1.AttrValue(s=encode_facts(Cut("stop_gradient", _place())))
        with tf.compat.v1.get_default_graph()._attr_scope({CUT_ATTR: cut}):
            return stop_gradient(*args, **kwargs)

    with replaced(gen_array_ops, "stop_gradient", marked):
        yield


def _place() -> str | None:
    """TensorFlow's own stack maps the code that AutoGraph wrote back to its source.

    A cut that Keras makes, or replays from a Functional model, has no line: that of `fit` would mislead.
    """
    lines = [
        (frame.filename, frame.lineno) for frame in tf_stack.extract_stack() if frame.filename != __file__
    ]
    return first_place(takewhile(lambda line: not line[0].startswith(_PACKAGE), reversed(lines)))
