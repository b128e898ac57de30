"""What a `tf.function` does when it runs. It may have been traced long before, under other flags."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import tensorflow as tf
from tensorflow.python.eager.polymorphic_function.concrete_function import ConcreteFunction
from tensorflow.python.framework.auto_control_deps_utils import get_read_only_resource_input_indices_graph

from tb_varhide.frameworks.live.patching import replaced_on_class
from tb_varhide.frameworks.tensorflow.live.captures import captured_variables

_ONE_WATCH = threading.Lock()  # two threads would undo each other's replacements out of order


@contextmanager
def graphs_run() -> Iterator[list[Any]]:
    """The graphs that this thread runs meanwhile, as they end. Empty if another watches."""
    graphs: list[Any] = []
    call, thread = ConcreteFunction._call_flat, threading.get_ident()

    def called(function: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = call(function, *args, **kwargs)
        if threading.get_ident() == thread and tf.executing_eagerly():
            graphs.append(function.graph)
        return result

    if not _ONE_WATCH.acquire(blocking=False):
        yield graphs
        return
    try:
        with replaced_on_class(ConcreteFunction, "_call_flat", called):
            yield graphs
    finally:
        _ONE_WATCH.release()


def written_by(graph: Any, variables: Sequence[Any]) -> set[int]:
    """The ids of those of `variables` that an op of the graph may write."""
    read_only = {graph.inputs[index].op.name for index in get_read_only_resource_input_indices_graph(graph)}
    captured = captured_variables(graph, variables)
    written = {id(variable) for variable, nodes in captured if not read_only.issuperset(nodes)}
    return written.intersection(map(id, variables))


def element_of(iterator: Any) -> Any:
    """The specs of a batch, as one replica gets it."""

    def of_one_replica(spec: Any) -> Any:
        if replicas := getattr(spec, "_value_specs", None):
            spec = replicas[0]
        is_absent = isinstance(spec, tf.OptionalSpec) or spec.value_type is type(None)
        return None if is_absent else spec

    return tf.nest.map_structure(of_one_replica, iterator.element_spec)
