"""The multiply-adds of Keras's layers in a layer graph, where a call is one node that takes its weights."""

from __future__ import annotations

import re

from tb_varhide.model.costs import CostTable, Formula, Op, Operand, Unknown, unknown

_WITHOUT_PRODUCTS = re.compile(r"Embedding|\w*Normalization(V\d)?|PReLU|Weight")
_WITH_PRODUCTS = re.compile(r"Dot|Matmul|Einsum|Tensordot|\w*Attention|Lambda|TFOpLambda|TensorFlowOpLayer")


def cost_table(weighted_or_closed: frozenset[str]) -> CostTable:
    """Of the classes that hold weights or run unseen code, one without a formula may cost anything."""

    def formula(op: str) -> Formula | None:
        known = next((own for pattern, own in _FORMULAS.items() if re.fullmatch(pattern, op)), None)
        may_multiply = _WITH_PRODUCTS.fullmatch(op) or (
            op in weighted_or_closed and not _WITHOUT_PRODUCTS.fullmatch(op)
        )
        return known or (unknown if may_multiply else None)

    return CostTable(formula, views={"Reshape", "Flatten", "Dropout", "Identity"})


def _kernels(op: Op) -> list[Operand]:
    """Weights have no batch, and a bias has one axis."""
    if not (kernels := [own for own in op.inputs[1:] if len(own.shape) > 1 and -1 not in own.shape]):
        raise Unknown
    return kernels


def _at_each_result(op: Op) -> int:
    kernels = _kernels(op)
    return op.result.size // kernels[-1].dim(-1) * sum(kernel.size for kernel in kernels)


def _depthwise(op: Op) -> int:
    kernel = _kernels(op)[0]
    return op.result.size * kernel.size // (kernel.dim(-2) * kernel.dim(-1))


def _transposed(op: Op) -> int:
    kernel = _kernels(op)[0]
    return op.inputs[0].size // kernel.dim(-1) * kernel.size


def _recurrent(op: Op) -> int:
    """A GRU's bias has two rows, and comes after the kernel and the recurrent kernel."""
    matrices = (
        _kernels(op)[-3:]
        if len(op.inputs[-1].shape) == 2 and op.inputs[-1].dim(0) == 2
        else _kernels(op)[-2:]
    )
    return op.inputs[0].size // op.inputs[0].dim(-1) * sum(matrix.size for matrix in matrices[:2])


_FORMULAS: dict[str, Formula] = {
    r"Dense|(Separable)?Conv[123]D": _at_each_result,
    r"DepthwiseConv[12]D": _depthwise,
    r"Conv[123]DTranspose": _transposed,
    r"LSTM|GRU|SimpleRNN": _recurrent,
}
