"""What the recorder states is so, and it takes inputs as users have them."""

import dataclasses
import types

import pytest
import torch
import transformers as hf
from torch import nn, optim
from torch.nn.attention.flex_attention import flex_attention

import tb_varhide
from tb_varhide.capture import model_graph
from tb_varhide.errors import VarhideError
from tests.stacks.pytorch.nets import ROWS, Net, calls, chain, findings, linear, report, stepper, training

pytestmark = pytest.mark.filterwarnings("ignore")

SIZES = {"num_hidden_layers": 2, "num_attention_heads": 2, "hidden_size": 8, "intermediate_size": 8}
TOKENS = torch.arange(3, 9)[None]


def inputs_of(*source):
    return [node.name for node in model_graph(*source).graph_def.node if node.op == "Input"]


def test_optimizers_go_by_their_holders():
    maker, judge = linear(), linear()
    state = types.SimpleNamespace(d_optimizer=optim.Adam(judge.parameters(), fused=True))
    optimizers = {"g": optim.Adam(maker.parameters(), foreach=True)}

    def step(noise):
        judge(maker(noise)).sum().backward(), state.d_optimizer.step(), optimizers["g"].step()

    by = {variable["name"]: variable["updated_by"] for variable in report(step, ROWS)["variables"]}
    assert (by["maker.bias"], by["judge.bias"]) == (["optimizers_g"], ["d_optimizer"])
    assert inputs_of(step, ROWS) == ["noise"]


def test_a_step_that_the_loss_scaler_skips_is_no_finding():
    model, scaler = linear(), torch.amp.GradScaler("cpu", 1e38)
    optimizer = optim.SGD(model.parameters())
    facts = report(lambda x: (scaler.scale(model(x).sum()).backward(), scaler.step(optimizer)), ROWS)
    assert findings(facts) == [] and "loss scaler" in facts["blind_spots"][0]["reason"]


@pytest.mark.parametrize("make", [linear, lambda: nn.LSTM(4, 4)])
def test_a_quantized_layer(make):
    def tower():
        return Net(lambda self, x: self.mix(x[None])[0].reshape(3, 4), mix=make())

    plain = chain(left=tower(), right=tower())
    model = torch.ao.quantization.quantize_dynamic(plain)
    facts = report(model, ROWS)
    assert facts["totals"]["unique_parameters"] == sum(weight.numel() for weight in plain.parameters())
    assert (findings(facts), facts["blind_spots"]) == (["look_alikes"] * bool(findings(facts)), [])
    tb_varhide.assert_separate(model, "left", "right", example_inputs=ROWS)
    model.right.mix = model.left.mix
    tb_varhide.assert_shared(model, "left", "right", example_inputs=ROWS)


def branches(self, x):
    return torch.cond(x.sum() > 0, lambda x: self.a(x), lambda x: self.b(x), (x,))


def loops(self, x):
    return torch.while_loop(
        lambda n, x: n < 1, lambda n, x: (n + 1, self.b(self.a(x))), (torch.tensor(0), x)
    )[1]


def attends(self, x):
    heads = x[None, None].repeat(1, 1, 1, 4)
    return flex_attention(
        heads, heads, heads, lambda score, b, h, q, k: score * self.a.bias[h] + self.b.bias[q]
    )


@pytest.mark.parametrize("run", [branches, loops, attends])
def test_weights_within_a_higher_order_op_are_used(run):
    model = Net(run, a=linear(), b=linear())
    if run is attends:
        model.a.weight = model.b.weight = None
    assert findings(report(model, ROWS)) == []
    assert set(training(report(stepper(model, optim.SGD(model.parameters())), ROWS)).values()) == {"trains"}


def test_what_the_recorder_cannot_follow_is_named():
    a = linear()
    model = Net(lambda self, x: x @ self.earlier, a=a, earlier=a.weight.exp())
    facts = report(model, ROWS)
    assert findings(facts) == [] and "ExpBackward0" in facts["blind_spots"][0]["reason"]


