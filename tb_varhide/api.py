"""The public functions. docs/python-api.md describes them."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.model.facts import attached_facts
from tb_varhide.model.stored import ModelGraph
from tb_varhide.passes.options import ControlHiding, Folding, Options, control_hiding
from tb_varhide.report import Report, build_report, contents_of
from tb_varhide.report.claims import Claim, judge_claim
from tb_varhide.rewriting import analyze_original, restore_graph, rewrite_analyzed
from tb_varhide.sources import open_source
from tb_varhide.sources.convert import as_graph_def
from tb_varhide.wording import printable


def rewrite(
    graph_def: Any,
    *,
    hide_variable_edges: bool = True,
    hide_control: ControlHiding | None = None,
    fold: Folding = "auto",
    fold_scopes: Mapping[str, str] | None = None,
    inline: bool | None = None,
    hide_training: bool = False,
    hide_ops: Iterable[str] = (),
    hide_boxes: Iterable[str] = (),
) -> Any:
    """A copy of `graph_def` for looking at, with variable edges as annotations and reused scopes folded.

    It takes TensorBoard's or TensorFlow's GraphDef, and gives the same class back.
    """
    options = Options(
        hide_variable_edges=hide_variable_edges,
        hide_control=control_hiding(hide_control, hide_variable_edges),
        fold=fold,
        fold_scopes=tuple((fold_scopes or {}).items()),
        inline=inline,
        hide_training=hide_training,
        hide_ops=_names(hide_ops),
        hide_boxes=_names(hide_boxes),
    )
    analysis = analyze_original(_model_of(graph_def))
    rewritten = rewrite_analyzed(analysis, options)
    if analysis.expansion_failure:
        warnings.warn(f"function calls stay closed: {analysis.expansion_failure}", stacklevel=2)
    return _like(graph_def, rewritten.graph_def)


def restore(graph_def: Any) -> Any:
    """The graph that `rewrite` was given. A graph that was never rewritten comes back as a copy."""
    given = as_graph_def(graph_def)
    original = restore_graph(given)
    return _like(graph_def, GraphDef.FromString(given.SerializeToString()) if original is None else original)


def inspect(
    source: Any,
    example_inputs: Any = None,
    *,
    run: str | None = None,
    tag: str | None = None,
    graph: str | None = None,
    signature: str | None = None,
) -> Report:
    """The sharing report of a path, a GraphDef or a live model."""
    if isinstance(source, str | PathLike):
        model = open_source(source).select(run, tag, graph, signature).load()
    elif hasattr(source, "SerializeToString") or hasattr(source, "as_graph_def"):
        model = _model_of(source)
    else:
        from tb_varhide.capture import model_graph  # loads TensorFlow

        model = model_graph(source, example_inputs)
    return build_report(analyze_original(model))


def assert_shared(source: Any, *names: str) -> None:
    """Fail unless the named scopes use the same weights. `source` is a report, or what `inspect` takes."""
    _assert(source, "shared", names)


def assert_separate(source: Any, *names: str) -> None:
    """Fail if any two of the named scopes have a variable in common."""
    _assert(source, "separate", names)


def _assert(source: Any, claim: Claim, names: tuple[str, ...]) -> None:
    report = source if isinstance(source, Report) else inspect(source)
    verdict = judge_claim(contents_of(report).analysis, claim, names)
    if not verdict.holds:
        raise AssertionError("\n".join(map(printable, verdict.lines)))


def _model_of(graph_def: Any) -> ModelGraph:
    converted = as_graph_def(graph_def)
    return ModelGraph(converted, variables=attached_facts(converted))


def _like(given: Any, result: GraphDef) -> Any:
    if isinstance(given, GraphDef):
        return result
    sample = given.as_graph_def() if hasattr(given, "as_graph_def") else given
    return type(sample).FromString(result.SerializeToString())


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
