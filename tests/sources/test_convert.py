import pytest
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.errors import VarhideError
from tb_varhide.sources.convert import as_graph_def


def test_tensorboards_graph_is_not_copied():
    graph = GraphDef()
    assert as_graph_def(graph) is graph


def test_tensorflows_objects(small_graph):
    tf = pytest.importorskip("tensorflow")
    assert as_graph_def(tf.compat.v1.GraphDef.FromString(small_graph.SerializeToString())) == small_graph
    function = tf.function(lambda x: tf.negative(x))
    concrete = function.get_concrete_function(tf.zeros(1))
    assert "Neg" in [node.op for node in as_graph_def(concrete.graph).node]
    for obj, advice in (function, "get_concrete_function"), (concrete, r"its \.graph$"):
        with pytest.raises(VarhideError, match=advice):
            as_graph_def(obj)


def test_other_objects_are_refused_with_advice(meta_graph, logs):
    for obj, advice in (meta_graph, r"its \.graph_def"), (logs, "open_source"), (None, "not NoneType$"):
        with pytest.raises(VarhideError, match=advice):
            as_graph_def(obj)
