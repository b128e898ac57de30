"""Modules in a line, and reports as plain values."""

import torch
from torch import nn

import tb_varhide

ROWS = torch.arange(12.0).reshape(3, 4)


class Net(nn.Module):
    """`Net(lambda self, x: self.a(x), a=linear())`"""

    def __init__(self, run, **parts):
        super().__init__()
        self.run = run
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, *args, **kwargs):
        return self.run(self, *args, **kwargs)


def linear(bias=True):
    return nn.Linear(4, 4, bias=bias)


def report(source, inputs=None):
    return tb_varhide.inspect(source, inputs).to_json()


def shared(facts):
    return sorted(variable["name"] for variable in facts["variables"] if variable["shared"])


def findings(facts):
    return sorted({finding["kind"] for finding in facts["findings"]})


def calls(facts):
    return {module["name"]: module["calls"] for module in facts["modules"]}


def chain(**layers):
    model = nn.Sequential()
    for name, layer in layers.items():
        model.add_module(name, layer)
    return model


def training(facts):
    return {v["name"]: v["training"] for v in facts["variables"] if v["kind"] == "weight"}


def stepper(model, optimizer, scheduler=None):
    def step(x):
        optimizer.zero_grad()
        loss = model(x).square().mean()
        loss.backward()
        optimizer.step()
        if scheduler:
            scheduler.step()
        return loss.item()

    return step


def numbers(*models):
    """All that the models hold, to the bit."""
    return [
        getattr(tensor, "_local_tensor", tensor).to_dense().tolist()
        for model in models
        for tensor in (*model.parameters(), *model.buffers())
    ]
