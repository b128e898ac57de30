import gzip
import io
import json
import struct
import subprocess
import sys

import pytest
from google.protobuf import text_format
from google.protobuf.internal import api_implementation
from tensorboard.compat.proto.attr_value_pb2 import AttrValue
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide import limits, restore, rewrite
from tb_varhide.errors import VarhideError
from tb_varhide.event_files import checksum, event_file, op_graph_event
from tb_varhide.model.binary_form import graph_bytes
from tb_varhide.model.stored import ModelGraph
from tb_varhide.rewriting import analyze_original
from tb_varhide.sources import open_source
from tb_varhide.sources.text.scalars import varint
from tb_varhide.sources.wire import DELIMITED
from tb_varhide.sources.writing import graph_text
from tb_varhide.view import Viewer, ViewState

UNDER_A_CAP = """
import json, resource, sys
from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.sources import open_source

vars(limits).update(json.loads(sys.argv[2]))
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 100 * 2**20,) * 2)
try:
    open_source(sys.argv[1]).select()
except VarhideError as error:
    print(error)
"""

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="caps memory with RLIMIT_AS")


def refusal_in_100_megabytes(path, **lower_limits):
    command = [sys.executable, "-c", UNDER_A_CAP, path, json.dumps(lower_limits)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def sparse_file(path, start, size):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)
    return path


@needs_linux
def test_gzip_bomb(tmp_path):
    (tmp_path / "bomb").write_bytes(gzip.compress(bytes(2**24)) * 17)
    message = refusal_in_100_megabytes(tmp_path / "bomb", MAX_BYTES=2**28)
    assert "decompressed, it is larger than the limit" in message


@needs_linux
@pytest.mark.parametrize(
    ("size", "cause"), [(limits.MAX_BYTES + 1, "larger than the limit"), (2**29, "not enough memory")]
)
def test_huge_file(size, cause, tmp_path, small_graph):
    file = sparse_file(tmp_path / "huge.pb", small_graph.SerializeToString(), size)
    assert cause in refusal_in_100_megabytes(file)


@needs_linux
@pytest.mark.skipif(api_implementation.Type() != "upb", reason="the C++ protobuf aborts when memory runs out")
def test_small_file_that_outgrows_memory_when_parsed(tmp_path):
    node = {"name": "n", "op": "A", "input": [""] * 10_000}
    (tmp_path / "many.pb").write_bytes(GraphDef(node=[node]).SerializeToString() * 2000)
    assert "not enough memory" in refusal_in_100_megabytes(tmp_path / "many.pb")


@needs_linux
@pytest.mark.parametrize(("length", "cause"), [(2**31, "larger than the limit"), (2**60, "cut off")])
def test_huge_record(length, cause, tmp_path):
    header = struct.pack("<Q", length)
    file = sparse_file(tmp_path / "events", header + checksum(header), 2**31 + 16)
    assert cause in refusal_in_100_megabytes(file)


def test_endless_pipe(monkeypatch):
    class Endless(io.RawIOBase):
        def readable(self):
            return True

        def readinto(self, buffer):
            return len(buffer)

    monkeypatch.setattr(limits, "MAX_BYTES", 2**22)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(Endless())))
    with pytest.raises(VarhideError, match=r"^standard input: it is larger than the limit"):
        open_source("-")


def nested_text(levels, printed):
    openings = ["node {", *["attr {", "value {", "func {"] * levels]
    lines = [("  " * depth if printed else "") + opening for depth, opening in enumerate(openings)]
    lines += [("  " * depth if printed else "") + "}" for depth in reversed(range(len(openings)))]
    return "\n".join([lines[0], '  name: "deep"', *lines[1:]]).encode()


@pytest.mark.parametrize("printed", [True, False])
def test_deep_text(printed, read, refusal):
    assert read(nested_text(33, printed)).graph_def.node[0].name == "deep"
    assert refusal(nested_text(34, printed)).startswith("input: line 102: messages are nested deeper")


