"""`tf.Module`s, of which Sonnet's are some, and `tf.Variable`s."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from tb_varhide.frameworks.live.library import Library, Role, Signature
from tb_varhide.frameworks.live.members import WRAPPED, Member, is_tf_function
from tb_varhide.frameworks.live.subjects import derives_from
from tb_varhide.model.stored import VariableFacts

_ROLES: dict[Role, tuple[str, ...]] = {
    "variable": ("tensorflow.Variable",),
    "optimizer": ("sonnet.Optimizer",),
    "metric": ("sonnet.Metric",),
    "generator": ("tensorflow.Generator",),
    "module": ("tensorflow.AutoTrackable",),
}


class ModuleLibrary(Library):
    packages = ("tensorflow", "sonnet", "builtins")
    forward_methods = ("__call__",)

    def role(self, value: Any) -> Role | None:
        if not derives_from(value, "tensorflow.Trackable") or is_tf_function(value):
            return None
        if derives_from(value, "sonnet.ExponentialMovingAverage"):  # a Metric, and the state of a BatchNorm
            return "module"
        return next((role for role, classes in _ROLES.items() if derives_from(value, *classes)), None)

    def label(self, member: Member) -> str:
        """A name that the user chose, else the attribute, else the class."""
        name, class_name = getattr(member.value, "name", None), type(member.value).__name__.lower()
        name = name if isinstance(name, str) else class_name
        is_chosen = name.replace("_", "").lower() != class_name.replace("_", "")
        return name if is_chosen or member.keys or member.attribute in ("", *WRAPPED) else member.attribute

    def variable_facts(self, variable: Any) -> VariableFacts:
        name = variable.name.partition(":")[0]
        return VariableFacts(
            name=name,
            shape=tuple(variable.shape.as_list()) if variable.shape.is_fully_defined() else None,
            dtype=variable.dtype.name,
            trainable=bool(variable.trainable),
        )

    def keeps_name(self, variable: Any) -> bool:
        """A `tf.Variable` is named for where it was made, which need not be where it sits."""
        return not isinstance(variable, tf.Variable)

    def signature(self, model: Any) -> Signature | None:
        function = model.__call__ if isinstance(model, tf.Module) else model
        declared = getattr(function, "input_signature", None)
        return Signature(function, None if declared is None else tuple(declared))
