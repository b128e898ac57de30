import base64
import gzip
import re

import torch
import transformers

import tb_varhide


def test_the_page_of_a_transformer_is_whole_and_holds_no_weight(tmp_path):
    config = transformers.GPT2Config(n_layer=3, n_embd=4, n_head=2, vocab_size=7, n_positions=4)
    model = transformers.GPT2LMHeadModel(config).eval()
    for weight in model.parameters():
        torch.nn.init.constant_(weight, 0.8125)
    tb_varhide.draw(model, tmp_path / "model.html", torch.zeros(1, 4, dtype=torch.long))
    packed = re.search(r'id="parts">([^<]*)', (tmp_path / "model.html").read_text(encoding="utf-8"))[1]
    parts = gzip.decompress(base64.b64decode(packed)).decode()
    assert all(name in parts for name in model.state_dict())
    assert "8125" not in parts and "too large" not in parts


def test_modules_are_chosen_by_name_and_by_class():
    config = transformers.LlamaConfig(
        vocab_size=9, hidden_size=8, intermediate_size=8, num_hidden_layers=4, num_attention_heads=2
    )
    model = transformers.LlamaForCausalLM(config).eval()

    def names(**options):
        svg = tb_varhide.draw(model, None, torch.zeros(1, 4, dtype=torch.long), **options).svg
        return set(re.findall(r'data-name="([^"]*)"', svg))

    block = names(scope="model.layers.1", open=["self_attn"], closed=["LlamaMLP"])
    assert {"model/layers.1/self_attn/q_proj", "model/layers.1/mlp"} <= block
    assert not {"lm_head", "model/layers.1/mlp/up_proj"} & block
    assert "model/layers.0/mlp/up_proj" in names(scope="LlamaMLP")


def test_after_a_watched_step_the_picture_shows_the_size_of_each_gradient(tmp_path):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Sigmoid(), torch.nn.Linear(4, 1))
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    with tb_varhide.watch(model, tmp_path):
        model(torch.ones(2, 4)).sum().backward()
        optimizer.step()
    svg = tb_varhide.draw(tmp_path, colour_by="gradient").svg
    for layer in (model[0], model[2]):
        gradient = torch.cat([weight.grad.flatten() for weight in layer.parameters()])
        assert f">{gradient.square().mean().sqrt():.2g}<" in svg
