"""The public functions. docs/python-api.md describes them."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.capture import record
from tb_varhide.capture.claimed import exact_names, holds, require_names_or_modules
from tb_varhide.capture.recorders import is_module
from tb_varhide.capture.watching import Watch
from tb_varhide.frameworks.live.subjects import Recorded
from tb_varhide.model.facts import attached_facts
from tb_varhide.model.stored import ModelGraph
from tb_varhide.passes.op_types import unknown_types
from tb_varhide.passes.options import ControlHiding, Folding, Options
from tb_varhide.report import Report, build_report, contents_of
from tb_varhide.report.claims import Claim, Verdict, judge_claim
from tb_varhide.report.diff import Differences, compare
from tb_varhide.report.training_claim import judge_training
from tb_varhide.rewriting import analyze_original, restore_graph, rewrite_analyzed
from tb_varhide.sources import open_source
from tb_varhide.sources.checkpoints import is_state_dict, state_dict_graph
from tb_varhide.sources.convert import as_graph_def
from tb_varhide.wording import printable

# The live objects behind a report's modules, so that a later claim can name them. It keeps neither alive.
_OBJECTS: WeakKeyDictionary[Report, Mapping[str, Any]] = WeakKeyDictionary()


def rewrite(
    graph_def: Any,
    *,
    hide_variable_edges: bool = True,
    hide_control: ControlHiding | None = None,
    fold: Folding = "auto",
    fold_scopes: Mapping[str, str] | None = None,
    split_calls: bool = False,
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
        hide_control=hide_control,
        fold=fold,
        fold_scopes=tuple((fold_scopes or {}).items()),
        split_calls=split_calls,
        inline=inline,
        hide_training=hide_training,
        hide_ops=as_names(hide_ops),
        hide_boxes=as_names(hide_boxes),
    )
    analysis = analyze_original(_model_of(graph_def))
    rewritten = rewrite_analyzed(analysis, options)
    if analysis.expansion_failure:
        warnings.warn(f"function calls stay closed: {analysis.expansion_failure}", stacklevel=2)
    for sentence in unknown_types(analysis, options.hide_ops):
        warnings.warn(sentence, stacklevel=2)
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
    allow: Iterable[str] = (),
) -> Report:
    """The report on a path, a GraphDef, a live model, or a list or dict of live models.

    `allow` names the findings that are meant: by kind, or by a module or variable that they are about.
    """
    loaded = _load(source, example_inputs, run, tag, graph, signature)
    report = build_report(analyze_original(loaded.graph), allow)
    _OBJECTS[report] = WeakValueDictionary(loaded.objects)
    return report


def diff(a: Any, b: Any, example_inputs: Any = None) -> Differences:
    """What changed from `a` to `b`. Each is a report, or what `inspect` takes."""
    old, new = (
        source if isinstance(source, Report) else inspect(source, example_inputs) for source in (a, b)
    )
    return Differences(compare(old, new))


def load_graph(
    source: Any,
    example_inputs: Any = None,
    *,
    run: str | None = None,
    tag: str | None = None,
    graph: str | None = None,
    signature: str | None = None,
) -> ModelGraph:
    """The graph of whatever `inspect` takes."""
    return _load(source, example_inputs, run, tag, graph, signature).graph


def assert_shared(source: Any, *names: Any, example_inputs: Any = None) -> None:
    """Fail unless the named scopes, layers or models use the same weights.

    `source` is a report, or what `inspect` takes. A model that lacks the others is compared with them.
    """
    _assert(source, "shared", names, example_inputs)


def assert_separate(source: Any, *names: Any, example_inputs: Any = None) -> None:
    """Fail if any two of the named scopes, layers or models have a variable in common."""
    _assert(source, "separate", names, example_inputs)


def assert_overlap(source: Any, *names: Any, example_inputs: Any = None) -> None:
    """Fail unless the named scopes, layers or models have some weight in common."""
    _assert(source, "overlap", names, example_inputs)


def assert_trains(source: Any, *names: Any, by: Any = None, example_inputs: Any = None) -> None:
    """Fail unless just the named scopes, layers or models train; with `by`, that optimizer writes just those.

    With no names, fail unless something trains and no trainable weight lacks a gradient or an optimizer.
    """
    require_names_or_modules(names)
    report = source if isinstance(source, Report) else inspect(source, example_inputs)
    objects = _OBJECTS.get(report, {})
    optimizer = None if by is None else exact_names([by], objects)[0]
    _require(judge_training(contents_of(report).structure, exact_names(names, objects), optimizer))


def _assert(source: Any, claim: Claim, parts: tuple[Any, ...], example_inputs: Any) -> None:
    require_names_or_modules(parts)
    if is_module(source) and not all(isinstance(part, str) or holds(source, part) for part in parts):
        parts = (source, *parts)
        source = [part for part in parts if not isinstance(part, str)]
    report = source if isinstance(source, Report) else inspect(source, example_inputs)
    names = exact_names(parts, _OBJECTS.get(report, {}))
    _require(judge_claim(contents_of(report).structure, claim, names))


def _require(verdict: Verdict) -> None:
    if not verdict.holds:
        raise AssertionError("\n".join(map(printable, verdict.lines)))


def _load(source: Any, example_inputs: Any, *choice: str | None) -> Recorded:
    if isinstance(source, str | PathLike):
        return Recorded(open_source(source).select(*choice).load())
    if not isinstance(source, Watch) and (
        hasattr(source, "SerializeToString") or hasattr(source, "as_graph_def")
    ):
        return Recorded(_model_of(source))
    if is_state_dict(source):
        return Recorded(state_dict_graph(source))
    return record(source, example_inputs)


def _model_of(graph_def: Any) -> ModelGraph:
    converted = as_graph_def(graph_def)
    return ModelGraph(converted, variables=attached_facts(converted))


def _like(given: Any, result: GraphDef) -> Any:
    if isinstance(given, GraphDef):
        return result
    sample = given.as_graph_def() if hasattr(given, "as_graph_def") else given
    return type(sample).FromString(result.SerializeToString())


def as_names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
