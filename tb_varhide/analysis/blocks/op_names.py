"""What a group of ops does, in a word or two."""

from __future__ import annotations

from collections.abc import Sequence

from tb_varhide.model.purposes import Purpose, purpose_of

_MOST_WORDS, _MOST_LETTERS = 2, 22
# These only bring values into shape for the others. The first that a group has names it, if it has no more.
_MINOR = (Purpose.DROPOUT, Purpose.SLICE, Purpose.RESHAPE, Purpose.CAST, Purpose.TO_PYTHON)
_SIGNS = (Purpose.ADD, Purpose.MULTIPLY, Purpose.PRODUCT, Purpose.CONCAT, Purpose.MASK)
_ARITHMETIC = (Purpose.ADD, Purpose.MULTIPLY, Purpose.DIVIDE, Purpose.POWER, Purpose.ARITHMETIC)


def is_attention(ops: Sequence[str]) -> bool:
    """One op, or a softmax of a product."""
    purposes = list(map(purpose_of, ops))
    after_product = purposes[purposes.index(Purpose.PRODUCT) :] if Purpose.PRODUCT in purposes else []
    return Purpose.ATTENTION in purposes or Purpose.SOFTMAX in after_product


def work_of(ops: Sequence[str]) -> str:
    """For the ops that do the work, of those given in the order of the flow.

    view, gelu, permute, add, dropout    gives    "gelu, +"
    """
    purposes = list(map(purpose_of, ops))
    working = [(op, purpose) for op, purpose in zip(ops, purposes, strict=True) if purpose not in _MINOR]
    if not working:
        return next(purpose.value for purpose in _MINOR if purpose in purposes)
    if {Purpose.POWER, Purpose.REDUCE} <= set(purposes) and Purpose.DIVIDE in purposes[-2:]:
        return "normalize"
    words = {purpose.value if purpose in _SIGNS else op: purpose for op, purpose in working}
    if len(words) > 1:
        words.pop(Purpose.MASK.value, None)
    if len(words) > _MOST_WORDS:
        words = {word: purpose for word, purpose in words.items() if purpose not in _ARITHMETIC}
    # An op that has no purpose here is a rare one, and tells the most.
    chosen = sorted(words, key=lambda word: words[word] is not None)[:_MOST_WORDS]
    if len("".join(chosen)) > _MOST_LETTERS:
        return chosen[0]
    return ", ".join(word for word in words if word in chosen) or Purpose.ARITHMETIC.value
