"""A graph as flat lists. Nodes and edges are numbers, so that 200,000 of them are cheap."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, islice, repeat

import numpy as np
from numpy.typing import NDArray
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.node_def_pb2 import NodeDef

from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.interruption import checkpoint
from tb_varhide.model.adjacency import Adjacency, packed
from tb_varhide.model.columns import checksum, read_columns
from tb_varhide.model.inputs import CONTROL, format_input, parse_input, rename_input, without_carets
from tb_varhide.model.names import large_table

Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]

MISSING = -1  # the source of an edge that names no node


@dataclass(eq=False)
class Graph:
    graph_def: GraphDef
    positions: Sequence[int]  # where each top-level node is in `graph_def.node`
    names: list[str]
    ops: list[str]
    first_edge: Sequence[int]  # node n has the edges first_edge[n] to first_edge[n + 1], in input order
    sources: Ints
    ports: Ints
    spellings: dict[int, str]  # edge -> its input string, where source and port do not tell it: `n:0`
    body_nodes: list[NodeDef] = field(default_factory=list)  # numbered after the top-level nodes
    checksum: bytes = b""  # of nodes that are as the file has them; far cheaper while they are read

    def __len__(self) -> int:
        return len(self.names)

    def definition(self, node: int) -> NodeDef:
        top_level = len(self.positions)
        if node < top_level:
            return self.graph_def.node[self.positions[node]]
        return self.body_nodes[node - top_level]

    def edges_into(self, node: int) -> range:
        return range(self.first_edge[node], self.first_edge[node + 1])

    def tensors_into(self, node: int) -> list[tuple[int, int]]:
        """The (source, port) of each input, control inputs included."""
        edges = slice(self.first_edge[node], self.first_edge[node + 1])
        return list(zip(self.sources[edges].tolist(), self.ports[edges].tolist(), strict=True))

    def with_op(self, ops: Iterable[str]) -> list[int]:
        return sorted(node for op in ops for node in self.by_op.get(op, ()))

    def input_texts(self, names: Sequence[str]) -> list[str]:
        """Each edge's input string, were the nodes called `names`."""
        ends = zip(self.sources.data, self.ports.data, strict=True)
        texts = [format_input(names[source], port) if port else names[source] for source, port in ends]
        for edge, text in self.spellings.items():
            source = self.sources.item(edge)
            texts[edge] = text if source == MISSING else rename_input(text, self.names[source], names[source])
        return texts

    @cached_property
    def missing(self) -> dict[int, str]:
        """The input strings that name no node, by edge."""
        return {edge: self.spellings[edge] for edge in members(self.sources == MISSING)}

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: node for node, name in enumerate(self.names)}

    @cached_property
    def by_op(self) -> dict[str, list[int]]:
        nodes: dict[str, list[int]] = {op: [] for op in dict.fromkeys(self.ops)}
        for node, op in enumerate(self.ops):
            nodes[op].append(node)
        return nodes

    @cached_property
    def input_counts(self) -> Ints:
        bounds: Ints = np.asarray(self.first_edge, np.intp)
        return bounds[1:] - bounds[:-1]

    @cached_property
    def targets(self) -> Ints:
        return np.repeat(np.arange(len(self)), self.input_counts)

    @cached_property
    def is_data(self) -> Flags:
        flags: Flags = (self.ports != CONTROL) & (self.sources != MISSING)
        return flags

    @cached_property
    def is_control(self) -> Flags:
        flags: Flags = (self.ports == CONTROL) & (self.sources != MISSING)
        return flags

    @cached_property
    def is_consumed(self) -> Flags:
        """The nodes whose data some node takes."""
        return np.bincount(self.sources[self.is_data], minlength=len(self)) > 0

    @cached_property
    def inputs(self) -> Adjacency:
        """Each node's data inputs."""
        return Adjacency(len(self), self.targets[self.is_data], self.sources[self.is_data])

    @cached_property
    def consumers(self) -> Adjacency:
        """The nodes that take each node's data."""
        return Adjacency(len(self), self.sources[self.is_data], self.targets[self.is_data])

    @cached_property
    def depths(self) -> list[int]:
        """Each node's longest distance from a node without inputs: an order that is not the file's."""
        depths = [0] * len(self)
        waiting = [len(sources) for sources in self.inputs]
        queue = [node for node, count in enumerate(waiting) if not count]
        rest = iter(range(len(self)))
        while queue:
            for node in queue:
                for consumer in self.consumers[node]:
                    waiting[consumer] -= 1
                    if waiting[consumer] >= 0:
                        depths[consumer] = max(depths[consumer], depths[node] + 1)
                    if not waiting[consumer]:
                        queue.append(consumer)
            # A loop waits for itself, so it is entered where it was first reached.
            queue = list(islice((node for node in rest if waiting[node] > 0 and depths[node]), 1))
            for node in queue:
                waiting[node] = 0
        return depths

    def flags(self, nodes: Iterable[int] = ()) -> Flags:
        marked = np.zeros(len(self), bool)
        marked[_numbers(nodes)] = True
        return marked


