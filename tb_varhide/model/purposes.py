"""What an op is for, in a figure's words. The frameworks spell these alike, but for case and underscores.

It decides titles and which blocks count as alike, and never a verdict.
"""

from __future__ import annotations

import re
from enum import Enum
from functools import lru_cache

from tb_varhide.model.names import bare_op


class Purpose(Enum):
    """Each value is a title."""

    LOSS = "loss"
    ATTENTION = "attention"
    SOFTMAX = "softmax"
    PRODUCT = "matmul"
    CHOICE = "argmax"
    MASK = "mask"
    CONCAT = "concat"
    REDUCE = "reduce"
    ADD = "+"
    MULTIPLY = "×"  # noqa: RUF001
    DIVIDE = "÷"
    POWER = "power"
    ARITHMETIC = "arithmetic"
    DROPOUT = "dropout"
    SLICE = "slice"
    RESHAPE = "reshape"
    CAST = "cast"
    TO_PYTHON = "to Python"


_WORDS = {
    Purpose.LOSS: r"(?!l2)\w*loss\w* | \w*crossentropy\w* | kldiv",
    Purpose.ATTENTION: r"\w*attention\w*",
    Purpose.SOFTMAX: r"(log|safe)?softmax",
    Purpose.PRODUCT: r"(r|batch)?matmul | b?mm | baddbmm | einsum | dotgeneral | tensordot",
    Purpose.CHOICE: r"arg(max|min) | intopk",
    Purpose.MASK: r"""(logical|bitwise|i|r)?(and|or|xor|not) | invert | eq | ne | [lg][te] | (not)?equal
        | (less|greater)(equal)? | all | any | where | select(v2|n) | maskedfill | tri[lu] | matrixbandpart
        | sequencemask""",
    Purpose.CONCAT: r"concat(enate)? | cat | [hv]?stack | pack",
    Purpose.REDUCE: r"(reduce)?(sum|mean|max|min|prod) | (linalg)?(vector)?norm",
    Purpose.ADD: r"[ir]?add | addn",
    Purpose.MULTIPLY: r"[ir]?mul(tiply)?",
    Purpose.DIVIDE: r"[ir]?(true|real)?div(ide|nonan)? | rsqrt",
    Purpose.POWER: r"(integer)?pow | square | sqrt",
    Purpose.ARITHMETIC: r"[ir]?sub(tract)? | neg | exp | log | abs | maximum | minimum | clamp(min|max)?",
    Purpose.DROPOUT: r"dropout",
    Purpose.SLICE: r"""getitem | (index)?select | (strided|dynamic)?slice | narrow | splitv? | chunk | unbind
        | unpack | unstack | gather(nd)?""",
    Purpose.RESHAPE: r"""(view|reshape|expand)(as)? | expanddims | transpose | permute | t | (un)?squeeze
        | (un)?flatten | broadcast(to|indim) | tile | repeat | contiguous | identity | clone""",
    Purpose.CAST: r"cast | to | type(as)? | float | half | long | int | bool | convertelementtype",
    Purpose.TO_PYTHON: r"topython",
}


@lru_cache(maxsize=4096)
def purpose_of(op: str) -> Purpose | None:
    """`AddV2`, `aten::add_` and the class `Add` all give ADD."""
    word = bare_op(op).lower().replace("_", "")
    matching = (one for one, words in _WORDS.items() if re.fullmatch(rf"({words})(v\d)?", word, re.VERBOSE))
    return next(matching, None)
