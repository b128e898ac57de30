"""A program's forward pass as one PyTorch module: live, and as `add_graph` logs it."""

import warnings
from collections import OrderedDict
from dataclasses import fields, replace

import torch
from torch import nn
from torch.utils.tensorboard import SummaryWriter

from tests.oracle.description import (
    BATCH,
    WIDTH,
    Add,
    Call,
    Choice,
    Layer,
    Loop,
    Objective,
    Phase,
    Tokens,
    Value,
    networks_of,
)
from tests.oracle.forward import forward, inputs_of
from tests.oracle.variants import for_inference
from tests.oracle.views import View, by_layer_name

_ROLES = {
    "dense": {"weight": "kernel"},
    "embedding": {"weight": "embeddings"},
    "layer_norm": {"weight": "gamma", "bias": "beta"},
    "batch_norm": {
        "weight": "gamma",
        "bias": "beta",
        "running_mean": "moving_mean",
        "running_var": "moving_variance",
    },
}


def live(program, folder):
    program = _unrolled(for_inference(program))
    source = (_Whole(program).eval(), _examples(program))
    yield View("live module", program, source, _identify(program), states_flags=True, states_modules=True)


def logged(program, folder):
    program = _unrolled(for_inference(program))
    with warnings.catch_warnings(), SummaryWriter(str(folder)) as writer:
        warnings.simplefilter("ignore")
        writer.add_graph(_Whole(program), _examples(program))
    yield View("add_graph", program, (folder,), _identify(program), states_modules=True)


def _unrolled(program):
    """Python runs a loop's body each time. A choice takes both ways, so that all its parts are called."""

    def plain(value):
        members = {field.name: getattr(value, field.name) for field in fields(value)}
        value = replace(value, **{name: plain(v) for name, v in members.items() if isinstance(v, Value)})
        match value:
            case Loop(key, argument):
                return Call(key, Call(key, Call(key, argument)))
            case Choice(key, argument, other):
                return Add(Call(key, argument), Call(other, argument) if other else argument)
        return value

    terms = dict.fromkeys(map(plain, program.objectives[0].terms))
    return replace(program, phases=(Phase((Objective(tuple(terms)),)),))


def _examples(program):
    return tuple(
        torch.zeros(BATCH, dtype=torch.long) if isinstance(value, Tokens) else torch.ones(BATCH, WIDTH)
        for value in inputs_of(program)
    )


def _identify(program):
    ways = [by_layer_name(program, roles) for roles in _ROLES.values()]
    return lambda item: next(filter(None, (identify(item) for identify in ways)), None)


class _Whole(nn.Module):
    def __init__(self, program):
        super().__init__()
        self.program, built = program, {}
        outermost = {
            key: _built(program, key, built) for value in program.values for key in networks_of(value)
        }
        self.network = outermost.get
        if program.idiom & 1:
            self.networks = nn.ModuleDict()
        for key, network in outermost.items():
            getattr(self, "networks", self).add_module(program.name(key), network)

    def forward(self, *examples):
        (phase,) = self.program.phases
        networks = {key: self.network(key) for key in self.program.parts}
        tensors = forward(phase, dict(zip(inputs_of(self.program), examples, strict=True)), networks, None)
        return tuple(tensors[term] for term in phase.objectives[0].terms)


def _built(program, key, built):
    if key not in built:
        part = program.parts[key]
        if isinstance(part, Layer):
            built[key] = _layer(part, part.source and _matrix(built[part.source]))
            for parameter in built[key].parameters() if part.frozen else ():
                parameter.requires_grad &= parameter is getattr(built[key], "table", None)
        else:
            named = [(program.name(inner), _built(program, inner, built)) for inner in part.parts]
            is_plain = part.idiom == 0 and len(dict(named)) == len(named)
            built[key] = nn.Sequential(OrderedDict(named)) if is_plain else _Chain(named)
    return built[key]


def _matrix(layer):
    return layer.kernel if hasattr(layer, "kernel") else layer.weight


def _layer(layer, source):
    match layer.kind:
        case "dense":
            return _Dense(layer)
        case "embedding":
            return nn.Embedding(layer.inputs, layer.outputs)
        case "dropout":
            return nn.Dropout()
        case "layer_norm":
            return nn.LayerNorm(layer.outputs)
        case "batch_norm":
            norm = nn.BatchNorm1d(layer.outputs)
            norm.num_batches_tracked = None  # the description has no such variable
            return norm
    return {"normed": _Normed, "spectral": _Spectral, "gated": _Gated, "tied": _Tied}[layer.kind](
        layer, source
    )


class _Chain(nn.Module):
    def __init__(self, named):
        super().__init__()
        self.order = [name for name, _ in named]
        for name, part in named:
            self.add_module(name, part)

    def forward(self, x):
        for name in self.order:
            x = getattr(self, name)(x)
        return x


def _activated(layer, x):
    return getattr(torch, layer.activation)(x) if layer.activation else x


class _Dense(nn.Linear):
    def __init__(self, layer):
        super().__init__(layer.inputs, layer.outputs)
        self.described = layer

    def forward(self, x):
        return _activated(self.described, super().forward(x))


class _Custom(nn.Module):
    def __init__(self, layer, source):
        super().__init__()
        self.described, self.table = layer, source
        for var in layer.variables:
            value = torch.ones(layer.shape(var.role))
            setattr(self, var.role, nn.Buffer(value) if var.role == "u" else nn.Parameter(value))

    def forward(self, x):
        return _activated(self.described, self.product(x) + self.bias)


class _Normed(_Custom):
    def product(self, x):
        return x @ (self.gain * self.kernel / self.kernel.square().sum(0).sqrt())


class _Spectral(_Custom):
    def product(self, x):
        return x @ (self.kernel / (self.u @ self.kernel.T @ self.kernel).square().sum().sqrt())


class _Gated(_Custom):
    def product(self, x):
        values, gates = self.kernel.chunk(2, 1)
        return (x @ values) * (x @ gates).sigmoid()


class _Tied(_Custom):
    def product(self, x):
        is_turned = self.table.shape[1] == x.shape[1]  # `nn.Linear` holds its matrix transposed already
        return x @ (self.table.T if is_turned else self.table)
