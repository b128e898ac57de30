"""Models that we did not write, built from small configs."""

from types import SimpleNamespace

import pytest
import torch
import transformers as hf

import tb_varhide
from tb_varhide.sources import open_source
from tb_varhide.view import ViewState
from tests.stacks.pytorch.nets import Net, calls, findings, report, shared
from tests.support.views import viewer_of

TOKENS = {"input_ids": torch.ones(1, 5, dtype=torch.long)}
SIZES = {"num_hidden_layers": 3, "num_attention_heads": 2, "hidden_size": 8, "vocab_size": 50}
LAYER = "albert.encoder.albert_layer_groups.0."

# The model, its inputs, and whether a parameter's name is that of a shared one.
MODELS = {
    "gpt2": (
        lambda: hf.GPT2LMHeadModel(hf.GPT2Config(**SIZES, use_cache=False)),
        TOKENS,
        lambda name: name == "transformer.wte.weight",
    ),
    "albert": (
        lambda: hf.AlbertForMaskedLM(hf.AlbertConfig(**SIZES, embedding_size=4, intermediate_size=8)),
        TOKENS,
        lambda name: name.startswith(LAYER) or "word_embeddings" in name,
    ),
    "t5": (
        lambda: hf.T5ForConditionalGeneration(hf.T5Config(**SIZES, d_kv=4, d_ff=8, use_cache=False)),
        {**TOKENS, "decoder_input_ids": TOKENS["input_ids"] + 1},
        lambda name: name == "shared.weight",
    ),
    "llama": (
        lambda: hf.LlamaForCausalLM(hf.LlamaConfig(**SIZES, intermediate_size=8, use_cache=False)),
        TOKENS,
        lambda name: False,
    ),
    "resnet": (
        lambda: hf.ResNetModel(hf.ResNetConfig(embedding_size=4, hidden_sizes=[8, 8], depths=[2, 2])),
        {"pixel_values": torch.ones(1, 3, 16, 16)},
        lambda name: False,
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_live_and_logged(name, add_graph):
    make, inputs, is_shared = MODELS[name]
    model = make().eval()
    expected = sorted(filter(is_shared, dict(model.named_parameters())))
    live = report(model, inputs)
    assert live["totals"]["unique_parameters"] == sum(p.numel() for p in model.parameters())
    assert (shared(live), findings(live), live["blind_spots"]) == (expected, [], [])

    first = Net(lambda self, *values: self.m(**dict(zip(inputs, values, strict=True)))[0], m=model)
    logged = report(add_graph(first, *inputs.values()))
    assert (shared(logged), findings(logged)) == ([f"m.{name}" for name in expected], [])
    assert calls(logged) == {"m": 1} | {f"m/{path}": count for path, count in calls(live).items()}


def test_the_ops_between_the_projections_are_drawn_as_attention():
    make, inputs, _ = MODELS["gpt2"]
    assert ">attention<" in tb_varhide.draw(make().eval(), example_inputs=inputs).svg


def drawn(model, inputs, logdir):
    tb_varhide.log_model(model.eval(), logdir, inputs)
    source = open_source(logdir)
    return viewer_of(source.graphs(source.runs()[0])[0].load()).view(ViewState()).boxes


@pytest.mark.parametrize("window", [3, 64])
def test_a_cache_with_a_sliding_window_is_not_drawn(window, tmp_path):
    sizes = {**SIZES, "num_hidden_layers": 4, "num_key_value_heads": 1, "head_dim": 4, "intermediate_size": 8}
    boxes = drawn(hf.Gemma2ForCausalLM(hf.Gemma2Config(**sizes, sliding_window=window)), TOKENS, tmp_path)
    assert [box.label for box in boxes if box.kind == "output"] == ["logits"]
    assert [box.repeats for box in boxes if box.repeats] == [4]


def test_a_half_of_the_features_in_an_object_stays_an_output(tmp_path):
    def forward(self, x):
        both = self.head(x)
        return SimpleNamespace(mean=both[:, :2], scale=both[:, 2:].exp())

    boxes = drawn(Net(forward, head=torch.nn.Linear(3, 4)), torch.ones(1, 3), tmp_path)
    assert sorted(box.label for box in boxes if box.kind == "output") == ["mean", "scale"]


def test_a_test_of_a_constant_and_a_slice_that_leads_nowhere_are_not_drawn(tmp_path):
    def forward(self, x):
        hidden = self.first(x)
        assert torch.ones(2).sum() == 2 and hidden[:, -1].dim() == 1
        return self.last(hidden[:, :2])

    net = Net(forward, first=torch.nn.Linear(3, 4), last=torch.nn.Linear(2, 1))
    labels = [
        box.label for box in drawn(net, torch.ones(1, 3), tmp_path) if box.kind not in ("input", "output")
    ]
    assert labels == ["first", "slice", "last"]


def test_blocks_that_come_in_pairs_open_once(tmp_path):
    config = hf.SwinConfig(image_size=64, patch_size=2, embed_dim=6, window_size=4)
    boxes = drawn(hf.SwinModel(config), torch.ones(1, 3, 64, 64), tmp_path)
    assert [box.op for box in boxes if box.open].count("SwinLayer") == 1


def test_experts_and_their_router_say_how_many_there_are(tmp_path):
    config = hf.MixtralConfig(**SIZES, intermediate_size=8, num_key_value_heads=1, num_local_experts=5)
    gists = {box.gist for box in drawn(hf.MixtralForCausalLM(config), TOKENS, tmp_path)}
    assert gists >= {"5 experts", "top 2 of 5"}


def test_a_llama_of_seven_billion_parameters_needs_no_memory():
    with torch.device("meta"):
        model = hf.LlamaForCausalLM(hf.LlamaConfig())
    assert report(model, TOKENS)["totals"]["unique_parameters"] == 6_738_415_616
