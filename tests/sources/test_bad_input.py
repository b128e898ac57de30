"""What cannot be read gets one line with the file, the place and the cause."""

import bz2
import contextlib
import gzip
import io
import pickle
import random
import shutil
import tarfile
import zipfile

import pytest
from google.protobuf import text_format

from tb_varhide.errors import VarhideError
from tb_varhide.sources import FORMATS, open_bytes, open_source


def zipped(name):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr(name, b"content")
    return data.getvalue()


def tarred():
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("model/saved_model.pb"))
    return data.getvalue()


NOT_GRAPHS = {
    "empty": (b"", "empty"),
    "empty gzip": (gzip.compress(b""), "empty"),
    "blank": (b"\n# nothing\n", "holds no field"),
    "no nodes": (b"versions { producer: 27 }", "no named node"),
    "prose": (b"\nHello there\n", "line 2 starts with 'Hello'"),
    "another tool's nodes": (b'node { calculator: "Resize" }', "no named node"),
    "hdf5": (b"\x89HDF\r\n\x1a\n" + bytes(40), "HDF5 data is damaged"),
    "tflite": (b"\x1c\0\0\0TFL3" + bytes(40), "TensorFlow Lite"),
    "onnx": (b"\x08\x07\x12\x07pytorch\x1a\x031.9\x3a\x08\x0a\x06\x22\x04Relu\x42\x02\x10\x0d", "ONNX"),
    "onnx text": (b'ir_version: 7\ngraph { node { op_type: "Relu" } }', "ONNX"),
    "checkpoint list": (b'model_checkpoint_path: "model.ckpt-1"\n', "give its .meta file"),
    "pickle": (pickle.dumps({"weight": 1}), "PyTorch"),
    "torch.save": (zipped("model/data.pkl"), "PyTorch"),
    "zipped folder": (zipped("model/saved_model.pb"), "unpack it"),
    "cut-off zip": (zipped("config.json")[:-30], "cut off"),
    ".keras of weights": (zipped("model.weights.h5"), "only a Keras model's weights"),
    "tar.gz": (tarred(), "unpack it"),
    "bzip2": (bz2.compress(b"node {}"), "decompress it first"),
    "git lfs": (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    "web page": (b"\n<!DOCTYPE html>\n<html>", "raw file"),
    "other json": (b'{"rows": []}', "Keras"),
    "cut-off gzip": (gzip.compress(b"node {}" * 99)[:-9], "cut off at byte"),
    "gzip checksum": (gzip.compress(b"node {}")[:-8] + bytes(8), "damaged"),
    "cut-off utf-16": ("node {}".encode("utf-16")[:-1], "line 1"),
}


@pytest.mark.parametrize(("data", "cause"), NOT_GRAPHS.values(), ids=NOT_GRAPHS)
def test_says_what_the_file_is(data, cause):
    with pytest.raises(VarhideError, match=f"^input: .*{cause}"):
        open_bytes(data, "input", warn=lambda _: None)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("variables/variables.index", "checkpoint"),
        ("variables/variables.data-00000-of-00001", "checkpoint"),
        ("variables/variables", "checkpoint"),
        ("variables", "checkpoint"),
        ("fingerprint.pb", "give the folder"),
        ("missing.pb", "no such file"),
        ("saved_model.pb/below", "no such file"),
    ],
)
def test_other_parts_of_a_saved_model(path, cause, logs):
    with pytest.raises(VarhideError, match=f"{path}: .*{cause}"):
        open_source(logs / "keras3/saved_model" / path)


@pytest.mark.parametrize(
    "names",
    [["events.out.tfevents.1.host"], ["config.json", "metadata.json"], ["model.weights.h5", "config.json"]],
)
def test_a_git_lfs_pointer_in_a_folder(names, tmp_path):
    for name in names:
        (tmp_path / name).write_bytes(NOT_GRAPHS["git lfs"][0] if name == names[0] else b"{}")
    with pytest.raises(VarhideError, match=f"{names[0]}: it is a Git LFS pointer"):
        open_source(tmp_path).select()


