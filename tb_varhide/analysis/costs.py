"""What the forward pass costs: FLOPs, the memory of its activations, and the shapes that each part gives."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property

from tb_varhide.analysis import Analysis
from tb_varhide.analysis.sizes import SizedTensor, Sizes, Tensor
from tb_varhide.model.costs import Op, Unknown
from tb_varhide.model.graph import Flags, members
from tb_varhide.model.inputs import parse_input
from tb_varhide.model.kinds import Kind
from tb_varhide.model.modules import Module
from tb_varhide.model.scopes import ROOT
from tb_varhide.model.tensors import Shape, item_size

Counts = Mapping[int, int | None]  # by node; None where the graph does not say

_NO_MEMORY = Kind.PASS | Kind.PLUMBING | Kind.SLICE | Kind.SPLIT | Kind.JUNCTION | Kind.INPUT | Kind.OUTPUT


class Cost:
    """Of some nodes, summed over their calls. Each figure is worked out when it is asked for."""

    def __init__(
        self,
        costs: Costs,
        among: Callable[[_Figure], Iterable[int]],
        results: Callable[[], list[list[Tensor]]],
    ) -> None:
        self._costs, self._among, self._results = costs, among, results

    @cached_property
    def flops(self) -> int | None:
        return self._costs.flops.total(self._among(self._costs.flops))

    @cached_property
    def activation_bytes(self) -> int | None:
        return self._costs.memory.total(self._among(self._costs.memory))

    @cached_property
    def output_shapes(self) -> list[Shape] | None:
        """With -1 for a free size. Calls that give the same shapes are told once."""
        calls = dict.fromkeys(tuple(map(self._costs.shown_shape, own)) for own in self._results())
        shapes = [shape for call in calls for shape in call]
        return None if None in shapes or not shapes else [shape for shape in shapes if shape is not None]


class Costs:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._program, self._graph = analysis, analysis.program, analysis.graph
        self._table, self._sizes = analysis.program.costs(), Sizes(analysis.program)
        self._of_module: dict[Module, Cost] = {}

    def of_nodes(self, nodes: Iterable[int]) -> Cost:
        inside = set(nodes)
        return Cost(self, lambda figure: inside & figure.counts.keys(), lambda: [self._leaving(inside)])

    def of_scope(self, scope: int) -> Cost:
        return self._of_scopes([scope], [scope])

    def of(self, module: Module) -> Cost:
        if module not in self._of_module:
            sites = [ROOT] if not module.path else self._sites_of(module)
            if module.path and ROOT in sites:  # its ops have no scope that would tell them from the others
                self._of_module[module] = Cost(self, lambda figure: [_UNTOLD], list)
            else:
                calls = list(module.sites) if module.path else sites
                self._of_module[module] = self._of_scopes(sites, calls, are_mixed=module.calls > len(calls))
        return self._of_module[module]

    @cached_property
    def flops(self) -> _Figure:
        graph, in_model = self._graph, self._counted
        nodes = graph.with_op(op for op in graph.by_op if self._table.formula(op))
        counts = {node: self._count(node, self._flops) for node in nodes if in_model[node]}
        closed = members(self._analysis.kinds.flags(Kind.OPAQUE) & in_model)
        return _Figure(self._analysis, counts | dict.fromkeys([*closed, *self._unfinished]))

    @cached_property
    def memory(self) -> _Figure:
        graph, table = self._graph, self._table
        views = graph.with_op(op for op in graph.by_op if op in table.reshapes or op in table.views)
        makers = (
            self._counted
            & self._analysis.computes
            & ~self._analysis.kinds.flags(_NO_MEMORY)
            & ~graph.flags(views)
        )
        nodes = (node for node in members(makers) if node not in self._analysis.expansion.calls)
        counts = {node: self._count(node, self._bytes) for node in nodes}
        return _Figure(self._analysis, counts | dict.fromkeys(self._unfinished))

    def shown_shape(self, tensor: Tensor) -> Shape | None:
        recording, shape = self._program.recording, self._sizes.shape(tensor)
        if recording.has_stand_in_sizes or tensor[0] in self._unfinished:
            return None
        return (-1, *shape[1:]) if shape and shape[0] == recording.stand_in_batch else shape

    def _sites_of(self, module: Module) -> list[int]:
        """A list of modules is never called, and costs what its entries do."""
        return list(module.sites) or [site for child in module.children for site in self._sites_of(child)]

    def _of_scopes(self, scopes: list[int], calls: list[int], *, are_mixed: bool = False) -> Cost:
        """Where several calls lie in one scope, as in Keras 2, any two results may be of two calls."""

        def among(figure: _Figure) -> Iterable[int]:
            return {node for scope in scopes for node in figure.under.get(scope, ())}

        def results() -> list[list[Tensor]]:
            by_scope = [list(self._results.get(scope, ())) for scope in calls]
            return [[tensor] for own in by_scope for tensor in own] if are_mixed else by_scope

        return Cost(self, among, results)

    def _count(self, node: int, once: Callable[[int], int]) -> int | None:
        recording, is_active = self._program.recording, self._analysis.flow.active[node]
        rounds = self._table.rounds(node)
        if rounds is None or (is_active and recording.has_stand_in_sizes):
            return None
        try:
            rounds *= math.prod(self._steps(self._analysis.scopes.of_node[node]))
            return rounds * once(node) // (recording.stand_in_batch or 1 if is_active else 1)
        except (Unknown, IndexError, ZeroDivisionError):  # also an op that lacks an input
            return None

    def _flops(self, node: int) -> int:
        formula, sizes = self._table.formula(self._graph.ops[node]), self._sizes
        assert formula is not None
        inputs = [SizedTensor(sizes, tensor) for tensor in sizes.inputs(node)]
        result = SizedTensor(sizes, (self._table.unpadded(node), 0))
        return 2 * formula(Op(self._graph.definition(node), inputs, result))

    def _bytes(self, node: int) -> int:
        """Of the results that go on. An op that gives nothing, such as an assertion, needs none."""
        ports = self._ports_taken.get(node) or range(min(1, len(self._sizes.shapes(node))))
        return item_size(self._graph.definition(node)) * sum(self._sizes.size((node, port)) for port in ports)

    @cached_property
    def _counted(self) -> Flags:
        """Not dead probes: Keras runs a cell once more for its shapes, or a model for its mask."""
        analysis, scopes, calls = self._analysis, self._analysis.scopes, self._program.calls
        working = scopes.count(analysis.flow.live & analysis.computes)
        probed = [scope for scope, module in calls.items() if module.is_layer and working[scope]]
        if self._table.prunes_dead_code:
            at_work = {module.path for scope, module in calls.items() if working[scope]}
            probed += [s for s, module in calls.items() if module.path in at_work and not working[s]]
        flags: Flags = analysis.in_model & (analysis.flow.live | ~scopes.nodes_under(probed))
        return flags

    @cached_property
    def _unfinished(self) -> set[int]:
        """The nodes of a call that raised. Any sum that holds them would be too low."""
        failed = self._analysis.failed_scope
        return set() if failed is None else set(members(self._analysis.scopes.nodes_under([failed])))

    def _steps(self, scope: int) -> Iterator[int]:
        """For each call around it that shows one of its steps: how many there are, by the results' sizes."""
        scopes = self._analysis.scopes
        for step in scopes.chain(scope) if self._one_for_all else ():
            if (wrapper := scopes.parents[step]) in self._one_for_all:
                whole, part = (sum(map(self._sizes.size, self._results[own])) for own in (wrapper, step))
                if not whole or whole % part:
                    raise Unknown
                yield whole // part

    @cached_property
    def _one_for_all(self) -> set[int]:
        return {scope for scope, module in self._program.calls.items() if module.shows_one_step}

    @cached_property
    def _flow(self) -> list[tuple[int, int, int]]:
        """The source, port and target of each edge that carries an activation within the model."""
        graph, analysis = self._graph, self._analysis
        takes = analysis.in_model & ~analysis.kinds.flags(Kind.SHAPE | Kind.WRITE)
        edges = graph.is_data & analysis.computes[graph.sources] & takes[graph.targets]
        return list(
            zip(
                *(column[edges].tolist() for column in (graph.sources, graph.ports, graph.targets)),
                strict=True,
            )
        )

    @cached_property
    def _ports_taken(self) -> dict[int, set[int]]:
        ports: dict[int, set[int]] = defaultdict(set)
        for source, port, _ in self._flow:
            ports[source].add(port)
        return ports

    @cached_property
    def _results(self) -> dict[int, dict[Tensor, None]]:
        """By scope, the activations that leave it."""
        scopes, found = self._analysis.scopes, defaultdict[int, dict[Tensor, None]](dict)
        for source, port, target in sorted(self._flow):
            inner, other = scopes.of_node[source], scopes.of_node[target]
            common = inner if inner == other else scopes.common(inner, other)
            while inner != common:
                found[inner][source, port], inner = None, scopes.parents[inner]
        for end in self._ends:
            for scope in (*scopes.chain(scopes.of_node[end[0]]), ROOT):
                found[scope][end] = None
        return found

    @cached_property
    def _ends(self) -> list[Tensor]:
        """The graph's results. Where some have a node of their own, the others only lie in a cache."""
        graph, analysis, results = self._graph, self._analysis, self._program.results
        stated = (parse_input(output.tensor, graph.index) for output in self._program.recording.outputs)
        ends = [(graph.index[name], port) for name, port in stated if name in graph.index]
        if not ends:
            last = analysis.computes & ~graph.is_consumed & ~analysis.kinds.flags(Kind.INPUT)
            ends = [(node, 0) for node in members(last if results is None else last & graph.flags(results))]
        named = [end for end in ends if analysis.kinds.has(end[0], Kind.OUTPUT)]
        return [end for end in named or ends if self._sizes.shapes(end[0])]

    def _leaving(self, inside: set[int]) -> list[Tensor]:
        graph, in_model = self._graph, self._analysis.in_model
        givers = sorted(node for node in inside if node < len(graph) and self._analysis.computes[node])
        takers = {taker for node in givers for taker in graph.consumers[node] if in_model[taker]} - inside
        taken = {tensor for taker in takers for tensor in self._sizes.inputs(taker) if tensor[0] in inside}
        return sorted(
            {own for own in taken if self._analysis.computes[own[0]]}
            | {end for end in self._ends if end[0] in inside}
        )


_UNTOLD = -1  # stands for nodes that cannot be told


class _Figure:
    """One number for each node that has any."""

    def __init__(self, analysis: Analysis, counts: Counts) -> None:
        self._analysis, self.counts = analysis, counts

    @cached_property
    def under(self) -> dict[int, list[int]]:
        scopes, nodes = self._analysis.scopes, defaultdict[int, list[int]](list)
        for node in self.counts:
            for scope in (*scopes.chain(scopes.of_node[node]), ROOT):
                nodes[scope].append(node)
        return nodes

    def total(self, nodes: Iterable[int], depth: int = 0) -> int | None:
        """Of a conditional only one branch runs, and the costliest is taken."""
        branches, total = self._analysis.expansion.branches, 0
        choices: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for node in nodes:
            if (count := self.counts.get(node)) is None:
                return None
            if len(around := branches.get(node, ())) > depth:
                choices[around[depth][0]][around[depth][1]].append(node)
            else:
                total += count
        return total + sum(
            max(self.total(way, depth + 1) or 0 for way in ways.values()) for ways in choices.values()
        )