def spread(seeds: Iterable[int], neighbours: Adjacency, walls: Flags | None = None) -> Flags:
    """The seeds, and all that they reach without entering a wall."""
    checkpoint()
    starts = _numbers(seeds)
    closed = bytearray(len(neighbours) if walls is None else walls.tobytes())
    flags = np.frombuffer(closed, bool)
    flags[starts] = True
    neighbours.flood(starts, closed)
    if walls is not None:
        flags &= ~walls
        flags[starts] = True
    return flags


def walk(start: int, step: Callable[[int], Iterable[int]]) -> Iterator[int]:
    """`start` and what `step` leads to, nearest first. It costs only what the caller consumes."""
    seen, queue = {start}, [start]
    for node in queue:
        yield node
        for neighbour in step(node):
            if neighbour not in seen:
                seen.add(neighbour)
                queue.append(neighbour)


def members(flags: Flags) -> list[int]:
    found: list[int] = np.flatnonzero(flags).tolist()
    return found


def packed_members(flags: Flags) -> Sequence[int]:
    """For very many. `Graph.flags` and `spread` take these without a look at each."""
    return packed(np.flatnonzero(flags))


def _numbers(nodes: Iterable[int]) -> Ints:
    return np.asarray(nodes, np.intp) if isinstance(nodes, array) else np.fromiter(nodes, np.intp)


def index_graph(graph_def: GraphDef, outputs: Sequence[str] = ()) -> Graph:
    """Index all of `graph_def`, or with `outputs` only what those tensors need."""
    count = len(graph_def.node)
    if count > limits.MAX_NODES:
        raise VarhideError(f"the graph has {count:,} nodes; the limit is {limits.MAX_NODES:,}")
    whole = _index(graph_def, range(count), graph_def.node)
    if not outputs:
        return whole
    wanted = [parse_input(text, whole.index)[0] for text in outputs]
    if absent := [name for name in wanted if name not in whole.index]:
        raise VarhideError(f"the signature's output {absent[0]!r} is not in the graph")
    known = whole.sources != MISSING
    needs = Adjacency(count, whole.targets[known], whole.sources[known])
    positions = members(spread((whole.index[name] for name in wanted), needs))
    return _index(graph_def, positions, (graph_def.node[position] for position in positions))


def reordered(graph: Graph, nodes: Iterable[int]) -> Graph:
    """The same top-level nodes, numbered in this order. The GraphDef stays as it is."""
    positions = [graph.positions[node] for node in nodes]
    return _index(graph.graph_def, positions, (graph.graph_def.node[position] for position in positions))


def _index(graph_def: GraphDef, positions: Sequence[int], nodes: Iterable[NodeDef]) -> Graph:
    names, ops, texts, input_counts = columns = read_columns(nodes)
    index = large_table()
    index.update(zip(names, range(len(names)), strict=True))
    if len(index) < len(names):
        name, times = Counter(names).most_common(1)[0]
        raise VarhideError(f"{times} nodes are named {name!r}; a graph's node names must be unique")
    sources, ports = _looked_up(texts, index), np.zeros(len(texts), np.intp)
    marked = np.flatnonzero(sources == MISSING)
    # Control inputs, of which a training graph has very many, are settled at once.
    sources[marked] = _looked_up(without_carets(map(texts.__getitem__, marked.data)), index)
    ports[marked] = CONTROL
    spellings = {}
    source_of, port_of = sources.data, ports.data  # numpy is slow to set single items
    for edge in members(sources == MISSING):  # with a port, or else dangling
        name, port = parse_input(text := texts[edge], ())  # none is a node's name
        source_of[edge], port_of[edge] = (source := index.get(name, MISSING)), port
        if source == MISSING or text != format_input(name, port):
            spellings[edge] = text
    first_edge = array("q", accumulate(input_counts, initial=0))
    graph = Graph(
        graph_def, positions, names, ops, first_edge, sources, ports, spellings, checksum=checksum(columns)
    )
    graph.index = index
    return graph


def _looked_up(names: Iterable[str], index: dict[str, int]) -> Ints:
    return np.fromiter(map(index.get, names, repeat(MISSING)), np.intp)
