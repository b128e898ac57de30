"""A stored layer graph without a recording has the modules and calls that one would state."""

from demo_models.random_keras import random_model
from tb_varhide.frameworks import read_program
from tb_varhide.frameworks.keras.files import from_json
from tb_varhide.model.recording import CALL_ATTR, RECORDING_ATTR
from tb_varhide.model.stored import ModelGraph


def calls_of(graph):
    program = read_program(graph)
    assert program.source.kind == "layers"
    modules = {program.scopes.paths[scope]: module for scope, module in program.calls.items()}
    return {path: (module.path, module.closed, module.unlisted_weights) for path, module in modules.items()}


def test_nested_models_and_their_calls_are_derived(keras):
    for seed in range(6):
        graph = from_json(random_model(keras, seed, share_across_models=False).model.to_json())
        stated = calls_of(graph)
        for node in graph.graph_def.node:
            for key in {CALL_ATTR, RECORDING_ATTR}.intersection(node.attr):
                del node.attr[key]
        assert calls_of(ModelGraph(graph.graph_def)) == stated
