"""What JAX's primitives do. The capitalized ops are ours, for what a jaxpr has no primitive for."""

from __future__ import annotations

from tb_varhide.model.kinds import Kind

FRAMEWORK = "jax"

INPUT = "Input"
VARIABLE = "Variable"
CONSTANT = "Const"
IDENTITY = "Identity"
ASSIGN = "Assign"
CHOICE = "Choice"  # decides between the scopes beside it
BRANCH = "branch_"  # such a scope, before its number

# On each op of the backward pass.
TRANSPOSED_ATTR = "transposed"
# On a product: its multiply-adds for each element of its result, or of a transposed convolution's input.
TERMS_PER_RESULT_ATTR = "terms_per_result"
TERMS_PER_INPUT_ATTR = "terms_per_input"
KEEPS_FREE_SIZES_ATTR = "keeps_free_sizes"  # on a `pad` that leaves the batch alone

# No gradient passes back through these. Rounding and comparing are left out: a jaxpr does not show whether
# a `custom_vjp` gives them a derivative.
CUTS = ("stop_gradient", "argmax", "argmin")
WITH_INDICES = ("top_k",)

_OPS = {
    Kind.INPUT: [INPUT],
    Kind.CONSTANT: [CONSTANT, "iota", "dim_as_value"],
    Kind.RANDOM: ["random_bits", "random_gamma", "rng_bit_generator", "rng_uniform"],
    Kind.PASS: [IDENTITY, "copy", "device_put", "name", "sharding_constraint"],
    Kind.JUNCTION: ["cond", "scan", "while"],
    Kind.APPLY: ["dot_general", "conv_general_dilated", "gather", "ragged_dot_general"],
    Kind.SUM: ["add", "add_any"],
    Kind.SUM | Kind.DIFFERENCE: ["sub"],
    Kind.REDUCE: ["reduce_sum", "reduce_max", "reduce_min", "reduce_prod"],
    Kind.SLICE: ["slice", "dynamic_slice"],
    Kind.SPLIT: ["split"],
    Kind.OPAQUE: ["pure_callback", "io_callback", "call_tf", "call_exported", "ffi_call", "pallas_call"],
    Kind.WRITE | Kind.ASSIGN: [ASSIGN],
}
_KINDS = {op: kind for kind, ops in _OPS.items() for op in ops}


def kind_of(op: str) -> Kind:
    return _KINDS.get(op, Kind.NONE)
