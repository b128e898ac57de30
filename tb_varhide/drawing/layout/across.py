"""Has Graphviz order each rank of a frame, and say how far across its members and lanes lie."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from tb_varhide.drawing.graphviz import POINTS_PER_INCH, Graphviz
from tb_varhide.drawing.layout.lanes import Layering
from tb_varhide.drawing.layout.level import End, Level
from tb_varhide.drawing.look import SPACING

# By how many ends of a tie have no other: a chain is straightest, and a skip from a fork to a join gives way.
_DATA_WEIGHTS = (1, 12, 36)
_COPY_LENGTH = 5  # in gaps between members: room for the label


def place_across(level: Level, layering: Layering, graphviz: Graphviz) -> list[float]:
    """The middle of each member and lane."""
    placed = graphviz.place("\n".join(_lines(level, layering)))
    return [placed[node].centre.real for node in range(len(layering.ranks))]


def _lines(level: Level, layering: Layering) -> Iterator[str]:
    yield f"nodesep={SPACING['nodeGap'] / POINTS_PER_INCH:.3f}"
    yield 'node [shape=box, fixedsize=true, width=0.02, label=""]'
    ports = defaultdict(set)
    for member, offset, _ in (end for tail, head, _ in layering.ties for end in (tail, head)):
        if offset is not None:
            ports[member].add(int(offset))
    for member, (size, _) in enumerate(level.members):
        width = f"width={max(size.real, 2) / POINTS_PER_INCH:.3f}"
        yield f"n{member} [{_with_ports(size.real, ports[member]) if ports[member] else width}]"
    yield from _ties(layering, len(level.members))
    yield from (f"n{upper} -> n{lower}" for upper, lower in layering.wraps)

    copied = {leg.head.member for leg in level.legs if layering.is_level(leg)}
    for left, right in (pair for row in layering.rows for pair in pairwise(row)):
        yield f"n{left} -> n{right} [minlen={_COPY_LENGTH if right in copied else 1}]"
    in_ranks = defaultdict(list)
    for node, rank in enumerate(layering.ranks):
        in_ranks[rank].append(f"n{node}")
    yield from (f"{{ rank=same; {' '.join(names)} }}" for names in in_ranks.values())


def _ties(layering: Layering, first_lane: int) -> Iterator[str]:
    flow = [tie for tie in layering.ties if tie.kind == "data"]
    outs, ins = Counter(tie.tail for tie in flow), Counter(tie.head for tie in flow)
    for tail, head, kind in layering.ties:
        lanes = (tail.member >= first_lane) + (head.member >= first_lane)
        lone_ends = (outs[tail] == 1) + (ins[head] == 1) if kind == "data" else 0
        # A lane keeps straight, and turns where it meets a member.
        weight = _DATA_WEIGHTS[2 if lanes == 2 else max(0, lone_ends - lanes)]
        yield f"{_name(tail)} -> {_name(head)} [weight={weight}]"


def _name(end: End) -> str:
    return f"n{end.member}" if end.offset is None else f"n{end.member}:p{int(end.offset)}"


def _with_ports(width: float, offsets: set[int]) -> str:
    """Only a table gives a node ports at chosen places: a cell one point wide for each."""
    cuts = sorted({0, math.ceil(width), *offsets, *(offset + 1 for offset in offsets)})
    cells = "".join(
        f'<td fixedsize="true" width="{right - left}" height="9" port="p{left}"></td>'
        for left, right in pairwise(cuts)
    )
    table = f'<table border="0" cellspacing="0" cellpadding="0"><tr>{cells}</tr></table>'
    return f"shape=plain, fixedsize=false, label=<{table}>"
