"""keras-hub's models, built from small configs."""

import pytest
from keras_hub import models

import tb_varhide

SIZES = {"vocabulary_size": 50, "num_layers": 3, "hidden_dim": 8, "intermediate_dim": 16}


def gpt2():
    model = models.GPT2CausalLM(models.GPT2Backbone(**SIZES, num_heads=2), preprocessor=None)
    return model, model.backbone.token_embedding.weights


def albert():
    backbone = models.AlbertBackbone(**SIZES, num_heads=2, embedding_dim=4)
    return backbone, backbone.transformer_layers[0][0].weights


def t5():
    backbone = models.T5Backbone(**SIZES, num_heads=2)
    return backbone, backbone.token_embedding.weights


def gemma_with_lora():
    backbone = models.GemmaBackbone(**SIZES, num_query_heads=2, num_key_value_heads=1, head_dim=4)
    backbone.enable_lora(rank=2)
    return models.GemmaCausalLM(backbone, preprocessor=None), backbone.token_embedding.weights


def size(weights):
    return sum(weight.numpy().size for weight in weights)


@pytest.mark.parametrize("make", [gpt2, albert, t5, gemma_with_lora])
def test_the_report_has_the_models_own_counts_and_shared_weights(make):
    model, reused = make()
    report = tb_varhide.inspect(model).to_json()
    assert report["totals"]["unique_parameters"] == model.count_params()
    assert report["totals"]["trainable_parameters"] == size(model.trainable_weights)
    shared = [variable["name"] for variable in report["variables"] if variable["shared"]]
    assert sorted(shared) == sorted(weight.path for weight in reused)
    assert (report["findings"], report["blind_spots"]) == ([], [])
