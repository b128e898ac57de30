"""Trace a model into an op graph. Nothing in the graph is run."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import tensorflow as tf
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.frameworks.keras.live.objects import keras_version
from tb_varhide.frameworks.live.members import is_tf_function
from tb_varhide.frameworks.tensorflow.live.inputs import arguments_for
from tb_varhide.frameworks.tensorflow.live.objects import Owner, find_owners
from tb_varhide.frameworks.tensorflow.live.scopes import scope_per_call
from tb_varhide.frameworks.tensorflow.live.side_effects import losses_kept, random_state_kept
from tb_varhide.frameworks.tensorflow.live.variables import distribution_strategy, variable_facts
from tb_varhide.model.facts import VARIABLE_ATTR, encode_facts
from tb_varhide.model.stored import ModelGraph


def trace(model: Any, example_inputs: Any) -> ModelGraph:
    if isinstance(model, tf.types.experimental.ConcreteFunction):
        return _annotated(model.graph, [])
    arguments = arguments_for(model, example_inputs)
    owners = find_owners(model)
    with random_state_kept(owners) as created:
        graph = _trace_once(model, arguments, owners)
    if created:
        # That call built the model, which may have layers now that it had not before.
        owners = find_owners(model)
        with random_state_kept(owners):
            graph = _trace_once(model, arguments, owners)
    return _annotated(graph, owners)


def _trace_once(model: Any, arguments: tuple[Any, ...], owners: list[Owner]) -> Any:
    leaves = tf.nest.flatten(arguments)
    specs = {index: leaf for index, leaf in enumerate(leaves) if isinstance(leaf, tf.TypeSpec)}
    options = {"training": False} if keras_version(model) else {}
    # A fresh trace of the Python code has our scopes, and leaves the user's cache of traces alone.
    function = model.python_function if is_tf_function(model) else model
    # A function may start the replicas itself; a model is what one replica runs.
    strategy = distribution_strategy(owners) if keras_version(model) or isinstance(model, tf.Module) else None

    def call(*tensors: Any) -> Any:
        filled = {**dict(enumerate(leaves)), **dict(zip(specs, tensors, strict=True))}
        with _first_replica(strategy):
            result = function(*tf.nest.pack_sequence_as(arguments, list(filled.values())), **options)
        return _tensors_in(result)

    with losses_kept(owners), scope_per_call(owners):
        return tf.function(call).get_concrete_function(*specs.values()).graph


def _tensors_in(result: Any) -> list[Any]:
    return [leaf for leaf in tf.nest.flatten(result, expand_composites=True) if tf.is_symbolic_tensor(leaf)]


@contextmanager
def _first_replica(strategy: Any) -> Iterator[None]:
    with ExitStack() as stack:
        if strategy is not None:
            stack.enter_context(strategy.scope())
            stack.enter_context(tf.distribute.ReplicaContext(strategy, replica_id_in_sync_group=0))
        yield


def _annotated(graph: Any, owners: list[Owner]) -> ModelGraph:
    graph_def = GraphDef.FromString(graph.as_graph_def(add_shapes=True).SerializeToString())
    facts = variable_facts(graph, owners)
    for node in graph_def.node:
        if node.name in facts:
            node.attr[VARIABLE_ATTR].s = encode_facts(facts[node.name])
    return ModelGraph(graph_def, variables=facts)
