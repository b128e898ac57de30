"""The inverse of a rewrite, from the rewritten graph alone."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from google.protobuf.message import DecodeError
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.node_def_pb2 import NodeDef

from tb_varhide.annotations import keys
from tb_varhide.errors import VarhideError
from tb_varhide.model.columns import checksum, read_columns
from tb_varhide.model.facts import attached_facts
from tb_varhide.model.inputs import parse_input, rename_input
from tb_varhide.model.stored import ATTR_PREFIX, ModelGraph

_T = TypeVar("_T")


def original_of(model: ModelGraph) -> ModelGraph:
    """`model` itself, unless it was rewritten."""
    header = _header(model)
    if header is None:
        return model
    attrs = header.attr
    version = attrs[keys.FORMAT].i
    if version > keys.FORMAT_VERSION:
        raise VarhideError(
            f"the graph has annotation format {version}, and this tb-varhide reads up to "
            f"{keys.FORMAT_VERSION}; upgrade tb-varhide"
        )
    if version < 1 or keys.CHECKSUMS not in attrs:
        raise _edited(f"the header on node {header.name!r} is damaged")
    try:
        graph_def = _reassemble(model.graph_def, header)
        facts = attached_facts(graph_def, keys.FACTS) | attached_facts(graph_def)
        outputs, folded = (
            tuple(map(bytes.decode, attrs[key].list.s)) if key in attrs else ()
            for key in (keys.OUTPUTS, keys.FOLDS)
        )
    except (DecodeError, UnicodeDecodeError):
        raise _edited("an annotation is damaged") from None
    for node in graph_def.node:
        for key in keys.ALL.intersection(node.attr):
            del node.attr[key]
    checksums = [checksum(read_columns(graph.node)) for graph in (graph_def, model.graph_def)]
    if checksums != attrs[keys.CHECKSUMS].list.s[:]:
        raise _edited("its nodes no longer match their checksum")
    folds = tuple(zip(folded[::2], folded[1::2], strict=False))
    return replace(model, graph_def=graph_def, variables=facts, outputs=outputs, fold_scopes=folds)


def _header(model: ModelGraph) -> NodeDef | None:
    graph_def = model.graph_def
    if graph_def.node and keys.FORMAT in graph_def.node[0].attr:
        return graph_def.node[0]
    # One search of the bytes is several times cheaper than a look at every node's attrs.
    if not (model.may_be_annotated and ATTR_PREFIX.encode() in graph_def.SerializeToString()):
        return None
    for node in graph_def.node:
        if not keys.ALL.isdisjoint(node.attr):
            raise _edited(f"node {node.name!r} is annotated, but the first node has no {keys.FORMAT}")
    return None


def _edited(cause: str) -> VarhideError:
    return VarhideError(f"this rewritten graph was edited and cannot be restored: {cause}")


def _reassemble(rewritten: GraphDef, header: NodeDef) -> GraphDef:
    out = GraphDef()
    out.CopyFrom(rewritten)
    original_names = {
        node.name: node.attr[keys.ORIGINAL_NAME].s.decode()
        for node in out.node
        if keys.ORIGINAL_NAME in node.attr
    }
    while out.node and keys.ADDED in out.node[-1].attr:
        del out.node[-1]
    for node in out.node:
        _undo_edits(node, original_names)
    if keys.REMOVED in header.attr:
        removed = GraphDef.FromString(header.attr[keys.REMOVED].s)
        nodes = _interleave(out.node, removed.node, _positions(header, keys.REMOVED_NODES_AT))
        del out.node[:]
        out.node.extend(nodes)
        if at := _positions(header, keys.REMOVED_FUNCTIONS_AT):
            functions = _interleave(out.library.function, removed.library.function, at)
            del out.library.function[:]
            out.library.function.extend(functions)
    return out


def _positions(header: NodeDef, key: str) -> list[int]:
    return list(header.attr[key].list.i) if key in header.attr else []


def _undo_edits(node: NodeDef, original_names: dict[str, str]) -> None:
    attrs = node.attr
    node.name = original_names.get(node.name, node.name)
    if keys.ORIGINAL_INPUTS in attrs:
        node.input[:] = [text.decode() for text in attrs[keys.ORIGINAL_INPUTS].list.s]
    elif original_names:
        for position, text in enumerate(node.input[:]):
            name = parse_input(text, original_names)[0]
            if name in original_names and text:
                node.input[position] = rename_input(text, name, original_names[name])
    for key, saved in keys.ORIGINAL_ATTRS.items():
        if saved in attrs:
            attrs[key].CopyFrom(attrs[saved])


def _interleave(kept: Iterable[_T], removed: Sequence[_T], positions: list[int]) -> list[_T]:
    others = list(kept)
    at = dict(zip(positions, removed, strict=False))
    total = len(others) + len(at)
    if not len(positions) == len(removed) == len(at) or not all(0 <= position < total for position in at):
        raise _edited("nodes were added or deleted")
    remaining = iter(others)
    return [at[position] if position in at else next(remaining) for position in range(total)]
