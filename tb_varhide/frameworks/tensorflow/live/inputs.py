"""The arguments to trace a model with."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.keras.live.objects import keras_version, symbolic_inputs


def as_specs(values: Any) -> Any:
    """Arrays and tensors become their types. Anything else is a constant of the trace."""
    return tf.nest.map_structure(_as_spec, values)


def arguments_for(model: Any, example_inputs: Any) -> tuple[Any, ...]:
    """Positional arguments, in which each `TensorSpec` has the name that its placeholder should get."""
    is_keras = keras_version(model) is not None
    parameters = _positional_parameters(model.call if is_keras else model)
    required = sum(parameter.default is parameter.empty for parameter in parameters)
    if example_inputs is None:
        arguments = _keras_arguments(model) if is_keras else _declared_arguments(model, required)
        if arguments is None:
            raise VarhideError(f"this {type(model).__name__} does not say what it takes; pass example_inputs")
    elif isinstance(example_inputs, tuple) and (required > 1 or not is_keras):
        arguments = as_specs(example_inputs)
    else:
        arguments = (_with_input_names(as_specs(example_inputs), symbolic_inputs(model)),)
    names = [parameter.name for parameter in parameters] + ["input"] * len(arguments)
    return tuple(_named(argument, name) for argument, name in zip(arguments, names, strict=False))


def _keras_arguments(model: Any) -> tuple[Any, ...] | None:
    if (inputs := symbolic_inputs(model)) is not None:
        return (tf.nest.map_structure(_symbolic_spec, inputs),)
    if keras_version(model) == 2:
        saved = model._get_save_spec(dynamic_batch=True, inputs_only=False)
        return tuple(saved[0]) if saved else None
    # Keras 3 keeps the shapes of the first call but not its dtypes.
    shapes = getattr(model, "_build_shapes_dict", None)
    return tuple(_shape_specs(shape, model.input_dtype) for shape in shapes.values()) if shapes else None


def _with_input_names(specs: Any, inputs: Any) -> Any:
    leaves, tensors = tf.nest.flatten(specs), tf.nest.flatten(inputs)
    if inputs is None or isinstance(specs, dict) or len(leaves) != len(tensors):
        return specs
    named = [_named(leaf, _input_name(tensor)) for leaf, tensor in zip(leaves, tensors, strict=True)]
    return tf.nest.pack_sequence_as(specs, named)


def _declared_arguments(model: Any, required: int) -> tuple[Any, ...] | None:
    for function in (model, model.__call__):
        if (signature := getattr(function, "input_signature", None)) is not None:
            return tuple(signature)
    return None if required else ()


def _shape_specs(shape: Any, dtype: str) -> Any:
    if isinstance(shape, dict):
        return {key: _shape_specs(item, dtype) for key, item in shape.items()}
    if all(size is None or isinstance(size, int) for size in shape):
        return tf.TensorSpec(shape, dtype)
    return [_shape_specs(item, dtype) for item in shape]


def _symbolic_spec(tensor: Any) -> Any:
    spec = getattr(tensor, "type_spec", None)  # Keras 2
    if spec is None:
        kinds = {"sparse": tf.SparseTensorSpec, "ragged": tf.RaggedTensorSpec}
        kind = next((kind for flag, kind in kinds.items() if getattr(tensor, flag, False)), tf.TensorSpec)
        spec = kind(tensor.shape, tensor.dtype)
    return (
        tf.TensorSpec(spec.shape, spec.dtype, _input_name(tensor))
        if isinstance(spec, tf.TensorSpec)
        else spec
    )


def _input_name(tensor: Any) -> str:
    """That of its layer, as in the layer graph."""
    return str(tensor._keras_history[0].name)


def _as_spec(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return tf.TensorSpec(value.shape, tf.string if value.dtype.kind in "OSU" else value.dtype)
    if isinstance(value, tf.Tensor | tf.SparseTensor | tf.RaggedTensor):
        return tf.type_spec_from_value(value)
    return value


def _named(argument: Any, name: str) -> Any:
    if isinstance(argument, tf.TensorSpec):
        return tf.TensorSpec(argument.shape, argument.dtype, valid_name(argument.name or name))
    if not tf.nest.is_nested(argument):
        return argument
    leaves = tf.nest.flatten(argument)
    paths = tf.__internal__.nest.yield_flat_paths(argument)
    named = [
        _named(leaf, "_".join(map(str, (name, *path)))) for leaf, path in zip(leaves, paths, strict=True)
    ]
    return tf.nest.pack_sequence_as(argument, named)


def valid_name(text: str) -> str:
    """As TensorFlow allows for an op or a name scope."""
    return re.sub(r"[^A-Za-z0-9_.]", "_", text).lstrip("_") or "unnamed"


def _positional_parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    is_object = isinstance(function, tf.Module)
    try:
        parameters = inspect.signature(function.__call__ if is_object else function).parameters  # type: ignore[operator]
    except ValueError:  # written in C
        return []
    return [p for p in parameters.values() if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
