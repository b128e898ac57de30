import networkx as nx
from hypothesis import given
from hypothesis import strategies as st

from tb_varhide.model import boxes
from tb_varhide.model.loops import false_loops
from tests.support.random_graphs import QUICK

BOXES = range(9)
PAIRS = st.sets(st.tuples(st.sampled_from(BOXES), st.sampled_from(BOXES)), max_size=12)


def is_acyclic_when_merged(arrows, groups):
    name = {box: min(group) for group in groups for box in group}
    merged = {(name.get(tail, tail), name.get(head, head)) for tail, head in arrows}
    return nx.is_directed_acyclic_graph(nx.DiGraph([arrow for arrow in merged if arrow[0] != arrow[1]]))


@QUICK
@given(PAIRS, st.permutations(BOXES))
def test_exactly_the_merges_that_would_close_a_loop_are_refused(pairs, order):
    arrows = [(tail, head) for tail, head in pairs if tail < head]
    groups = [order[0:2], order[2:4], order[4:7]]
    loops, merged = false_loops(arrows, groups), []
    for number, group in enumerate(groups):
        assert (number not in loops) == is_acyclic_when_merged(arrows, [*merged, group])
        merged += [] if number in loops else [group]


@QUICK
@given(PAIRS, st.permutations(BOXES))
def test_the_quick_check_passes_only_merges_that_close_no_loop(pairs, order):
    arrows = [(tail, head) for tail, head in pairs if tail != head]
    groups = [order[0:2], order[2:4], order[4:7]]
    passes = boxes.is_acyclic_when_merged(arrows, groups)
    assert passes == is_acyclic_when_merged(arrows, groups)
    assert not (passes and false_loops(arrows, groups))
