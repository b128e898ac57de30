"""On models that we did not write, what we say gets no gradient is what `backward` leaves without one."""

import pytest
import torch
import transformers as hf

from tests.stacks.pytorch.nets import Net, report

TINY = {
    **dict.fromkeys(["hidden_size", "d_model", "n_embd", "dim", "emb_dim", "embedding_size"], 16),
    **dict.fromkeys(["pooler_hidden_size", "word_embed_proj_dim", "projection_dim"], 16),
    **dict.fromkeys(["intermediate_size", "d_ff", "d_inner", "ffn_dim", "hidden_dim", "dff"], 8),
    **dict.fromkeys(["encoder_ffn_dim", "decoder_ffn_dim", "moe_intermediate_size"], 8),
    **dict.fromkeys(["shared_expert_intermediate_size", "head_dim", "d_kv", "d_head", "rotary_dim"], 8),
    **dict.fromkeys(["num_hidden_layers", "num_layers", "n_layer", "n_layers", "num_decoder_layers"], 2),
    **dict.fromkeys(["encoder_layers", "decoder_layers", "num_attention_heads", "num_heads", "n_head"], 2),
    **dict.fromkeys(["n_heads", "num_key_value_heads", "encoder_attention_heads"], 2),
    "decoder_attention_heads": 2,
    "vocab_size": 50,
    "pad_token_id": 1,
    "image_size": 16,
    "patch_size": 8,
}
TOKENS = torch.arange(3, 9)[None]
TEXT = {"input_ids": TOKENS}
PAIR = {"input_ids": TOKENS, "decoder_input_ids": TOKENS + 1}
IMAGE = {"pixel_values": torch.linspace(0, 1, 2 * 3 * 16 * 16).reshape(2, 3, 16, 16)}
SMALL_STAGES = {"hidden_sizes": [8, 8], "depths": [1, 1]}

ENCODERS = """bert roberta albert electra distilbert deberta deberta-v2 mpnet xlm-roberta roformer ernie
    megatron-bert convbert xlnet data2vec-text"""
DECODERS = """gpt2 llama mistral mixtral qwen2 qwen3 gemma gemma2 phi opt bloom gptj gpt_neox olmo stablelm
    starcoder2 mamba"""
ARCHITECTURES = {
    **dict.fromkeys([*ENCODERS.split(), *DECODERS.split()], (TEXT, {})),
    **dict.fromkeys(["t5", "mt5", "bart", "pegasus", "marian"], (PAIR, {})),
    **dict.fromkeys(["vit", "deit", "beit", "dinov2"], (IMAGE, {})),
    "switch_transformers": (
        PAIR,
        {"num_sparse_encoder_layers": 1, "num_sparse_decoder_layers": 1, "num_experts": 16},
    ),
    "resnet": (IMAGE, SMALL_STAGES),
    "convnext": (IMAGE, SMALL_STAGES | {"num_stages": 2, "patch_size": 4}),
}


def tiny(name, **settings):
    defaults = hf.AutoConfig.for_model(name).to_dict()
    sizes = {key: size for key, size in TINY.items() if key in defaults}
    torch.manual_seed(0)
    return hf.AutoModel.from_config(hf.AutoConfig.for_model(name, **sizes | settings)).eval()


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_the_weights_with_no_gradient(name):
    inputs, settings = ARCHITECTURES[name]
    model = Net(lambda self, **given: self.body(**given).last_hidden_state, body=tiny(name, **settings))
    verdicts = {variable["name"]: variable["training"] for variable in report(model, inputs)["variables"]}
    model(**inputs).sum().backward()
    trainable = {key: weight for key, weight in model.named_parameters() if weight.requires_grad}
    said = {key for key in trainable if verdicts[key] in ("unused", "no_gradient")}
    assert said == {key for key, weight in trainable.items() if weight.grad is None}


def test_a_discarded_pooler_is_one_finding():
    model = Net(lambda self, **given: self.bert(**given).last_hidden_state, bert=tiny("bert"))
    assert [(f["kind"], f["scopes"]) for f in report(model, TEXT)["findings"]] == [
        ("no_gradient", ["bert/pooler"])
    ]


def test_blocks_that_all_take_one_table_are_no_finding():
    model = tiny("deberta-v2", relative_attention=True, pos_att_type=["c2p", "p2c"], num_hidden_layers=3)
    assert report(model, TEXT)["findings"] == []
