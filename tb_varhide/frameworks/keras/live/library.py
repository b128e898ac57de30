"""Keras's layers, optimizers, metrics and variables, in Keras 2 and 3 and on every back end."""

from __future__ import annotations

import math
from collections import OrderedDict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tb_varhide.frameworks.keras.live.objects import (
    PACKAGES,
    is_keras,
    is_variable,
    keras_version,
    symbolic_inputs,
)
from tb_varhide.frameworks.live.library import Inventory, Library, Role, Signature
from tb_varhide.frameworks.live.members import Member
from tb_varhide.frameworks.live.subjects import derives_from
from tb_varhide.frameworks.live.tracer import Input
from tb_varhide.model.stored import VariableFacts
from tb_varhide.wording import counted


def _of_keras(*names: str) -> tuple[str, ...]:
    return tuple(f"{package}.{name}" for package in PACKAGES for name in names)


# In Keras 2 a metric is also a layer.
_ROLES: dict[Role, tuple[str, ...]] = {
    "metric": _of_keras("Metric", "CompileLoss", "Container"),
    "module": _of_keras("Layer"),
    "optimizer": _of_keras("BaseOptimizer", "_BaseOptimizer", "OptimizerV2", "BaseLossScaleOptimizer"),
    "generator": _of_keras("SeedGenerator", "RandomGenerator"),
}
_CLASSES = tuple(name for classes in _ROLES.values() for name in classes)
_OF_A_MODEL = frozenset(
    {"compiled", "stop_training", "stop_evaluating", "stop_predicting", "steps_per_execution", "run_eagerly"}
    | {"jit_compile", "loss", "output_names", "input_names"}
)


class KerasLibrary(Library):
    packages = (*PACKAGES, "tensorflow", "torch", "builtins")
    forward_methods = ("call",)

    def role(self, value: Any) -> Role | None:
        if derives_from(value, *_CLASSES):
            return next(role for role, classes in _ROLES.items() if derives_from(value, *classes))
        return "variable" if is_variable(value) else None

    def is_part(self, member: Member, holder: Any) -> bool:
        if (role := self.role(holder)) != "module":
            return self.role(member.value) == role
        # A Sequential runs its layers through a Functional model that the user never sees.
        is_hidden = member.value is getattr(holder, "_functional", None)
        return not (
            is_hidden or derives_from(member.value, *_of_keras("InputLayer"), "tensorflow.Checkpoint")
        )

    def is_layer(self, module: Any) -> bool:
        is_own = type(module).__module__.partition(".")[0] in PACKAGES
        return is_own and not derives_from(module, *_of_keras("Model"), *_of_keras("TimeDistributed"))

    def is_trainable(self, module: Any) -> bool | None:
        return flag if isinstance(flag := getattr(module, "trainable", None), bool) else None

    def settings(self, module: Any) -> Mapping[str, Any]:
        """A model's config holds all its layers, and the user's own `get_config` may be anything."""
        if not self.is_layer(module):
            return {key: value for key, value in vars(module).items() if key not in _OF_A_MODEL}
        try:
            return dict(sorted(module.get_config().items()))
        except Exception:  # a Lambda, or a part of the user's own, need not be serializable
            return {}

    def shows_one_step(self, module: Any) -> bool:
        return keras_version(module, "TimeDistributed") == 3

    def label(self, member: Member) -> str:
        name = getattr(member.value, "name", None) or getattr(member.value, "_name", None)
        return name if isinstance(name, str) else type(member.value).__name__

    def identity(self, variable: Any) -> int:
        backing = variable._value if is_variable(variable) else None
        return id(backing if derives_from(backing, "tensorflow.Variable") else variable)

    def variable_facts(self, variable: Any) -> VariableFacts:
        shape = tuple(variable.shape)
        return VariableFacts(
            name=variable.path,
            shape=None if None in shape else tuple(map(int, shape)),
            dtype=variable._dtype,  # `dtype` follows an autocast scope
            trainable=bool(variable.trainable),
            # The seed that all of `keras.random` shares is held by no layer.
            kind="other" if variable.name == "seed_generator_state" else None,
        )

    def is_buffer(self, variable: Any, module: Any) -> bool:
        """Freezing a layer clears the flags of its variables, but leaves them in their list."""
        if keras_version(module, "RNN") == 2:  # its weights are its cell's; it flags its states as trainable
            return True
        lists = ("_trainable_variables", "_trainable_weights")
        held = (weight for name in lists for weight in getattr(module, "__dict__", {}).get(name, ()))
        return not (variable.trainable or any(weight is variable for weight in held))

    def inventory(self, module: Any) -> Inventory:
        if keras_version(module) == 2 and not module.built:  # it would refuse to list its weights
            layers = list(module._flatten_layers())
            trainable = [weight for layer in layers if layer.trainable for weight in layer._trainable_weights]
            held = [w for layer in layers for w in (*layer._trainable_weights, *layer._non_trainable_weights)]
        else:
            held, trainable = module.weights, module.trainable_weights
        return Inventory(set(map(self.identity, held)), set(map(self.identity, trainable)))

    def signature(self, model: Any) -> Signature | None:
        if not is_keras(model):
            return None
        names = getattr(model, "output_names", None) or ()
        return Signature(model.call, _declared(model), True, keywords={"training": False}, output_names=names)

    def notes(self, model: Any, variables: Sequence[VariableFacts]) -> list[str]:
        """What makes the difference to the model's own count."""
        if not model.built:
            return []
        weights = [facts for facts in variables if facts.kind in (None, "weight")]
        untracked = _size(facts for facts in weights if facts.tracked is False)
        others = model.count_params() - (_size(weights) - untracked)
        differences = [
            *([f"leaves out {counted(untracked, 'untracked parameter')}"] if untracked else []),
            *([f"includes {counted(others, 'value')} of metrics or other state"] if others > 0 else []),
        ]
        return [f"count_params() {' and '.join(differences)}."] if differences else []


def _size(variables: Iterable[VariableFacts]) -> int:
    return sum(math.prod(facts.shape) for facts in variables if facts.shape is not None)


def _declared(model: Any) -> tuple[Any, ...] | None:
    if (inputs := symbolic_inputs(model)) is not None:
        return (_as_inputs(inputs),)
    if keras_version(model) == 2:
        saved = model._get_save_spec(dynamic_batch=True, inputs_only=False)
        return tuple(saved[0]) if saved else None
    # Keras 3 keeps the shapes of the first call but not its dtypes.
    shapes = getattr(model, "_build_shapes_dict", None)
    return tuple(_of_shapes(shape, model.input_dtype) for shape in shapes.values()) if shapes else None


def _as_inputs(tensors: Any) -> Any:
    if isinstance(tensors, Mapping):
        rebuilt = OrderedDict if isinstance(tensors, OrderedDict) else dict
        return rebuilt((key, _as_inputs(item)) for key, item in tensors.items())
    if isinstance(tensors, list | tuple):
        return (tuple if isinstance(tensors, tuple) else list)(map(_as_inputs, tensors))
    dtype = getattr(tensors.dtype, "name", tensors.dtype)
    return Input(tensors._keras_history[0].name, tuple(tensors.shape), dtype, tensors)


def _of_shapes(shape: Any, dtype: str) -> Any:
    if shape is None:
        return None
    if isinstance(shape, Mapping):
        return {key: _of_shapes(item, dtype) for key, item in shape.items()}
    if all(size is None or isinstance(size, int) for size in shape):
        return Input("", tuple(shape), dtype)
    return [_of_shapes(item, dtype) for item in shape]
