"""A `.safetensors` file: the length of a header, that header as JSON, and the tensors' bytes.

The safetensors package reads only from a path, and gives NumPy no bfloat16. Here the header is all we need.
"""

from __future__ import annotations

import json
import os
import re
from functools import partial
from typing import IO, Any

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.checkpoints.tensors import Checkpoint, StoredTensor, sampled_spans

_LENGTH_BYTES = 8
_LONGEST_HEADER = 100_000_000  # the format's own limit
_DTYPES = {"F": "float", "BF": "bfloat", "I": "int", "U": "uint", "C": "complex"}


def has_header(head: bytes) -> bool:
    return _header_length(head) <= _LONGEST_HEADER and head[_LENGTH_BYTES : _LENGTH_BYTES + 1] == b"{"


def read_safetensors(stream: IO[bytes]) -> Checkpoint:
    """The samples are read from `stream`, which must stay open until they have been."""
    size, _ = stream.seek(0, os.SEEK_END), stream.seek(0)
    if not has_header(head := stream.read(_LENGTH_BYTES + 1)):
        raise VarhideError("it does not begin as a safetensors file does")
    start = stream.seek(_LENGTH_BYTES) + _header_length(head)
    if start > size:
        raise VarhideError(f"it is cut off at byte {size:,}, within its header")
    try:
        header = json.loads(stream.read(_header_length(head)))
    except (ValueError, RecursionError) as error:
        raise VarhideError(f"its header is damaged: {error}") from None
    metadata, tensors, end = header.pop("__metadata__", None), {}, start
    for name in sorted(header, key=in_natural_order):
        dtype, shape, (first, last) = _described(name, header[name])
        tensors[name] = StoredTensor(shape, dtype, partial(_sample, stream, start + first, last - first))
        end = max(end, start + last)
    if end > size:
        raise VarhideError(f"it is cut off: it has {size:,} of its {end:,} bytes")
    # `safetensors.torch.save_model` drops all but one name of a tie, and notes here which one it kept.
    notes = metadata.items() if isinstance(metadata, dict) else ()
    tied = {name: tensors[kept] for name, kept in notes if isinstance(kept, str) and kept in tensors}
    return Checkpoint(tensors | {name: tied[name] for name in sorted(tied.keys() - tensors.keys())})


def in_natural_order(name: str) -> list[tuple[int, str]]:
    """A header has no order that means anything. This one puts `layers.2` before `layers.10`."""
    return [(len(part) if part.isdigit() else 0, part) for part in re.split(r"([0-9]+)", name)]


def _header_length(head: bytes) -> int:
    return int.from_bytes(head[:_LENGTH_BYTES], "little")


def _described(name: str, entry: Any) -> tuple[str, tuple[int, ...], tuple[int, int]]:
    match entry:
        case {"dtype": str(dtype), "shape": [*shape], "data_offsets": [first, last]} if (
            all(type(number) is int and 0 <= number < 2**63 for number in (*shape, first, last))
            and first <= last
        ):
            spelled = re.sub(r"^[A-Z]+(?=[0-9])", lambda kind: _DTYPES.get(kind[0], kind[0]), dtype)
            return spelled.lower(), tuple(shape), (first, last)
    raise VarhideError(f"its header is damaged: the entry {name[:80]!r} describes no tensor")


def _sample(stream: IO[bytes], start: int, size: int) -> bytes:
    parts = []
    for offset, length in sampled_spans(size):
        stream.seek(start + offset)
        parts.append(stream.read(length))
    return b"".join(parts)
