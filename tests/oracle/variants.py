"""Programs made from a program. New names and more layers change no verdict."""

from __future__ import annotations

import random
from collections import Counter
from dataclasses import fields, replace

from tests.oracle.description import (
    Call,
    Detached,
    Evaluated,
    Input,
    Layer,
    Network,
    Noise,
    Objective,
    Optimizer,
    Phase,
    Program,
    Slope,
    Value,
)

NAMINGS = ("plain", "numbered", "repeated", "misleading")

# What frameworks call scopes and ops of their own.
MISLEADING = (
    *("cond", "while", "branch", "moments", "batchnorm", "gradients", "gradient_tape"),
    *("Adam", "save", "init", "Initializer", "Regularizer", "metrics", "loss", "Identity", "MatMul_grad"),
)


def renamed(program: Program, naming: str, rng: random.Random) -> Program:
    parts = list(program.parts.values())
    if naming == "numbered":
        names = _numbered(parts)
    elif naming == "repeated":
        holders = Counter(key for network in program.networks for key in set(network.parts))
        names = {
            key: f"fc{place}"
            for network in program.networks
            for place, key in enumerate(network.parts)
            if holders[key] == 1 and isinstance(program.parts[key], Layer)
        }
    elif naming == "misleading":
        keys = [part.key for part in parts] + [o.optimizer.key for o in program.objectives if o.optimizer]
        names = dict(zip(rng.sample(keys, len(keys)), rng.sample(MISLEADING, 8), strict=False))
    else:
        names = {"twin": "maker_1"} if "twin" in program.parts and not program.followers else {}
    return replace(program, names=tuple(names.items()))


def _numbered(parts):
    """As Keras names what has no name."""
    taken, names = Counter(), {}
    for part in parts:
        base = part.kind if isinstance(part, Layer) else "model"
        names[part.key] = f"{base}_{taken[base]}" if taken[base] else base
        taken[base] += 1
    return names


def grown(program: Program, more: int) -> Program:
    """With `more` further layers in each network, before the last of its own."""
    layers, networks = list(program.layers), []
    for network in program.networks:
        own = [key for key in network.parts if key.startswith(network.key)]
        if own:
            last, place = program.parts[own[-1]], network.parts.index(own[-1])
            added = [
                Layer(f"{network.key}More{n}", last.inputs, last.inputs, frozen=last.frozen)
                for n in range(more)
            ]
            layers += added
            parts = (*network.parts[:place], *(layer.key for layer in added), *network.parts[place:])
            network = replace(network, parts=parts)
        networks.append(network)
    return replace(program, layers=tuple(layers), networks=tuple(networks))


def for_inference(program: Program) -> Program:
    """The forward pass alone, as a model's file holds it. Noise becomes an input."""

    def forward(value):
        if isinstance(value, Noise):
            return Input(99)
        if isinstance(value, Detached | Slope):
            return forward(value.argument)
        if isinstance(value, Evaluated):
            return Call(value.network, forward(value.argument))
        members = {field.name: getattr(value, field.name) for field in fields(value)}
        return replace(value, **{name: forward(v) for name, v in members.items() if isinstance(v, Value)})

    terms = dict.fromkeys(forward(term) for objective in program.objectives for term in objective.terms)
    phases = (Phase((Objective(tuple(terms)),)),)
    return replace(program, phases=phases, followers=(), has_meter=False, warms_up=False)


def for_fitting(program: Program) -> Program:
    """The forward pass with one optimizer for all of it, as Keras's `fit` trains a model."""
    model, first = for_inference(program), program.objectives[0].optimizer or Optimizer("solver0", ())
    networks = tuple(network.key for network in program.networks)
    optimizer = replace(first, trains=networks, rule="sgd" if first.rule == "by_hand" else first.rule)
    return replace(model, phases=(Phase((replace(model.objectives[0], optimizer=optimizer),)),))


def without_uncalled(program: Program) -> Program:
    keys = {part.key for part in program.called} | {
        o.optimizer.key for o in program.objectives if o.optimizer
    }
    return replace(
        program,
        layers=tuple(part for part in program.called if isinstance(part, Layer)),
        networks=tuple(part for part in program.called if isinstance(part, Network)),
        names=tuple((key, name) for key, name in program.names if key in keys),
    )
