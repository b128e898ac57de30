"""Carry a draft out on a GraphDef, leaving behind all that `restore` needs."""

from __future__ import annotations

from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.annotations import keys
from tb_varhide.annotations.edit import NodeEditor
from tb_varhide.annotations.remarks import add_remarks
from tb_varhide.graph.core import members
from tb_varhide.graph.functions import Library
from tb_varhide.passes.draft import Draft


def write_draft(draft: Draft, out: GraphDef) -> None:
    """`out` is equal to the draft's GraphDef, and may be that very object."""
    graph = draft.graph
    checksum = keys.checksum(out.node)
    original_count = len(out.node)
    for node in range(len(graph.positions), len(graph)):
        out.node.append(graph.definition(node))
    positions = [*graph.positions, *range(original_count, len(out.node))]

    changed = add_remarks(draft, lambda node: out.node[positions[node]])
    changed |= NodeEditor(draft).edit(out, positions)
    shown = {positions[node] for node in members(~draft.removed)}
    gone = [position for position in range(len(out.node)) if position not in shown]
    expanded = {positions[node] for node in draft.analysis.expansion.calls} if draft.inlined else set()
    unused = _unused_functions(draft, out, shown - expanded)
    if not (changed or gone or unused):
        return

    removed = GraphDef()
    originals = [position for position in gone if position < original_count]
    removed.node.extend(out.node[position] for position in originals)
    removed.library.function.extend(out.library.function[position] for position in unused)
    _delete_nodes(out, gone)
    for position in reversed(unused):
        del out.library.function[position]

    if not out.node:
        out.node.add(name="everything_is_hidden", op="NoOp").attr[keys.ADDED].b = True
    attrs = out.node[0].attr
    attrs[keys.FORMAT].i = keys.FORMAT_VERSION
    attrs[keys.CHECKSUM].s = checksum
    if outputs := draft.analysis.model.outputs:
        attrs[keys.OUTPUTS].list.s.extend(text.encode() for text in outputs)
    if originals or unused:
        attrs[keys.REMOVED].s = removed.SerializeToString(deterministic=True)
        attrs[keys.REMOVED_NODES_AT].list.i.extend(originals)
        attrs[keys.REMOVED_FUNCTIONS_AT].list.i.extend(unused)


def _unused_functions(draft: Draft, out: GraphDef, shown: set[int]) -> list[int]:
    """The stock tab draws the library too, so bodies that are expanded or left out go."""
    if not (out.library.function and (draft.inlined or draft.analysis.model.outputs)):
        return []
    needed = Library(out.library).needed_by(out.node[p] for p in shown)
    return [i for i, function in enumerate(out.library.function) if function.signature.name not in needed]


def _delete_nodes(out: GraphDef, positions: list[int]) -> None:
    """Deleting one by one would be quadratic, so sort them to the end first."""
    if positions:
        doomed = [out.node[position] for position in positions]  # holding them keeps their identity
        identities = set(map(id, doomed))
        out.node.sort(key=lambda node: id(node) in identities)
        del out.node[-len(positions) :]
