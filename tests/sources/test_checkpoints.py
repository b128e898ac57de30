"""Safetensors files, shards and folders, read without PyTorch. tests/stacks/pytorch has the real writers."""

import contextlib
import gzip
import json
import random

import numpy as np
import pytest

import tb_varhide
from tb_varhide import VarhideError
from tb_varhide.sources import open_bytes, open_source
from tests.support.answers import report, totals, verdict
from tests.support.checkpoints import safetensors

EMBEDDING = np.arange(40, dtype="float32").reshape(10, 4)
WEIGHTS = {
    "embed.weight": EMBEDDING,
    "layers.10.weight": -EMBEDDING[:4],
    "layers.2.weight": EMBEDDING[4:8],
    "norm.weight": np.ones(4, "float16"),
    "norm.running_mean": np.zeros(4, "float32"),
    "positions": np.arange(8),
}
PARAMETERS = 40 + 16 + 16 + 4


def saved(folder, tensors=WEIGHTS, name="model.safetensors", **metadata):
    (folder / name).write_bytes(safetensors(tensors, metadata))
    return folder / name


def test_a_file_gives_the_tree_the_shapes_and_the_counts(tmp_path):
    facts = report(saved(tmp_path))
    assert [(v["name"], v["module"], v["shape"], v["dtype"], v["kind"]) for v in facts["variables"]] == [
        ("embed.weight", "embed", [10, 4], "float32", "weight"),
        ("layers.2.weight", "layers/2", [4, 4], "float32", "weight"),
        ("layers.10.weight", "layers/10", [4, 4], "float32", "weight"),
        ("norm.running_mean", "norm", [4], "float32", "state"),
        ("norm.weight", "norm", [4], "float16", "weight"),
        ("positions", None, [8], "int64", "other"),
    ]
    assert (facts["kind"], totals(facts)) == ("weights", (0, PARAMETERS))


def test_weights_alone_say_nothing_of_calls_or_training(tmp_path):
    path = saved(tmp_path)
    facts = report(path)
    assert (facts["findings"], [spot["scope"] for spot in facts["blind_spots"]]) == ([], [""])
    assert {m["calls"] for m in facts["modules"]} | {v["training"] for v in facts["variables"]} == {None}
    assert "called" not in str(tb_varhide.inspect(path)).partition("Cannot see")[0]
    for claim in ("separate", "shared", "trains"):
        assert verdict(claim, path, "embed", "layers.2") == "cannot tell"


def test_a_tie_that_the_header_notes_is_kept(tmp_path):
    path = saved(tmp_path, **{"head.weight": "embed.weight", "format": "pt"})
    assert totals(report(path)) == (1, PARAMETERS)
    assert verdict("shared", path, "head", "embed") == "holds"
    assert verdict("separate", path, "head", "embed") == "fails"


@pytest.mark.parametrize(
    ("first", "second", "is_noted"),
    [
        (EMBEDDING, EMBEDDING, True),
        (np.tile(EMBEDDING, 99), np.tile(EMBEDDING, 99), True),
        (np.tile(EMBEDDING, 99), np.tile(EMBEDDING, 99).clip(max=38), False),
        (np.zeros((9, 9), "float32"), np.zeros((9, 9), "float32"), False),
        (np.eye(9, dtype="float32"), np.eye(9, dtype="float32"), False),
        (EMBEDDING[1], EMBEDDING[1], False),
    ],
)
def test_equal_matrices_are_noted_as_a_likely_tie(first, second, is_noted, tmp_path):
    said = tb_varhide.inspect(saved(tmp_path, {"a.weight": first, "b.weight": second}))
    assert ("a.weight and b.weight are equal where sampled" in str(said)) == is_noted
    assert totals(said.to_json()) == (0, 2 * first.size)


