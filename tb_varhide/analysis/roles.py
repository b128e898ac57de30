"""What every node is for: the model itself, or one of the jobs around it."""

from __future__ import annotations

from collections import Counter, defaultdict

import numpy as np
from numpy.typing import NDArray

from tb_varhide.analysis import ops
from tb_varhide.analysis.flow import Flow
from tb_varhide.analysis.gradients import Backward
from tb_varhide.analysis.layers import Layers
from tb_varhide.analysis.writes import Role, Writes
from tb_varhide.model.expansion import Expansion
from tb_varhide.model.graph import Flags, Graph, adjacency, members, spread
from tb_varhide.model.scopes import ROOT

Roles = NDArray[np.uint8]


def assign_roles(
    flow: Flow, layers: Layers, backward: Backward, writes: Writes, restored: Flags, expansion: Expansion
) -> Roles:
    roles = _evident_roles(flow, layers, backward, writes, restored)
    if roles.any():
        _claim_helpers(flow, backward, roles)
        _claim_followers(flow, roles)
        _claim_calls(expansion, roles)
    return roles


def _evident_roles(flow: Flow, layers: Layers, backward: Backward, writes: Writes, restored: Flags) -> Roles:
    """The ops that do a job, and what is computed from them. Later lines win."""
    graph = flow.graph
    roles = np.zeros(len(graph), np.uint8)
    model = flow.active | flow.is_carrier
    metrics = [node for node, variable in flow.carriers.items() if writes.kinds.get(variable) == "metric"]
    metrics += [node for node, role in writes.roles.items() if role == Role.METRIC]
    junctions = graph.flags(graph.with_op(ops.JUNCTIONS - {"_Retval"}))  # they hand back other results too
    roles[spread(metrics, graph.consumers, junctions)] = Role.METRIC
    if metrics:  # a scope whose only variables are a metric's computes that metric
        others = flow.scopes.count(flow.is_carrier & ~graph.flags(metrics))
        written = {layers.of(node) for node, role in writes.roles.items() if role == Role.METRIC}
        own = (scope for scope in written if scope != ROOT and not others[scope])
        roles[flow.scopes.nodes_under(own)] = Role.METRIC
    roles[spread(graph.with_op(ops.INITIALIZED_CHECKS), graph.consumers, model)] = Role.INITIALIZER
    roles[backward.reached] = Role.GRADIENT
    if backward.named.any():
        roles[backward.reached & ~backward.named & ~graph.flags(graph.with_op(["AddN"]))] = Role.UPDATE
    roles[ops.nodes_where(graph, ops.is_optimizer_step)] = Role.UPDATE
    roles[spread(ops.nodes_where(graph, ops.is_summary), graph.consumers, flow.is_carrier)] = Role.SUMMARY
    roles[restored] = Role.SAVER
    roles[graph.with_op(ops.SAVES)] = Role.SAVER
    roles[list(writes.roles)] = list(writes.roles.values())
    return roles


def _claim_helpers(flow: Flow, backward: Backward, roles: Roles) -> None:
    """A node that the model does not need takes the role of the job that it feeds."""
    graph = flow.graph
    has_role = roles != Role.FORWARD
    closed = has_role | spread(members(_model_anchors(flow, backward, has_role)), graph.inputs, has_role)
    for role in (Role.GRADIENT, Role.UPDATE, Role.METRIC, Role.SUMMARY, Role.INITIALIZER, Role.SAVER):
        entries = graph.is_data & (roles[graph.targets] == role) & ~closed[graph.sources]
        helpers = spread(np.unique(graph.sources[entries]).tolist(), graph.inputs, closed)
        roles[helpers] = role
        closed |= helpers


