"""All that is known of each framework. Only a `live` part imports its framework."""

from __future__ import annotations

from importlib import import_module

from tb_varhide.errors import VarhideError
from tb_varhide.model.graph import index_graph
from tb_varhide.model.program import Program
from tb_varhide.model.recording import read_recording
from tb_varhide.model.stored import ModelGraph

# Modules with `recognizes` and `read`. The first that recognizes a graph reads it.
_FRAMEWORKS = ("keras.program", "pytorch", "jax", "checkpoints", "tensorflow.program")


def read_program(source: ModelGraph) -> Program:
    graph, recording = index_graph(source.graph_def, source.outputs), read_recording(source.graph_def)
    for name in _FRAMEWORKS:
        framework = import_module(f"{__name__}.{name}")
        if framework.recognizes(graph, recording):
            program: Program = framework.read(source, graph, recording)
            return program
    name = recording.framework if recording else ""
    raise VarhideError(f"the graph was recorded from {name!r}, which this release cannot read; upgrade it")
