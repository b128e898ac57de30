"""What the report says of live modules."""

import dataclasses
from contextlib import nullcontext
from itertools import pairwise

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

import tb_varhide
from tb_varhide.capture import model_graph
from tb_varhide.errors import VarhideError
from tb_varhide.view import ViewState
from tests.stacks.pytorch.nets import ROWS, Net, calls, findings, linear, report, shared
from tests.support.views import arrows, viewer_of


def siamese():
    encoder = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Linear(8, 2))
    return Net(
        lambda self, a, b: self.head(self.encoder(a) - self.encoder(b)), encoder=encoder, head=nn.Linear(2, 1)
    )


def chain(**parts):
    def run(self, x):
        for name in parts:
            x = getattr(self, name)(x)
        return x

    return Net(run, **parts)


def ops_of(model, inputs=ROWS):
    return {node.name: list(node.input) for node in model_graph(model, inputs).graph_def.node}


def test_variables_are_those_of_the_state_dict():
    model = siamese()
    model.head.requires_grad_(False)
    facts = report(model, (ROWS, ROWS))
    stated = {v["name"]: (tuple(v["shape"]), v["trainable"], v["kind"]) for v in facts["variables"]}
    assert stated == {
        name: (tensor.shape, tensor.requires_grad, "weight" if isinstance(tensor, nn.Parameter) else "state")
        for name, tensor in model.state_dict(keep_vars=True).items()
    }
    assert (facts["totals"]["unique_parameters"], facts["totals"]["trainable_parameters"]) == (77, 74)
    assert (calls(facts)["encoder"], calls(facts)["head"], findings(facts)) == (2, 1, [])


def test_a_log_of_it_says_the_same(tmp_path):
    model = siamese()
    tb_varhide.log_model(model, tmp_path, (ROWS, ROWS))
    assert report(tmp_path) == report(model, (ROWS, ROWS))


class Keywords(nn.Module):
    def forward(self, x, mask=None, options=None):
        return x * mask


class TakesBatch(nn.Module):
    def forward(self, batch):
        return batch["x"] * batch["mask"]


@pytest.mark.parametrize(
    ("model", "inputs", "names"),
    [
        (Keywords(), (ROWS, ROWS), ["x", "mask"]),
        (Keywords(), {"x": ROWS, "mask": ROWS}, ["x", "mask"]),
        (Keywords(), (ROWS, {"mask": ROWS}), ["x", "mask"]),
        (TakesBatch(), {"x": ROWS, "mask": ROWS}, ["batch_x", "batch_mask"]),
    ],
)
def test_example_inputs(model, inputs, names):
    assert ops_of(model, inputs)["mul"] == names


def test_missing_inputs_are_asked_for():
    with pytest.raises(VarhideError, match="pass example_inputs"):
        tb_varhide.inspect(linear())


@dataclasses.dataclass
class Pair:
    left: torch.Tensor
    right: torch.Tensor


def keeps(self, a, b):
    self.auxiliary = b
    return a


@pytest.mark.parametrize(
    "pack",
    [
        lambda self, a, b: {"a": a, "more": [b]},
        lambda self, a, b: Pair(a, b),
        lambda self, a, b: torch.distributions.Normal(a, b.exp()),
        keeps,
    ],
)
def test_any_result_is_a_use(pack):
    model = Net(lambda self, x: pack(self, self.a(x), self.b(x)), a=linear(), b=linear())
    assert findings(report(model, ROWS)) == []


def test_a_result_that_only_steers_is_used_and_gets_no_gradient():
    model = Net(lambda self, x: self.a(x) if self.b(x).sum().isfinite() else None, a=linear(), b=linear())
    assert findings(report(model, ROWS)) == ["no_gradient"]


def test_the_data_decides_how_often_a_module_runs():
    def run(self, x, times):
        while times > 0:
            x, times = self.step(x), times - 1
        return x

    model = Net(run, step=linear())
    assert [calls(report(model, (ROWS, torch.tensor(n))))["step"] for n in (1, 5)] == [1, 5]


