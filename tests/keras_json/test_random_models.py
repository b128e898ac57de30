"""The layer graph against an eager run of the same model."""

import math
from collections import Counter

import pytest

from demo_models.random_keras import WIDTH, random_model
from tb_varhide.frameworks import read_program
from tb_varhide.frameworks.keras.files import from_archive, from_json
from tb_varhide.model.recording import read_recording
from tb_varhide.model.stored import LAYER_ATTR


def observed_terms(sample):
    """Each call as an expression over the model's inputs, which no naming or ordering affects."""
    terms = {-1 - index: tensor.name.split(":")[0] for index, tensor in enumerate(sample.model.inputs)}
    for index, call in enumerate(sample.calls):
        inputs = tuple((terms[source], port) for source, port in call.inputs)
        terms[index] = hash((type(call.layer).__name__, call.layer.name, inputs))
    return Counter(terms.values())


def drawn_terms(graph):
    terms = {}
    for node in graph.graph_def.node:
        if node.name in graph.variables:
            continue
        assert node.name not in terms
        sources = (text.partition(":") for text in node.input if text not in graph.variables)
        inputs = tuple((terms[source], int(port or 0)) for source, _, port in sources)
        name = node.attr["name"].s.decode()
        terms[node.name] = name if node.op == "InputLayer" else hash((node.op, name, inputs))
    return Counter(terms.values())


def calls_by_layer(graph):
    groups = {}
    for node in graph.graph_def.node:
        if LAYER_ATTR in node.attr:
            groups.setdefault(node.attr[LAYER_ATTR].s.decode(), []).append(node)
    return groups


@pytest.mark.parametrize("seed", range(20))
def test_calls_are_joined_and_grouped_as_in_the_live_model(keras, seed):
    sample = random_model(keras, seed, share_across_models=False)
    graph = from_json(sample.model.to_json())

    assert drawn_terms(graph) == observed_terms(sample)
    groups = calls_by_layer(graph)
    assert all(nodes[0].name == first for first, nodes in groups.items())
    assert {nodes[0].attr["name"].s.decode(): len(nodes) for nodes in groups.values()} == {
        layer.name: count for layer, count in sample.call_counts.items()
    }
    scopes = {node.name.rpartition("/")[0] for node in graph.graph_def.node} - {""}
    assert scopes <= {read_program(graph).scopes.paths[call] for call in read_program(graph).calls}
    for node in graph.graph_def.node:
        for shape in node.attr["_output_shapes"].list.shape:
            assert [dim.size for dim in shape.dim] == [-1, WIDTH]


@pytest.mark.parametrize("seed", range(100, 112))
def test_layers_held_by_several_models_are_joined_rightly_and_never_confused(keras, seed, tmp_path):
    sample = random_model(keras, seed)
    sample.model.save(str(tmp_path / "model.keras"))

    for graph in from_json(sample.model.to_json()), from_archive((tmp_path / "model.keras").read_bytes()):
        assert drawn_terms(graph) == observed_terms(sample)
        for nodes in calls_by_layer(graph).values():
            assert len({node.attr["name"].s for node in nodes}) == 1
    if not read_recording(graph.graph_def).blind_spots:
        assert (
            sum(math.prod(facts.shape) for facts in graph.variables.values()) == sample.model.count_params()
        )
