"""The graphs that `add_graph` writes. docs/pytorch.md says what they hold and what they lack."""

from __future__ import annotations

import re
from collections.abc import Hashable
from functools import partial

from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.pytorch.logs.blind_spots import find_blind_spots
from tb_varhide.frameworks.pytorch.logs.calls import split_calls
from tb_varhide.frameworks.pytorch.logs.log import module_path, read_log
from tb_varhide.frameworks.pytorch.logs.modules import identify_modules, stated_modules
from tb_varhide.frameworks.pytorch.logs.namesakes import refile
from tb_varhide.frameworks.pytorch.logs.order import in_running_order
from tb_varhide.frameworks.pytorch.logs.places import place_nodes
from tb_varhide.frameworks.pytorch.logs.variables import find_variables
from tb_varhide.model.expansion import Expansion
from tb_varhide.model.graph import Graph
from tb_varhide.model.program import Program, with_calls
from tb_varhide.model.recording import Recording
from tb_varhide.model.stored import ModelGraph
from tb_varhide.model.tensors import text_attr

_VALUE = re.compile(
    r"{(?: value : +(?:tensor\((?P<number>[-+.\w]{1,24})(?:,.*)?\)|(?P<text>[-+.:\w]{1,24}) ?))?}"
)


def logged_program(source: ModelGraph, graph: Graph) -> Program:
    graph = in_running_order(graph)
    log, misfiled = refile(read_log(graph))
    root = split_calls(log)
    identify_modules(log, root)
    modules = stated_modules(log, root)
    places, call_scopes = place_nodes(log, root)
    scopes, calls = with_calls(places, ((scope, modules[module_path(c.module)]) for c, scope in call_scopes))
    variables = find_variables(log)
    blind_spots = tuple(find_blind_spots(log, places, misfiled))
    return Program(
        source,
        graph,
        Expansion(graph),
        log.kinds,
        variables,
        {node: variable for variable in variables for node in variable.nodes},
        places,
        scopes,
        Recording(ops.FRAMEWORK, tuple(modules.values()), blind_spots=blind_spots),
        calls,
        bounds=partial(_bounds, graph),
        result_of=log.result_of,
        constant_text=partial(_constant_text, graph),
    )


def _bounds(graph: Graph, node: int) -> Hashable:
    """The constants that say which part an op takes. Each item of a list is a node of its own."""
    if len(graph.inputs[node]) == 1:
        return graph.consumers[graph.inputs[node][0]].index(node)
    further = graph.inputs[node][1:]
    return tuple(n if graph.inputs[n] else text_attr(graph.definition(n), "attr") for n in further)


def _constant_text(graph: Graph, node: int) -> str:
    """`{ value : tensor(0.5000, dtype=torch.float64)}` gives `0.5000`. An absent argument gives nothing."""
    if graph.ops[node] != "prim::Constant":
        return ops.short_name(graph.ops[node])
    match = _VALUE.fullmatch(text_attr(graph.definition(node), "attr"))
    return "constant" if match is None else match["number"] or match["text"] or ""
