"""Carry a draft out on a GraphDef, leaving behind all that `restore` needs."""

from __future__ import annotations

import numpy as np
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.annotations import keys
from tb_varhide.annotations.edit import NodeEditor
from tb_varhide.annotations.remarks import add_remarks
from tb_varhide.frameworks.tensorflow.functions import Library
from tb_varhide.model.columns import checksum, read_columns
from tb_varhide.model.graph import members
from tb_varhide.passes.draft import Draft

_FEW_DELETIONS = 20
_JUNCTION_OP = "Junction"


def write_draft(draft: Draft, out: GraphDef) -> None:
    """`out` is equal to the draft's GraphDef, and may be that very object."""
    graph = draft.graph
    original_count = len(out.node)
    top_level = draft.analysis.top_level
    is_whole_file = top_level.positions == range(original_count)  # and in its order
    before = top_level.checksum if is_whole_file else checksum(read_columns(out.node))
    out.node.extend(graph.body_nodes)
    positions = [*graph.positions, *range(original_count, len(out.node))]

    remarked = add_remarks(draft, lambda node: out.node[positions[node]])
    editor = NodeEditor(draft)
    after, edited = editor.edit(out, positions)
    shown = np.zeros(len(out.node), bool)
    shown[positions] = ~draft.removed
    gone = members(~shown)
    unused = _unused_functions(draft, out, positions)
    if not (remarked or edited or gone or unused):
        return

    removed = GraphDef()
    originals = [position for position in gone if position < original_count]
    removed.node.extend(out.node[position] for position in originals)
    removed.library.function.extend(out.library.function[position] for position in unused)
    _delete_nodes(out, gone)
    for position in reversed(unused):
        del out.library.function[position]

    _add_junctions(draft, out, editor.bridges)
    if draft.junctions or not is_whole_file:
        after = read_columns(out.node)
    if not out.node:
        out.node.add(name="everything_is_hidden", op="NoOp").attr[keys.ADDED].b = True
        after = read_columns(out.node)
    attrs = out.node[0].attr
    attrs[keys.FORMAT].i = keys.FORMAT_VERSION
    attrs[keys.CHECKSUMS].list.s.extend([before, checksum(after)])
    if outputs := draft.analysis.model.outputs:
        attrs[keys.OUTPUTS].list.s.extend(text.encode() for text in outputs)
    if folds := draft.options.fold_scopes:
        attrs[keys.FOLDS].list.s.extend(scope.encode() for pair in folds for scope in pair)
    if originals or unused:
        attrs[keys.REMOVED].s = removed.SerializeToString(deterministic=True)
        attrs[keys.REMOVED_NODES_AT].list.i.extend(originals)
        attrs[keys.REMOVED_FUNCTIONS_AT].list.i.extend(unused)


def _add_junctions(draft: Draft, out: GraphDef, inputs: dict[int, list[str]]) -> None:
    for node in draft.junctions:
        out.node.add(name=draft.names[node], op=_JUNCTION_OP, input=inputs[node]).attr[keys.ADDED].b = True


def _unused_functions(draft: Draft, out: GraphDef, positions: list[int]) -> list[int]:
    """The stock tab draws the library too, so bodies that are expanded or left out go."""
    if not (out.library.function and (draft.inlined or draft.analysis.model.outputs)):
        return []
    expanded = draft.analysis.expansion.calls if draft.inlined else {}
    shown = (out.node[positions[node]] for node in members(~draft.removed) if node not in expanded)
    needed = Library(out.library).needed_by(shown)
    return [i for i, function in enumerate(out.library.function) if function.signature.name not in needed]


def _delete_nodes(out: GraphDef, positions: list[int]) -> None:
    """Deleting one by one is quadratic, so many are sorted to the end first."""
    if len(positions) <= _FEW_DELETIONS:
        for position in reversed(positions):
            del out.node[position]
    else:
        doomed = [out.node[position] for position in positions]  # holding them keeps their identity
        identities = set(map(id, doomed))
        out.node.sort(key=lambda node: id(node) in identities)
        del out.node[-len(positions) :]
