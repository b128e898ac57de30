"""What PyTorch, safetensors and transformers save, against the model that was saved."""

import argparse
import json
import socket

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers
from torch import nn

import tb_varhide
from tb_varhide import VarhideError
from tests.stacks.pytorch.nets import ROWS, findings, linear, report, shared
from tests.support.answers import verdict

pytestmark = pytest.mark.filterwarnings("ignore")
SIZES = {
    "vocab_size": 99,
    "hidden_size": 16,
    "intermediate_size": 24,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}


def tied():
    model = nn.ModuleDict(
        {"embed": nn.Embedding(9, 4), "norm": nn.BatchNorm1d(4), "head": nn.Linear(4, 9, False)}
    )
    model.head.weight = model.embed.weight
    return model


def llama(**settings):
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(**SIZES | settings))


def count(facts):
    return facts["totals"]["unique_parameters"]


def in_training(model):
    optimizer = torch.optim.Adam(model.parameters())
    sum(weight.sum() for weight in model.parameters()).backward()
    optimizer.step()
    beside = {"epoch": 3, "loss": torch.ones(()), "rng_state": torch.get_rng_state(), "best": np.float64(1)}
    return {
        "model": model.state_dict(),
        "opt": optimizer.state_dict(),
        "args": argparse.Namespace(lr=1),
    } | beside