def test_scopes_as_deep_as_the_limit_fold_draw_and_restore():
    def two_calls(depth):
        scope = "s/" * (depth - 1)
        calls = [
            {"name": f"{scope}{call}/MatMul", "op": "MatMul", "input": ["x", f"{scope}layer/w"]}
            for call in ("layer", "layer_1")
        ]
        weight = {"name": f"{scope}layer/w", "op": "VariableV2"}
        return GraphDef(node=[{"name": "x", "op": "Placeholder"}, weight, *calls])

    graph = two_calls(limits.MAX_SCOPE_DEPTH)
    assert restore(rewrite(graph)) == graph
    view = Viewer(analyze_original(ModelGraph(graph))).view(ViewState(depth=limits.MAX_SCOPE_DEPTH))
    assert any(box.name.endswith("layer/call_2") for box in view.boxes)
    with pytest.raises(VarhideError, match=f"more than {limits.MAX_SCOPE_DEPTH} scopes deep"):
        rewrite(two_calls(limits.MAX_SCOPE_DEPTH + 1))


def test_brackets_in_strings_and_comments_are_not_nesting(read):
    text = 'node <name: "' + '{\\"' * 200 + '" op: "A"> # ' + "{" * 200
    assert read(text.encode()).graph_def.node[0].name == '{"' * 200


def test_deep_binary(refusal):
    def field(number, data):
        return varint(number << 3 | DELIMITED) + varint(len(data)) + data

    value = AttrValue(i=1).SerializeToString()
    for _ in range(2000):
        value = field(10, field(2, field(1, b"k") + field(2, value)))
    node = field(1, b"deep") + field(2, b"Op") + field(5, field(1, b"k") + field(2, value))
    assert "nested more than 100 deep" in refusal(field(1, node))


@needs_linux
def test_too_many_nodes(tmp_path):
    one_node = GraphDef(node=[{"name": "a", "op": "B"}]).SerializeToString()
    (tmp_path / "many.pb").write_bytes(one_node * 1_500_001)
    assert "more nodes than the limit" in refusal_in_100_megabytes(tmp_path / "many.pb", MAX_NODES=1_500_000)


@pytest.mark.parametrize("count", [2_000, 2_001])
def test_the_node_limit_is_exact_in_and_out(count, monkeypatch, read, refusal):
    monkeypatch.setattr(limits, "MAX_NODES", 2_000)
    graph = GraphDef(node=[{"name": "a", "op": "B"}] * count, versions={"producer": 1})
    if count == 2_000:
        assert read(graph_bytes(graph)).graph_def == graph
        return
    assert "more nodes than the limit" in refusal(graph.SerializeToString())
    for write in graph_bytes, graph_text, op_graph_event:
        with pytest.raises(VarhideError, match="more nodes than the limit"):
            write(graph)


def constant(**tensor):
    return {"name": "c", "op": "Const", "attr": {"value": AttrValue(tensor=tensor)}}


@pytest.mark.parametrize(
    "graph",
    [
        GraphDef(node=[constant(tensor_content=bytes(range(256)) * 4)]),
        GraphDef(node=[constant(float_val=[1.0] * 200)]),
        GraphDef(library={"function": [{"node_def": [constant(tensor_content=bytes(600))]}]}),
    ],
    ids=["content", "values", "in a function"],
)
def test_text_too_large_to_read_again_is_refused_before_it_is_printed(graph, monkeypatch):
    size = len(graph_text(graph))
    monkeypatch.setattr(limits, "MAX_BYTES", size)
    assert len(graph_text(graph)) == size
    monkeypatch.setattr(limits, "MAX_BYTES", size - 1)
    with pytest.raises(VarhideError, match=r"write a \.pb file"):
        graph_text(graph)

    monkeypatch.setattr(limits, "MAX_BYTES", size // 2)
    monkeypatch.setattr(text_format, "MessageToString", lambda *_, **__: pytest.fail("it was printed"))
    with pytest.raises(VarhideError, match=r"write a \.pb file"):
        graph_text(graph)
    assert GraphDef.FromString(graph_bytes(graph)) == graph


def test_binary_too_large_to_read_again_is_refused(small_graph, monkeypatch, read):
    monkeypatch.setattr(limits, "MAX_BYTES", small_graph.ByteSize())
    assert read(graph_bytes(small_graph)).graph_def == small_graph
    with pytest.raises(VarhideError, match="larger than the limit"):
        event_file([op_graph_event(small_graph)])
    small_graph.node[0].name += "x"
    with pytest.raises(VarhideError, match="larger than the limit"):
        graph_bytes(small_graph)
