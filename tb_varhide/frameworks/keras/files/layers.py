"""A model's config as a tree of layers, in which one layer object is one `Layer`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from tensorboard.compat.proto.node_def_pb2 import NodeDef

from tb_varhide.frameworks.keras.classes import INPUT_LAYER, Nature, nature_of
from tb_varhide.frameworks.keras.files.attrs import config_node, fingerprint, set_attr
from tb_varhide.frameworks.keras.files.calls import Shape, read_shape
from tb_varhide.frameworks.keras.files.document import (
    JsonObject,
    is_serialized_object,
    malformed,
    quoted,
    shared_id,
)
from tb_varhide.frameworks.keras.files.wiring import Wiring, read_wiring

_Identity = tuple[int | str | None, str, str]


@dataclass(eq=False)
class Layer:
    """A leaf, a Sequential (it has `children`) or a Functional model (it has `wiring` too)."""

    name: str
    node: NodeDef
    fingerprint: bytes = b""
    input_shape: Shape | None = None  # what it was built for
    children: dict[str, Layer] | None = None
    wiring: Wiring | None = None
    nature: Nature = Nature.WEIGHTLESS
    mentions: int = 1
    cost: int = field(default=1, repr=False)  # the calls and arguments that one call of it expands to

    @property
    def is_input(self) -> bool:
        return bool(self.node.op == INPUT_LAYER)


def read_model(document: JsonObject) -> Layer:
    if isinstance(document.get("config"), list):  # a Sequential from before Keras 2.2.3
        document = {**document, "config": {"layers": document["config"]}}
    if not is_serialized_object(document):
        raise malformed("the JSON has no class_name and config")
    model = _read_layer(document, {})
    if model.children is not None:
        return model
    set_attr(
        model.node, "note", "The file lists no layers for this model. tb_varhide.log_model shows its ops."
    )
    return Layer("", NodeDef(), children={model.name: model})


def _read_layer(entry: JsonObject, by_id: dict[_Identity, Layer]) -> Layer:
    # Keras 2 may number each nested model's objects from zero, so an id alone is not enough.
    key = (shared_id(entry), entry["class_name"], _name(entry))
    if key in by_id:
        by_id[key].mentions += 1
        return by_id[key]
    class_name, config = entry["class_name"], entry["config"]
    if _is_functional(config) or _is_sequential(class_name, config):
        layer = _read_nested(entry, by_id)
    else:
        layer = Layer(_name(entry), config_node(class_name, config), fingerprint(entry), _input_shape(entry))
        module = entry.get("module")
        layer.nature = nature_of(
            class_name,
            module if isinstance(module, str) else None,
            layer.name,
            has_trainable="trainable" in config,
        )
    if key[0] is not None:
        by_id[key] = layer
    return layer


def _read_nested(entry: JsonObject, by_id: dict[_Identity, Layer]) -> Layer:
    config = entry["config"]
    listed = config.get("layers")
    if not isinstance(listed, list) or not all(map(is_serialized_object, listed)):
        raise malformed(f"the layers of {quoted(_name(entry))} are not a list of layer configs")
    entries = {_name(child): child for child in listed}
    if len(entries) < len(listed):
        raise malformed(f"two layers of {quoted(_name(entry))} have the same name")
    children = {name: _read_layer(child, by_id) for name, child in entries.items()}
    model = Layer(_name(entry), config_node(entry["class_name"], {}), children=children)
    if _is_functional(config):
        functional = {name for name, child in children.items() if child.wiring}
        model.wiring = read_wiring(config, entries, functional)
        model.cost += _size([model.wiring.inputs, model.wiring.outputs]) + len(children)
        for (name, _), call in model.wiring.calls.items():
            model.cost += children[name].cost + _size(call.first) + _size(call.others)
    else:
        model.cost += sum(child.cost for child in children.values())
    return model


def _size(value: Any) -> int:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(_size, items))


def _is_functional(config: JsonObject) -> bool:
    return {"layers", "input_layers", "output_layers"} <= config.keys()


def _is_sequential(class_name: str, config: JsonObject) -> bool:
    """A custom layer may list `layers` and join them in any way; a Sequential subclass lists its input."""
    if class_name == "Sequential":
        return True
    listed = config.get("layers")
    first = listed[0] if isinstance(listed, list) and listed else None
    return isinstance(first, dict) and first.get("class_name") == INPUT_LAYER


def _name(entry: JsonObject) -> str:
    names = (entry.get("name"), entry["config"].get("name"), entry["class_name"])
    return next((name for name in names if isinstance(name, str) and name), "layer")


def _input_shape(entry: JsonObject) -> Shape | None:
    config, build = entry["config"], entry.get("build_config")
    if entry["class_name"] == INPUT_LAYER:
        return read_shape(config.get("batch_shape", config.get("batch_input_shape")))
    return read_shape(build.get("input_shape")) if isinstance(build, dict) else None
