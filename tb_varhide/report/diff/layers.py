"""What changed of a module itself: its class, its settings, and the dtype that it computes in."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tb_varhide.model.constants import attr_text
from tb_varhide.model.tensors import dtype_of, text_attr
from tb_varhide.report.diff.changes import Aspect, Change, Gaps
from tb_varhide.report.diff.pairing import Pair, Pairing
from tb_varhide.report.diff.sides import Side, Unit

_NO_CONFIG = re.compile(r"_.*|.*name.*|trainable|dtype")
_NAME_SUFFIX = re.compile(r'(_[0-9]+)+(?=")')
_CLIPPED = "..."
_LONGEST = 40


def layer_changes(pairing: Pairing, pair: Pair, gaps: Gaps) -> Iterator[Change]:
    old, new = pair.old, pair.new
    # Only some sources state the model itself.
    has_classes = old.class_name and new.class_name
    if old.path and new.path:
        gaps.are_told("classes", old.class_name, new.class_name)
    if has_classes and old.class_name != new.class_name:
        yield changed(pair, "classes", f"{title(pairing.new, new)}, was {title(pairing.old, old)}")
        return
    if texts := list(_settings(pairing, pair, gaps)) or list(_configs(pairing, pair)):
        yield changed(pair, "settings", "; ".join(texts))
    had, has = _computes_in(pairing.old, old), _computes_in(pairing.new, new)
    if pairing.is_one_dialect and had and has and had != has and _dtypes(old) == _dtypes(new):
        yield changed(pair, "dtypes", f"computes in {has}, was {had}")


def changed(pair: Pair, aspect: Aspect, text: str) -> Change:
    return Change("changed", aspect, pair.old, pair.new, text)


def title(side: Side, unit: Unit) -> str:
    settings = side.settings(unit)
    return (unit.class_name or "") + (f" ({settings.gist})" if settings and settings.gist else "")


def _settings(pairing: Pairing, pair: Pair, gaps: Gaps) -> Iterator[str]:
    before, after = pairing.old.every_setting(pair.old), pairing.new.every_setting(pair.new)
    if before is None or after is None:
        # A layer graph states no settings of a model, and in a trace they show in the ops.
        if pair.old.is_layer or pair.new.is_layer:
            gaps.are_told("settings", before, after)
        return
    for key in {**after, **before}:
        if before.get(key) != after.get(key) and (pairing.is_one_dialect or (key in before and key in after)):
            yield f"{key} {after.get(key, 'not set')}, was {before.get(key, 'not set')}"


def _configs(pairing: Pairing, pair: Pair) -> Iterator[str]:
    """A closed layer's node has its whole config, also what is too long for a setting: an inner layer's."""
    before, after = _config(pairing.old, pair.old), _config(pairing.new, pair.new)
    for key in sorted(before.keys() & after.keys()):
        had, has = before[key], after[key]
        if had.endswith(_CLIPPED) or has.endswith(_CLIPPED):
            end = min(len(had), len(has)) - _LONGEST
            had, has = had[:end], has[:end]
        if had != has:
            yield f"{key} {has}, was {had}" if max(len(had), len(has)) <= _LONGEST else f"another {key}"


def _config(side: Side, unit: Unit) -> dict[str, str]:
    if not (unit.is_closed and (node := _last_op(side, unit)) is not None):
        return {}
    attrs = side.analysis.graph.definition(node).attr
    return {
        key: _NAME_SUFFIX.sub("", attr_text(attrs[key])) for key in attrs if not _NO_CONFIG.fullmatch(key)
    }


def _computes_in(side: Side, unit: Unit) -> str | None:
    """Of a layer with weights: a closed one states its policy, and another's last op shows it."""
    if not (unit.is_layer and unit.has_weights and (node := _last_op(side, unit)) is not None):
        return None
    definition = side.analysis.graph.definition(node)
    return text_attr(definition, "dtype") if unit.is_closed else dtype_of(definition)


def _last_op(side: Side, unit: Unit) -> int | None:
    return max(side.ops_in.get(unit.scopes[0], ()), default=None) if unit.scopes else None


def _dtypes(unit: Unit) -> set[str | None]:
    return {variable.facts.dtype for inner in unit.with_inner() for variable in inner.own}
