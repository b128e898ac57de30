"""Recording leaves a model, its inputs and the random generators as they were."""

import copy
import random
import subprocess
import sys
import threading

import numpy as np
import pytest
import torch
from torch import nn

from tb_varhide.capture import model_graph
from tb_varhide.errors import VarhideError
from tests.stacks.pytorch.nets import ROWS, Net, linear


class Restless(nn.Module):
    """Changes all that a forward pass can."""

    def __init__(self, fails):
        super().__init__()
        self.fails, self.history, self.steps = fails, [], 0
        self.relu, self.norm, self.drop = nn.ReLU(inplace=True), nn.BatchNorm1d(4), nn.Dropout()
        self.online, self.target = linear(), linear().requires_grad_(False)
        self.spectral = nn.utils.parametrizations.spectral_norm(linear())
        self.table = nn.Embedding(5, 4, max_norm=0.01)
        self.scripted = torch.jit.script(nn.BatchNorm1d(4))
        self.register_buffer("queue", torch.zeros(3, 4))
        self.register_buffer("mean", torch.zeros(4))
        self.register_buffer("result", torch.zeros(4))
        self.plain, self.generator = torch.zeros(4), torch.Generator()

    def forward(self, x):
        y = self.spectral(self.drop(self.scripted(self.norm(self.online(self.relu(x))))))
        y = y + self.table(torch.tensor([1])) + torch.rand(4, generator=self.generator)
        self.target.weight.data = self.target.weight.data * 0.5
        self.target.bias.data.add_(random.random() + np.random.rand())
        self.queue[0] = y[0]
        self.mean = y.mean(0).detach()
        self.plain += 1
        torch.tanh(self.plain, out=self.result)
        self.history.append(1)
        self.steps += 1
        self.late = linear()
        y.sum().backward()
        self.online.bias.requires_grad_(False)
        self.eval()
        torch.set_grad_enabled(False)
        if self.fails:
            raise KeyError("the end")
        return y


def state_of(model, x):
    tensors = dict(model.state_dict(keep_vars=True), plain=model.plain, x=x)
    return {
        "tensors": {name: (id(t), t.data_ptr(), t.tolist(), t.requires_grad) for name, t in tensors.items()},
        "gradients": [None if p.grad is None else p.grad.tolist() for p in model.parameters()],
        "modes": [(name, module.training) for name, module in model.named_modules()],
        "python": (list(model.history), model.steps, random.getstate(), np.random.get_state()[1:3][1]),
        "random": (torch.get_rng_state().tolist(), model.generator.get_state().tolist()),
        "globals": (torch.is_grad_enabled(), len(nn.modules.module._global_forward_hooks)),
    }


@pytest.mark.parametrize("fails", [False, True])
def test_nothing_changes(fails):
    model, x = Restless(fails), ROWS - 5
    model.online.weight.grad = torch.ones(4, 4)
    before = state_of(model, x)
    if fails:
        with pytest.raises(VarhideError, match="cannot trace Restless: KeyError: 'the end'"):
            model_graph(model, x)
    else:
        model_graph(model, x)
    assert state_of(model, x) == before


def test_a_backward_pass_that_was_pending_still_works():
    model = nn.Sequential(linear(), nn.BatchNorm1d(4), linear())
    twin = copy.deepcopy(model)
    losses = [net(ROWS).square().sum() for net in (model, twin)]
    model_graph(model, ROWS)
    for loss in losses:
        loss.backward()
    assert torch.equal(model[0].weight.grad, twin[0].weight.grad)


def test_a_lazy_module_is_not_initialized():
    model = nn.Sequential(nn.LazyLinear(2))
    with pytest.raises(VarhideError, match=r"'0\.weight' has no shape yet"):
        model_graph(model, ROWS)
    assert model[0].has_uninitialized_params()


def test_another_thread_is_not_recorded():
    other = linear()

    def run(self, x):
        thread = threading.Thread(target=other, args=[ROWS])
        thread.start()
        thread.join()
        return self.own(x)

    graph = model_graph(Net(run, own=linear()), ROWS)
    assert sorted(facts.name for facts in graph.variables.values()) == ["own.bias", "own.weight"]


def test_no_other_framework_and_no_compiler_is_imported(tmp_path):
    code = f"""
import sys, torch, tb_varhide
tb_varhide.log_model(torch.nn.Linear(2, 2), {str(tmp_path)!r}, torch.ones(2))
tb_varhide.inspect(torch.nn.Linear(2, 2), torch.ones(2))
print(*{{"tensorflow", "keras", "torch._dynamo"}} & set(sys.modules), end="")
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout == b""
