"""The arrows from weights to their copies and moving averages."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from tb_varhide.analysis.flow import feeding
from tb_varhide.analysis.structure import Structure
from tb_varhide.analysis.training import Copy
from tb_varhide.model.graph import members, spread, walk
from tb_varhide.model.variables import Variable
from tb_varhide.view.frame import Frame
from tb_varhide.view.model import Arrow
from tb_varhide.view.remainder import Remainder


class Copied(NamedTuple):
    sources: list[int]  # slots
    targets: list[int]
    label: str
    copies: int


def copy_choices(remainder: Remainder, structure: Structure) -> list[list[Copied]]:
    """For each pair of networks, the ways to draw its arrow: from all uses, the first uses, or one layer."""
    usage = structure.analysis.usage

    def slots(variables: Iterable[Variable], most: int | None) -> list[int]:
        return remainder.slots_of([use.node for v in variables for use in usage[v].forward[:most]])

    def ways(copies: list[Copy]) -> Iterator[Copied]:
        label = "moving average" if copies[0].is_average else "copy"
        for most in (None, 1):
            sources, targets = (
                slots((c.source for c in copies), most),
                slots((c.target for c in copies), most),
            )
            yield Copied(sources, targets, label, len(copies))
        drawn = [(slots([copy.source], 1), slots([copy.target], 1)) for copy in copies]
        drawn = sorted((ends for ends in drawn if all(ends)), key=lambda ends: ends[1])
        for sources, targets in drawn[:1] + drawn[-1:]:
            yield Copied(sources, targets, f"{label}, all layers" if len(copies) > 1 else label, len(copies))

    return [list(ways(copies)) for copies in _pairs_of_networks(structure)]


def _pairs_of_networks(structure: Structure) -> list[list[Copy]]:
    """A module of several layers is a network. So are loose layers that feed each other and train alike."""
    analysis, graph, training = structure.analysis, structure.analysis.graph, structure.training
    whole = [f for f in training.followings if f.target.path and f.target.children]
    loose = [
        copy for f in training.followings if not (f.target.path and f.target.children) for copy in f.copies
    ]
    if not loose:
        return [following.copies for following in whole]
    uses = graph.flags(use.node for copy in loose for use in analysis.usage[copy.target].forward)
    is_aside = ~analysis.computes
    between = uses | (spread(members(uses), graph.consumers, is_aside) & feeding(graph, uses, is_aside))
    network_of: dict[int, int] = {}
    for start in members(uses):
        if start not in network_of:
            joined = walk(
                start, lambda node: filter(between.item, graph.inputs[node] + graph.consumers[node])
            )
            network_of |= dict.fromkeys(joined, start)
    pairs: dict[Hashable, list[Copy]] = defaultdict(list)
    for copy in loose:
        network = next((network_of[use.node] for use in analysis.usage[copy.target].forward), None)
        pairs[network, copy.is_average, tuple(training.optimizers.get(copy.source, ()))].append(copy)
    return [following.copies for following in whole] + list(pairs.values())


def copy_arrows(remainder: Remainder, frame: Frame, structure: Structure) -> list[Arrow]:
    """Between the smallest boxes that hold each side, in the first way that has two boxes apart."""
    parents = {box.key: box.parent for box in frame.boxes}

    def path_to(key: str | None) -> list[str]:
        return [*path_to(parents[key]), key] if key else []

    def around(slots: list[int]) -> list[str]:
        levels = zip(*(path_to(frame.boxes[holder].key) for holder in frame.holders_of(slots)), strict=False)
        return [keys[0] for keys in takewhile(lambda keys: len(set(keys)) == 1, levels)]

    arrows: dict[tuple[str, str], Arrow] = {}
    for ways in copy_choices(remainder, structure):
        for way in ways:
            a, b = around(way.sources), around(way.targets)
            if a and b and a[-1] not in b and b[-1] not in a:
                arrows.setdefault(
                    (a[-1], b[-1]), Arrow(a[-1], b[-1], "copy", way.label, 0)
                ).count += way.copies
                break
    return list(arrows.values())
