"""`add_graph` logs say what the live module says."""

import subprocess
import sys

import pytest
import tensorboardX
import torch
from torch import nn
from torch.utils.tensorboard import SummaryWriter

import tb_varhide
from tb_varhide.sources import open_source
from tests.stacks.pytorch.nets import ROWS, Net, calls, linear, report, shared


def block():
    return nn.Sequential(nn.Tanh(), linear(), nn.LayerNorm(4))


def twice(inner):
    return Net(lambda self, x: self.inner(x) - self.inner(x + 1) * self.inner(x), inner=inner)


def looped():
    return Net(lambda self, x: self.b(self.a(self.b(self.a(x)))), a=linear(), b=linear())


def towers():
    trunk = block()
    left, right = (Net(lambda self, x: self.head(self.trunk(x)), trunk=trunk, head=linear()) for _ in "lr")
    return Net(lambda self, x: self.left(x) - self.right(x), left=left, right=right)


def lists():
    return Net(
        lambda self, x: self.up[0](self.down[0](x)),
        down=nn.ModuleList([block()]),
        up=nn.ModuleList([block()]),
    )


def recurrent(self, x):
    outputs, (last, _) = self.lstm(x)
    return outputs + last


def with_a_variable_named_output():
    def run(self, x):
        output = self.b(self.a(x).relu())
        return output + x

    return nn.Sequential(linear(), *(Net(run, a=linear(), b=linear()) for _ in range(2)))


def with_a_gru():
    return Net(lambda self, x: self.out(self.gru(self.fc(x))[0]), fc=linear(), gru=nn.GRU(4, 4), out=linear())


MODELS = {
    "a Python variable named output": with_a_variable_named_output,
    "the variable output of nn.GRU": lambda: nn.Sequential(linear(), with_a_gru(), with_a_gru()),
    "a literal": lambda: Net(lambda self, x: self.a(x) * torch.tensor([1.0, 2.0, 3.0, 4.0]), a=linear()),
    "a layer that its holder's holder calls too": lambda: Net(
        lambda self, x: self.stem[0](self.stem(x)), stem=nn.Sequential(linear())
    ),
    "nested calls that follow each other": lambda: twice(nn.Sequential(block(), block())),
    "a loop inside one call": lambda: nn.Sequential(looped()),
    "a loop inside each call": lambda: twice(looped()),
    "one trunk in two towers": towers,
    "two lists of blocks": lists,
    "an op with several results": lambda: Net(recurrent, lstm=nn.LSTM(4, 4)),
    "attention": lambda: Net(lambda self, x: self.mha(x, x * 2, x * 3)[0], mha=nn.MultiheadAttention(4, 2)),
    "halves of one matrix": lambda: Net(
        lambda self, x: x @ self.w[:4] + x @ self.w[4:], w=nn.Parameter(torch.ones(8, 4))
    ),
    "one matrix twice": lambda: Net(lambda self, x: x @ self.w @ self.w, w=nn.Parameter(torch.ones(4, 4))),
    "a parametrization": lambda: twice(nn.utils.parametrizations.weight_norm(linear())),
    "a lent type": lambda: Net(lambda self, x: self.a(x.type_as(self.a.weight)), a=linear()),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_log_agrees_with_the_live_module(name, add_graph):
    model = MODELS[name]().eval()
    live, logged = report(model, ROWS), report(add_graph(model, ROWS))
    assert (shared(logged), calls(logged)) == (shared(live), calls(live))
    assert (logged["findings"], logged["blind_spots"]) == ([], [])


def test_tensorboardx(add_graph):
    facts = report(add_graph(twice(linear()), ROWS, writer_class=tensorboardX.SummaryWriter))
    assert (shared(facts), calls(facts)) == (["inner.bias", "inner.weight"], {"inner": 3})


def test_a_parameter_that_became_a_constant_is_a_blind_spot(add_graph):
    model = Net(lambda self, x: self.layers[0](x), layers=[linear().requires_grad_(False)])
    assert [spot["scope"] for spot in report(add_graph(model, ROWS))["blind_spots"]] == ["linear"]


def test_a_log_whose_nodes_are_out_of_order_restores(add_graph):
    graph = open_source(add_graph(with_a_variable_named_output(), ROWS)).select().load().graph_def
    assert graph.node[1].op == "aten::linear"
    assert tb_varhide.restore(tb_varhide.rewrite(graph)) == graph


def through_data(layer):
    return layer, Net(lambda self, x: self.own(x) + x @ layer.weight.data, own=linear())


def scripted(layer):
    return torch.jit.script(layer), torch.jit.script(layer)


def quantized(layer):
    packed = torch.ao.quantization.quantize_dynamic(nn.Sequential(layer))[0]
    return [Net(lambda self, x: self.own(self.packed(x)), packed=packed, own=linear()) for _ in "ab"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("hide", [through_data, scripted, quantized])
def test_two_users_of_a_hidden_weight_are_not_called_separate(hide, add_graph):
    a, b = hide(linear())
    log = add_graph(Net(lambda self, x: self.b(self.a(x)), a=a, b=b), ROWS)
    with pytest.raises(tb_varhide.VarhideError, match="cannot tell: that depends on"):
        tb_varhide.assert_separate(log, "a", "b")


@pytest.mark.filterwarnings("ignore")
def test_two_models_in_one_run_go_by_their_classes(tmp_path):
    with SummaryWriter(str(tmp_path)) as writer:
        writer.add_graph(twice(linear()), ROWS)
        writer.add_graph(nn.Sequential(linear()), ROWS)
    listing = subprocess.check_output([sys.executable, "-m", "tb_varhide", "list", tmp_path], text=True)
    assert [line.split()[-1] for line in listing.splitlines()] == ["MODEL", "Sequential", "Net"]
    assert calls(tb_varhide.inspect(tmp_path, graph="Net").to_json()) == {"inner": 3}