def sharded(folder, with_index=True):
    places = {name: f"net-0000{1 + n % 2}-of-00002.safetensors" for n, name in enumerate(WEIGHTS)}
    for shard in set(places.values()):
        saved(folder, {name: WEIGHTS[name] for name in WEIGHTS if places[name] == shard}, shard)
    if with_index:
        (folder / "net.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    return folder


@pytest.mark.parametrize(
    ("given", "with_index"), [("", True), ("", False), ("net.safetensors.index.json", True)]
)
def test_shards_are_one_checkpoint(given, with_index, tmp_path):
    assert report(sharded(tmp_path, with_index) / given) == report(saved(tmp_path))


def test_one_shard_says_that_it_is_one_and_a_missing_one_is_named(tmp_path):
    assert "shard 1 of 2" in str(tb_varhide.inspect(sharded(tmp_path) / "net-00001-of-00002.safetensors"))
    (tmp_path / "net-00002-of-00002.safetensors").unlink()
    with pytest.raises(VarhideError, match="1 of its 2 shards are missing, such as 'net-00002"):
        open_source(tmp_path)


def test_an_index_cannot_lead_out_of_its_folder(tmp_path):
    (tmp_path / "index.json").write_text(json.dumps({"weight_map": {"a": f"../{saved(tmp_path).name}"}}))
    with pytest.raises(VarhideError, match="lie beside it"):
        open_source(tmp_path / "index.json")


def test_a_folder_of_several_checkpoints_names_them(tmp_path):
    saved(tmp_path, name="best.safetensors"), saved(tmp_path, name="last.safetensors")
    with pytest.raises(VarhideError, match=r"give one of its files: 'best\.safetensors', 'last"):
        open_source(tmp_path)


def test_a_damaged_config_is_not_passed_over_in_silence(tmp_path):
    saved(tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": "llama",}')
    with pytest.warns(UserWarning, match=r"config\.json is damaged"):
        assert f"{PARAMETERS} unique parameters" in str(tb_varhide.inspect(tmp_path))


def test_a_folder_whose_model_cannot_be_built_opens_as_weights_beside_a_trainers_logs(tmp_path):
    saved(tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": "llama"}')
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs" / "events.out.tfevents.1").write_bytes(b"")
    said = str(tb_varhide.inspect(open_source(tmp_path, may_import=False).select().load().graph_def))
    assert f"{PARAMETERS} unique parameters" in said
    assert (
        "The config would give the calls and the ties too, but reading it takes PyTorch and transformers"
        in said
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"model_type": "llama", "hid', "cut off"), ('{"architecture": "resnet18"}', "give the weights")],
)
def test_a_config_that_cannot_be_used_is_not_blamed_on_keras(text, cause):
    with pytest.raises(VarhideError, match=cause):
        open_bytes(text.encode(), "config.json")


@pytest.mark.parametrize("length", [20, -1])
def test_a_cut_file_is_called_cut_off(length):
    with pytest.raises(VarhideError, match=r"^input: it is cut off"):
        open_bytes(safetensors(WEIGHTS)[:length], "input")


def test_a_file_may_be_gzipped_and_have_any_name(tmp_path):
    (tmp_path / "weights").write_bytes(gzip.compress(safetensors(WEIGHTS)))
    assert totals(report(tmp_path / "weights")) == (0, PARAMETERS)


def test_any_names_give_a_graph_that_restores(tmp_path):
    names = [
        "",
        "a",
        "a.b",
        "a.b.c",
        "a..b",
        "a/holds",
        "0.1.2",
        "0.1",
        "x:0",
        "^y.\n",
        "<b>.w",
        "h.0",
        "h.0.w",
    ]
    graph = open_source(saved(tmp_path, dict.fromkeys(names, EMBEDDING[0]))).select().load().graph_def
    assert totals(report(graph)) == (0, 4 * len(names))
    assert tb_varhide.restore(tb_varhide.rewrite(graph)) == graph


def test_a_damaged_header_gives_a_message_or_a_graph():
    whole, chance = safetensors(WEIGHTS), random.Random(0)
    for _ in range(300):
        data = bytearray(whole)
        data[chance.randrange(400)] = chance.choice(b'"{}[],:-09e.x\xff')
        with contextlib.suppress(VarhideError):
            assert open_bytes(bytes(data), "input").select().node_count
