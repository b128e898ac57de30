"""`add_graph` logs say what the live module says."""

import pytest
import tensorboardX
import torch
from torch import nn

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


MODELS = {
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
