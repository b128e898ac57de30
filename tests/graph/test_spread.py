"""The flood, which takes wide fronts in numpy and narrow ones node by node, against networkx."""

import networkx as nx
import numpy as np
import pytest

from tb_varhide.model.adjacency import Adjacency
from tb_varhide.model.graph import members, spread

NODES = 3_000


@pytest.mark.parametrize("seed_count", [0, 1, 500])
@pytest.mark.parametrize("edges_a_node", [0, 1, 2, 8])
def test_it_reaches_each_node_once_and_enters_no_wall(edges_a_node, seed_count):
    random = np.random.default_rng(edges_a_node + seed_count)
    starts, ends = random.integers(NODES, size=(2, edges_a_node * NODES))
    walls, seeds = random.random(NODES) < 0.2, random.permutation(NODES)[:seed_count].tolist()
    passable = nx.DiGraph(zip(starts[~walls[ends]].tolist(), ends[~walls[ends]].tolist(), strict=True))
    passable.add_node("start")
    passable.add_edges_from(("start", seed) for seed in seeds)
    expected = sorted(nx.descendants(passable, "start"))

    neighbours = Adjacency(NODES, starts, ends)
    assert members(spread(seeds, neighbours, walls)) == expected
    walls[seeds] = True
    assert sorted(neighbours.flood(np.array(seeds, np.intp), bytearray(walls.tobytes()))) == expected
