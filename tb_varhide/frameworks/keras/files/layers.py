"""A model's config as a tree, with one `Layer` for each mention of a layer."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from tensorboard.compat.proto.node_def_pb2 import NodeDef

from tb_varhide.frameworks.keras.classes import INPUT_LAYER, Nature, nature_of
from tb_varhide.frameworks.keras.files.attrs import config_node, fingerprint, set_attr
from tb_varhide.frameworks.keras.files.calls import Shape, read_shape
from tb_varhide.frameworks.keras.files.document import (
    IDENTITY,
    JsonObject,
    is_serialized_object,
    malformed,
    quoted,
    shared_id,
)
from tb_varhide.frameworks.keras.files.weights import Weight, is_without_weights
from tb_varhide.frameworks.keras.files.wiring import Wiring, read_wiring

# The key of the config, and the attribute, under which Keras's own wrappers hold what they apply.
_WRAPPED = {
    "TimeDistributed": "layer",
    "SpectralNormalization": "layer",
    "RNN": "cell",
    "StackedRNNCells": "cells",
    "Pipeline": "layers",
}


class Form(Enum):
    LEAF = auto()
    FUNCTIONAL = auto()
    SEQUENTIAL = auto()
    WRAPPER = auto()  # applies its children in turn, to tensors of other shapes than its own
    BIDIRECTIONAL = auto()  # its children are the two directions and their merge


@dataclass(eq=False, repr=False)
class Layer:
    name: str
    class_name: str
    config: JsonObject
    node: NodeDef
    form: Form = Form.LEAF
    nature: Nature = Nature.WEIGHTLESS
    trainable: bool | None = None
    input_shape: Shape | None = None  # what it was built for
    children: list[Layer] = field(default_factory=list)
    wiring: Wiring | None = None
    attribute: str = "layers"  # under which its holder has it
    size: int = 1  # the mentions in it, with itself
    cost: int = 1  # the calls and arguments that one call of it expands to

    fingerprint: bytes = b""  # equal for two mentions of one layer, and for a layer and its clone
    shared_id: int | str | None = None  # Keras's, which may be missing
    identity: str | None = None  # equal only for mentions of one layer
    mentions: int = 1
    doubt: Layer | None = None  # a layer that it may be, or share weights with

    weights: list[Weight] | None = None  # None: the file does not list them
    is_stored_elsewhere: bool = False  # the file passes over it, as over each later mention of a layer

    @property
    def is_input(self) -> bool:
        return self.class_name == INPUT_LAYER

    @property
    def passes_for_operation(self) -> bool:
        """So does a subclassed layer with a short config of its own, until the file shows its weights."""
        return self.form is Form.LEAF and self.nature is Nature.WEIGHTLESS and self.trainable is None

    def walk(self) -> Iterator[Layer]:
        """It and all that it holds, in the order of the file."""
        stack = [self]
        while stack:
            yield (layer := stack.pop())
            stack += reversed(layer.children)


def read_model(document: JsonObject) -> Layer:
    """The outer model is the scope of the whole graph; one that lists no layers becomes its only node."""
    if not is_serialized_object(document := _modern(document)):
        raise malformed("the JSON has no class_name and config")
    model = _read_layer(document)
    if model.form in (Form.FUNCTIONAL, Form.SEQUENTIAL):
        return model
    if model.form is Form.LEAF:
        advice = "The file lists no layers for this model. tb_varhide.log_model shows them."
        set_attr(model.node, "note", advice)
    model.attribute = ""
    return Layer("", "", {}, NodeDef(), Form.SEQUENTIAL, children=[model], cost=model.cost)


def _modern(entry: Any) -> Any:
    """Before Keras 2.2.3, a Sequential's config is the bare list of its layers."""
    is_bare = isinstance(entry, dict) and isinstance(entry.get("config"), list)
    return {**entry, "config": {"layers": entry["config"]}} if is_bare else entry


def _read_layer(entry: JsonObject) -> Layer:
    class_name, config, name = entry["class_name"], entry["config"], _name(entry)
    module, identity, trainable = entry.get("module"), entry.get(IDENTITY), config.get("trainable")
    nature = nature_of(
        class_name, module if isinstance(module, str) else None, name, has_trainable=trainable is not None
    )
    if nature is Nature.WEIGHTED and is_without_weights(class_name, config):
        nature = Nature.WEIGHTLESS
    layer = Layer(name, class_name, config, config_node(class_name, {}), _form(class_name, config, nature))
    layer.trainable = trainable if isinstance(trainable, bool) else None
    layer.shared_id, layer.identity = shared_id(entry), identity if isinstance(identity, str) else None
    if layer.form is Form.LEAF:
        layer.node, layer.nature = config_node(class_name, config), nature
        layer.fingerprint, layer.input_shape = fingerprint(entry), _input_shape(entry)
        return layer
    if layer.form is Form.BIDIRECTIONAL:
        _read_directions(layer)
    elif layer.form is Form.WRAPPER:
        layer.children = [_read_layer(inner) for inner in _wrapped(class_name, config)]
        for child in layer.children:
            child.attribute = _WRAPPED[class_name]
    else:
        _read_members(layer)
    layer.fingerprint = _digest(_title(layer), *(child.fingerprint for child in layer.children))
    layer.size += sum(child.size for child in layer.children)
    layer.cost += _cost(layer)
    return layer


