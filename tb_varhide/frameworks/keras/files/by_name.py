"""The weights of a whole-model `.h5` file, which lists them by name under each layer of the outer model.

A nested model's come as one list, so only their names tell which of its layers holds each.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from tb_varhide.frameworks.keras.classes import Nature
from tb_varhide.frameworks.keras.files.document import malformed, quoted
from tb_varhide.frameworks.keras.files.hdf5 import Array, Group
from tb_varhide.frameworks.keras.files.layers import Form, Layer
from tb_varhide.frameworks.keras.files.weights import Weight, usual_names
from tb_varhide.model.names import leaf, parent, split_suffix

_Listed = dict[str, Array]  # by the variable's full name


def place_weights(model: Layer, root: Group) -> list[Weight]:
    """Give the layers their weights, and return those that belong to none."""
    if not model.name:  # a model that lists no layers has them all
        lists = (listed_weights(group) for group in root.walk())
        model.children[0].weights = [Weight(name, array) for one in lists for name, array in one.items()]
        return []
    left: list[tuple[str, Array]] = list(listed_weights(root.at("top_level_model_weights")).items())
    for layer in model.children:
        if (group := root.at(layer.name)) is None:
            continue
        if layer.form is Form.LEAF:
            _give(layer, listed_weights(group))
        else:
            left += _place_within(layer, listed_weights(group)).items()
    return [Weight(name, array) for name, array in left]


def listed_weights(group: Group | None) -> _Listed:
    listed = {}
    for name in group.texts.get("weight_names", ()) if group else ():
        holder = group.at(parent(name)) if group else None
        if holder is None or leaf(name) not in holder.arrays:
            raise malformed(f"it lists the weight {quoted(name)}, but does not hold it")
        listed[name.removesuffix(":0")] = holder.arrays[leaf(name)]
    return listed


def _give(layer: Layer, listed: _Listed) -> None:
    """A weight is named by what follows the part that all of the layer's have in common."""
    if listed and layer.passes_for_operation:
        layer.nature = Nature.SUBCLASSED
    paths = [name.split("/") for name in listed]
    columns = zip(*(path[:-1] for path in paths), strict=False)
    common = next((n for n, column in enumerate(columns) if len(set(column)) > 1), None)
    start = min(map(len, paths), default=1) - 1 if common is None else common
    layer.weights = [Weight("/".join(name.split("/")[start:]), listed[name], name) for name in listed]


def _place_within(holder: Layer, listed: _Listed) -> _Listed:
    owners = _Owners(holder)
    found: dict[Layer | None, _Listed] = defaultdict(dict)
    for name, array in listed.items():
        found[owners.of(name)][name] = array
    left = found.pop(None, {})
    without = [layer for layer in owners.leaves if layer not in found]
    if left and (in_order := _by_order(without, left)):
        found, left, without = found | dict(in_order), {}, []
    for layer, some in found.items():
        if layer is not None:
            _give(layer, some)
    # The list has a weight once, however many of the layers hold it.
    for layer in () if left else without:
        layer.is_stored_elsewhere = True
    return left


class _Owners:
    def __init__(self, holder: Layer) -> None:
        self.leaves: list[Layer] = []
        self._around: dict[Layer, frozenset[str]] = {}
        self._named: dict[str, list[Layer]] = defaultdict(list)
        self._longest = max(layer.name.count("/") for layer in holder.walk()) + 1
        self._wrappers: dict[str, Layer] = {}
        self._holders = {layer.name for layer in holder.walk() if layer.form is not Form.LEAF}
        stack = [(holder, frozenset[str]())]
        while stack:
            layer, around = stack.pop()
            stack += [(child, around | {layer.name}) for child in reversed(layer.children)]
            self._around[layer] = around
            if layer.nature.may_hold_weights:
                self.leaves.append(layer)
            if layer.nature.may_hold_weights or layer.passes_for_operation:
                self._named[layer.name].append(layer)
            if layer.form is Form.WRAPPER and layer.children[0].attribute == "layer":
                self._wrappers[leaf(layer.name)] = layer
            if layer.attribute == "backward_layer" and not layer.name.startswith("backward_"):
                self._named[f"backward_{layer.name}"].append(layer)  # as Keras 2 renames it

    def of(self, name: str) -> Layer | None:
        """The outermost layer that the name mentions; of namesakes, that whose holders it mentions too."""
        parts = name.split("/")[:-1]
        # A layer's name may have slashes, and `conv/norm` is no part of `conv`.
        lengths = range(min(self._longest, len(parts)), 0, -1)
        runs = ("/".join(parts[start : start + n]) for start in range(len(parts)) for n in lengths)
        scopes = sorted(runs, key=self._holders.__contains__)
        # In graph mode, a model that is loaded again has `dense_1_2/kernel` for the layer `dense_1`.
        for scope in [*scopes, *(split_suffix(scope)[0] for scope in scopes)]:
            if namesakes := self._named.get(scope):
                return max(namesakes, key=lambda layer: self._fit(layer, parts))
        # Keras 2 builds a wrapped layer within the wrapper's scope.
        wrapper = self._wrappers.get(parts[-1]) if parts else None
        if wrapper and leaf(name) == "vector_u":
            return wrapper
        return wrapper.children[0] if wrapper and wrapper.children[0].nature.may_hold_weights else None

    def _fit(self, layer: Layer, parts: list[str]) -> tuple[int, int]:
        return len(self._around[layer].intersection(parts)), -len(self._around[layer])


def _by_order(layers: list[Layer], listed: _Listed) -> Iterator[tuple[Layer | None, _Listed]] | None:
    """For layers that were renamed after they were built. Trainable weights come first in the list."""
    by_scope: dict[str, _Listed] = defaultdict(dict)
    for name, array in listed.items():
        by_scope[parent(name)][name] = array
    pairs = list(zip(sorted(layers, key=lambda one: one.trainable is False), by_scope.values(), strict=False))
    fit = (
        layer.nature is Nature.WEIGHTED and len(usual_names(layer.class_name, layer.config)) == len(some)
        for layer, some in pairs
    )
    return iter(pairs) if len(layers) == len(by_scope) and all(fit) else None
