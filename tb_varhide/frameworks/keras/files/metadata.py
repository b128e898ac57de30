"""The model in `keras_metadata.pb`, which has one JSON record for each layer object."""

from __future__ import annotations

from collections import defaultdict
from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, message_factory
from google.protobuf.message import DecodeError

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.keras.files.document import (
    IDENTITY,
    JsonObject,
    decode,
    has_lost_calls,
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
    if has_lost_calls(model):
        raise VarhideError(
            "this keras_metadata.pb has lost the calls of a layer that two models share; "
            "open the saved_model.pb beside it"
        )
    _apply_records(model, [decode(record.metadata) for record in records if record is not root])
    return model


def _apply_records(model: JsonObject, layers: list[JsonObject]) -> None:
    """There is a record for each object, even where a Sequential's config dropped its id.

    So the mentions of a name are one object if it has one record, and all differ if it has as many.
    """
    records: dict[str, list[JsonObject]] = defaultdict(list)
    mentions: dict[str, list[JsonObject]] = defaultdict(list)
    for layer in layers:
        records[str(layer.get("name"))].append(layer)
    for entry in serialized_objects(model):
        if entry is not model and isinstance(name := entry["config"].get("name"), str):
            mentions[name].append(entry)
    for name, entries in mentions.items():
        all_differ = len(records[name]) == len(entries) == len({shared_id(e) or id(e) for e in entries})
        for number, entry in enumerate(entries):
            if len(records[name]) == 1:
                entry[IDENTITY] = name
                entry.setdefault("build_config", {"input_shape": records[name][0].get("build_input_shape")})
            elif all_differ:
                entry[IDENTITY] = str(number)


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