def _model_anchors(flow: Flow, backward: Backward, has_role: Flags) -> Flags:
    """Nodes that are the model's own, even where only a gradient or a summary consumes them."""
    graph, scopes = flow.graph, flow.scopes
    sources, targets = graph.sources[graph.is_data], graph.targets[graph.is_data]
    shape_readers = graph.flags(graph.with_op(ops.SHAPE_READERS | ops.GRADIENT_STORES))
    computed = flow.active & ~has_role & ~shape_readers
    if flow.carriers:
        computed &= flow.weighted
    results = ~has_role & ~flow.is_carrier & ~shape_readers & ~graph.is_consumed & _of_the_model(flow)
    if not backward.reached.any():
        all_computed: Flags = computed | results
        return all_computed
    among_gradients = np.zeros(len(scopes), bool)
    among_gradients[scopes.holding(backward.reached)] = True
    among_gradients[ROOT] = False
    core = graph.flags(backward.differentiated)
    core[sources[backward.reached[targets]]] = True
    core &= ~among_gradients[scopes.node_scopes]
    core[targets[flow.is_carrier[sources]]] = True
    core &= computed
    # A loss ends in ops that no gradient needs, so a top-level scope is kept whole.
    top_level = np.flatnonzero((scopes.count(core) > 0) & (np.array(scopes.depths) == 1))
    in_model_scope = scopes.nodes_under(top_level.tolist()) & ~among_gradients[scopes.node_scopes]
    anchors: Flags = core | results | (computed & in_model_scope)
    return anchors


def _of_the_model(flow: Flow) -> Flags:
    """A saver's file name is an input too, so where there are variables, they tell the model's ops."""
    return flow.weighted if flow.carriers else flow.active


def _claim_followers(flow: Flow, roles: Roles) -> None:
    """Nodes that only wait for a job or hand its result on, and leftovers in a job's scope."""
    graph, scopes = flow.graph, flow.scopes
    _claim_waiters(
        graph, roles, (roles == Role.FORWARD) & ~(graph.is_consumed & (flow.active | flow.weighted))
    )
    forward = roles == Role.FORWARD
    model = spread(members(forward & _of_the_model(flow) & ~flow.is_carrier), graph.inputs, ~forward)
    feeds_data = spread(members(model & flow.active), graph.inputs, ~forward)
    model_size, job_size = scopes.count(model), scopes.count(~forward)
    job_of_scope = np.zeros(len(scopes), np.uint8)
    job_of_scope[scopes.node_scopes[~forward]] = roles[~forward]
    scopes.pass_up(job_of_scope, np.maximum)
    # An optimizer leaves unused coefficients, which depend on its variables but on no data.
    is_optimizer = (
        (scopes.count(roles == Role.UPDATE) > 0) & (scopes.count(feeds_data) == 0) & feeds_data.any()
    )
    job_of_scope[((model_size > 0) & ~is_optimizer) | (job_size == 0)] = Role.FORWARD
    for level, parents in scopes.levels:
        job_of_scope[level] = np.where(job_of_scope[level], job_of_scope[level], job_of_scope[parents])
    roles[forward] = job_of_scope[scopes.node_scopes[forward]]


def _claim_waiters(graph: Graph, roles: Roles, candidates: Flags) -> None:
    edges = (graph.is_data | graph.is_control) & candidates[graph.targets]
    # A NoOp that waits for a job belongs to it, whatever else it waits for.
    gathers = graph.flags(graph.with_op(["NoOp"]))
    edges &= ~gathers[graph.targets] | gathers[graph.sources] | (roles[graph.sources] != Role.FORWARD)
    sources, targets = graph.sources[edges], graph.targets[edges]
    pending = np.bincount(targets[roles[sources] == Role.FORWARD], minlength=len(graph))
    entering = (roles[sources] != Role.FORWARD) & (pending[targets] == 0)
    queue = list(
        dict(zip(targets[entering].tolist(), roles[sources[entering]].tolist(), strict=True)).items()
    )
    inner = candidates[sources]
    followers = adjacency(len(graph), sources[inner], targets[inner])
    for node, role in queue:
        roles[node] = role
        for follower in followers[node]:
            pending[follower] -= 1
            if not pending[follower]:
                queue.append((follower, role))


def _claim_calls(expansion: Expansion, roles: Roles) -> None:
    """A plain call is part of the model if its body computes any of it, else of its body's main job."""
    graph = expansion.graph
    bodies: dict[int, Counter[int]] = defaultdict(Counter)
    for node, call in reversed(expansion.caller.items()):  # inner calls come first
        if bodies.get(node) and expansion.calls[node].kind == "call":
            roles[node] = _main_role(bodies[node])
        if roles[node] or graph.inputs[node] or node in expansion.calls:
            bodies[call][int(roles[node])] += 1
    for call, body in bodies.items():
        if expansion.calls[call].kind == "call":
            roles[call] = _main_role(body)


def _main_role(counts: Counter[int]) -> int:
    return Role.FORWARD if counts[Role.FORWARD] else counts.most_common(1)[0][0]
