"""Choose which graphs a model has, and return or log them."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tb_varhide.capture.events import layer_graph_event, op_graph_event, write_events
from tb_varhide.capture.keras_objects import keras_version, other_backend
from tb_varhide.capture.layer_json import has_layer_graph, layer_json
from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.keras.files import from_json
from tb_varhide.model.stored import ModelGraph


def model_graph(model: Any, example_inputs: Any = None) -> ModelGraph:
    """The op graph of a Keras model, `tf.Module` or function; on another back end, the layer graph.

    `example_inputs` are arrays, tensors or `tf.TensorSpec`s, nested as the model takes them. A tuple is
    several arguments, except to a Keras model whose `call` takes one.
    """
    if other_backend(model):
        return from_json(_layers_only(model))
    return _op_graph(model, example_inputs)


def log_model(model: Any, logdir: str | os.PathLike[str], example_inputs: Any = None) -> None:
    """Write `model_graph(model, example_inputs)` to `logdir`, and the layer graph where there is one."""
    events = []
    try:
        if other_backend(model):
            events.append(layer_graph_event(_layers_only(model)))
            return
        try:
            events.append(op_graph_event(_op_graph(model, example_inputs).graph_def))
        finally:
            # After tracing, which builds a Sequential; and still of use where tracing fails.
            if has_layer_graph(model):
                try:
                    events.append(layer_graph_event(_serialize(model)))
                except VarhideError as error:
                    warnings.warn(f"tb-varhide logs no layer graph: {error}", stacklevel=2)
    finally:
        if events:
            with _explained(f"cannot write to {os.fspath(logdir)}"):
                write_events(logdir, events)


def _op_graph(model: Any, example_inputs: Any) -> ModelGraph:
    if not callable(model):
        raise VarhideError(f"a {type(model).__name__} cannot be called; pass a model, a method or a function")
    with _explained(f"cannot trace {getattr(model, '__name__', type(model).__name__)}"):
        from tb_varhide.capture.trace import trace  # imports TensorFlow

        return trace(model, example_inputs)


def _layers_only(model: Any) -> str:
    reason = f"Keras runs on {other_backend(model)}, so there is no TensorFlow op graph"
    if not keras_version(model, "Model"):
        raise VarhideError(f"{reason}, and a single layer has no layer graph")
    warnings.warn(f"{reason}; tb-varhide uses the layer graph", stacklevel=3)
    return _serialize(model)


def _serialize(model: Any) -> str:
    with _explained(f"cannot serialize {model.name}"):
        return layer_json(model)


@contextmanager
def _explained(failure: str) -> Iterator[None]:
    """The user's code may raise anything, at any length; the original stays attached as the cause."""
    try:
        yield
    except VarhideError:
        raise
    except Exception as error:
        raise VarhideError(f"{failure}: {_gist(error)}") from error


def _gist(error: Exception) -> str:
    # AutoGraph puts a traceback ahead of the message.
    staged = getattr(error, "ag_error_metadata", None)
    text = f"{type(error).__name__}: {error}" if staged is None else staged.cause_message
    return " ".join(text.replace("\x1b[1m", "").replace("\x1b[0m", "").split())[:300]
