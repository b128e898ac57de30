"""The modules and calls of a stored layer graph that has no recording: only its leaves state an identity."""

from __future__ import annotations

from collections.abc import Hashable

from tb_varhide.frameworks.keras.classes import Nature, maybe_same_as, nature_of
from tb_varhide.model.graph import Graph
from tb_varhide.model.names import split_suffix
from tb_varhide.model.recording import BlindSpot, ModuleFacts
from tb_varhide.model.scopes import Scopes
from tb_varhide.model.stored import LAYER_ATTR
from tb_varhide.model.tensors import text_attr

LOOK_ALIKE_ATTR = "same_name_and_config_as"


def leaf_calls(graph: Graph) -> tuple[dict[str, ModuleFacts], list[BlindSpot]]:
    """The layer of each node that is a call, and what the nodes leave open."""
    modules: dict[str, ModuleFacts] = {}
    calls: dict[str, ModuleFacts] = {}
    spots: dict[str, BlindSpot] = {}
    for node, name in enumerate(graph.names):
        definition = graph.definition(node)
        if not (first := text_attr(definition, LAYER_ATTR)):
            continue
        trainable = definition.attr["trainable"].b if "trainable" in definition.attr else None
        own_name = text_attr(definition, "name") or ""
        nature = nature_of(definition.op, None, own_name, has_trainable=trainable is not None)
        facts = ModuleFacts(
            first, definition.op, trainable, closed=True, unlisted_weights=nature.may_hold_weights
        )
        calls[name] = modules.setdefault(first, facts)
        if nature.why_blind:
            spots[name] = BlindSpot(name, nature.why_blind, may_use_any_weight=nature is Nature.SUBCLASSED)
        elif nature.may_hold_weights and (alike := text_attr(definition, LOOK_ALIKE_ATTR)) in graph.index:
            spots[name] = BlindSpot(name, maybe_same_as(alike))
            spots.setdefault(alike, BlindSpot(alike, maybe_same_as(name)))
    return calls, list(spots.values())


def model_calls(leaves: dict[str, ModuleFacts]) -> dict[str, ModuleFacts]:
    """The nested model of each scope. Its calls hold the same layers, and differ in name by a suffix."""
    scopes = Scopes(list(leaves), extra=leaves)
    contents: dict[Hashable, int] = {}
    content_of = [0] * len(scopes)
    for scope in reversed(range(1, len(scopes))):
        inside = tuple((scopes.leaves[child], content_of[child]) for child in scopes.children[scope])
        content_of[scope] = contents.setdefault(leaves.get(scopes.paths[scope], inside), len(contents))
    modules: dict[tuple[str, int], ModuleFacts] = {}
    calls: dict[str, ModuleFacts] = {}
    for scope, path in enumerate(scopes.paths):
        if path and path not in leaves:
            name, content = scopes.leaves[scope], content_of[scope]
            earlier = modules.get((split_suffix(name)[0], content))
            calls[path] = earlier or modules.setdefault((name, content), ModuleFacts(path))
    return calls
