import gzip
import io
import struct
import subprocess
import sys

import pytest
from google.protobuf.internal import api_implementation
from tensorboard.compat.proto.attr_value_pb2 import AttrValue
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.sources import open_source, wire
from tb_varhide.sources.records import _checksum

UNDER_A_CAP = """
import resource, sys
from tb_varhide.errors import VarhideError
from tb_varhide.sources import open_source

in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 100 * 2**20,) * 2)
try:
    open_source(sys.argv[1]).select()
except VarhideError as error:
    print(error)
"""

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="caps memory with RLIMIT_AS")


def refusal_in_100_megabytes(path):
    done = subprocess.run([sys.executable, "-c", UNDER_A_CAP, path], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def sparse_file(path, start, size):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)
    return path


@needs_linux
def test_gzip_bomb(tmp_path):
    (tmp_path / "bomb").write_bytes(gzip.compress(bytes(2**24)) * (limits.MAX_BYTES // 2**24 + 1))
    assert "decompressed, it is larger than the limit" in refusal_in_100_megabytes(tmp_path / "bomb")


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
    file = sparse_file(tmp_path / "events", header + struct.pack("<I", _checksum(header)), 2**31 + 16)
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
    assert read(nested_text(30, printed)).graph_def.node[0].name == "deep"
    assert refusal(nested_text(400, printed)).startswith("input: line 102: messages are nested deeper")


def test_brackets_in_strings_and_comments_are_not_nesting(read):
    text = 'node <name: "' + '{\\"' * 200 + '" op: "A"> # ' + "{" * 200
    assert read(text.encode()).graph_def.node[0].name == '{"' * 200


def test_deep_binary(refusal):
    def field(number, data):
        return wire.varint(number << 3 | wire.DELIMITED) + wire.varint(len(data)) + data

    value = AttrValue(i=1).SerializeToString()
    for _ in range(2000):
        value = field(10, field(2, field(1, b"k") + field(2, value)))
    node = field(1, b"deep") + field(2, b"Op") + field(5, field(1, b"k") + field(2, value))
    assert "nested more than 100 deep" in refusal(field(1, node))


@needs_linux
def test_too_many_nodes(tmp_path):
    one_node = GraphDef(node=[{"name": "a", "op": "B"}]).SerializeToString()
    (tmp_path / "many.pb").write_bytes(one_node * (limits.MAX_NODES + 1))
    assert "more nodes than the limit" in refusal_in_100_megabytes(tmp_path / "many.pb")
