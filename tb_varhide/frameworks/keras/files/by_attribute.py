"""The weights of a `.keras` file, which stores each object once, under the attributes that lead to it.

layers/dense_1/vars/0                  the kernel of the model's second Dense
layers/time_distributed/layer/vars/0   that of the layer in its first TimeDistributed
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from tb_varhide.frameworks.keras.classes import Nature
from tb_varhide.frameworks.keras.files.hdf5 import Array, Group
from tb_varhide.frameworks.keras.files.layers import Form, Layer
from tb_varhide.frameworks.keras.files.weights import Weight, names_by_place, usual_names
from tb_varhide.model.names import join, split_suffix

OWN = "vars"
_LISTS = {
    "layers": ("layers", "_layer_checkpoint_dependencies", "_pipeline_layers"),
    "cells": ("cells",),
}
# Older configs give a class the name that Keras exports, while its groups have the name of its definition.
_PYTHON_NAMES = {"GroupQueryAttention": "GroupedQueryAttention"}


def place_weights(model: Layer, root: Group, *, is_keras2: bool) -> list[Weight]:
    """Give the layers their weights, and return those that belong to none."""
    placing = _Placing(model, is_keras2)
    placing.place(model, root)
    placing.find_by_name(model, root)
    placed = {weight.array for layer in model.walk() for weight in layer.weights or ()} | placing.repeated
    return [weight for weight in _weights_under(root, []) if weight.array not in placed]


class _Placing:
    def __init__(self, model: Layer, is_keras2: bool) -> None:
        self._is_keras2 = is_keras2
        self._first = {layer.fingerprint: layer for layer in reversed(list(model.walk()))}
        self.repeated: set[Array] = set()

    def place(self, layer: Layer, group: Group | None) -> None:
        if group is None:
            for inner in layer.walk():
                inner.is_stored_elsewhere = True
        elif layer.form is Form.LEAF:
            layer.weights = _weights_of(layer, group)
        else:
            if layer.class_name == "SpectralNormalization" and (own := own_arrays(group)):
                layer.weights = [Weight("vector_u", own[-1])]
                self.repeated.update(own)  # before it, the kernel of the layer inside
            for child, inner_group in self._groups_of(layer, group):
                self.place(child, inner_group)

    def find_by_name(self, model: Layer, root: Group) -> None:
        """A layer that a subclassed one holds too may be stored there. Later releases name it."""
        named: dict[str | None, list[Group]] = defaultdict(list)
        for group in root.walk():
            if OWN in group.groups:
                named[group.groups[OWN].text("name")].append(group)
        listed = {layer.name for layer in model.walk() if layer.weights is not None}
        for layer in model.walk():
            is_lost = layer.is_stored_elsewhere and layer.form is Form.LEAF and layer.name not in listed
            if is_lost and len(named[layer.name]) == 1:
                layer.weights, layer.is_stored_elsewhere = _weights_of(layer, named[layer.name][0]), False
                listed.add(layer.name)

    def _groups_of(self, holder: Layer, group: Group) -> Iterator[tuple[Layer, Group | None]]:
        """Children whose group cannot be told are left out."""
        attribute = holder.children[0].attribute if holder.children else ""
        if attribute not in _LISTS:
            return ((child, group.at(child.attribute)) for child in holder.children)
        lists = [group.groups[key] for key in _LISTS[attribute] if key in group.groups]
        numbered: dict[str, dict[int, Group]] = defaultdict(dict)
        for key, member in next((one.groups for one in lists if one.groups), {}).items():
            base, number = split_suffix(key)
            numbered[_plain(base)][number or 0] = member
        by_class: dict[str, list[Layer]] = defaultdict(list)
        for child in holder.children:
            by_class[_plain(_PYTHON_NAMES.get(child.class_name, child.class_name))].append(child)
        found: dict[Layer, Group | None] = {}
        for key, children in by_class.items():
            found |= self._paired(children, numbered[key])
        return ((child, found[child]) for child in holder.children if child in found)

    def _paired(self, children: list[Layer], groups: dict[int, Group]) -> dict[Layer, Group | None]:
        """Both pass over a layer that is stored already, but only Keras 3 leaves its number free."""
        if not self._is_keras2 or len(groups) in (0, len(children)):
            return {child: groups.get(number) for number, child in enumerate(children)}
        first_mentions = [c for c in children if c.shared_id is None or self._first[c.fingerprint] is c]
        if len(first_mentions) != len(groups):
            return {}
        in_order = (groups[number] for number in sorted(groups))
        return dict.fromkeys(children) | dict(zip(first_mentions, in_order, strict=True))


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


def _weights_of(leaf: Layer, group: Group) -> list[Weight]:
    names = [] if leaf.nature is Nature.SUBCLASSED else usual_names(leaf.class_name, leaf.config)
    return list(_weights_under(group, names))


def _weights_under(top: Group, usual: list[str]) -> Iterator[Weight]:
    stack = [("", top)]
    while stack:
        path, group = stack.pop()
        arrays = own_arrays(group)
        names = names_by_place(usual, arrays)
        for index, array in enumerate(arrays):
            yield Weight(
                join(path, names[index] if names else f"weight_{index}"), array, is_named=bool(names)
            )
        for key, inner in reversed(group.groups.items()):
            if key != OWN and not serves_training(key, inner):
                stack.append((path if key in ("layers", "cell") else join(path, key.lstrip("_")), inner))


def own_arrays(group: Group) -> list[Array]:
    arrays = group.groups[OWN].arrays if OWN in group.groups else {}
    return [arrays[key] for key in sorted(arrays, key=lambda key: (len(key), key))]


def serves_training(key: str, group: Group) -> bool:
    """The file has no classes. An optimizer starts with its step counter, and a mean is two scalars."""
    arrays = own_arrays(group)
    is_optimizer = bool(arrays) and not arrays[0].shape and "int" in arrays[0].dtype
    is_mean = len(arrays) == 2 and not any(array.shape for array in arrays)
    return is_optimizer or is_mean or key.endswith(("optimizer", "metrics"))
