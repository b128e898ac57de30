"""How two ops in the same place of the dataflow are set: their attrs, and the constants that they take."""

from __future__ import annotations

import re

from tb_varhide.model.constants import attr_text
from tb_varhide.model.kinds import Kind
from tb_varhide.report.diff.circuits import Flow

_FREE_TEXT = "arguments"  # the attr that holds all plain arguments of a call; absent if it has none
# These differ from one process to the next, or only follow from the inputs.
_NO_ARGUMENT = re.compile(r"_.*|T|.*(name|seed|token|config|branch|module|terms_per).*")
_DEVICE = re.compile(r"\b(cpu|meta|cuda|mps|xla|xpu)(:\d+)?\b")
_WHOLE_NUMBER = re.compile(r"(?<![\w.])(?<!e-)-?\d+(?![\w.])")
_LONGEST = 60


def differing(old: Flow, was: int, new: Flow, now: int, *, with_sizes: bool) -> str | None:
    """Such as `dim=1, was dim=-1`. An attr that only one of them has may be a default that was left out."""
    before, after = _arguments(old, was), _arguments(new, now)
    for key in dict.fromkeys([*after, *before]):
        (had, is_text), (has, _) = before.get(key, ("", True)), after.get(key, ("", True))
        if had == has or not ((had and has) or key == _FREE_TEXT or "True" in (had, has)):
            continue
        if with_sizes or not is_text or _WHOLE_NUMBER.sub("", had) != _WHOLE_NUMBER.sub("", has):
            name = "" if key == _FREE_TEXT or isinstance(key, int) else f"{key}="
            return f"with {name}{_short(has)}, was with {name}{_short(had)}"
    return None


def _arguments(flow: Flow, node: int) -> dict[str | int, tuple[str, bool]]:
    """By attr, or by a constant's place: its text, and whether that may spell out the size of a tensor."""
    analysis, found = flow.side.analysis, dict[str | int, tuple[str, bool]]()
    for key, attr in sorted(analysis.graph.definition(node).attr.items()):
        field = attr.WhichOneof("value")
        is_plain = field in ("s", "i", "f", "b", "type") or (field == "list" and (attr.list.i or attr.list.f))
        if is_plain and not _NO_ARGUMENT.fullmatch(key):
            found[key] = _DEVICE.sub("device", attr_text(attr)), field == "s"
    if not analysis.kinds.has(node, Kind.RANDOM):  # its constants are a size and a seed
        constants = (source for source, _ in flow.taken[node] if flow.side.is_constant[source])
        found |= {n: (_DEVICE.sub("device", flow.constant(own)), True) for n, own in enumerate(constants)}
    return found


def _short(text: str) -> str:
    return (text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…") or "none"
