"""Ops that have no scope of their own: layers around their weights, and one box for those between."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator

from tb_varhide.analysis.blocks.parts import Level, Part, group_of

_MOST_OPERANDS = 8  # of a normalization, with its variables


def layers(level: Level) -> Iterator[Part]:
    """A product, the ops after it that take a weight, and then one op that takes nothing else.

    MatMul(w) -> Add(b) -> Relu -> MaxPool    becomes    layer -> MaxPool
    """
    taken: set[Part] = set()
    for start in level.parts:
        if start.kind != "op" or not start.has_weights or start in taken:
            continue
        members = [start]
        while True:
            after, *others = level.takers(members[-1]) or [None]
            if others or after is None or after.kind != "op" or after.products or after in taken:
                break
            if len(after.takes) > _MOST_OPERANDS or not _takes_only_one(level, after):
                break
            if not after.has_weights and after.shape and start.shape and after.shape != members[-1].shape:
                break
            members.append(after)
            taken.add(after)
            if not after.weights and (start.weights or len(members) > 2):
                break
        if len(members) > 1:
            yield group_of("layer", members)


def _takes_only_one(level: Level, part: Part) -> bool:
    variables = sum(feeder.kind == "variable" for feeder in level.feeders(part))
    return len({wire.tail for wire in part.takes}) - variables <= 1


def op_groups(level: Level, is_loose: Callable[[Part], bool]) -> Iterator[Part]:
    """An op joins the ops that take all its results, and then the ops that it takes everything from.

    Either way, all that goes into a group reaches all that comes out. Groups from which nothing comes out,
    such as a loss and an accuracy, are joined by an op that they share.
    """
    leader: dict[Part, Part] = {}
    dead_ends: set[Part] = set()

    def leader_of(part: Part) -> Part:
        while leader[part] is not part:
            leader[part] = leader[leader[part]]
            part = leader[part]
        return part

    loose = [part for part in level.parts if is_loose(part)]
    for part in reversed(loose):
        takers = level.takers(part)
        leaders = {leader_of(taker) for taker in takers if taker in leader}
        leader[part] = part
        if all(taker in leader for taker in takers) and (len(leaders) == 1 or leaders <= dead_ends):
            first = next(iter(leaders), part)
            leader.update(dict.fromkeys([part, *leaders], first))
            dead_ends |= set() if takers else {part}

    def by_leader() -> dict[Part, list[Part]]:
        groups: dict[Part, list[Part]] = defaultdict(list)
        for part in loose:
            groups[leader_of(part)].append(part)
        return groups

    givers = {wire: part for part in loose for wire in part.gives}
    for first, members in by_leader().items():
        sources = {givers.get(wire) for member in members for wire in member.takes}
        before = {source and leader_of(source) for source in sources} - {leader_of(first)}
        if len(before) == 1 and (only := before.pop()):
            leader[leader_of(first)] = only
    for members in by_leader().values():
        if 1 < len(members) < len(level):
            yield group_of("op group", members)


def with_loop_state(parts: list[Part], is_loose: Callable[[Part], bool]) -> list[Part]:
    """With one box for the ops that carry values round a loop. Each reaches all others, so no path is new."""
    import networkx as nx  # it takes a tenth of a second to import

    level = Level(parts)
    arrows = nx.DiGraph((feeder, part) for part in parts for feeder in level.feeders(part))
    cycle_of = {part: n for n, cycle in enumerate(nx.strongly_connected_components(arrows)) for part in cycle}
    cycles: dict[int, list[Part]] = defaultdict(list)
    for part in level.parts:
        if is_loose(part) and part in cycle_of:
            cycles[cycle_of[part]].append(part)
    groups = (group_of("op group", some, "loop state") for some in cycles.values() if len(some) > 1)
    around = {part: group for group in groups for part in group.members}
    return list(dict.fromkeys(around.get(part, part) for part in level.parts))