def test_a_cut_is_found_also_under_the_callers_no_grad():
    def run(self, x):
        with torch.no_grad():
            x = self.a(x)
        return self.b(x)

    with torch.no_grad():
        said = str(tb_varhide.inspect(Net(run, a=linear(), b=linear()), ROWS))
        needs_it = Net(lambda self, x: torch.from_numpy(self.a(x).numpy()), a=linear())
        assert calls(report(needs_it, ROWS))["a"] == 1
    assert "no_grad" in said and f"test_stated.py:{run.__code__.co_firstlineno + 1}" in said


def test_a_weight_that_is_read_through_data_gets_no_gradient():
    model = Net(lambda self, x: x @ self.a.weight.data + self.a.bias, a=linear())
    assert training(report(model, ROWS)) == {"a.weight": "no_gradient", "a.bias": None}


@dataclasses.dataclass(frozen=True, slots=True)
class Rows:
    x: torch.Tensor


@pytest.mark.parametrize("batch", [Rows(ROWS), types.SimpleNamespace(x=ROWS, note="text")])
def test_a_batch_object(batch):
    class Model(nn.Linear):
        def forward(self, batch):
            return super().forward(batch.x)

    assert inputs_of(Model(4, 4), batch) == ["batch_x"] and batch.x is ROWS


@pytest.mark.parametrize("wrap", [torch.compile, nn.DataParallel])
def test_a_dict_batch_through_a_wrapper(wrap):
    class Model(nn.Linear):
        def forward(self, batch):
            return super().forward(batch["x"])

    assert inputs_of(wrap(Model(4, 4)), {"x": ROWS}) == ["batch_x"]


@pytest.mark.parametrize("model", [linear().double(), nn.Embedding(5, 4)])
def test_a_size_for_a_tensor(model):
    assert inputs_of(model, torch.Size([2, 4])) == ["input"]


def test_a_size_beside_a_tensor_stays_a_size():
    assert inputs_of(Net(lambda self, x, size: self.a(x).view(size), a=linear()), (ROWS, ROWS.T.shape)) == [
        "input"
    ]


@pytest.mark.parametrize("device", ["cpu", "meta"])
@pytest.mark.parametrize(
    "make",
    [
        lambda: hf.LlamaForCausalLM(hf.LlamaConfig(**SIZES, vocab_size=20)),
        lambda: hf.RobertaModel(hf.RobertaConfig(**SIZES, vocab_size=20)),
        lambda: hf.MixtralModel(hf.MixtralConfig(**SIZES, vocab_size=20, num_key_value_heads=2)),
        lambda: hf.ViTForImageClassification(hf.ViTConfig(**SIZES, image_size=32)),
        lambda: hf.T5ForConditionalGeneration(hf.T5Config(**SIZES, d_kv=4, d_ff=8, vocab_size=20)),
        lambda: hf.CLIPModel(hf.CLIPConfig(text_config=SIZES, vision_config=SIZES)),
    ],
)
def test_a_transformers_model_needs_no_inputs(make, device):
    with torch.device(device):
        model = make().eval()
    facts = report(model)
    assert facts["totals"]["unique_parameters"] == model.num_parameters()
    assert (findings(facts), facts["blind_spots"]) == ([], [])


def test_on_meta_a_mask_stays_real():
    def run(self, x, mask):
        x = self.a(x)
        kept = mask.to(x.device) & (torch.arange(3, device=x.device) < 9)
        out = torch.zeros(3, 4, device=x.device)
        out[kept] = x[kept]
        return self.b(out) if kept.sum() == 2 else None

    with torch.device("meta"):
        model = Net(run, a=linear(), b=linear())
    facts = report(model, (ROWS, torch.tensor([True, False, True])))
    assert (calls(facts)["b"], findings(facts), facts["blind_spots"]) == (1, [], [])


def test_on_meta_a_test_of_an_activation_is_a_blind_spot():
    with torch.device("meta"):
        model = Net(lambda self, x: None if (y := self.a(x)).isnan().any() else y, a=linear())
    assert "meta device" in report(model, ROWS)["blind_spots"][0]["reason"]


def test_a_failure_names_the_layer_and_its_input():
    model = chain(widen=nn.Linear(4, 6), end=chain(decide=nn.Linear(5, 2)))
    with pytest.raises(VarhideError, match=r"in 'end.decide' \(Linear\), on an input of shape 3x6"):
        tb_varhide.inspect(model, ROWS)
