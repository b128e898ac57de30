"""The blocks of a scope, for the picture and the report. docs/first-picture.md has the rules."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial

from tb_varhide.analysis.blocks import by_flow
from tb_varhide.analysis.blocks.by_name import named_blocks
from tb_varhide.analysis.blocks.loose_ops import layers, op_groups
from tb_varhide.analysis.blocks.parts import Level, Part
from tb_varhide.analysis.blocks.repeats import rows, series

_SOME, _MANY, CROWD = 12, 24, 36  # parts side by side
LONG_SERIES = 17

Step = Callable[[Level], Iterable[Part]]


def _is_op(part: Part) -> bool:
    return part.kind == "op" and _is_weightless(part)


def _is_weightless(part: Part) -> bool:
    """What only a control edge waits for, such as an assertion, is no part of what waits."""
    is_awaited = bool(part.gives) and all(wire.port < 0 for wire in part.gives)
    return part.kind in ("op", "ops", "scope") and not (part.has_weights or is_awaited)


# Each step runs if there are more parts than its number.
_OP_STEPS: list[tuple[int, Step]] = [(0, layers), (0, partial(op_groups, is_loose=_is_op))]
_BLOCK_STEPS: list[tuple[int, Step]] = [
    (0, partial(rows, of_layers=False)),
    (_SOME, named_blocks),
    (0, partial(rows, of_layers=False)),
    (_MANY, by_flow.flow_blocks),
    (0, partial(rows, of_layers=False)),
    (_SOME, partial(rows, of_layers=True)),
    (_MANY, by_flow.straight_runs),
    (_MANY, by_flow.stages),
    (_MANY, partial(op_groups, is_loose=_is_weightless)),
    (CROWD, partial(series, shortest=4)),
    (2 * CROWD, by_flow.narrow_blocks),
    (CROWD, by_flow.stretches),
]
_WEIGHTLESS_STEPS: list[tuple[int, Step]] = [
    (0, partial(series, shortest=LONG_SERIES)),
    (CROWD, partial(series, shortest=4)),
    (CROWD, partial(op_groups, is_loose=_is_op)),
]


def gather(parts: list[Part], *, is_leaf: bool = False, is_block: bool = False) -> list[Part]:
    """The parts of a scope or a block as they are shown. One who opens a layer wants to see its ops."""
    if is_leaf or not any(part.has_weights for part in parts):
        steps = _WEIGHTLESS_STEPS
    else:
        steps = _BLOCK_STEPS if is_block else _OP_STEPS + _BLOCK_STEPS
    level = Level(parts)
    for least, step in steps:
        if len(level) > max(least, 1):
            level.merge(list(step(level)))
    return level.parts
