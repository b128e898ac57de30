"""Whatever the bytes, the result is a sound graph or a one-line VarhideError."""

import copy
import io
import itertools
import json
import subprocess
import sys
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.keras.files import from_archive, from_json, from_metadata, is_metadata
from tb_varhide.model.stored import LAYER_ATTR


def layer(name, *sources, class_name="Dense", **config):
    return {
        "class_name": class_name,
        "config": {"name": name, **config},
        "inbound_nodes": [[[source, call, 0, {}]] for source, call in sources],
    }


def model(*layers, output, name="model"):
    start = layer("x", class_name="InputLayer", batch_input_shape=[None, 2])
    wiring = {"layers": [start, *layers], "input_layers": [["x", 0, 0]], "output_layers": [[*output, 0]]}
    return layer(name, class_name="Functional", **wiring)


def called_twice(inner):
    name = inner["config"]["name"]
    calls = layer(name, ("x", 0), (name, 1))["inbound_nodes"]
    return model({**inner, "inbound_nodes": calls}, output=(name, 2))


def zipped(text, name="config.json", method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        archive.writestr(zipfile.ZipInfo(name), text, method)
    return buffer.getvalue()


SMALL = model(layer("dense", ("x", 0)), output=("dense", 0))


def check_sound_or_refused(read, data):
    try:
        graph = read(data)
    except VarhideError as error:
        assert "\n" not in str(error)
        return
    seen = set()
    for node in graph.graph_def.node:
        assert node.name not in seen
        assert {text.partition(":")[0] for text in node.input} <= seen
        seen.add(node.name)
        assert node.op in ("InputLayer", "Weight") or node.attr[LAYER_ATTR].s.decode() in seen
    graph.graph_def.SerializeToString()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"\xff\xfe\xfd", "bad JSON"),
        ("[]", "not an object"),
        ('{"name": "package"}', "no class_name"),
        ("[" * 100_000, "nested more than"),
        ('{"a":' * 200 + "1" + "}" * 200, "nested more than"),
        (json.dumps(model(layer("a", ("gone", 0)), output=("a", 0))), "'gone'"),
        (json.dumps(model(layer("a", ("b", 0)), layer("b", ("a", 0)), output=("a", 0))), "loop"),
        (json.dumps(model(layer("x", ("x", 0)), output=("x", 0))), "same name"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_message_names_the_cause(text, cause):
    with pytest.raises(VarhideError, match=cause):
        from_json(text)


@pytest.mark.parametrize("core", [SMALL, model(output=("x", 0))], ids=["layer", "pass-through"])
def test_exponential_nesting_is_refused(core):
    for _ in range(28):
        core = called_twice(core)
    with pytest.raises(VarhideError, match="expands to more than"):
        from_json(json.dumps(core))


@pytest.mark.parametrize("kind", ["Functional", "Sequential", "TimeDistributed"])
def test_models_nest_as_deep_as_the_limit_says(kind):
    def around(inner):
        if kind == "Functional":
            return model({**inner, "inbound_nodes": [[["x", 0, 0, {}]]]}, output=("model", 0))
        return layer(
            "model", class_name=kind, **({"layers": [inner]} if kind == "Sequential" else {"layer": inner})
        )

    core = layer("model")
    for _ in range(limits.MAX_NESTING):
        core = around(core)
    assert from_json(json.dumps(core)).graph_def.node[-1].name.count("/") >= limits.MAX_NESTING - 1
    with pytest.raises(VarhideError, match=f"nested more than {limits.MAX_NESTING}"):
        from_json(json.dumps(around(core)))


def test_the_size_of_the_result_is_bounded(monkeypatch):
    text = json.dumps(called_twice(called_twice(SMALL)))
    monkeypatch.setattr(limits, "MAX_BYTES", from_json(text).graph_def.ByteSize() // 2)
    with pytest.raises(VarhideError, match="bytes"):
        from_json(text)


def test_a_long_chain_needs_no_recursion():
    chain = [layer(f"n{i}", (f"n{i - 1}" if i else "x", 0)) for i in range(3000)]
    graph = from_json(json.dumps(model(*reversed(chain), output=("n2999", 0))))
    assert [node.name for node in graph.graph_def.node] == ["x", *(f"n{i}" for i in range(3000))]


def test_a_layers_name_makes_no_port_and_no_scope_within_a_sibling():
    names = ["x", "a/b", "a", "a_b", "^a:1", "g/h", "/i//j/"]
    chain = [layer(name, (source, 0)) for source, name in itertools.pairwise(names)]
    nodes = from_json(json.dumps(model(*chain, output=(names[-1], 0)))).graph_def.node
    assert [node.name for node in nodes] == ["x", "a_b_1", "a", "a_b", "_a_1", "g/h", "_i_/j_"]
    assert [node.attr["name"].s.decode() for node in nodes] == names


def test_config_is_bounded_and_cannot_pose_as_an_annotation():
    config = {"_varhide_original_name": "x", "words": ["word"] * 9999} | {f"k{i}": i for i in range(9999)}
    graph = from_json(json.dumps(model(layer("a", ("x", 0), **config), output=("a", 0))))
    node = graph.graph_def.node[-1]
    assert "_varhide_original_name" not in node.attr
    assert node.ByteSize() < 10_000


def test_equal_ids_do_not_merge_layers_of_different_names():
    first, second = ({**layer(name), "shared_object_id": 0} for name in "ab")
    nodes = from_json(json.dumps({"class_name": "Sequential", "config": [first, second]})).graph_def.node
    assert [node.attr[LAYER_ATTR].s for node in nodes] == [b"a", b"b"]


@pytest.mark.parametrize("key", ["shared_object_id", "_varhide_identity"])
def test_no_id_makes_a_model_hold_itself(key):
    core = layer("a")
    for _ in range(3):
        core = {**layer("m", class_name="Sequential", layers=[core]), key: "1"}
    assert [node.name for node in from_json(json.dumps(core)).graph_def.node] == ["m/m/a"]


def test_a_sequential_whose_config_is_a_bare_list():
    graph = from_json(json.dumps({"class_name": "Sequential", "config": [layer("a"), layer("b")]}))
    assert [(node.name, node.input) for node in graph.graph_def.node] == [("a", []), ("b", ["a"])]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"PK\x03\x04", "not a readable"),
        (zipped("{}", name="other.json"), "no config.json"),
        (zipped("{}", method=zipfile.ZIP_BZIP2), "neither stored nor deflated"),
        (zipped(" " * 2_000_000), "larger than"),
    ],
    ids=["truncated", "other zip", "bzip2", "bomb"],
)
def test_bad_archives(data, cause, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UPLOAD_BYTES", 1_000_000)
    with pytest.raises(VarhideError, match=cause):
        from_archive(data)


def test_other_bytes_are_not_metadata():
    for data in b"", b"_tf_keras_", json.dumps(SMALL).encode():
        assert not is_metadata(data)
        with pytest.raises(VarhideError, match="keras_metadata"):
            from_metadata(data)


def test_reading_imports_neither_tensorflow_nor_keras():
    script = (
        "import sys; from tb_varhide.frameworks.keras.files import from_json; from_json(sys.argv[1]);"
        "assert not {'tensorflow', 'keras', 'tf_keras'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script, json.dumps(SMALL)], check=True)


def keras3_call(*history):
    tensor = {"class_name": "__keras_tensor__", "config": {"shape": [None, 2], "keras_history": [*history]}}
    return {"args": [tensor], "kwargs": {}}


STACK = layer("stack", class_name="Sequential", layers=[layer("in", class_name="InputLayer"), layer("a")])
KERAS3 = model(
    {**STACK, "inbound_nodes": [keras3_call("x", 0, 0)], "shared_object_id": 1},
    {**SMALL, "inbound_nodes": [keras3_call("stack", 0, 0), keras3_call("model", 0, 0)]},
    output=("model", 2),
)
WORDS = st.sampled_from(
    [
        *(
            "x",
            "model",
            "dense",
            "InputLayer",
            "Sequential",
            "__tuple__",
            "__keras_tensor__",
            "\ud800",
            "a\n",
        ),
        *("class_name", "config", "layers", "name", "args", "kwargs", "shared_object_id", "_CONSTANT_VALUE"),
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 3) | st.sampled_from([2**70, 1.5, ""]) | WORDS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)


def slots(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [slot for key in keys for slot in [(value, key), *slots(value[key])]]


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(st.sampled_from([called_twice(SMALL), KERAS3]), st.data())
def test_mutated_models(original, data):
    document = copy.deepcopy(original)
    for _ in range(data.draw(st.integers(1, 3))):
        places = slots(document)
        positions = st.integers(0, len(places) - 1)
        (holder, key), (other, other_key) = places[data.draw(positions)], places[data.draw(positions)]
        holder[key] = copy.deepcopy(data.draw(VALUES | st.just(other[other_key])))
    check_sound_or_refused(from_archive, zipped(json.dumps(document)))


def test_an_archive_with_any_one_byte_damaged():
    data = zipped(json.dumps(SMALL))
    for position in range(len(data)):
        for mask in 0x01, 0xFF:
            damaged = bytearray(data)
            damaged[position] ^= mask
            check_sound_or_refused(from_archive, bytes(damaged))
