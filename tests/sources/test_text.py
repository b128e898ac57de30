"""The fast parser against `text_format`, which defines the format."""

import math
import struct

import pytest
from google.protobuf import text_format
from hypothesis import given, settings
from hypothesis import strategies as st
from tensorboard.compat.proto.attr_value_pb2 import AttrValue
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef

from tb_varhide.errors import VarhideError
from tb_varhide.sources import open_source, text
from tb_varhide.sources.protos import SavedModel
from tb_varhide.sources.writing import graph_text

pytestmark = pytest.mark.filterwarnings("ignore:.*invalid.* escape sequence")
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def few(strategy):
    return st.lists(strategy, max_size=3)


def some(**fields):
    return st.fixed_dictionaries({}, optional=fields)


def one(**fields):
    return st.one_of([st.fixed_dictionaries({name: value}) for name, value in fields.items()])


def reals(width):
    return st.floats(width=width, allow_nan=False) | st.just(math.nan)


strings = st.text("ab\\\"'\n\r\t#{}<>: é\u2028😀0x7u", max_size=6)
blobs = st.binary(max_size=8) | strings.map(str.encode)
int64s = st.integers(-(2**63), 2**63 - 1)
dtypes = st.sampled_from([0, 1, 9, 20, 101, 99])
tensors = some(
    dtype=dtypes,
    tensor_shape=some(dim=few(some(size=int64s)), unknown_rank=st.booleans()),
    tensor_content=blobs,
    float_val=few(reals(32)),
    double_val=few(reals(64)),
    int_val=few(st.integers(-(2**31), 2**31 - 1)),
    uint32_val=few(st.integers(0, 2**32 - 1)),
    uint64_val=few(st.integers(0, 2**64 - 1)),
    bool_val=few(st.booleans()),
)
attr_values = one(
    s=blobs,
    i=int64s,
    f=reals(32),
    b=st.booleans(),
    type=dtypes,
    tensor=tensors,
    list=some(s=few(blobs), type=few(dtypes)),
    func=some(name=strings),
).map(lambda fields: AttrValue(**fields))
nodes = some(
    name=strings, op=strings, input=few(strings), attr=st.dictionaries(strings, attr_values, max_size=3)
)
functions = some(
    node_def=few(nodes),
    ret=st.dictionaries(strings, strings, max_size=2),
    resource_arg_unique_id=st.dictionaries(st.integers(0, 20), st.integers(0, 2), max_size=2),
)
graphs = some(node=few(nodes), library=some(function=few(functions)), version=st.integers(-1, 1)).map(
    lambda fields: GraphDef(**fields)
)

ODD_VALUES = [
    *["010", "0x1f", "-0", "+1", "1_0", "1.", ".5", "1f", "1e400", "3.5e38", "3.40282347e+38", "1e-60", "٣"],
    *["NaN", "Infinity", "True", "t", "2147483648", "-1", "9" * 20, "DT_NONE", "[1, 2]", "[]", "{}", ""],
    *[
        "'a'",
        '"a" "b"',
        '"a"b"',
        '"\\x4"',
        '"\\400"',
        '"\\1"',
        '"\\u00e9"',
        '"é\\n"',
        '"\\\\"',
        '"\\"',
        '"\\377"',
    ],
]
LINE_EDITS = [
    lambda line: [],
    lambda line: [line, line],
    lambda line: [line.strip()],
    lambda line: [f"  {line}"],
    lambda line: [f"{line},"],
    lambda line: [line, ";"],
    lambda line: [line, '"more"'],
    lambda line: [f"{line} # }}", "", "# {"],
    lambda line: [line, "}"],
    lambda line: [line.replace("{", "<")],
    lambda line: [line.replace(": ", " ")],
    lambda line: [line, line[: len(line) - len(line.lstrip())] + "i: 3"],
    *[lambda line, value=value: [f"{line.partition(':')[0]}: {value}"] for value in ODD_VALUES],
]


def exact(message):
    """Bytes tell NaNs and zeros of either sign apart."""
    return message.SerializeToString(deterministic=True)


def assert_agrees(content, message_type=GraphDef):
    warnings = []
    try:
        try:
            expected, drops = text_format.Parse(content, message_type()), False
        except text_format.ParseError as error:
            if "has no field named" not in str(error):
                raise
            expected, drops = text_format.Parse(content, message_type(), allow_unknown_field=True), True
    except (text_format.ParseError, ValueError) as error:
        line = getattr(error, "_line", None) or r"\d+"
        with pytest.raises(VarhideError, match=f"^line {line}[,:]"):
            text.parse(content, message_type, warnings.append)
    else:
        assert exact(text.parse(content, message_type, warnings.append)) == exact(expected)
        assert bool(warnings) == drops


@seeded
@given(graphs, st.booleans())
def test_agrees_on_what_text_format_prints(graph, as_utf8):
    assert_agrees(text_format.MessageToString(graph, as_utf8=as_utf8))


@settings(seeded, max_examples=400)
@given(graphs, st.lists(st.tuples(st.integers(0, 999), st.sampled_from(LINE_EDITS)), min_size=1, max_size=2))
def test_agrees_on_edited_text(graph, edits):
    lines = graph_text(graph).decode().split("\n")
    for position, edit in edits:
        index = position % len(lines)
        lines[index : index + 1] = edit(lines[index]) or [""]
    assert_agrees("\n".join(lines))