def test_folder_without_a_source_names_the_files_to_give(tmp_path, logs):
    with pytest.raises(VarhideError, match=r"holds no event file or saved_model\.pb$"):
        open_source(tmp_path)
    shutil.copytree(logs / "keras3/saved_model", tmp_path / "0001")
    with pytest.raises(VarhideError, match=r"give one of its files: '0001/saved_model\.pb'"):
        open_source(tmp_path)


@pytest.mark.parametrize("format", [None, *FORMATS])
def test_random_bytes(format, refusal):
    generator = random.Random(0)
    rounds = 1 if format == "keras-h5" else 10  # each try of that format starts a process
    for size in (1, 5, 12, 100, 5000) * rounds:
        refusal(generator.randbytes(size), format=format)


def test_wrong_or_unknown_format(small_graph, refusal):
    assert "MetaGraphDef" in refusal(small_graph.SerializeToString(), format="metagraph")
    assert "not a SavedModel" in refusal(text_format.MessageToBytes(small_graph), format="savedmodel")
    assert "'graphdef'" in refusal(small_graph.SerializeToString(), format="caffe")


@pytest.mark.parametrize("path", ["tf1.15/synchronization.meta", "keras3/saved_model/saved_model.pb"])
@pytest.mark.parametrize("size", [1_000, 3_001])
def test_cut_off_binary(path, size, logs, refusal):
    assert f"cut off at byte {size}" in refusal((logs / path).read_bytes()[:size])


@pytest.mark.parametrize("format", [None, "graphdef"])
def test_damaged_binary(format, small_graph, refusal):
    small_graph.node[7].device = "MARK"
    data = small_graph.SerializeToString()
    assert "damaged" in refusal(data.replace(b"MARK", b"\xff" * 4), format=format)
    assert "damaged" in refusal(data + bytes(8), format=format)
    assert f"cut off at byte {len(data) - 1}" in refusal(data[:-1], format=format)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('  name: "again"', "multiple"),
        ('  input: "open', "quote"),
        ('  attr { key: "T" value { type: DT_FUTURE } }', "DT_FUTURE"),
        ('  attr { key: "N" value { i: 1.5 } }', "1.5"),
        ('  attr { key: "s" value { i: "' + "x" * 100_000 + '" } }', "integer"),
    ],
    ids=range(5),
)
def test_text_error_names_its_line(line, cause, meta_graph, refusal):
    for message in meta_graph.graph_def, meta_graph:
        lines = text_format.MessageToString(message).split("\n")
        index = [index for index, text in enumerate(lines) if text.lstrip().startswith("op: ")][20]
        lines.insert(index, line)
        text = refusal("\r\n".join(lines).encode())
        assert text.startswith(f"input: line {index + 1}") and cause in text


def test_cut_off_text(small_graph, refusal):
    lines = text_format.MessageToBytes(small_graph).split(b"\n")
    end = lines.index(b"  attr {", 100) + 1
    message = refusal(b"\n".join(lines[:end]))
    assert message.startswith(f"input: line {end}") and "cut off" in message


def test_control_characters_in_a_name_stay_on_one_line():
    with pytest.raises(VarhideError, match=r"^a\\nb\\x1b: it is empty$"):
        open_bytes(b"", "a\nb\x1b")


@pytest.mark.parametrize(
    "path",
    [
        "tf1.15/synchronization.meta",
        "keras3/saved_model/saved_model.pb",
        "keras2/saved_model/keras_metadata.pb",
    ],
)
def test_damage_anywhere_opens_or_is_refused(path, logs):
    original, generator = (logs / path).read_bytes(), random.Random(0)
    opened = 0
    for _ in range(150):
        data = bytearray(original)
        data[generator.randrange(len(data))] = generator.randrange(256)
        with contextlib.suppress(VarhideError):
            model = open_bytes(bytes(data), "input", warn=lambda _: None).select().load()
            assert model.graph_def.node
            opened += 1
    assert 0 < opened < 150
