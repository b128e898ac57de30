"""Rewrite and restore, from end to end. The Python API, the CLI and the plugin all call these."""

from __future__ import annotations

from dataclasses import dataclass

from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.analysis import Analysis, analyze
from tb_varhide.annotations.restore import original_of
from tb_varhide.annotations.write import write_draft
from tb_varhide.collector import paused_collector
from tb_varhide.frameworks import read_program
from tb_varhide.model.stored import ModelGraph
from tb_varhide.passes import run_passes
from tb_varhide.passes.options import Options
from tb_varhide.passes.summary import summarize


@dataclass(frozen=True)
class Rewritten:
    graph_def: GraphDef
    summary: list[str]


def analyze_original(model: ModelGraph) -> Analysis:
    """The analysis of the graph as it ran: a rewritten graph is restored first."""
    with paused_collector():
        return analyze(read_program(original_of(model)))


def rewrite_analyzed(analysis: Analysis, options: Options, *, in_place: bool = False) -> Rewritten:
    """`in_place` saves a copy of the GraphDef, for a caller that needs neither it nor the analysis again."""
    with paused_collector():
        draft = run_passes(analysis, options)
        summary = summarize(draft)
        out = analysis.model.graph_def if in_place else _copy(analysis.model.graph_def)
        write_draft(draft, out)
        return Rewritten(out, summary)


def restore_graph(graph_def: GraphDef) -> GraphDef | None:
    """None if the graph was not rewritten."""
    with paused_collector():
        original = original_of(ModelGraph(graph_def)).graph_def
    return None if original is graph_def else original


def _copy(graph_def: GraphDef) -> GraphDef:
    copy = GraphDef()
    copy.CopyFrom(graph_def)
    return copy
