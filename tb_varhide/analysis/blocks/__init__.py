"""The blocks of a scope, for the picture and the report. docs/first-picture.md has the rules."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from tb_varhide.analysis.blocks import by_flow, u_net
from tb_varhide.analysis.blocks.by_name import named_blocks
from tb_varhide.analysis.blocks.loose_ops import layers, op_groups, with_loop_state
from tb_varhide.analysis.blocks.parts import Level, Part
from tb_varhide.analysis.blocks.repeats import rows, series

_SOME, _MANY, _CROWD = 12, 24, 36  # parts side by side
LONG_SERIES = 17

Step = Callable[[Level], Iterable[Part]]


def _is_op(part: Part) -> bool:
    return part.kind == "op" and _is_weightless(part)


def _is_weightless(part: Part) -> bool:
    """What only a control edge waits for, such as an assertion, is no part of what waits."""
    is_awaited = bool(part.gives) and all(wire.port < 0 for wire in part.gives)
    return part.kind in ("op", "op group", "scope") and not (part.has_weights or is_awaited)


def _is_machinery(part: Part) -> bool:
    return part.kind != "scope" and _is_weightless(part)


def _is_shared(part: Part) -> bool:
    return bool(part.shared)


def _holds_layers(part: Part) -> bool:
    return not part.is_leaf


# Each step runs if there are more parts than its number.
_OP_STEPS: list[tuple[int, Step]] = [
    (0, layers),
    (_MANY, partial(rows, is_wanted=_is_shared)),
    (0, partial(op_groups, is_loose=_is_op)),
]
_LOOP_STEPS: list[tuple[int, Step]] = [(0, layers), (0, partial(op_groups, is_loose=_is_machinery))]
_BLOCK_STEPS: list[tuple[int, Step]] = [
    (0, partial(rows, is_wanted=_holds_layers)),
    (_SOME, named_blocks),
    (_MANY, u_net.levels),
    (_MANY, by_flow.flow_blocks),
    (2 * _CROWD, by_flow.cells),
    (0, partial(rows, is_wanted=_holds_layers)),
    (_MANY, partial(rows, is_wanted=lambda _: True)),
    (_MANY, by_flow.straight_runs),
    (_CROWD, partial(op_groups, is_loose=_is_weightless)),
    (_CROWD, by_flow.stages),
    (_CROWD, partial(series, shortest=4)),
    (_CROWD, by_flow.stretches),
]
_WEIGHTLESS_STEPS: list[tuple[int, Step]] = [
    (0, partial(series, shortest=LONG_SERIES)),
    (_CROWD, partial(series, shortest=4)),
    (_CROWD, partial(op_groups, is_loose=_is_op)),
]


def gather(parts: list[Part], *, is_leaf: bool = False, is_loop: bool = False) -> list[Part]:
    """The parts of a scope as they are shown. One who opens a layer wants to see its ops."""
    if is_leaf or not any(part.has_weights for part in parts):
        return _gathered(parts, _WEIGHTLESS_STEPS)
    if is_loop:
        return _gathered(with_loop_state(parts, _is_machinery), _LOOP_STEPS + _BLOCK_STEPS)
    return _gathered(parts, _OP_STEPS + _BLOCK_STEPS)


def _gathered(parts: list[Part], steps: list[tuple[int, Step]]) -> list[Part]:
    level = Level(parts)
    for least, step in steps:
        if len(level) > max(least, 1):
            level.merge(list(step(level)))
    return list(map(_finished, level.parts))


def _finished(part: Part) -> Part:
    """With blocks within its blocks. A block that is nothing but a row gives that row its name."""
    if part.kind == "block":
        part.members = _gathered(part.members, _BLOCK_STEPS)
        if [member.kind for member in part.members] == ["row"]:
            return replace(part.members[0], name=part.name)
    elif part.kind in ("row", "series"):
        part.members = list(map(_finished, part.members))
    return part
