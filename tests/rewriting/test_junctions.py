"""Hiding ops keeps every path, invents none, and never multiplies the edges."""

import random

import networkx as nx
import pytest

from tb_varhide import restore, rewrite
from tests.support.graphs import sketch, source_of


def residual_stream(count):
    lines = ["add_0 Placeholder"]
    for i in range(count):
        lines += [f"layer_{i} Tanh add_{i}", f"add_{i + 1} Gone add_{i} layer_{i}"]
    return lines


def concat_between_many(count):
    lines = [f"in_{i} Placeholder" for i in range(count)] + [f"out_{i} Tanh mix" for i in range(count)]
    return [*lines, "mix Gone " + " ".join(f"in_{i}" for i in range(count))]


def long_sum_that_many_take(count):
    lines = [line for i in range(count) for line in (f"in_{i} Placeholder", f"out_{i} Tanh sum_{count}")]
    return [*lines, "sum_0 Gone", *(f"sum_{i + 1} Gone sum_{i} in_{i}" for i in range(count))]


def edges(graph):
    return [(source_of(text), node.name) for node in graph.node for text in node.input]


def paths(graph):
    """Between the nodes that are not hidden, through any that are."""
    through = {node.name for node in graph.node if node.op in ("Gone", "Junction")}
    onward = nx.DiGraph((source, target) for source, target in edges(graph) if source in through)
    onward.add_nodes_from(through)
    return {
        (source, end)
        for source, target in edges(graph)
        for end in ({target} | nx.descendants(onward, target) if target in through else {target})
        if source != end and not {source, end} & through
    }


@pytest.mark.parametrize("shape", [residual_stream, concat_between_many, long_sum_that_many_take])
def test_the_edges_grow_with_the_graph(shape):
    graph = sketch("\n".join(shape(200)))
    rewritten = rewrite(graph, hide_ops=["Gone"])
    assert len(edges(rewritten)) < 3 * len(edges(graph))
    assert paths(rewritten) == paths(graph)
    assert restore(rewritten) == graph


def test_a_few_paths_need_no_junction():
    rewritten = rewrite(sketch("\n".join(concat_between_many(3))), hide_ops=["Gone"])
    assert set(edges(rewritten)) == {(f"in_{i}", f"out_{j}") for i in range(3) for j in range(3)}


@pytest.mark.parametrize("seed", range(30))
def test_the_paths_of_a_tangle_with_loops_are_kept(seed):
    chance = random.Random(seed)
    names = ["junction", *(f"scope_{i % 3}/op_{i}" for i in range(60))]
    lines = [
        " ".join(
            [name, chance.choice(["Gone", "Tanh"]), *chance.sample(names[: at + seed % 3 * 9], min(at, 4))]
        )
        for at, name in enumerate(names)
    ]
    graph = sketch("\n".join(lines))
    rewritten = rewrite(graph, hide_ops=["Gone"])
    assert "Gone" not in {node.op for node in rewritten.node}
    assert len({node.name for node in rewritten.node}) == len(rewritten.node)
    assert paths(rewritten) == paths(graph)
    assert restore(rewritten) == graph
