"""What a checkpoint says of its tensors, whatever its format."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

_SAMPLES = 4
_SAMPLE_BYTES = 256
_LONGEST_ITEM = 16  # in bytes. Every other item's size divides it


@dataclass(frozen=True, eq=False)
class StoredTensor:
    shape: tuple[int, ...]
    dtype: str
    # Some of its bytes, from the same places in every tensor of its size. Empty if they cannot be read.
    sample: Callable[[], bytes] = bytes


@dataclass(frozen=True)
class Checkpoint:
    tensors: Mapping[str, StoredTensor]  # names that the file ties have one and the same object
    notes: Sequence[str] = field(default_factory=list)


def sampled_spans(size: int) -> list[tuple[int, int]]:
    """The start and length of each part of `size` bytes that stands for them all."""
    if size <= _SAMPLES * _SAMPLE_BYTES:
        return [(0, size)]
    starts = ((size - _SAMPLE_BYTES) * place // (_SAMPLES - 1) for place in range(_SAMPLES))
    return [(start - start % _LONGEST_ITEM, _SAMPLE_BYTES) for start in starts]


def differ(a: StoredTensor, b: StoredTensor) -> bool:
    """Whether the two are known to hold other values."""
    if a is b or (a.shape, a.dtype) != (b.shape, b.dtype):
        return a.shape != b.shape
    first, second = a.sample(), b.sample()
    return bool(first and second) and first != second


def equal_matrices(checkpoint: Checkpoint) -> Iterator[list[str]]:
    """Those that are stored apart, but are equal where sampled. One value throughout proves nothing."""
    alike: dict[tuple[tuple[int, ...], str], dict[StoredTensor, str]] = defaultdict(dict)
    for name, tensor in checkpoint.tensors.items():
        if sum(size > 1 for size in tensor.shape) > 1 and is_learned(name, tensor):
            alike[tensor.shape, tensor.dtype].setdefault(tensor, name)
    for names in (names for names in alike.values() if len(names) > 1):
        by_sample: dict[bytes, list[str]] = defaultdict(list)
        for tensor, name in names.items():
            by_sample[tensor.sample()].append(name)
        yield from (same for sample, same in by_sample.items() if len(same) > 1 and _is_varied(sample))


def is_learned(name: str, tensor: StoredTensor) -> bool:
    return not (is_statistic(name) or is_table(tensor))


def is_statistic(name: str) -> bool:
    """A file does not tell a buffer from a parameter, but the libraries' own go by these names."""
    return name.endswith(
        ("running_mean", "running_var", "num_batches_tracked", "moving_mean", "moving_variance", "inv_freq")
    )


def is_table(tensor: StoredTensor) -> bool:
    """Of indices, or a mask. Narrower integers may be quantized weights."""
    return tensor.dtype in ("int64", "bool")


def _is_varied(sample: bytes) -> bool:
    """More than zeros and ones, as in an identity matrix or a mask, whatever the size of an item."""
    return len({sample[start : start + 2] for start in range(0, len(sample), 2)}) > 3
