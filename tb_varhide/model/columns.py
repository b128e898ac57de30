"""The wiring of a list of nodes as plain lists, read in one pass: proto fields are slow to reach."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import NamedTuple

from tensorboard.compat.proto.node_def_pb2 import NodeDef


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
