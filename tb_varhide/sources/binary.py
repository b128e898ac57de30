"""Binary protos. They do not name their type and often parse as the wrong one, so guesses are checked."""

from __future__ import annotations

from itertools import islice
from typing import Any

from google.protobuf.message import DecodeError
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef

from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.sources import wire
from tb_varhide.sources.protos import SavedModel, is_map_entry, is_repeated, message_class

# The field numbers that lead from each message to a node.
_PATHS_TO_NODE = ((SavedModel, (2, 2, 1)), (MetaGraphDef, (2, 1)), (GraphDef, (1,)))
_FIELDS_SEARCHED = 16
_MAX_PLACE_DEPTH = 4
_NODES_SAMPLED = 1_000
_NODE_TAG = 0x0A


def guess_message_class(data: bytes) -> Any | None:
    """The message type under which `data` has a node with a name and an op. Cut-off data can pass."""
    for candidate, path in _PATHS_TO_NODE:
        if _leads_to_node(data, 0, len(data), path):
            return candidate
    return None


def parse_binary(data: bytes, message_type: Any) -> Any:
    if message_type is GraphDef and _has_too_many_nodes(data):
        raise VarhideError(f"the graph has more nodes than the limit of {limits.MAX_NODES:,}")
    message = _parsed(data, message_type)
    if message is None:
        raise VarhideError(f"not a valid {message_type.DESCRIPTOR.name}: {_fault(data, message_type)}")
    return message


def _has_too_many_nodes(data: bytes) -> bool:
    """A node of a few bytes takes a hundred once parsed, so a file of tiny nodes is counted first."""
    sample = list(islice(wire.fields(data), _NODES_SAMPLED))
    if len(sample) < _NODES_SAMPLED or len(data) / sample[-1].end * _NODES_SAMPLED < limits.MAX_NODES:
        return False
    at = 0
    for _ in range(limits.MAX_NODES + 1):
        if at + 1 >= len(data) or data[at] != _NODE_TAG:
            return False
        if data[at + 1] < 0x80:  # a length of one byte, which is the hot case
            at += 2 + data[at + 1]
        else:
            at = next((field.end for field in wire.fields(data, at)), len(data))
    return True


def _parsed(data: bytes, message_type: Any) -> Any | None:
    try:
        return message_type.FromString(data)
    except (DecodeError, UnicodeDecodeError, RecursionError) as error:
        if "alloc" in str(error).lower():
            raise MemoryError from None
        return None


def _leads_to_node(data: bytes, start: int, end: int, path: tuple[int, ...]) -> bool:
    spans: dict[int, tuple[int, int]] = {}
    for field in islice(wire.fields(data, start, end), _FIELDS_SEARCHED if path else None):
        if field.wire_type == wire.DELIMITED:
            spans.setdefault(field.number, (field.start, field.end))
        if 1 in spans and 2 in spans:
            break
    if path:
        return path[0] in spans and _leads_to_node(data, *spans[path[0]], path[1:])
    return all(number in spans and _is_name(data[slice(*spans[number])]) for number in (1, 2))


def _is_name(data: bytes) -> bool:
    try:
        return bool(data) and data.decode().isprintable()
    except UnicodeDecodeError:
        return False


def _fault(data: bytes, message_type: Any) -> str:
    """Where parsing fails: protobuf's own error gives no place."""
    path: list[str] = []
    start, end = 0, len(data)
    descriptor = message_type.DESCRIPTOR
    while len(path) < _MAX_PLACE_DEPTH:
        field, index, start = _first_bad_field(data, start, end, descriptor)
        known = descriptor.fields_by_number.get(field.number) if field else None
        if field is None or known is None:
            break
        path.append(f"{known.name}[{index}]" if is_repeated(known) else known.name)
        if known.message_type is None or is_map_entry(known.message_type):
            break
        start, end, descriptor = field.start, field.end, known.message_type
    if not path and start == len(data):  # every field parses alone; older protobufs do not say why all fail
        raise MemoryError
    place = f", in {'.'.join(path)}" if path else ""
    if any(field.end > len(data) for field in wire.fields(data)):
        return f"it is cut off at byte {len(data)}{place}"
    return f"it is damaged, or nested more than {limits.MAX_NESTING} deep, from byte {start}{place}"


def _first_bad_field(data: bytes, at: int, end: int, descriptor: Any) -> tuple[wire.Field | None, int, int]:
    """The field, how many of its kind precede it, and its offset. No field if the bytes are not one."""
    holder = message_class(descriptor)
    counts: dict[int, int] = {}
    for field in wire.fields(data, at, end):
        index = counts[field.number] = counts.get(field.number, -1) + 1
        if field.end > min(end, len(data)) or _parsed(data[field.offset : field.end], holder) is None:
            return field, index, field.offset
        at = field.end
    return None, 0, at