def _form(class_name: str, config: JsonObject, nature: Nature) -> Form:
    """A custom layer may list `layers` and join them in any way; a Sequential subclass lists its input."""
    if {"layers", "input_layers", "output_layers"} <= config.keys():
        return Form.FUNCTIONAL
    listed = config.get("layers")
    first = listed[0] if isinstance(listed, list) and listed else None
    if class_name == "Sequential" or (isinstance(first, dict) and first.get("class_name") == INPUT_LAYER):
        return Form.SEQUENTIAL
    if nature is Nature.SUBCLASSED:
        return Form.LEAF
    if class_name == "Bidirectional" and is_serialized_object(config.get("layer")):
        return Form.BIDIRECTIONAL
    return Form.WRAPPER if _wrapped(class_name, config) else Form.LEAF


def _wrapped(class_name: str, config: JsonObject) -> list[JsonObject]:
    held = config.get(_WRAPPED[class_name]) if class_name in _WRAPPED else None
    entries = [_modern(entry) for entry in (held if isinstance(held, list) else [held])]
    return entries if all(map(is_serialized_object, entries)) else []


def _read_members(model: Layer) -> None:
    listed = model.config.get("layers")
    if not isinstance(listed, list) or not all(map(is_serialized_object, map(_modern, listed))):
        raise malformed(f"the layers of {quoted(model.name)} are not a list of layer configs")
    model.children = [_read_layer(_modern(entry)) for entry in listed]
    entries = {child.name: _modern(entry) for child, entry in zip(model.children, listed, strict=True)}
    if len(entries) < len(listed):
        raise malformed(f"two layers of {quoted(model.name)} have the same name")
    if model.form is Form.FUNCTIONAL:
        nested = {child.name: child.wiring for child in model.children if child.wiring}
        model.wiring = read_wiring(model.config, entries, nested)


def _read_directions(wrapper: Layer) -> None:
    """Bidirectional runs copies of the layer that it is given. Keras 2 lists that, Keras 3 the copies."""
    given, second = wrapper.config["layer"], wrapper.config.get("backward_layer")
    name = _name(given).removeprefix("forward_")
    forward = _private_copy(given, f"forward_{name}", wrapper)
    if isinstance(second, dict) and is_serialized_object(second) and _name(second) != f"backward_{name}":
        backward = _read_layer(second)
    else:
        copied = second if isinstance(second, dict) and is_serialized_object(second) else None
        reverse = {**given["config"], "go_backwards": not given["config"].get("go_backwards")}
        backward = _private_copy(copied or {**given, "config": reverse}, f"backward_{name}", wrapper)
    forward.attribute, backward.attribute = "forward_layer", "backward_layer"
    wrapper.children = [forward, backward]
    if (mode := wrapper.config.get("merge_mode", "concat")) is not None:
        merge = _read_layer({"class_name": "Merge", "config": {"name": "merge", "mode": mode}})
        merge.fingerprint, merge.attribute = _digest(_title(wrapper), merge.fingerprint), "merge"
        wrapper.children.append(merge)


def _private_copy(entry: JsonObject, name: str, wrapper: Layer) -> Layer:
    copy = _read_layer({**entry, "name": name, "config": {**entry["config"], "name": name}})
    for inner in copy.walk():
        if inner.form is Form.BIDIRECTIONAL:  # each level would double the tree
            raise malformed("a Bidirectional holds another")
        inner.fingerprint, inner.shared_id = _digest(_title(wrapper), inner.fingerprint), None
        inner.identity = wrapper.identity and f"{wrapper.identity}/{name}/{inner.identity}"
    return copy


def _title(layer: Layer) -> bytes:
    return ascii((layer.class_name, layer.name)).encode()


def _digest(*parts: bytes) -> bytes:
    return hashlib.sha256(b"".join(parts)).digest()


def _cost(holder: Layer) -> int:
    if holder.wiring is None:
        return sum(child.cost for child in holder.children)
    costs = {child.name: child.cost for child in holder.children}
    return holder.wiring.size + len(costs) + sum(costs[name] for name, _ in holder.wiring.calls)


def _name(entry: JsonObject) -> str:
    names = (entry.get("name"), entry["config"].get("name"), entry["class_name"])
    return next((name for name in names if isinstance(name, str) and name), "layer")


def _input_shape(entry: JsonObject) -> Shape | None:
    config, build = entry["config"], entry.get("build_config")
    if entry["class_name"] == INPUT_LAYER:
        return read_shape(config.get("batch_shape", config.get("batch_input_shape")))
    return read_shape(build.get("input_shape")) if isinstance(build, dict) else None