def test_a_layer_that_is_never_called_is_unused():
    model = Net(lambda self, x: self.a(self.a(x)), a=linear(), b=linear())
    assert findings(report(model, ROWS)) == ["unused"]


def test_lending_a_type_is_no_use():
    model = Net(lambda self, x: self.a(x.type_as(self.a.weight).to(self.a.bias)), a=linear())
    assert shared(report(model, ROWS.double())) == []


def test_layers_in_a_plain_list_are_untracked():
    facts = report(Net(lambda self, x: self.layers[0](self.a(x)), a=linear(), layers=[linear()]), ROWS)
    assert findings(facts) == ["untracked"]
    assert {"layers.0.weight", "layers.0.bias"} < {v["name"] for v in facts["variables"]}


def test_a_layer_that_is_made_in_forward_is_untracked():
    assert "untracked" in findings(report(Net(lambda self, x: linear()(x)), ROWS))


def test_a_plain_list_of_registered_layers_is_harmless():
    layer = linear()
    assert findings(report(Net(lambda self, x: self.order[0](x), order=[layer], a=layer), ROWS)) == []


@pytest.mark.parametrize("device", ["cpu", "meta"])
@pytest.mark.parametrize(
    ("first", "second", "is_one_memory"),
    [
        (lambda w: w[:4, :4], lambda w: w[:4, :4], True),
        (lambda w: w.view(-1)[:16].view(4, 4), lambda w: w.view(-1)[:16].view(4, 4).t(), True),
        (lambda w: w.view(-1)[:16].view(4, 4), lambda w: w.view(-1)[16:32].view(4, 4), False),
        (lambda w: w[:4, :4], lambda w: w[:4, 4:], False),
    ],
)
def test_parameters_in_one_storage(first, second, is_one_memory, device):
    memory, model = torch.ones(8, 8, device=device), chain(a=linear(False), b=linear(False))
    model.a.weight, model.b.weight = nn.Parameter(first(memory)), nn.Parameter(second(memory))
    seen = tb_varhide.inspect(model, ROWS)
    facts = seen.to_json()
    assert (shared(facts), facts["blind_spots"], bool(findings(facts))) == ([], [], is_one_memory)
    with pytest.raises(AssertionError):  # each has a gradient of its own
        tb_varhide.assert_shared(seen, "a", "b")
    with pytest.raises((AssertionError, VarhideError)) if is_one_memory else nullcontext():
        tb_varhide.assert_separate(seen, "a", "b")


def test_parameters_that_overlap_in_part_are_not_called_separate():
    memory, model = torch.ones(6, 4), chain(a=linear(False), b=linear(False))
    model.a.weight, model.b.weight = nn.Parameter(memory[:4]), nn.Parameter(memory[2:])
    with pytest.raises(VarhideError, match="lies in the memory of"):
        tb_varhide.assert_separate(tb_varhide.inspect(model, ROWS), "a", "b")


def test_a_view_made_beforehand_is_its_parameter():
    a = linear(False)
    model = Net(lambda self, x: self.a(x) @ self.turned, a=a, turned=a.weight.t())
    assert shared(report(model, ROWS)) == ["a.weight"]


def test_billions_of_parameters_on_the_meta_device():
    with torch.device("meta"):
        model = nn.Sequential(*[nn.Linear(100_000, 100_000, bias=False)] * 2, nn.Linear(100_000, 100_000))
    facts = report(model, torch.ones(1, 100_000))
    assert (facts["totals"]["unique_parameters"], shared(facts)) == (20_000_100_000, ["0.weight"])


def test_one_module_under_two_names():
    layer = linear()
    model = chain(left=layer, right=layer, other=linear())
    result = tb_varhide.inspect(model, ROWS)
    tb_varhide.assert_shared(result, "left", "right")
    tb_varhide.assert_shared(result, "left.bias", "right.bias")
    tb_varhide.assert_separate(result, "right", "other")


