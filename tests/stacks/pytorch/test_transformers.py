"""Models that we did not write, built from small configs."""

import pytest
import torch
import transformers as hf

import tb_varhide
from tests.stacks.pytorch.nets import Net, calls, findings, report, shared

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


def test_a_llama_of_seven_billion_parameters_needs_no_memory():
    with torch.device("meta"):
        model = hf.LlamaForCausalLM(hf.LlamaConfig())
    assert report(model, TOKENS)["totals"]["unique_parameters"] == 6_738_415_616
