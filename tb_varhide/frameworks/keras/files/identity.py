"""Which mentions in a file are one layer. A layer and its clone have the same name and config.

| Proof that two are one | Proof that they are two |
|---|---|
| They have one `shared_object_id` | Each has weights of its own in a `.keras` file |
| The file stores weights for only one of them | Their weights have different names in an `.h5` file |
| The later one has an id that proves an earlier mention | The later has no id, though each repeat gets one |

What is left is a doubt.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable
from enum import Enum, auto

from tb_varhide.frameworks.keras.classes import Nature
from tb_varhide.frameworks.keras.files.layers import Form, Layer


class Ids(Enum):
    """Keras numbers an object on meeting it again, and then goes back to the first mention.

    That is too late if the first mention lies in a nested model, whose config has been copied by then.
    """

    UNRELIABLE = auto()
    ON_SOME_REPEATS = auto()
    ON_ALL_REPEATS = auto()


def merge_mentions(model: Layer, ids: Ids) -> None:
    """Make the mentions of one layer one `Layer`, and set `doubt` where that cannot be told."""
    _Merging(model, ids).merge_children(model, model)
    _doubt_common_names(model)
    _doubt_cells(model)


class _Merging:
    def __init__(self, model: Layer, ids: Ids) -> None:
        self._ids = ids
        self._known: dict[Hashable, Layer] = {}
        self._alike: dict[Hashable, Layer] = {}
        self._unnumbered: dict[bytes, list[Layer]] = defaultdict(list)
        self._stored: dict[bytes, list[Layer]] = defaultdict(list)
        self._ids_in: dict[Layer, Counter[Hashable]] = {}
        subclassed = (layer for layer in model.walk() if layer.nature is Nature.SUBCLASSED)
        self._unseen_shapes = {weight.array.shape for layer in subclassed for weight in layer.weights or ()}
        for layer in model.walk():
            if layer.weights and layer.form is Form.LEAF:
                self._stored[layer.fingerprint].append(layer)
            if layer.form in (Form.FUNCTIONAL, Form.SEQUENTIAL):
                self._ids_in[layer] = Counter(map(_key, layer.walk()))

    def merge_children(self, holder: Layer, model: Layer) -> None:
        for position, mention in enumerate(holder.children):
            layer = holder.children[position] = self._earlier(mention, model) or mention
            if (key := _key(mention)) is not None:
                self._known[key] = layer
            if layer is mention:
                self._add(layer)
                self.merge_children(layer, layer if layer in self._ids_in else model)
            else:
                layer.mentions += 1

    def _earlier(self, mention: Layer, model: Layer) -> Layer | None:
        key, stored = _key(mention), self._stored[mention.fingerprint]
        if key in self._known:
            return self._known[key]
        if mention.is_stored_elsewhere and len(stored) == 1 and self._must_be(mention, stored[0]):
            return stored[0]
        is_stored_apart = self._ids is Ids.ON_ALL_REPEATS and mention.weights
        if self._ids is Ids.UNRELIABLE or key is None or is_stored_apart or self._ids_in[model][key] > 1:
            return None
        candidates = self._unnumbered[mention.fingerprint]
        return candidates.pop() if len(candidates) == 1 else None

    def _must_be(self, mention: Layer, stored: Layer) -> bool:
        """Its weights could also be among those of a subclassed layer, which lists no layers."""
        widths = {layer.input_shape[-1:] for layer in (mention, stored) if layer.input_shape}
        shapes = {weight.array.shape for weight in stored.weights or ()}
        return len(widths) < 2 and (stored.nature is Nature.SUBCLASSED or not shapes <= self._unseen_shapes)

    def _add(self, layer: Layer) -> None:
        if _key(layer) is None:
            self._unnumbered[layer.fingerprint].append(layer)
        if not layer.nature.may_hold_weights or layer.weights == []:
            return
        names = tuple(weight.full_name for weight in layer.weights or () if weight.full_name)
        twin = self._alike.setdefault((layer.fingerprint, names), layer)
        if layer.is_stored_elsewhere:
            stored = self._stored[layer.fingerprint]
            for other in stored[:1] if stored and stored[-1].doubt else stored:
                _doubt(layer, other)
        if twin is not layer and not self._are_two(twin, layer):
            _doubt(layer, twin)

    def _are_two(self, earlier: Layer, later: Layer) -> bool:
        if self._ids is Ids.ON_ALL_REPEATS:
            return bool(later.weights) or later.shared_id is None
        return earlier.identity is not None and later.identity is not None


def _key(layer: Layer) -> Hashable:
    """Keras 2 may number each nested model's objects from zero, so an id alone is not enough.

    With the size, no id can make a model hold itself.
    """
    number = layer.shared_id if layer.identity is None else layer.identity
    return None if number is None else (number, layer.class_name, layer.name, layer.size)


def _doubt_common_names(model: Layer) -> None:
    """An .h5 file lists a weight again for a subclassed layer that holds it too, or for another's cell."""
    first: dict[Hashable, Layer] = {}
    for layer in dict.fromkeys(model.walk()):
        for weight in layer.weights or ():
            if weight.full_name and "/" in weight.full_name:
                other = first.setdefault((weight.full_name, weight.array.shape), layer)
                if other is not layer and any(map(_may_hold_anothers, (layer, other))):
                    _doubt(layer, other)


def _doubt_cells(model: Layer) -> None:
    """The config of an LSTM leaves out its cell, so without weights nothing shows `RNN(lstm.cell)`."""
    unlisted = [layer for layer in model.walk() if layer.weights is None and layer.form is Form.LEAF]
    holders = {(f"{layer.class_name}Cell", str(layer.config.get("units"))): layer for layer in unlisted}
    for layer in unlisted:
        if holder := holders.get((layer.class_name, str(layer.config.get("units")))):
            _doubt(layer, holder)


def _may_hold_anothers(layer: Layer) -> bool:
    return layer.nature is Nature.SUBCLASSED or layer.attribute in ("cell", "cells")


def _doubt(layer: Layer, other: Layer) -> None:
    layer.doubt, other.doubt = layer.doubt or other, other.doubt or layer
