"""The SavedModel message, which TensorBoard lacks, and what differs between protobuf versions."""

from __future__ import annotations

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef


def message_class(descriptor: Any) -> Any:
    factory: Any = message_factory
    if hasattr(factory, "GetMessageClass"):
        return factory.GetMessageClass(descriptor)
    return factory.MessageFactory().GetPrototype(descriptor)  # before protobuf 4.22


def is_map_entry(descriptor: Any) -> bool:
    """Such a message must not be built alone: protobuf 4.21 then loses its value."""
    return bool(descriptor.GetOptions().map_entry)


def is_repeated(field: Any) -> bool:
    if hasattr(field, "is_repeated"):
        return bool(field.is_repeated)
    return bool(field.label == field.LABEL_REPEATED)  # gone in protobuf 7


def graphs_in(message: Any) -> list[GraphDef]:
    """Those of a GraphDef, a MetaGraphDef or a SavedModel."""
    if isinstance(message, GraphDef):
        return [message]
    meta_graphs = [message] if isinstance(message, MetaGraphDef) else message.meta_graphs
    return [meta_graph.graph_def for meta_graph in meta_graphs]


def _define_saved_model() -> Any:
    meta_graph = MetaGraphDef.DESCRIPTOR
    file = descriptor_pb2.FileDescriptorProto(
        name="tb_varhide/saved_model.proto",
        package="tb_varhide",
        syntax="proto3",
        dependency=[meta_graph.file.name],
    )
    field = descriptor_pb2.FieldDescriptorProto
    fields = file.message_type.add(name="SavedModel").field
    fields.add(name="saved_model_schema_version", number=1, type=field.TYPE_INT64, label=field.LABEL_OPTIONAL)
    fields.add(
        name="meta_graphs",
        number=2,
        type=field.TYPE_MESSAGE,
        label=field.LABEL_REPEATED,
        type_name=f".{meta_graph.full_name}",
    )
    pool = descriptor_pool.Default()
    pool.AddSerializedFile(file.SerializeToString())
    return message_class(pool.FindMessageTypeByName("tb_varhide.SavedModel"))


SavedModel = _define_saved_model()
