"""FLOPs beside PyTorch's own counter; shapes, memory and settings."""

import pytest
import torch
import transformers as hf
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

import tb_varhide
from tb_varhide.analysis.settings import Settings
from tb_varhide.frameworks.pytorch.live.transformers import usual_inputs
from tb_varhide.report import contents_of
from tests.stacks.pytorch.nets import ROWS, Net, chain, linear, report, stepper

SIZES = {"num_hidden_layers": 2, "num_attention_heads": 2, "hidden_size": 8, "intermediate_size": 12}
TEXT = {**SIZES, "vocab_size": 20}
CONFIGS = {
    "gpt2": TEXT,
    "bert": TEXT,
    "albert": {**TEXT, "embedding_size": 4},
    "llama": TEXT,
    "mixtral": {**TEXT, "num_key_value_heads": 1, "experts_implementation": "eager"},
    "bloom": TEXT,
    "deberta-v2": {**TEXT, "relative_attention": True, "pos_att_type": ["c2p", "p2c"]},
    "xlnet": {"d_model": 8, "n_layer": 2, "n_head": 2, "d_inner": 12, "vocab_size": 20},
    "t5": {**TEXT, "d_kv": 4, "d_ff": 12},
    "vit": {**SIZES, "image_size": 32},
    "clip": {"text_config": TEXT, "vision_config": {**SIZES, "image_size": 64}},
    "resnet": {"embedding_size": 4, "hidden_sizes": [8, 8], "depths": [1, 1], "image_size": 16},
}


def counted(model, *args, **kwargs):
    with FlopCounterMode(display=False) as counter:
        model(*args, **kwargs)
    return counter.get_total_flops()


def module(facts, name):
    return next(own for own in facts["modules"] if own["name"] == name)


@pytest.mark.parametrize("name", CONFIGS)
def test_a_transformers_model(name):
    model = hf.AutoModel.from_config(
        hf.AutoConfig.for_model(name, **CONFIGS[name]), attn_implementation="eager"
    )
    inputs = usual_inputs(model.eval())
    assert report(model, inputs)["totals"]["flops"] == counted(model, **inputs) > 0


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (nn.Conv2d(4, 6, 3, 2, groups=2), (2, 4, 9, 9)),
        (nn.ConvTranspose1d(4, 6, 3, 2), (2, 4, 9)),
        (nn.GRU(4, 3, 2, bidirectional=True), (5, 2, 4)),
        (nn.LSTMCell(4, 3), (2, 4)),
        (Net(lambda m, x: m.a(x, x[:3], x[:3])[0], a=nn.MultiheadAttention(4, 2)), (5, 2, 4)),
        (
            Net(lambda m, x: torch.einsum("...i,ij,jk->...k", x, m.a.weight, m.a.weight), a=linear()),
            (5, 2, 4),
        ),
        (
            Net(
                lambda m, x: torch.tensordot(x, m.a.weight, 1) + torch.einsum("ai,aj->aij", x, x), a=linear()
            ),
            (4, 4),
        ),
    ],
)
def test_a_layer(model, shape):
    assert report(model, torch.ones(shape))["totals"]["flops"] == counted(model, torch.ones(shape)) > 0


def test_calls_add_up_and_parameters_count_once():
    tower = chain(conv=nn.Conv2d(3, 8, 3, stride=2), flat=nn.Flatten(), head=nn.Linear(128, 5)).half()
    model = Net(lambda m, x: m.towers[0](x) - m.towers[0](-x), towers=nn.ModuleList([tower]))
    facts = report(model, torch.zeros(2, 3, 9, 9).half())
    conv = module(facts, "towers/0/conv")
    assert (conv["flops"], conv["output_shapes"]) == (2 * 2 * (2 * 4 * 4 * 8) * 27, [[2, 8, 4, 4]])
    assert (conv["activation_bytes"], conv["parameter_share"]) == (2 * (2 * 8 * 4 * 4) * 2, 224 / (224 + 645))
    assert module(facts, "towers")["flops"] == facts["totals"]["flops"]


def test_a_step_costs_what_its_forward_pass_does():
    model = chain(a=linear(), b=linear())
    step = stepper(model, torch.optim.Adam(model.parameters()))
    assert report(step, ROWS)["totals"]["flops"] == counted(model, ROWS)


def test_the_size_of_a_watched_gradient():
    model = linear()
    with tb_varhide.watch(model) as seen:
        (3 * model(ROWS).sum()).backward(), torch.optim.SGD(model.parameters()).step()
    sizes = {own.name: own.gradient_rms for own in tb_varhide.capture.model_graph(seen).variables.values()}
    assert sizes["bias"] == pytest.approx(9)


@pytest.mark.parametrize(
    ("layer", "family", "gist"),
    [
        (nn.Conv2d(4, 64, 3, 2), "convolution", "3x3 /2, 64"),
        (nn.Conv2d(4, 4, (1, 3), dilation=2, groups=4), "convolution", "1x3, dilated 2, 4 groups, 4"),
        (nn.Linear(6, 2), "dense", "2"),
        (nn.BatchNorm2d(4), "normalization", ""),
    ],
)
def test_settings(layer, family, gist):
    structure = contents_of(tb_varhide.inspect(chain(a=layer), torch.ones(1, 4, 6, 6))).structure
    found = Settings(structure.analysis).of(structure.modules["a"])
    assert (found.family, found.gist.replace("\N{MULTIPLICATION SIGN}", "x")) == (family, gist)


def test_a_failing_model_is_drawn_up_to_the_failure():
    model = chain(widen=nn.Linear(4, 6), decide=nn.Linear(5, 2), end=nn.Linear(2, 2))
    with pytest.warns(UserWarning, match="decide"):
        drawn = tb_varhide.draw(model, None, ROWS, partial=True).svg
    assert all(word in drawn for word in ("widen", "decide", ">fails<"))
    assert "FLOPs" not in drawn
    assert drawn.count("x6") == 1  # on `widen`, and on no arrow out of `decide`


def test_the_printed_costs_name_a_layer_and_not_its_observers():
    class Observed(nn.Module):
        def __init__(self):
            super().__init__()
            self.weight, self.observer = nn.Parameter(torch.ones(4, 4)), nn.LayerNorm(4)

        def forward(self, x):
            return self.observer(x @ self.weight)

    table = str(tb_varhide.inspect(chain(first=Observed(), last=nn.Linear(4, 2)), ROWS)).split("Cost of")[1]
    assert [line.split()[0] for line in table.splitlines()[2:4]] == ["first", "last"]


def test_a_figure_is_titled_for_the_models_in_a_dict_or_a_watch():
    model = chain(a=linear())
    with tb_varhide.watch(model) as seen:
        model(ROWS)
    assert ">Sequential<" in tb_varhide.draw(seen).svg
    assert ">state dict<" in tb_varhide.draw(model.state_dict()).svg
    with tb_varhide.watch({"student": model}) as seen:
        model(ROWS)
    assert tb_varhide.drawing.name_of(seen) == tb_varhide.drawing.name_of({"student": model}) == "student"
