"""Trace into a TensorFlow graph. Nothing in it is run."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import tensorflow as tf
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.frameworks.live.holders import numbered
from tb_varhide.frameworks.live.members import is_tf_function
from tb_varhide.frameworks.live.tracer import Input, Trace, Tracer
from tb_varhide.frameworks.tensorflow.live.captures import backing, captured_variables, distribution_strategy
from tb_varhide.frameworks.tensorflow.live.cuts import marking_cuts
from tb_varhide.frameworks.tensorflow.live.names import StandIns
from tb_varhide.frameworks.tensorflow.live.replica import first_replica
from tb_varhide.model.names import join
from tb_varhide.model.recording import mark_call

# On each op while it is traced: the number of the innermost call. It follows the op into a function's body.
_RUNNING_CALL = "_varhide_running_call"


@dataclass(frozen=True)
class _Call:
    module: int
    scope: str
    caller: int | None  # within the same graph


class TensorFlowTracer(Tracer):
    framework = "tensorflow"
    variable_op = "VarHandleOp"

    def __init__(self, one_replica: bool = False) -> None:
        super().__init__()
        self._one_replica = one_replica
        self._graph: Any = None
        self._calls: list[_Call] = []
        self._names: dict[tuple[Any, str, int], Iterator[str]] = {}
        self._stand_ins = StandIns()

    def trace(
        self, run: Callable[[list[Any]], list[Any]], inputs: Sequence[Input], variables: Sequence[Any]
    ) -> Trace:
        strategy = distribution_strategy(variables) if self._one_replica else None

        def call(*tensors: Any) -> list[Any]:
            self._graph = tf.compat.v1.get_default_graph()
            with first_replica(strategy), marking_cuts(self):
                results = run(list(tensors))
            return [tf.nest.flatten(result, expand_composites=True)[0] for result in results]

        def note(make: Any, **options: Any) -> Any:
            self.made_variables = True
            return make(**options)

        names = self._stand_ins
        specs = [_spec(replace(given, name=names.valid(given.name))) for given in inputs]
        with tf.variable_creator_scope(note):
            graph = tf.function(self.as_is(call)).get_concrete_function(*specs).graph
        graph_def = graph_def_of(graph)
        self._mark_calls(graph_def.node, is_body=False)
        for function in graph_def.library.function:
            self._mark_calls(function.node_def, is_body=True)
        names.put_back(graph_def)
        used = [(own, list(map(names.real, nodes))) for own, nodes in captured_variables(graph, variables)]
        return Trace(graph_def, used, [names.real(tensor.op.name) for tensor in graph.outputs])

    @contextmanager
    def call(self, module: int, name: str) -> Iterator[None]:
        graph = tf.compat.v1.get_default_graph()
        outer = graph.get_name_scope()
        untried = self._names.setdefault((graph, outer, module), self._free_names(name))
        name = next(own for own in untried if graph.unique_name(own, False) == join(outer, own))
        running = tf.compat.v1.AttrValue(i=len(self._calls))
        self._calls.append(_Call(module, join(outer, name), _running_call(graph)))
        with graph.name_scope(name), graph._attr_scope({_RUNNING_CALL: running}):
            yield

    def _free_names(self, name: str) -> Iterator[str]:
        free = (own for own in numbered(name) if own == name or own not in self.module_names)
        return map(self._stand_ins.valid, free)

    @property
    def scope(self) -> str | None:
        """That of the current call, unless another graph has been opened since."""
        number = _running_call(tf.compat.v1.get_default_graph())
        return None if number is None else self._calls[number].scope

    def is_tracing(self) -> bool:
        graph = None if tf.executing_eagerly() else tf.compat.v1.get_default_graph()
        while graph is not None and graph is not self._graph:
            graph = getattr(graph, "outer_graph", None)
        return graph is not None

    def is_tensor(self, value: Any) -> bool:
        if isinstance(value, tf.SparseTensor | tf.RaggedTensor):
            return self.is_tensor(value.values)
        return bool(tf.is_symbolic_tensor(value)) and value.graph is tf.compat.v1.get_default_graph()

    def passed_on(self, tensor: Any) -> Any:
        if not tf.is_symbolic_tensor(tensor) or tensor.op.name.startswith(f"{self.scope}/"):
            return tensor
        return tf.identity(tensor)

    def flags(self, variable: Any) -> Mapping[str, Any]:
        if (variable := backing(variable)) is None:
            return {}
        return {"synchronization": variable.synchronization.name, "aggregation": variable.aggregation.name}

    def as_input(self, value: Any) -> Input | None:
        if isinstance(value, tf.Tensor | tf.SparseTensor | tf.RaggedTensor):
            value = tf.type_spec_from_value(value)
        if isinstance(value, tf.TypeSpec):
            return Input(getattr(value, "name", None) or "", None, "", value)
        return super().as_input(value)

    def converted(self, function: Any) -> Any:
        if is_tf_function(function) and not self.scope:  # the whole model, which would be one node
            function = function.python_function
        autograph = tf.__internal__.autograph
        return autograph.tf_convert(function, autograph.control_status_ctx())

    def as_is(self, function: Any) -> Any:
        function.autograph_info__ = None  # `do_not_convert` would also turn AutoGraph off for what it calls
        return function

    def _mark_calls(self, nodes: Any, is_body: bool) -> None:
        """A placeholder or a constant may be moved or hidden, so an op is the better place for a mark."""
        numbers = []
        for node in nodes:
            if _RUNNING_CALL in node.attr:
                numbers.append((node, node.attr[_RUNNING_CALL].i))
                del node.attr[_RUNNING_CALL]
        marked: set[int] = set()
        # Vectorizing copies an op, attrs and all, into a loop's body. A call around the loop is not in there.
        common = posixpath.commonpath([node.name for node in nodes]) + "/" if is_body and numbers else ""
        number: int | None
        for node, number in chain((pair for pair in numbers if pair[0].input), numbers):
            while number is not None and number not in marked:
                call = self._calls[number]
                if node.name.startswith(call.scope + "/") and not common.startswith(call.scope + "/"):
                    marked.add(number)
                    mark_call(node, call.module, node.name.count("/") - call.scope.count("/"))
                number = call.caller


def graph_def_of(graph: Any) -> GraphDef:
    return GraphDef.FromString(graph.as_graph_def(add_shapes=True).SerializeToString())


def _running_call(graph: Any) -> int | None:
    running = graph._attr_scope_map.get(_RUNNING_CALL)
    return None if running is None else int(running.i)


def _spec(given: Input) -> Any:
    example = getattr(given.example, "type_spec", given.example)  # a Keras 2 input has one
    if isinstance(example, tf.TensorSpec):
        return tf.TensorSpec(example.shape, example.dtype, given.name)
    if isinstance(example, tf.TypeSpec):
        return example
    for flag, kind in ("sparse", tf.SparseTensorSpec), ("ragged", tf.RaggedTensorSpec):
        if getattr(example, flag, False) is True:
            return kind(given.shape, given.dtype)
    return tf.TensorSpec(given.shape, given.dtype, given.name)
