"""Put together what a recording on TensorFlow needs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import tensorflow as tf

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.keras.live.hooks import watching_layers
from tb_varhide.frameworks.keras.live.library import KerasLibrary
from tb_varhide.frameworks.live.attributes import keeping_attributes
from tb_varhide.frameworks.live.holders import Holders
from tb_varhide.frameworks.live.recorder import record_with, state_variables
from tb_varhide.frameworks.live.stack import Stack
from tb_varhide.frameworks.live.subjects import Recorded, Subject
from tb_varhide.frameworks.live.variables import Variables, unique_names
from tb_varhide.frameworks.tensorflow.live.captures import captured_variables
from tb_varhide.frameworks.tensorflow.live.hooks import watching_modules
from tb_varhide.frameworks.tensorflow.live.modules import ModuleLibrary
from tb_varhide.frameworks.tensorflow.live.tracer import TensorFlowTracer, graph_def_of
from tb_varhide.model.stored import ModelGraph

_LIBRARIES = (KerasLibrary(), ModuleLibrary())
_HOOKS = (watching_layers, watching_modules, keeping_attributes)


def record_on_tensorflow(subjects: Sequence[Subject]) -> Recorded:
    models = [subject.model for subject in subjects]
    if any(isinstance(model, tf.types.experimental.ConcreteFunction) for model in models):
        if len(models) > 1:
            raise VarhideError("a ConcreteFunction is a finished graph, which cannot be joined with another")
        return Recorded(_as_traced(models[0].graph))
    # A function may start the replicas itself; a model or its step is what one replica runs.
    one_replica = all(s.is_step or any(library.role(s.model) for library in _LIBRARIES) for s in subjects)
    return record_with(Stack(partial(TensorFlowTracer, one_replica), tf.nest, _LIBRARIES, _HOOKS), subjects)


def _as_traced(graph: Any) -> ModelGraph:
    """Its calls are over, so only its variables can be stated."""
    variables, tracer = Variables(Holders([], _LIBRARIES), complete=False), TensorFlowTracer()
    nodes = {variables.find(variable): own for variable, own in captured_variables(graph, [])}
    facts = {
        node: replace(
            known.facts, name=name, copy_of=own[0] if node != own[0] else None, **tracer.flags(known.variable)
        )
        for (known, own), name in zip(nodes.items(), unique_names(list(nodes)), strict=True)
        for node in own
    }
    graph_def = graph_def_of(graph)
    state_variables(graph_def, facts)
    return ModelGraph(graph_def, variables=facts)
