"""Logs that PyTorch's `add_graph` wrote, read without PyTorch."""

import json
from functools import cache
from pathlib import Path

import networkx as nx
import pytest
from tensorboard.compat.proto.graph_pb2 import GraphDef

import tb_varhide
from tb_varhide.frameworks import read_program
from tb_varhide.model.kinds import Kind
from tb_varhide.sources import open_source
from tests.support.graphs import by_name, sketch

LOGS = Path(__file__).parent.parent / "fixtures" / "pytorch"
EXPECTED = json.loads((LOGS / "expected.json").read_text())


@cache
def logged(name):
    return open_source(LOGS / name).select().load()


def facts_of(graph_def):
    return tb_varhide.inspect(graph_def).to_json()


def computing_places(program):
    aside = program.kinds.flags(Kind.CONSTANT | Kind.PLUMBING) | program.is_carrier
    return [place for place, is_aside in zip(program.places, aside, strict=True) if not is_aside]


@pytest.mark.parametrize("name", EXPECTED)
def test_sharing_and_calls_are_those_of_the_live_model(name):
    facts = facts_of(logged(name).graph_def)
    assert {
        "shared_names": sorted(variable["name"] for variable in facts["variables"] if variable["shared"]),
        "most_calls": max(module["calls"] for module in facts["modules"]),
    } == EXPECTED[name]
    assert (facts["findings"], facts["blind_spots"]) == ([], [])


def test_what_a_log_lacks_is_unknown():
    facts = facts_of(logged("siamese").graph_def)
    assert {(variable["shape"], variable["trainable"]) for variable in facts["variables"]} == {(None, None)}
    assert (facts["totals"]["unique_parameters"], facts["totals"]["trainable_parameters"]) == (None, None)


@pytest.mark.parametrize(
    ("name", "borrower", "weight"),
    [("tied", "out", "embed.weight"), ("gpt2", "model/lm_head", "model.transformer.wte.weight")],
)
def test_a_tie_is_a_borrowing(name, borrower, weight):
    borrowings = facts_of(logged(name).graph_def)["borrowings"]
    assert [(one["borrower"], one["variable"]) for one in borrowings] == [(borrower, weight)]


@pytest.mark.parametrize(
    ("name", "places"),
    [
        ("two_lists", "x output down.0/linear down.1/linear up.0/linear up.1/linear"),
        ("list_times_three", "input output 0/linear 0_1/linear 0_2/linear"),
        ("reused_relu", "x output first/linear relu/relu second/linear add relu_1/relu"),
    ],
)
def test_each_call_has_a_scope_and_each_op_a_name(name, places):
    assert computing_places(read_program(logged(name))) == places.split()


def test_size_arithmetic_is_plumbing():
    names = {place.rpartition("/")[2] for place in computing_places(read_program(logged("gpt2")))}
    assert "addmm" in names
    assert not names & {"size", "ListConstruct", "ListUnpack", "Int", "NumToTensor"}


@pytest.mark.parametrize(
    ("name", "claim", "names", "holds"),
    [
        ("gpt2", "shared", "transformer.wte lm_head", True),
        ("gpt2", "separate", "transformer.h.0 transformer.h.1", True),
        ("gpt2", "shared", "transformer.wpe", False),
        ("two_lists", "separate", "down up", True),
        ("two_lists", "shared", "down.0 up.0", False),
        ("siamese", "shared", "encoder", True),
        ("tied", "separate", "embed out", False),
    ],
)
def test_claims_take_dotted_names(name, claim, names, holds):
    try:
        getattr(tb_varhide, f"assert_{claim}")(LOGS / name, *names.split())
    except AssertionError:
        assert not holds
    else:
        assert holds


@pytest.mark.parametrize("fold", ["auto", "always", "never"])
@pytest.mark.parametrize("name", EXPECTED)
def test_a_rewrite_restores_and_draws_no_loop(name, fold):
    original = logged(name).graph_def
    rewritten = tb_varhide.rewrite(original, fold=fold)
    assert tb_varhide.restore(rewritten) == original
    nodes = by_name(rewritten)
    assert len(nodes) == len(original.node)
    ends = ((text, name) for name, node in nodes.items() for text in node.input if text in nodes)
    boxes = nx.DiGraph({(a.partition("/")[0], b.partition("/")[0]) for a, b in ends if "Constant" not in a})
    boxes.remove_edges_from(list(nx.selfloop_edges(boxes)))
    assert nx.is_directed_acyclic_graph(boxes)


def test_a_rewrite_folds_the_calls_and_hides_a_borrowed_weight():
    assert by_name(tb_varhide.rewrite(logged("siamese").graph_def))["sub"].input[:2] == [
        "encoder/call_1/3/linear",
        "encoder/call_2/3/linear",
    ]
    inputs = by_name(tb_varhide.rewrite(logged("tied").graph_def))["out/linear"].input
    assert [text for text in inputs if not text.startswith("out/")] == ["hidden/linear"]


def test_weights_that_are_nodes_of_their_own_as_before_pytorch_1_4():
    graph = sketch("""
        input/x Parameter
        Net/Linear[fc]/weight Parameter
        Net/Linear[fc]/1 onnx::Gemm input/x Net/Linear[fc]/weight
        Net/Linear[fc]/2 onnx::Gemm Net/Linear[fc]/1 Net/Linear[fc]/weight
        output/y output Net/Linear[fc]/2
    """)
    facts = facts_of(graph)
    assert [(variable["name"], variable["shared"]) for variable in facts["variables"]] == [
        ("fc.weight", True)
    ]
    assert [(module["name"], module["calls"]) for module in facts["modules"]] == [("fc", 2)]


@pytest.mark.parametrize("name", ["siamese", "unrolled"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda nodes: nodes[::-1],
        lambda nodes: nodes[::2],
        lambda nodes: nodes[len(nodes) // 2 :],
        lambda nodes: [node for node in nodes if node.op.startswith("prim")],
    ],
)
def test_a_log_that_is_out_of_order_or_lacks_nodes_still_opens(name, damage):
    graph = GraphDef(node=damage(list(logged(name).graph_def.node)))
    assert facts_of(graph)["variables"]
    assert tb_varhide.restore(tb_varhide.rewrite(graph)) == graph
