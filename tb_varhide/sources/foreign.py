"""Files that people bring in place of a graph: what each is, and what to give instead."""

from __future__ import annotations

import re
import zipfile
from itertools import islice
from typing import IO

from tb_varhide.frameworks.pytorch.files import LOG_IT, program_among
from tb_varhide.sources import wire
from tb_varhide.sources.binary import why_not

ZIP_MAGIC = b"PK\x03\x04"
HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"

_FOR_CHECKPOINT = "which holds values but no graph; give its .meta file, the SavedModel or the run's logdir"
CHECKPOINT = f"it is part of a TensorFlow checkpoint, {_FOR_CHECKPOINT}"
ONNX = "it is an ONNX model; give the TensorFlow graph or SavedModel that it came from, or view it in Netron"
PICKLE = f"it is a pickle but no PyTorch checkpoint, and no file's code is run; {LOG_IT}"
ARCHIVE = "it is an archive; unpack it and give the graph file or folder inside"
CUT_OFF_ZIP = "it is cut off: it begins as a zip file, but the list of its members at the end is missing"

_FAILED_DOWNLOADS = (
    (rb"version https://git-lfs", "it is a Git LFS pointer; run `git lfs pull` to get the file itself"),
    (rb"(?i)\s*<(!doctype html|html)", "it is a web page; download the raw file instead"),
)
_BY_MAGIC = (
    (rb"....TFL3", "it is a TensorFlow Lite model; give the SavedModel or .keras file that it came from"),
    (rb"\x80[\x02-\x05][\x8a\x95}c\](]", PICKLE),
    (rb".{257}ustar[\x00 ]", ARCHIVE),
    (
        rb"BZh[1-9]1AY|\xfd7zXZ\x00|\x28\xb5\x2f\xfd|7z\xbc\xaf|\x1f\x8b\x08",
        "it is compressed with something other than one round of gzip; decompress it first",
    ),
    *_FAILED_DOWNLOADS,
    (rb"GGUF", "it is a GGUF file; give the transformers folder or the checkpoint that it came from"),
    (rb"model_checkpoint_path:", CHECKPOINT),
    (rb"ir_version:", ONNX),
)
_CHECKPOINT_SHARD = re.compile(r"\.data-\d+-of-\d+$")
_CHECKPOINT_INDEX_FOOTER = bytes.fromhex("57fb808b247547db")
_ONNX_GRAPH_FIELD = 7


def by_head(head: bytes, name: str) -> str | None:
    """What the first bytes show the file to be."""
    if _CHECKPOINT_SHARD.search(name):  # bare tensor values, which nothing in the content marks
        return CHECKPOINT
    return next((advice for magic, advice in _BY_MAGIC if re.match(magic, head, re.DOTALL)), None)


def in_place_of_a_file(head: bytes) -> str | None:
    """What a failed download has left under the name of the file that was wanted."""
    return next((advice for magic, advice in _FAILED_DOWNLOADS if re.match(magic, head)), None)


def zip_members(stream: IO[bytes]) -> list[str]:
    """Empty if the zip file is damaged."""
    try:
        with zipfile.ZipFile(stream) as archive:
            return archive.namelist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return []


def by_zip_members(stream: IO[bytes]) -> str | None:
    """What a zip file is, unless it is a .keras archive or damaged within."""
    if not zipfile.is_zipfile(stream):
        return CUT_OFF_ZIP
    names = zip_members(stream)
    if not names or "config.json" in names:
        return None
    if "model.weights.h5" in names:
        return "it holds only a Keras model's weights, and no config.json; unzip it and give model.weights.h5"
    if program := program_among(names):
        return f"it is {program}, and no file's code is run; {LOG_IT}"
    return ARCHIVE


def by_content(data: bytes) -> str:
    """What binary data is, given that it is no graph."""
    if data.endswith(_CHECKPOINT_INDEX_FOOTER):
        return CHECKPOINT
    keys = [(field.number, field.wire_type) for field in islice(wire.fields(data), 8)]
    if keys[:3] == [(number, wire.VARINT) for number in (1, 2, 3)]:
        return "it is a SavedModel's fingerprint; give the folder that holds it"
    if keys[:1] == [(1, wire.VARINT)] and (_ONNX_GRAPH_FIELD, wire.DELIMITED) in keys:
        return ONNX
    formats = "GraphDef, MetaGraphDef, SavedModel, event file, Keras model or checkpoint"
    return f"it is not a {formats}{why_not(data)}"
