"""Each form in which people have a file gives the graph of the clean file."""

import gzip
import io
import json
import os
import subprocess
import sys
import threading
import zipfile

import pytest
from google.protobuf import text_format
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.meta_graph_pb2 import AssetFileDef

from tb_varhide.sources import open_bytes, open_source
from tb_varhide.sources.protos import SavedModel
from tb_varhide.sources.records import read_records

RESAVED = {
    "utf-8 mark": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: f"# note\n{text}".replace("\n", "\r").encode(),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "utf-16 unmarked": lambda text: text.encode("utf-16-le"),
    "utf-32": lambda text: text.encode("utf-32"),
    "comments": lambda text: ("# library {\n\n" + text.replace("{\n", '{  # it\'s "}"\n')).encode(),
    "latin-1 comment": lambda text: f"# modèle\n{text}".encode("latin-1"),
    "angle brackets": lambda text: text.replace("{\n", "<\n").replace("}\n", ">\n").encode(),
    "colons": lambda text: text.replace(" {\n", ": {\n").encode(),
    "one line": lambda text: " ".join(line.strip() for line in text.split("\n")).encode(),
    "tabs": lambda text: text.replace("\n  ", "\n\t").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "end-of-file mark": lambda text: f"{text}\x1a".encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip in two members": lambda text: gzip.compress(text[:99].encode()) + gzip.compress(text[99:].encode()),
}


@pytest.fixture(params=["graphdef", "metagraph", "savedmodel"])
def form(request, meta_graph):
    saved_model = SavedModel(saved_model_schema_version=1, meta_graphs=[meta_graph])
    messages = {"graphdef": meta_graph.graph_def, "metagraph": meta_graph, "savedmodel": saved_model}
    return request.param, messages[request.param]


@pytest.fixture
def keras_json(event_file):
    with event_file("keras3/generator_twice_fit").open("rb") as stream:
        events = [Event.FromString(record) for _, record in read_records(stream, pytest.fail)]
    values = [value for event in events for value in event.summary.value]
    return next(value.tensor.string_val[0] for value in values if value.tag == "keras")


@pytest.mark.parametrize("encode", [lambda m: m.SerializeToString(), text_format.MessageToBytes])
def test_format_is_told_from_content_or_given(form, encode, small_graph, read):
    name, message = form
    for model in (
        read(encode(message)),
        read(encode(message), format=name),
        read(gzip.compress(encode(message))),
    ):
        assert model.graph_def == small_graph
        assert bool(model.variables) == (name != "graphdef")


@pytest.mark.parametrize("resave", RESAVED.values(), ids=RESAVED)
def test_text_as_editors_save_it(form, resave, small_graph, read):
    assert read(resave(text_format.MessageToString(form[1]))).graph_def == small_graph


def test_a_stray_byte_in_a_string_is_kept(read):
    graph = read(b'node { name: "n" attr { key: "s" value { s: "caf\xe9a" } } }').graph_def
    assert graph.node[0].attr["s"].s == b"caf\xe9a"


def test_one_node_and_a_library_is_not_taken_for_a_meta_graph(read):
    function = {"signature": {"name": "f"}, "node_def": [{"name": "inner", "op": "NoOp"}]}
    graph = GraphDef(node=[{"name": "call", "op": "f"}], library={"function": [function]})
    assert read(graph.SerializeToString()).graph_def == graph


def test_meta_graph_without_its_header(meta_graph, read):
    meta_graph.ClearField("meta_info_def")
    assert read(meta_graph.SerializeToString()).graph_def == meta_graph.graph_def


@pytest.mark.parametrize("length", [9, 10, 13, 32, 35, 91, 123, 300, 5000])
def test_binary_graph_whose_lengths_look_like_text(length, read):
    for name in "n" * length, "n" * (length - 8):
        graph = GraphDef(node=[{"name": name, "op": "NoOp"}])
        assert read(graph.SerializeToString()).graph_def == graph


def test_given_format_opens_what_cannot_be_verified(read, refusal):
    graph = GraphDef(node=[{"name": "no_op_field"}])
    assert "not a GraphDef" in refusal(graph.SerializeToString())
    assert read(graph.SerializeToString(), format="graphdef").graph_def == graph


def test_fields_of_a_newer_tensorflow_are_dropped_with_one_warning(small_graph):
    text = text_format.MessageToString(small_graph).replace("\n  op:", "\n  future { level: 3 }\n  op:")
    warnings = []
    source = open_bytes(f"header {{ meta_graphs: 1 }}\n{text}".encode(), "new.pbtxt", warn=warnings.append)
    assert source.select().load().graph_def == small_graph
    (warning,) = warnings
    assert warning.startswith("new.pbtxt: line 1: GraphDef has no field 'header'") and "dropped" in warning


def test_text_meta_graph_with_an_expanded_asset(meta_graph, read):
    meta_graph.collection_def["saved_model_assets"].any_list.value.add().Pack(AssetFileDef(filename="words"))
    text = text_format.MessageToString(meta_graph).replace("/tensorboard.", "/tensorflow.")
    assert "[type.googleapis.com/tensorflow.AssetFileDef]" in text
    assert read(text.encode()).graph_def == meta_graph.graph_def


def test_keras_forms(keras_json, logs, read):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("config.json", keras_json)
    expected = open_source(logs / "keras3/generator_twice_fit").select().load()
    assert expected.kind == "layers"
    indented = json.dumps(json.loads(keras_json), indent=2)
    for data in keras_json, indented.encode("utf-16"), indented.encode("utf-8-sig"), archive.getvalue():
        assert read(data).graph_def.node[1:] == expected.graph_def.node[1:]  # the first has the notes
    assert read((logs / "keras2/saved_model/keras_metadata.pb").read_bytes()).kind == "layers"


@pytest.mark.parametrize("name", ["GRAPH.PBTXT", "graph", "mon modèle (1).meta"])
def test_file_name_does_not_matter(name, tmp_path, small_graph):
    (tmp_path / name).write_bytes(small_graph.SerializeToString())
    source = open_source(str(tmp_path / name))
    assert source.select().load().graph_def == small_graph
    assert (source.files, source.is_logdir, source.runs()) == ((tmp_path / name,), False, ["."])


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_named_pipe(tmp_path, event_file):
    file, pipe = event_file("tf1.15/towers"), tmp_path / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=[gzip.compress(file.read_bytes())], daemon=True).start()
    assert open_source(pipe).select().load() == open_source(file).select().load()


def test_standard_input(monkeypatch, small_graph):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(small_graph.SerializeToString())))
    source = open_source("-")
    assert source.select().load().graph_def == small_graph
    assert source.files == ()


def test_reading_an_op_graph_imports_nothing_slow(logs):
    script = (
        "import sys, tb_varhide.sources.provider, tb_varhide.sources.writing, tb_varhide.sources as s\n"
        "s.open_source(sys.argv[1]).select().load()\n"
        "print({'tensorflow', 'keras', 'networkx'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, logs / "tf1.15/towers"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "set()\n"
