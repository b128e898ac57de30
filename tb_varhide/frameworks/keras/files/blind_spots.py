"""Where a file leaves open which weights a call uses."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from tb_varhide.frameworks.keras.classes import Nature, maybe_same_as
from tb_varhide.frameworks.keras.files.layers import Layer
from tb_varhide.model.names import outwards
from tb_varhide.model.recording import BlindSpot

_HELD_ELSEWHERE = "the file stores its weights under another layer, and does not say which"


def blind_spots(model: Layer, calls: Mapping[Layer, list[str]]) -> Iterator[BlindSpot]:
    """A nested model in which every layer with weights is in doubt is one blind spot."""
    doubted: dict[Layer, list[Layer]] = {}  # the layers with weights, of those in which all are in doubt
    for layer in reversed(list(model.walk())):
        if layer.doubt in calls:
            doubted[layer] = [layer]
        elif layer is not model and layer not in doubted and layer.children:
            weighted = [inner for inner in layer.walk() if inner.nature.may_hold_weights]
            if len(weighted) > 1 and all(inner.doubt in calls for inner in weighted):
                doubted[layer] = weighted
    covered = {name for layer in doubted if layer.children for name in calls.get(layer, ())}
    for layer, names in calls.items():
        reason = layer.nature.why_blind
        if layer in doubted and (other := doubted[layer][0].doubt) is not None:
            reason = reason or _why_doubted(layer, calls[other][0], other)
        elif layer.is_stored_elsewhere and layer.nature.may_hold_weights:
            reason = reason or _HELD_ELSEWHERE
        for name in names:
            if reason and covered.isdisjoint(set(outwards(name)) - {name}):
                yield BlindSpot(name, reason, may_use_any_weight=layer.nature is Nature.SUBCLASSED)


def _why_doubted(layer: Layer, path: str, other: Layer) -> str:
    if layer.children:
        return f"the file does not say whether its layers are those elsewhere, such as {path}, or copies"
    if layer.fingerprint == other.fingerprint:
        return maybe_same_as(path)
    return f"it may have weights in common with {path}, and the file does not say"
