"""What the graph cannot show, and which scopes and variables that leaves in doubt."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from tb_varhide.analysis import Analysis
from tb_varhide.analysis.paths import Paths
from tb_varhide.model.modules import Holding
from tb_varhide.model.names import outwards, parent
from tb_varhide.model.recording import BlindSpot
from tb_varhide.model.variables import Variable

_NAMESAKES = (
    "several functions enter a scope of this name with other weights, so it may be several modules; "
    "log_model tells them apart"
)


class BlindSpots:
    def __init__(self, analysis: Analysis, paths: Paths) -> None:
        graph, scopes = analysis.graph, analysis.scopes
        self.all: list[BlindSpot] = []
        self._at: dict[str, list[BlindSpot]] = defaultdict(list)
        self._inside: dict[str, list[BlindSpot]] = defaultdict(list)
        self._taking: dict[Variable, list[BlindSpot]] = defaultdict(list)
        by_node: dict[int, BlindSpot] = {}
        for spot in dict.fromkeys(analysis.program.recording.blind_spots):
            node, scope = graph.index.get(spot.scope), scopes.index.get(spot.scope)
            if node is not None and analysis.roles[node] and not analysis.flow.gradient[node]:
                continue  # it only serves a summary or a saver
            self.all.append(spot)
            by_node |= {} if node is None else {node: spot}
            for path in {spot.scope, spot.scope if scope is None else paths.module(scope)}:
                self._at[path].append(spot)
                for outer in outwards(path):
                    self._inside[outer].append(spot)
        for path in _namesakes(analysis, paths):
            # The layers within are told apart by their weights, so only the name itself is in doubt.
            self.all.append(BlindSpot(path, _NAMESAKES))
            self._inside[path].append(self.all[-1])
        for variable, usage in analysis.usage.items() if by_node else ():
            nodes = [*analysis.finder.taps(variable), *(use.node for use in usage.forward)]
            self._taking[variable] = [by_node[node] for node in dict.fromkeys(nodes) if node in by_node]

    def within(self, paths: Iterable[str]) -> list[BlindSpot]:
        """Those in one of these scopes or modules, or around one."""
        paths = list(paths)
        return list(
            dict.fromkeys([*(s for path in paths for s in self._inside.get(path, ())), *self.around(paths)])
        )

    def around(self, paths: Iterable[str]) -> list[BlindSpot]:
        return [spot for path in paths for outer in outwards(path) for spot in self._at.get(outer, ())]

    def taking(self, variable: Variable) -> list[BlindSpot]:
        return self._taking.get(variable, [])


def _namesakes(analysis: Analysis, paths: Paths) -> list[str]:
    """`f/net` and `g/net` are read as one module `net`. With no weight in common they may as well be two."""
    if analysis.stated_calls or not analysis.expansion.calls:
        return []
    is_op_scope, chain = analysis.layers.is_op_scope, analysis.scopes.chain
    weights: dict[str, dict[int | None, set[Holding]]] = defaultdict(lambda: defaultdict(set))
    for scope, used in analysis.used_in.items():
        if not is_op_scope(scope):
            function = next(filter(is_op_scope, chain(scope)), None)
            weights[paths.module(scope)][function] |= analysis.weights_among(used)
    doubted: dict[str, None] = {}
    for path, by_function in weights.items():
        first, *others = [some for some in by_function.values() if some] or [set()]
        if path and any(map(first.isdisjoint, others)):
            doubted[path] = None
    return [path for path in doubted if doubted.keys().isdisjoint(outwards(parent(path)))]
