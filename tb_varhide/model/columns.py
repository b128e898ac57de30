"""The wiring of a list of nodes as plain lists, read in one pass: proto fields are slow to reach."""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from tensorboard.compat.proto.node_def_pb2 import NodeDef

_TEXTS_AT_ONCE = 1_000  # they fit the processor's cache


class Columns(NamedTuple):
    names: list[str]
    ops: list[str]
    inputs: list[str]  # of all nodes, one after another
    input_counts: list[int]


def read_columns(nodes: Iterable[NodeDef]) -> Columns:
    names, ops, inputs, input_counts = columns = Columns([], [], [], [])
    for node in nodes:
        names.append(node.name)
        ops.append(sys.intern(node.op))
        inputs += (own := node.input[:])
        input_counts.append(len(own))
    return columns


def checksum(columns: Columns) -> bytes:
    """Of the nodes' names, ops and inputs. Rewritten graphs store it, so it must stay as it is.

    Not of attrs: their bytes differ between protobuf versions, and text drops unknown fields.
    """
    first_inputs = np.cumsum(np.fromiter([0, *columns.input_counts], np.int64))
    digest = hashlib.sha256(first_inputs.astype("<i8").tobytes())
    for column in (columns.names, columns.ops, columns.inputs):
        for start in range(0, len(column), _TEXTS_AT_ONCE):
            digest.update(b"\0" if start else b"")
            digest.update("\0".join(column[start : start + _TEXTS_AT_ONCE]).encode())
        digest.update(b"\n")
    return digest.hexdigest()[:32].encode()
