"""The model in `keras_metadata.pb`, which has one JSON record for each layer object."""

from __future__ import annotations

from collections import ChainMap, Counter
from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, message_factory
from google.protobuf.message import DecodeError

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.keras.files.document import (
    SHARED_ID,
    JsonObject,
    decode,
    is_serialized_object,
    serialized_objects,
    shared_id,
)

_KERAS_PREFIX = b"_tf_keras_"
_METRIC = b"_tf_keras_metric"


def is_metadata(data: bytes) -> bool:
    return bool(_layer_records(data))


def saved_model(data: bytes) -> JsonObject:
    records = _layer_records(data)
    if not records:
        raise VarhideError("not a keras_metadata.pb: it describes no Keras layer")
    root = min(records, key=lambda record: len(record.path))
    if not all(record is root or record.path.startswith(root.path + b".") for record in records):
        raise VarhideError("this keras_metadata.pb describes loose layers; open the saved_model.pb beside it")
    model = decode(root.metadata)
    model.setdefault("config", {})
    _refuse_overwritten_calls(model, ChainMap())
    _apply_records(model, [decode(record.metadata) for record in records if record is not root])
    return model


def _refuse_overwritten_calls(model: JsonObject, enclosing: ChainMap[int | str, Any]) -> None:
    """Keras reuses one dict for a layer, so its calls in a nested model replace those listed further out."""
    listed = model["config"].get("layers") if isinstance(model["config"], dict) else None
    seen = enclosing.new_child()
    for entry in filter(is_serialized_object, listed if isinstance(listed, list) else ()):
        key, calls = shared_id(entry), entry.get("inbound_nodes")
        if key is not None and calls:
            if enclosing.get(key) == calls:
                raise VarhideError(
                    "this keras_metadata.pb has lost the calls of a layer that two models share; "
                    "open the saved_model.pb beside it"
                )
            seen[key] = calls
        _refuse_overwritten_calls(entry, seen)


def _apply_records(model: JsonObject, layers: list[JsonObject]) -> None:
    """A name that only one record has is one object, even where a Sequential's config dropped its id."""
    named = [(layer["name"], layer) for layer in layers if isinstance(layer.get("name"), str)]
    counts = Counter(name for name, _ in named)
    sole = {name: layer for name, layer in named if counts[name] == 1}
    for entry in serialized_objects(model):
        name = entry["config"].get("name")
        if entry is not model and isinstance(name, str) and name in sole:
            entry[SHARED_ID] = name
            entry.setdefault("build_config", {"input_shape": sole[name].get("build_input_shape")})


def _layer_records(data: bytes) -> list[Any]:
    if _KERAS_PREFIX not in data:
        return []
    try:
        records = _message_class().FromString(data).records
    except DecodeError:
        return []
    return [
        record
        for record in records
        if record.path.startswith(b"root")
        and record.kind.startswith(_KERAS_PREFIX)
        and record.kind != _METRIC
    ]


@cache
def _message_class() -> Any:
    """The fields of Keras's SavedMetadata that are needed here; TensorBoard does not ship the message."""
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="tb_varhide/keras_metadata.proto", package="tb_varhide")
    record = file.message_type.add(name="KerasRecord")
    for number, name in ((3, "path"), (4, "kind"), (5, "metadata")):
        record.field.add(name=name, number=number, type=field.TYPE_BYTES, label=field.LABEL_OPTIONAL)
    file.message_type.add(name="KerasMetadata").field.add(
        name="records",
        number=1,
        type=field.TYPE_MESSAGE,
        type_name=".tb_varhide.KerasRecord",
        label=field.LABEL_REPEATED,
    )
    return message_factory.GetMessages([file])["tb_varhide.KerasMetadata"]
