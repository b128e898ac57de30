"""Trace Keras code into a jaxpr. Variables are abstract inputs, so no weight is read or copied."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import jax
import keras
from jax import export
from jax.ad_checkpoint import checkpoint_name
from keras.src.backend.common.global_state import get_global_attribute

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.builder import GraphBuilder
from tb_varhide.frameworks.jax import ops
from tb_varhide.frameworks.jax.live.jaxprs import RESULT, STORED, CallMarker, Converter, Handle
from tb_varhide.frameworks.jax.live.nodes import add_node
from tb_varhide.frameworks.live.patching import replaced_on_class
from tb_varhide.frameworks.live.tracer import Input, Trace, Tracer

_MOST_ROUNDS = 3  # one may build the model, and one find the variables that no attribute leads to

# A jitted function that was traced earlier states no calls, and our trace must not stay in its cache.
_OWN_CACHE = jax.make_user_context() if hasattr(jax, "make_user_context") else nullcontext

Run = Callable[[list[Any]], list[Any]]


class JaxTracer(Tracer):
    framework = ops.FRAMEWORK
    variable_op = ops.VARIABLE
    libraries = hooks = ()

    def __init__(self) -> None:
        super().__init__()
        self._calls: dict[str, CallMarker] = {}

    def trace(self, run: Run, inputs: Sequence[Input], variables: Sequence[Any]) -> Trace:
        free = export.symbolic_shape("batch, size")
        types, variables = [_input_type(given, free) for given in inputs], list(variables)
        for _ in range(_MOST_ROUNDS):
            # The exit of a `_State` gives new variables their values, which must not be traced.
            with _State() as state, _OWN_CACHE(object()), self._marking_stores(variables):
                closed = state.jaxpr_of(run, types, variables)
                self.made_variables |= any(variable._value is None for variable in state.others.values())
            if not state.others:
                return self._converted(closed, inputs, variables)
            variables += state.others.values()
        raise VarhideError("the code makes new variables each time that it runs; make its layers just once")

    @contextmanager
    def call(self, module: int, name: str) -> Iterator[None]:
        # JAX traces some code twice and drops the first result, so the real names are given afterwards.
        token = f"varhide_call_{id(self)}_{len(self._calls)}"
        self._calls[token] = CallMarker(module, name)
        with jax.named_scope(token):
            yield

    def is_tensor(self, value: Any) -> bool:
        """One from a trace that has ended, as when Keras builds a layer, is of no use."""
        return isinstance(value, jax.core.Tracer) and getattr(value._trace, "is_valid", lambda: True)()

    def passed_on(self, tensor: Any) -> Any:
        """Only the jaxpr shows where a tensor was made, so the converter drops the needless copies."""
        return checkpoint_name(tensor, RESULT)

    @contextmanager
    def _marking_stores(self, variables: list[Any]) -> Iterator[None]:
        """A jaxpr shows only how values flow, and not that one of them was a variable's for a while.

        Marked are what a layer stores, such as statistics or a seed, and the weights that an optimizer's
        `stateless_apply` takes out of its closed scope.
        """
        numbers = {id(variable): number for number, variable in enumerate(variables)}
        add_update, get_value = keras.StatelessScope.add_update, keras.StatelessScope.get_current_value

        def marked(variable: Any, value: Any) -> Any:
            is_ours = self.is_tracing() and id(variable) in numbers and self.is_tensor(value)
            return checkpoint_name(value, f"{STORED}{numbers[id(variable)]}") if is_ours else value

        def added(scope: Any, update: tuple[Any, Any]) -> None:
            variable, value = update
            is_state = not variable.trainable and get_global_attribute("current_call_ctx") is not None
            add_update(scope, (variable, marked(variable, value) if is_state else value))

        def taken(scope: Any, variable: Any) -> Any:
            value, is_closed = (
                get_value(scope, variable),
                get_global_attribute("stateless_scope") is not scope,
            )
            return marked(variable, value) if variable.trainable and is_closed else value

        with (
            replaced_on_class(keras.StatelessScope, "add_update", added),
            replaced_on_class(keras.StatelessScope, "get_current_value", taken),
        ):
            yield

    def _converted(self, closed: Any, inputs: Sequence[Input], variables: list[Any]) -> Trace:
        builder, types = GraphBuilder(), iter(closed.in_avals)
        tensors = [
            add_node(builder, builder.root, ops.INPUT, [], [next(types)], own.name)[0] for own in inputs
        ]
        handles = [Handle(variable.path, next(types), variable.trainable) for variable in variables]
        pairs = list(zip(variables, handles, strict=True))
        # Code that opens a stateless scope of its own gets the real values, which are then constants.
        by_value = {id(variable._value): handle for variable, handle in pairs}
        outputs = Converter(builder, self._calls, by_value).convert(closed, tensors, handles)
        graph_def = builder.finish(self.module_names)
        used = [(variable, [str(handle.tensor)]) for variable, handle in pairs if handle.tensor]
        return Trace(graph_def, used, list(map(str, outputs)))


class _State(keras.StatelessScope):  # type: ignore[misc]
    """Stands in for the values of the variables that it is given, and notes any others that are used."""

    def __init__(self) -> None:
        super().__init__(collect_losses=True)
        self.others: dict[int, Any] = {}

    def jaxpr_of(self, run: Run, types: list[Any], variables: list[Any]) -> Any:
        def function(tensors: list[Any], values: list[Any]) -> list[Any]:
            self.state_mapping.update(zip(map(id, variables), values, strict=True))
            results = run(tensors)
            return [*(self.state_mapping[id(variable)] for variable in variables), *results]

        return jax.make_jaxpr(function)(
            types, [_type(variable.shape, variable.dtype) for variable in variables]
        )

    def get_current_value(self, variable: Any) -> Any:
        self._note(variable)
        return super().get_current_value(variable)

    def add_update(self, update: tuple[Any, Any]) -> None:
        self._note(update[0])
        super().add_update(update)

    def _note(self, variable: Any) -> None:
        if id(variable) not in self.state_mapping:
            self.others[id(variable)] = variable


def _input_type(given: Input, sizes: Sequence[Any]) -> Any:
    if given.dtype == "string" or given.shape is None:
        raise VarhideError(f"JAX cannot trace the input {given.name!r}, which is not an array of numbers")
    return _type(
        [sizes[axis > 0] if size is None else size for axis, size in enumerate(given.shape)], given.dtype
    )


def _type(shape: Sequence[Any], dtype: str) -> Any:
    return jax.ShapeDtypeStruct(tuple(shape), jax.dtypes.canonicalize_dtype(jax.numpy.dtype(dtype)))