def test_agrees_on_every_edit_of_every_kind_of_line():
    tensor = {"dtype": 1, "float_val": [1], "double_val": [1], "int_val": [1], "bool_val": [True]}
    attrs = {"a": AttrValue(tensor=tensor), "b": AttrValue(s=b"x")}
    graph = GraphDef(node=[{"name": "n", "attr": attrs}], versions={"producer": 1}, version=1)
    lines = graph_text(graph).decode().split("\n")
    for index, line in enumerate(lines):
        for edit in LINE_EDITS:
            assert_agrees("\n".join([*lines[:index], *edit(line), *lines[index + 1 :]]))


def like_nodes(count):
    """Their strings have the same lengths. 37 is the byte of `%`."""
    attrs = {"a": AttrValue(i=37), "b": AttrValue(list={"s": [b"%s", b"x"]})}
    return GraphDef(
        node=[{"name": f"n{n:02}", "op": "Add", "input": ["%d"], "attr": attrs} for n in range(count)]
    )


def test_agrees_on_every_edit_after_many_like_nodes():
    before, lines = graph_text(like_nodes(12)).decode(), graph_text(like_nodes(1)).decode().split("\n")
    same_length = [lambda line, odd=odd: [line.replace("n00", f"n{odd}0")] for odd in "\n\r\0\\'\"é#"]
    for index, line in enumerate(lines):
        for edit in [*LINE_EDITS, *same_length]:
            assert_agrees(before + "\n".join([*lines[:index], *edit(line), *lines[index + 1 :]]))


def test_agrees_on_many_nodes_with_the_same_edit():
    nodes = [graph_text(GraphDef(node=[node])).decode().split("\n") for node in like_nodes(12).node]
    for index in range(len(nodes[0])):
        for edit in LINE_EDITS:
            edited = ([*lines[:index], *edit(lines[index]), *lines[index + 1 :]] for lines in nodes)
            assert_agrees("".join(map("\n".join, edited)))


def test_unknown_field_with_a_long_name():
    assert_agrees(f"node {{\n  {'w' * 200}: 1\n}}\n")


@seeded
@given(graphs)
def test_printed_text_parses_back_exactly(graph):
    printed = graph_text(graph, warn=pytest.fail).decode("ascii")
    assert exact(text_format.Parse(printed, GraphDef())) == exact(graph)
    assert exact(text.parse(printed, GraphDef, pytest.fail)) == exact(graph)


@pytest.mark.parametrize("bits", [0x7F7FFFFF, 0xFF7FFFFF, 0x80000000, 1, 0x3DCCCCCD, 0x4B800001, 0x7FC00000])
def test_floats_at_the_edges(bits):
    (value,) = struct.unpack("<f", struct.pack("<I", bits))
    graph = GraphDef(node=[{"attr": {"x": AttrValue(f=value)}}])
    assert exact(text_format.Parse(graph_text(graph, warn=pytest.fail), GraphDef())) == exact(graph)


def test_printing_does_not_depend_on_the_order_of_attrs():
    first, second = GraphDef(node=[{}]), GraphDef(node=[{}])
    for graph, keys in (first, "abcdefgh"), (second, "hgfedcba"):
        for key in keys:
            graph.node[0].attr[key].f = 0.1
    assert graph_text(first) == graph_text(second) == text_format.MessageToBytes(first)


@pytest.mark.parametrize(
    ("attr", "loss"),
    [(b"\xf8\x06\x01", "fields"), (b"\x25\x01\x00\xc0\x7f", "NaN"), (b"\x25\x00\x00\xc0\xff", "NaN")],
    ids=["unknown field", "payload", "sign"],
)
def test_what_text_cannot_hold_is_a_warning(attr, loss):
    graph = GraphDef(node=[{"name": "n"}])
    graph.node[0].attr["x"].MergeFromString(attr)
    before, warnings = exact(graph), []
    assert b'name: "n"' in graph_text(graph, warn=warnings.append)
    (warning,) = warnings
    assert loss in warning and "binary" in warning
    assert exact(graph) == before


@pytest.mark.parametrize(
    ("path", "message_type"),
    [("tf1.15/synchronization.meta", MetaGraphDef), ("keras3/saved_model/saved_model.pb", SavedModel)],
)
def test_printed_files_never_need_the_slow_parser(path, message_type, logs, monkeypatch):
    message = message_type.FromString((logs / path).read_bytes())
    message.DiscardUnknownFields()
    printed = f"# A comment.\n\n{text_format.MessageToString(message)}"
    expected = text_format.Parse(printed, message_type())
    slow_lines = []
    monkeypatch.setattr(text_format, "ParseLines", lambda lines, *_, **__: slow_lines.extend(lines))
    assert text.parse(printed, message_type, pytest.fail) == expected
    assert not any(slow_lines)


@pytest.mark.parametrize("indent", ["  ", "\t"])
def test_progress_rises_to_one(indent, logs, tmp_path):
    graph = open_source(logs / "tf2.1/sequential_shared").select().load().graph_def
    (tmp_path / "graph").write_bytes(graph_text(graph).replace(b"\n  ", f"\n{indent}".encode()))
    fractions = []
    assert open_source(tmp_path / "graph", progress=fractions.append).select().load().graph_def == graph
    assert len(fractions) > 2 and fractions == sorted(fractions) and fractions[0] > 0 and fractions[-1] == 1