def test_a_tied_weight_goes_by_each_of_its_names():
    model = chain(first=linear(), second=linear())
    model.second.weight = model.first.weight
    result = tb_varhide.inspect(model, ROWS)
    tb_varhide.assert_shared(result, "first.weight", "second.weight")
    with pytest.raises(AssertionError):
        tb_varhide.assert_shared(result, "first", "second")


def test_claims_on_modules_and_several_models():
    trunk = linear()
    online, aliased, apart = (nn.Sequential(layer, linear()) for layer in (trunk, trunk, linear()))
    tb_varhide.assert_separate(online, apart, example_inputs=ROWS)
    with pytest.raises(AssertionError):
        tb_varhide.assert_separate(online, aliased, example_inputs=ROWS)
    facts = report({"online": online, "aliased": aliased}, ROWS)
    assert shared(facts) == ["online.0.bias", "online.0.weight"]


def test_a_function_of_modules():
    maker, judge = linear(), linear()
    facts = report(lambda z, real: judge(maker(z)) - judge(real), (ROWS, ROWS))
    assert shared(facts) == ["judge.bias", "judge.weight"]


class Reversal(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x

    @staticmethod
    def backward(context, gradient):
        return -gradient


def filled(self, x):
    out = torch.zeros(2, 3, 4)
    out[0] = self.a(x)
    out[1].copy_(self.a(x + 1))
    return out


@pytest.mark.parametrize(
    "run",
    [
        filled,
        lambda self, x: self.a(Reversal.apply(self.a(x))),
        lambda self, x: self.a(checkpoint(self.a, x, use_reentrant=False)),
        lambda self, x: self.a(torch.vmap(self.a)(x)),
        lambda self, x: self.a(torch.from_numpy(self.a(x).detach().numpy())),
        lambda self, x: self.a(torch.compile(self.a)(x)),
        lambda self, x: torch.autograd.grad(self.a(x.requires_grad_()).tanh().sum(), x)[0] + self.a(x),
    ],
)
def test_two_calls_however_they_are_made(run):
    facts = report(Net(run, a=linear()), ROWS)
    assert (calls(facts)["a"], shared(facts), findings(facts)) == (2, ["a.bias", "a.weight"], [])


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.LSTM(4, 4, 2, bidirectional=True),
        lambda: nn.TransformerEncoderLayer(4, 2, 8, batch_first=True).eval(),
        lambda: nn.utils.parametrizations.spectral_norm(linear()),
        lambda: nn.utils.parametrizations.weight_norm(linear()),
        lambda: nn.DataParallel(linear()),
    ],
)
def test_one_call_of_a_stock_module_shares_nothing(make):
    model = nn.Sequential(make())
    facts = report(model, ROWS[None])
    weights = [v for v in facts["variables"] if v["kind"] == "weight"]
    assert ([v["name"] for v in weights if v["shared"]], findings(facts)) == ([], [])
    assert facts["totals"]["unique_parameters"] == sum(p.numel() for p in model.parameters())


def test_torchscript_is_a_blind_spot():
    facts = report(chain(inner=torch.jit.script(nn.Sequential(linear(), linear()))), ROWS)
    assert ([spot["scope"] for spot in facts["blind_spots"]], findings(facts)) == (["inner"], [])


def test_a_residual_goes_round_an_idle_dropout():
    model = Net(lambda self, x: functional.dropout(x, training=False).tanh() + x)
    assert ops_of(model)["add"] == ["tanh", "input"]


def test_lists_that_take_turns_draw_no_loop():
    def run(self, x):
        for layer, norm in zip(self.layers, self.norms, strict=True):
            x = norm(layer(x))
        return x

    model = Net(
        run, layers=nn.ModuleList([linear(), linear()]), norms=nn.ModuleList([nn.LayerNorm(4), nn.RMSNorm(4)])
    )
    view = viewer_of(model_graph(model, ROWS)).view(ViewState())
    order = ["input", "layers.0", "norms.0", "layers.1", "norms.1", "output"]
    assert {tuple(end.partition("/")[0] for end in arrow) for arrow in arrows(view)} == set(pairwise(order))
