"""What every node is for: the model itself, or one of the jobs around it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from tb_varhide.analysis.flow import Flow, feeding, giving, taking
from tb_varhide.analysis.layers import Layers
from tb_varhide.analysis.usage import Usage
from tb_varhide.analysis.uses import Role
from tb_varhide.model.adjacency import Adjacency
from tb_varhide.model.graph import Flags, members, spread
from tb_varhide.model.kinds import Kind
from tb_varhide.model.program import Program
from tb_varhide.model.scopes import ROOT
from tb_varhide.model.variables import Variable

Roles = NDArray[np.uint8]

_UNDECIDED = 255
_JOBS = (Role.GRADIENT, Role.UPDATE, Role.METRIC, Role.SUMMARY, Role.INITIALIZER, Role.SAVER)
_WRITERS = {"state": Role.FORWARD, "metric": Role.METRIC}  # of other variables, an update


class _Table:
    """A node has the role of the first row that holds it. No row changes what an earlier one decided."""

    def __init__(self, program: Program, flow: Flow, layers: Layers, usage: Mapping[Variable, Usage]) -> None:
        self._program, self._flow, self._layers, self._usage = program, flow, layers, usage
        self._graph, self._kinds, self._scopes = program.graph, program.kinds, program.scopes
        self.roles: Roles = np.full(len(self._graph), _UNDECIDED, np.uint8)
        # A plain call only stands for its body, so it waits for the row that asks the body.
        self.waiting = self._graph.flags(
            n for n, call in program.expansion.calls.items() if call.kind == "call"
        )

    def rows(self) -> Iterator[tuple[Role | Roles, Flags]]:
        graph, roles = self._graph, self.roles
        yield from self._jobs()
        yield Role.FORWARD, feeding(graph, self._model() & self._open, ~self._open)
        yield Role.GRADIENT, graph.flags(self._program.backward.nodes) & ~self._program.is_carrier
        for job in _JOBS:  # what only a job needs
            yield job, feeding(graph, roles == job, ~self._open)
        yield self._jobs_of_bodies()
        yield self._awaited_jobs()
        yield self._jobs_of_scopes()

    @property
    def _open(self) -> Flags:
        flags: Flags = self.roles == _UNDECIDED
        return flags

    def _jobs(self) -> Iterator[tuple[Role, Flags]]:
        """The ops that do a job, and what is computed from them."""
        graph, kinds, flow, is_carrier = self._graph, self._kinds, self._flow, self._program.is_carrier
        by_role: dict[Role, list[int]] = defaultdict(list)
        for usage in self._usage.values():
            by_role[Role.INITIALIZER] += usage.writes.initializers
            by_calls = {use.node for use in usage.forward}
            for node in usage.writes.updates:
                is_copy = node not in by_calls and node in usage.writes.copies
                by_role[Role.UPDATE if is_copy else _WRITERS.get(usage.kind, Role.UPDATE)].append(node)
        updates_state = by_role.pop(Role.FORWARD, [])
        yield from ((role, graph.flags(nodes)) for role, nodes in by_role.items())
        yield (
            Role.SAVER,
            kinds.flags(Kind.SAVE) | spread(kinds.nodes(Kind.RESTORE), graph.consumers, is_carrier),
        )
        yield Role.SUMMARY, spread(kinds.nodes(Kind.SUMMARY), graph.consumers, is_carrier)
        yield Role.UPDATE, kinds.flags(Kind.OPTIMIZE)
        if made := self._program.backward.nodes:
            yield Role.FORWARD, self._computed_from_gradients(graph.flags(made))
            yield Role.GRADIENT, flow.gradient & (graph.flags(made) | kinds.flags(Kind.TOTAL))
        yield Role.UPDATE if made else Role.GRADIENT, flow.gradient
        yield Role.INITIALIZER, spread(kinds.nodes(Kind.CHECK), graph.consumers, flow.active | is_carrier)
        yield Role.METRIC, self._metrics(by_role[Role.METRIC]) & ~graph.flags(updates_state)

    def _computed_from_gradients(self, backward: Flags) -> Flags:
        """What the author makes of a gradient for the model or its loss: `loss + norm(gradient) ** 2`."""
        graph, flow = self._graph, self._flow
        takers = (flow.layered | (flow.active & flow.serves)) & taking(graph, flow.gradient) & ~backward
        own = flow.gradient & ~backward & ~self._kinds.flags(Kind.TOTAL)
        return feeding(graph, takers & self._kinds.flags(Kind.SUM), ~own) & own

    def _metrics(self, writes: list[int]) -> Flags:
        """What is computed from a metric's variables, and the scopes that have no other variables."""
        graph, program = self._graph, self._program
        own = [node for node, variable in program.carriers.items() if self._usage[variable].kind == "metric"]
        if not own:
            return graph.flags()
        others = self._scopes.count(program.is_carrier & ~graph.flags(own))
        scopes = (scope for scope in set(map(self._layers.of, writes)) if scope != ROOT and not others[scope])
        junctions = self._kinds.flags(Kind.JUNCTION)  # they hand back other results too
        return spread(own + writes, graph.consumers, junctions) | self._scopes.nodes_under(scopes)

    def _model(self) -> Flags:
        """The nodes that are the model's own, even where only a gradient or a summary takes them."""
        graph, scopes, flow, program = self._graph, self._scopes, self._flow, self._program
        ours = [usage for usage in self._usage.values() if usage.kind in ("weight", "state")]
        core = graph.flags(use.node for usage in ours for use in usage.forward)
        # A saver's file name is an input too, so where there are variables, they tell the model's ops.
        computed = flow.active & (spread(members(core), graph.consumers, ~flow.active) if ours else True)
        computed &= ~self._kinds.flags(Kind.STORE)
        ends = (
            (computed | (flow.weighted & (not flow.active.any()))) & ~graph.is_consumed & ~program.is_carrier
        )
        if not flow.gradient.any():
            return core | computed | ends
        backward, trained = graph.flags(program.backward.nodes), graph.flags(program.backward.differentiated)
        taken, in_gradient = giving(graph, flow.gradient), flow.gradient | backward
        if backward.any():  # a custom gradient, such as swish's, has ops that lead nowhere but to it
            goals = (~graph.is_consumed | ~self._open | trained) & ~in_gradient
            taken &= feeding(graph, goals, in_gradient)
        core |= (trained | taken) & computed & ~backward
        # A loss ends in ops that no gradient needs, so a top-level scope is kept whole.
        top_level = np.flatnonzero((scopes.count(core) > 0) & (np.array(scopes.depths) == 1))
        model = core | ((ends | (computed & scopes.nodes_under(top_level.tolist()))) & ~backward)
        model |= computed & taking(graph, flow.gradient & (self.roles == Role.FORWARD))
        return model | self._rest_of_loss(model & self._open, computed & ~backward & self._open)

    def _rest_of_loss(self, model: Flags, computed: Flags) -> Flags:
        """Where only a tracker takes a loss: on to its reductions, and to the sums of its terms."""
        graph, reduces = self._graph, self._kinds.flags(Kind.REDUCE)
        last = model & computed & ~giving(graph, feeding(graph, model, ~computed))
        unreduced = spread(
            members(model & self._kinds.flags(Kind.APPLY)), graph.consumers, ~computed | reduces
        )
        after = spread(members(last), graph.consumers, ~computed)
        sums = self._kinds.flags(Kind.SUM | Kind.TOTAL) & ~taking(graph, ~self._flow.layered)
        return after & (sums | (reduces & taking(graph, unreduced)))

    def _jobs_of_bodies(self) -> tuple[Roles, Flags]:
        """A plain call is part of the model if its body computes any of it, else of its body's main job."""
        graph, expansion, roles = self._graph, self._program.expansion, self.roles.copy()
        bodies: dict[int, Counter[int]] = defaultdict(Counter)
        is_plain, self.waiting = self.waiting, graph.flags()

        def settle(call: int) -> None:
            if is_plain[call] and (body := bodies.get(call)):
                roles[call] = Role.FORWARD if body[Role.FORWARD] else body.most_common(1)[0][0]

        for node, call in reversed(expansion.caller.items()):  # inner calls come first
            settle(node)
            if roles[node] != _UNDECIDED and (roles[node] or graph.inputs[node] or node in expansion.calls):
                bodies[call][int(roles[node])] += 1
        for call in bodies.keys() - expansion.caller.keys():
            settle(call)
        return roles, is_plain & (roles != _UNDECIDED)

    def _awaited_jobs(self) -> tuple[Roles, Flags]:
        """Nodes that only wait for a job, or hand its result on."""
        graph, roles, candidates = self._graph, self.roles.copy(), self._open
        in_job = ~candidates & (roles != Role.FORWARD)
        edges = (graph.is_data | graph.is_control) & candidates[graph.targets]
        # Such a node belongs to the job whatever else it waits for.
        gathers = self._kinds.flags(Kind.WAIT)
        edges &= ~gathers[graph.targets] | gathers[graph.sources] | in_job[graph.sources]
        sources, targets = graph.sources[edges], graph.targets[edges]
        pending = np.bincount(targets[~in_job[sources]], minlength=len(graph))
        entering = in_job[sources] & (pending[targets] == 0)
        queue = list(
            dict(zip(targets[entering].tolist(), roles[sources[entering]].tolist(), strict=True)).items()
        )
        followers = Adjacency(len(graph), sources[candidates[sources]], targets[candidates[sources]])
        for node, role in queue:
            roles[node] = role
            for follower in followers[node]:
                pending[follower] -= 1
                if not pending[follower]:
                    queue.append((follower, role))
        return roles, roles != _UNDECIDED

    def _jobs_of_scopes(self) -> tuple[Roles, Flags]:
        """Leftovers, such as an optimizer's unused coefficients, in a scope that holds a job and no model."""
        scopes, roles = self._scopes, self.roles
        in_job = ~self._open & (roles != Role.FORWARD)
        jobs = np.zeros(len(scopes), np.uint8)
        jobs[scopes.node_scopes[in_job]] = roles[in_job]
        scopes.pass_up(jobs, np.maximum)
        jobs[scopes.count(roles == Role.FORWARD) > 0] = jobs[ROOT] = Role.FORWARD
        for level, parents in scopes.levels:
            jobs[level] = np.where(jobs[level], jobs[level], jobs[parents])
        return jobs[scopes.node_scopes], self._open


def assign_roles(program: Program, flow: Flow, layers: Layers, usage: Mapping[Variable, Usage]) -> Roles:
    table = _Table(program, flow, layers, usage)
    roles = table.roles
    for role, nodes in table.rows():
        np.copyto(roles, role, casting="unsafe", where=nodes & (roles == _UNDECIDED) & ~table.waiting)
    return roles
