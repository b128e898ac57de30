import pytest

from tb_varhide.model.graph import MISSING, index_graph
from tb_varhide.model.inputs import CONTROL
from tests.support.graphs import sketch

NAMES = ["a", "a:1", "^b", "b"]


@pytest.mark.parametrize(
    ("text", "source", "port"),
    [
        ("a", "a", 0),
        ("a:0", "a", 0),
        ("a:2", "a", 2),
        ("^a", "a", CONTROL),
        ("a:1", "a:1", 0),
        ("^a:1", "a:1", CONTROL),
        ("^b", "^b", 0),
        ("^^b", "^b", CONTROL),
        ("nowhere", None, 0),
        ("nowhere:3", None, 3),
        ("^nowhere", None, CONTROL),
    ],
)
def test_an_input_is_a_nodes_whole_name_before_it_is_a_port_or_a_control_edge(text, source, port):
    graph = index_graph(sketch("".join(f"{name} Const\n" for name in NAMES) + f"taker Identity {text}"))
    assert graph.tensors_into(len(NAMES)) == [(NAMES.index(source) if source else MISSING, port)]
    assert graph.input_texts(graph.names) == [text]
