"""What holds for every graph under any options."""

import pytest
from hypothesis import given
from tensorboard.compat.proto.graph_pb2 import GraphDef

import demo_models
from tb_varhide import restore, rewrite
from tb_varhide.sources import open_bytes
from tb_varhide.sources.writing import graph_text
from tests.support import random_graphs
from tests.support.graphs import RUNS, logged, new_names, source_of, texts

OPTION_SETS = [
    {},
    {"hide_variable_edges": False, "fold": "always", "hide_control": "all"},
    {"inline": True, "hide_training": True, "hide_ops": ["Identity", "Cast", "Reshape"]},
]


def dangling(graph):
    names = {node.name for node in graph.node}
    return {source_of(text) for node in graph.node for text in node.input} - names


def lost_colocations(graph):
    names = {node.name for node in graph.node}
    return {text.removeprefix("loc:@") for node in graph.node for text in texts(node, "_class")} - names


def check_lossless(graph, options):
    before = graph.SerializeToString(deterministic=True)
    rewritten = rewrite(graph, **options)
    assert graph.SerializeToString(deterministic=True) == before
    assert restore(GraphDef.FromString(rewritten.SerializeToString())) == graph
    assert len({node.name for node in rewritten.node}) == len(rewritten.node)
    assert rewrite(graph, **options) == rewritten
    assert rewrite(rewritten, **options) == rewritten
    return rewritten


def check_all(graph, options):
    rewritten = check_lossless(graph, options)
    assert dangling(rewritten) <= dangling(graph)
    assert lost_colocations(rewritten) <= lost_colocations(graph)
    return rewritten


@random_graphs.QUICK
@given(random_graphs.graphs(odd=False), random_graphs.options)
def test_random_graphs(graph, options):
    check_all(graph, options)


@random_graphs.QUICK
@given(random_graphs.graphs(), random_graphs.options)
def test_random_graphs_with_odd_names_and_dangling_inputs(graph, options):
    check_lossless(graph, options)


@random_graphs.QUICK
@given(random_graphs.graphs(odd=False))
def test_an_edge_that_no_variable_can_reach_is_never_lost(graph):
    tainted = {node.name for node in graph.node if node.op.startswith("Var") or "dtype" in node.attr}
    for _ in graph.node:
        tainted |= {node.name for node in graph.node if tainted.intersection(map(source_of, node.input))}
    rewritten = rewrite(graph, inline=False)
    names, nodes = new_names(rewritten), {node.name: node for node in rewritten.node}
    for node in graph.node:
        for source in {source_of(text) for text in node.input} - tainted:
            assert names[source] in map(source_of, nodes[names[node.name]].input)


@pytest.mark.parametrize("run", RUNS)
def test_logged_graphs(run):
    for options in OPTION_SETS:
        check_all(logged(run).graph_def, options)


@pytest.mark.parametrize("name", demo_models.MODELS)
def test_demo_models(name):
    graph = demo_models.MODELS[name].build().graph_def
    for options in OPTION_SETS:
        as_text = graph_text(check_all(graph, options))
        assert restore(open_bytes(as_text, name).select().load().graph_def) == graph


def test_tensorflows_own_class_goes_in_and_comes_out():
    import tensorflow as tf

    graph = tf.compat.v1.GraphDef.FromString(logged("tf1.15/sonnet_chained").graph_def.SerializeToString())
    rewritten = rewrite(graph)
    assert isinstance(rewritten, tf.compat.v1.GraphDef)
    assert rewritten != graph
    assert restore(rewritten) == graph


def test_unknown_fields_pass_through():
    graph = GraphDef()
    graph.CopyFrom(logged("tf1.15/sonnet_chained").graph_def)
    from_the_future = b"\xfa\x7f\x06future"
    for node in graph.node:
        node.MergeFromString(from_the_future)
    rewritten = check_all(graph, {"hide_training": True})
    assert all(from_the_future in node.SerializeToString() for node in rewritten.node)


def test_a_deep_chain_needs_no_recursion_and_annotations_stay_linear():
    def chain(calls):
        graph = GraphDef()
        graph.node.add(name="x", op="Placeholder")
        graph.node.add(name="m/w", op="VariableV2")
        for call in range(1, calls + 1):
            previous = f"m_{call - 1}/MatMul" if call > 1 else "x"
            graph.node.add(name=f"m_{call}/MatMul", op="MatMul", input=[previous, "m/w"])
        return graph

    short, long = rewrite(chain(500)), rewrite(chain(5_000))
    assert long.node[-1].name == "m/call_5000/MatMul"
    assert long.ByteSize() < 11 * short.ByteSize()
    assert restore(long) == chain(5_000)