WRITERS = {
    "model.pt": lambda model, path: torch.save(model.state_dict(), path),
    "old.pth": lambda model, path: torch.save(in_training(model), path, _use_new_zipfile_serialization=False),
    "half.bin": lambda model, path: torch.save(model.bfloat16().state_dict(), path),
    "epoch=3.ckpt": lambda model, path: torch.save(in_training(model), path),
    "checkpoint.pth.tar": lambda model, path: torch.save([model.state_dict(), 3], path),
    "model.safetensors": lambda model, path: safetensors.torch.save_model(model, str(path)),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_checkpoint_keeps_its_tie(name, tmp_path):
    model = tied()
    WRITERS[name](model, tmp_path / name)
    for source in (tmp_path / name, tmp_path):
        if source.is_dir() and name in ("half.bin", "checkpoint.pth.tar"):  # a folder goes by usual names
            continue
        facts = report(source)
        assert count(facts) == sum(weight.numel() for weight in model.parameters())
        assert (shared(facts), findings(facts)) == (["embed.weight"], [])
        assert {v["dtype"] for v in facts["variables"] if v["shared"]} == {str(model.embed.weight.dtype)[6:]}
        assert verdict("shared", source, "head", "embed") == "holds"


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_a_state_dict_in_memory(device):
    with torch.device(device):
        state_dict = tied().state_dict()
    assert shared(report(state_dict)) == shared(report({"epoch": 1, "model": state_dict})) == ["embed.weight"]


def test_parts_of_one_memory_are_tied_only_if_they_are_the_same_part():
    whole = torch.rand(8, 4)
    facts = report({"a.w": whole[:4], "b.w": whole[4:], "c.w": whole[:4].t(), "d.w": whole[:, :2]})
    assert (shared(facts), count(facts)) == (["a.w"], 48)


def test_several_state_dicts_go_by_their_keys(tmp_path):
    torch.save({"nets": {"G": linear().state_dict(), "D": linear().state_dict()}}, tmp_path / "gan.pt")
    assert [module["name"] for module in report(tmp_path / "gan.pt")["modules"]] == ["G", "D"]


def test_a_tie_that_was_saved_twice_is_noted(tmp_path):
    torch.save({name: own.clone() for name, own in tied().state_dict().items()}, tmp_path / "model.pt")
    assert "embed.weight and head.weight are equal where sampled" in str(
        tb_varhide.inspect(tmp_path / "model.pt")
    )


@pytest.mark.parametrize("is_zip", [True, False])
def test_no_code_of_a_file_runs(is_zip, tmp_path):
    class Leaves:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save(
        {"w": torch.ones(2), "more": Leaves()}, tmp_path / "a.pt", _use_new_zipfile_serialization=is_zip
    )
    assert count(report(tmp_path / "a.pt")) == 2
    assert not (tmp_path / "ran").exists()


PROGRAMS = {
    "whole pickled model": lambda path: torch.save(nn.Sequential(linear()), path),
    "no file's code is run": lambda path: torch.save(linear(), path, _use_new_zipfile_serialization=False),
    "TorchScript": lambda path: torch.jit.script(linear()).save(path),
    "exported program": lambda path: torch.export.save(torch.export.export(linear(), (ROWS,)), path),
}


@pytest.mark.parametrize("what", PROGRAMS)
def test_a_program_gets_one_line_that_points_to_log_model(what, tmp_path):
    PROGRAMS[what](tmp_path / "model.pt2")
    with pytest.raises(VarhideError, match=rf"\A.*{what}.*log_model\(\)\Z"):
        report(tmp_path / "model.pt2")


@pytest.mark.parametrize("name", ["model.pt", "old.pth", "model.safetensors"])
@pytest.mark.parametrize("length", [100, 200, 300, -9])
def test_a_cut_file_is_called_cut_off(name, length, tmp_path):
    WRITERS[name](tied(), path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(VarhideError, match="cut off"):
        report(path)


def edit_config(folder, **changes):
    (folder / "config.json").write_text(
        json.dumps(json.loads((folder / "config.json").read_text()) | changes)
    )


MODELS = {
    "tied": lambda: llama(tie_word_embeddings=True),
    "untied": llama,
    "t5": lambda: transformers.T5ForConditionalGeneration(
        transformers.T5Config(vocab_size=99, d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=2)
    ),
    "experts that are saved one by one": lambda: transformers.MixtralForCausalLM(
        transformers.MixtralConfig(**SIZES, num_key_value_heads=2, num_local_experts=2)
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_folder_gives_what_the_live_model_does(name, tmp_path):
    model = MODELS[name]()
    model.save_pretrained(tmp_path, max_shard_size="8KB")
    before, live = torch.get_rng_state(), shared(report(model))
    for source in (tmp_path, tmp_path / "config.json"):
        facts = report(source)
        assert (count(facts), shared(facts), findings(facts)) == (model.num_parameters(), live, [])
    assert torch.equal(torch.get_rng_state(), before)


def test_a_tie_that_the_config_promises_in_vain(tmp_path):
    (model := llama()).save_pretrained(tmp_path)
    edit_config(tmp_path, tie_word_embeddings=True)
    facts = report(tmp_path)
    assert (count(facts), shared(facts), findings(facts)) == (model.num_parameters(), [], ["broken_tie"])


def test_a_t5_whose_config_says_untied_is_untied(tmp_path):
    MODELS["t5"]().config.save_pretrained(tmp_path)
    edit_config(tmp_path, tie_word_embeddings=False, architectures=["T5ForConditionalGeneration"])
    assert (verdict("separate", tmp_path, "lm_head", "shared"), findings(report(tmp_path))) == ("holds", [])


def test_tensors_that_do_not_fit_the_config(tmp_path):
    (model := llama()).save_pretrained(tmp_path)
    stored = model.state_dict() | {"score.weight": torch.ones(2, 16), "model.norm.weight": torch.ones(3)}
    del stored["lm_head.weight"]
    safetensors.torch.save_file(stored, tmp_path / "model.safetensors")
    assert [(finding["kind"], finding["variables"]) for finding in report(tmp_path)["findings"]] == [
        ("missing_weights", ["lm_head.weight"]),
        ("missing_weights", ["model.norm.weight"]),
        ("unexpected_weights", ["score.weight"]),
    ]
    assert findings(tb_varhide.inspect(tmp_path, allow=["missing_weights"]).to_json()) == [
        "unexpected_weights"
    ]


def test_a_folders_own_code_is_not_run_and_nothing_is_fetched(tmp_path, monkeypatch):
    reached = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: reached.append(address) or [])
    (model := llama()).save_pretrained(tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    kernels = dict.fromkeys(["attn_implementation", "_attn_implementation_internal"], "someone/kernel")
    edit_config(tmp_path, auto_map={"AutoConfig": "own.Config", "AutoModel": "own.Model"}, **kernels)
    assert report(tmp_path)["kind"] == "ops"
    edit_config(tmp_path, model_type="own", architectures=["Model"])
    said = tb_varhide.inspect(tmp_path)
    assert (count(said.to_json()), "code of its own, which is never run" in str(said)) == (
        model.num_parameters(),
        True,
    )
    assert (reached, (tmp_path / "ran").exists()) == ([], False)
