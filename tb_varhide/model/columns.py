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
    first_input: list[int]  # node n has the inputs first_input[n] to first_input[n + 1]


def read_columns(nodes: Iterable[NodeDef]) -> Columns:
    names, ops, inputs, first_input = columns = Columns([], [], [], [0])
    for node in nodes:
        names.append(node.name)
        ops.append(sys.intern(node.op))
        inputs += node.input[:]
        first_input.append(len(inputs))
    return columns
