import shutil
from dataclasses import replace

import pytest
from tensorboard.compat.proto.variable_pb2 import VariableDef

from tb_varhide.errors import VarhideError
from tb_varhide.model.facts import VARIABLE_ATTR, encode_facts
from tb_varhide.sources import VariableFacts, open_bytes, open_source
from tb_varhide.sources.protos import SavedModel


@pytest.fixture
def saved_model(logs):
    return SavedModel.FromString((logs / "keras3/saved_model/saved_model.pb").read_bytes())


def as_an_older_version_wrote_it(meta_graph):
    meta_graph.graph_def.versions.producer = 21
    for key in "variables", "trainable_variables":
        items = meta_graph.collection_def[key].bytes_list.value
        names = [VariableDef.FromString(item).variable_name for item in items]
        items[:] = [VariableDef(variable_name=name).SerializeToString() for name in names]


def test_variable_defs(meta_graph, read):
    assert read(meta_graph.SerializeToString()).variables == {
        "meter/scale": VariableFacts("meter/scale", (), "float32", True, "AUTO", "NONE"),
        "meter/total": VariableFacts("meter/total", (), "float32", False, "ON_READ", "SUM"),
    }


def test_shards(logs):
    variables = open_source(logs / "tf1.15/partitioned").select().load().variables
    assert [(facts.shard_of, facts.shape) for facts in variables.values()] == [("lookup/table", (10, 4))] * 3


def test_what_an_old_file_does_not_state_is_unknown(meta_graph, read):
    as_an_older_version_wrote_it(meta_graph)
    assert read(meta_graph.SerializeToString()).variables == {
        "meter/scale": VariableFacts("meter/scale", (), "float32", trainable=True),
        "meter/total": VariableFacts("meter/total", (), "float32", trainable=False),
    }
    del meta_graph.collection_def["trainable_variables"]
    assert [facts.trainable for facts in read(meta_graph.SerializeToString()).variables.values()] == [
        None
    ] * 2


def test_damaged_collection_is_named(meta_graph, refusal):
    meta_graph.collection_def["variables"].bytes_list.value.append(b"\xff")
    assert "item 2 of the collection 'variables'" in refusal(meta_graph.SerializeToString())


def test_attached_facts_are_read(small_graph, read):
    facts = VariableFacts(name="real/name", trainable=False)
    handle = next(node for node in small_graph.node if node.op == "VarHandleOp")
    handle.attr[VARIABLE_ATTR].s = encode_facts(facts)
    assert read(small_graph.SerializeToString()).variables == {handle.name: facts}


def test_saved_model_folder(logs):
    folder = logs / "keras2/saved_model"
    source = open_source(folder, warn=pytest.fail)
    serving, whole, layers = source.graphs(".")
    assert [serving.name, whole.name, layers.kind] == ["serving_default", "whole graph", "layers"]
    assert (serving.load().outputs, whole.load().outputs) == (("StatefulPartitionedCall:0",), ())
    assert source.files == (folder / "saved_model.pb", folder / "keras_metadata.pb") and not source.is_logdir
    variables = serving.load().variables
    assert len(variables) == 8
    assert variables["dense/kernel"] == VariableFacts("dense/kernel", (3, 4), "float32", True, "AUTO", "NONE")
    mean = variables["batch_normalization/moving_mean"]
    assert (mean.trainable, mean.synchronization, mean.aggregation) == (False, "ON_READ", "MEAN")


def test_damaged_keras_metadata_leaves_the_op_graphs(logs, tmp_path):
    shutil.copy(logs / "keras2/saved_model/saved_model.pb", tmp_path)
    (tmp_path / "keras_metadata.pb").write_bytes(b"\x01\x02")
    warnings = []
    assert [entry.kind for entry in open_source(tmp_path, warn=warnings.append).graphs(".")] == ["ops"] * 2
    assert len(warnings) == 1 and "keras_metadata.pb" in warnings[0]


def test_signatures_share_the_untouched_graph(saved_model):
    source = open_bytes(saved_model.SerializeToString(), "input")
    assert [entry.signature for entry in source.graphs(".")] == ["serving_default", "serve", None]
    model = source.select(signature="serve").load()
    assert model.outputs == ("StatefulPartitionedCall:0",)
    assert model.graph_def == saved_model.meta_graphs[0].graph_def
    with pytest.raises(
        VarhideError, match="no signature 'predict'; the signatures are 'serving_default', 'serve'"
    ):
        source.select(signature="predict")


def test_sparse_and_composite_outputs(meta_graph, read):
    outputs = meta_graph.signature_def["predict"].outputs
    outputs["a"].composite_tensor.components.add(name="ragged:0")
    outputs["b"].coo_sparse.values_tensor_name = "values:0"
    assert read(meta_graph.SerializeToString()).outputs == ("ragged:0", "values:0")


def test_several_meta_graphs_open_on_the_served_one(saved_model, meta_graph):
    meta_graph.meta_info_def.tags.append("train")
    both = SavedModel(meta_graphs=[meta_graph, saved_model.meta_graphs[0]])
    source = open_bytes(both.SerializeToString(), "input")
    assert source.select().name == "serve/serving_default"
    assert source.select(tag="train").load().graph_def == meta_graph.graph_def


def test_variable_that_no_signature_uses_is_matched_by_name(saved_model, read):
    name = "seed_generator/seed_generator_state"
    facts = read(saved_model.SerializeToString()).variables[name]
    assert (facts.name, facts.shape, facts.trainable) == (name, (2,), False)


def test_repeated_names_as_tensorflow_saves_them(tmp_path):
    tf = pytest.importorskip("tensorflow")
    module = tf.Module()
    module.used = [tf.Variable([1.0], name="v", trainable=trainable) for trainable in (True, False)]
    module.unused = [tf.Variable([1, 2], name="u", trainable=trainable) for trainable in (True, False)]
    module.alone = tf.Variable([1.0] * 3, name="v", trainable=False)
    serve = tf.function(lambda x: x * module.used[1] + module.used[0]).get_concrete_function(tf.zeros(1))
    tf.saved_model.save(module, str(tmp_path), signatures=serve)

    model = open_source(tmp_path).select().load()
    call = next(node for node in model.graph_def.node if f"{node.name}:0" in model.outputs)
    frozen = VariableFacts("v", (1,), "float32", False, "AUTO", "NONE")
    assert [model.variables[name] for name in call.input[1:]] == [frozen, replace(frozen, trainable=True)]
    others = [facts for name, facts in model.variables.items() if name not in call.input]
    undecided = VariableFacts("u", (2,), "int32", None, "AUTO", "NONE")
    assert sorted(others, key=repr) == [undecided, undecided, replace(frozen, shape=(3,))]
