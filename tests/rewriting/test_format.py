"""Stored rewrites: those of every released format restore, and a damaged one is refused."""

import gzip
import hashlib
import struct
from pathlib import Path

import pytest
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide import VarhideError, inspect, restore, rewrite
from tb_varhide.annotations import keys
from tb_varhide.model.columns import Columns, checksum
from tb_varhide.sources import open_source
from tb_varhide.view import ViewState
from tests.support.graphs import LOGS, by_name, logged, sketch
from tests.support.views import boxes, viewer_of

# Never write these files anew: they stand for what users have stored.
STORED = Path(__file__).parent.parent / "fixtures" / "format_1"
ORIGINALS = {
    "gan_without_training.pb.gz": "tf1.15/gan_resource_variables",
    "gan.pb.gz": "tf1.15/gan_ref_variables",
    "lstm_trace.pb.gz": "keras3/siamese_lstm_traced",
    "saved_model.pb.gz": "keras3/saved_model",
    "sonnet_chained.pbtxt.gz": "tf1.15/sonnet_chained",
}


def stored(name):
    return open_source(STORED / name).select().load().graph_def


@pytest.mark.parametrize("name", ORIGINALS)
def test_format_1_restores(name):
    assert restore(stored(name)) == open_source(LOGS / ORIGINALS[name]).select().load().graph_def


def test_the_stored_files_have_every_attr_of_the_format():
    content = b"".join(gzip.decompress((STORED / name).read_bytes()) for name in ORIGINALS)
    assert {key for key in keys.ALL if key.encode() not in content} == {
        keys.FOLDS
    }  # it only tells the picture


def test_the_folds_that_were_asked_for_are_kept_for_the_picture():
    graph = sketch("test/a Placeholder\ntest_1/b Placeholder\nadd AddV2 test/a test_1/b")
    rewritten = rewrite(graph, fold_scopes={"test_1": "test"})
    assert restore(rewritten) == graph
    assert "test/call_2" in boxes(viewer_of(rewritten).view(ViewState(depth=2)))


@pytest.mark.parametrize("count", [0, 1, 1_000, 1_001, 2_500])
def test_the_checksum_of_format_1_is_the_same_at_any_size(count):
    names = [f"nœud{number}" for number in range(count)]
    columns = Columns(names, ["Identity"] * count, names[::-1], [1] * count)
    content = struct.pack(f"<{count + 1}q", *range(count + 1))
    content += "".join("\0".join(texts) + "\n" for texts in columns[:3]).encode()
    assert checksum(columns).decode() == hashlib.sha256(content).hexdigest()[:32]


def test_a_rewritten_graph_keeps_its_variables_facts():
    assert inspect(STORED / "saved_model.pb.gz").to_json() == inspect(LOGS / "keras3/saved_model").to_json()


def test_a_graph_that_was_never_rewritten_comes_back_as_a_copy():
    graph = logged("tf1.15/sonnet_once").graph_def
    assert restore(graph) == graph
    assert restore(graph) is not graph
    assert restore(rewrite(GraphDef())) == GraphDef()


def test_a_newer_format_asks_for_an_upgrade():
    graph = rewrite(logged("tf1.15/sonnet_once").graph_def)
    graph.node[0].attr[keys.FORMAT].i += 1
    with pytest.raises(VarhideError, match="upgrade tb-varhide"):
        restore(graph)


def call(graph):
    return by_name(graph)["discriminator/call_2/fc0/MatMul"]


EDITS = {
    "first node deleted": lambda graph: graph.node.pop(0),
    "last node deleted": lambda graph: graph.node.pop(),
    "node added": lambda graph: graph.node.add(name="new", op="NoOp"),
    "nodes reordered": lambda graph: graph.node.reverse(),
    "op changed": lambda graph: setattr(call(graph), "op", "Mul"),
    "node renamed": lambda graph: setattr(call(graph), "name", "mine"),
    "input changed": lambda graph: call(graph).input.__setitem__(0, "real"),
    "annotation deleted": lambda graph: call(graph).attr.pop(keys.ORIGINAL_INPUTS),
    "annotation not text": lambda graph: setattr(call(graph).attr[keys.ORIGINAL_NAME], "s", b"\xff"),
    "removed nodes damaged": lambda graph: setattr(graph.node[0].attr[keys.REMOVED], "s", b"\xff"),
    "positions damaged": lambda graph: graph.node[0].attr[keys.REMOVED_NODES_AT].list.i.append(-1),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("function", [restore, rewrite])
def test_an_edited_graph_is_refused(edit, function):
    graph = rewrite(logged("tf1.15/gan_ref_variables").graph_def)
    EDITS[edit](graph)
    with pytest.raises(VarhideError, match="was edited"):
        function(graph)


def test_a_binary_file_that_lost_its_header_is_refused(tmp_path):
    graph = rewrite(logged("tf1.15/gan_ref_variables").graph_def)
    del graph.node[0].attr[keys.FORMAT]
    (tmp_path / "edited.pb").write_bytes(graph.SerializeToString())
    with pytest.raises(VarhideError, match="was edited"):
        inspect(tmp_path / "edited.pb")
