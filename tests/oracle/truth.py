"""What is true of a program, from its description alone. docs/report.md defines the words."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable
from itertools import combinations, pairwise

from tests.oracle.description import (
    CLOCK,
    METER,
    STATISTICS,
    WIDTH,
    Call,
    Detached,
    Evaluated,
    Follower,
    Input,
    Layer,
    Loop,
    Network,
    Objective,
    Program,
    Slope,
    Tokens,
    Value,
    Var,
    arguments_of,
    networks_of,
)


def used_by(program: Program, key: str) -> list[Var]:
    """The variables that a call of the part applies, as often as it does."""
    layers = program.layers_of(key)
    borrowed = [program.parts[layer.source].matrix for layer in layers if layer.source]
    return [var for layer in layers for var in layer.variables] + borrowed


def is_trainable(program: Program, var: Var) -> bool:
    return var.owner in program.parts and var.role not in STATISTICS and not program.parts[var.owner].frozen


def reached(program: Program, values: Iterable[Value]) -> set[Var]:
    """The variables that a gradient of these values reaches."""
    found = set()
    for value in values:
        if not isinstance(value, Detached | Slope):
            found |= {var for key in networks_of(value) for var in used_by(program, key)}
            found |= reached(program, arguments_of(value))
    return found


def trained(program: Program, objective: Objective) -> list[Var]:
    """What the optimizer gets: the trainable variables of its networks that have a gradient."""
    with_gradient = reached(program, objective.terms)
    held = dict.fromkeys(var for key in objective.optimizer.trains for var in used_by(program, key))
    return [var for var in held if var in with_gradient and is_trainable(program, var)]


def copied(program: Program, follower: Follower) -> list[tuple[Var, Var]]:
    """Each online weight with the target's. Statistics are not copied, nor is what both hold."""
    pairs = zip(used_by(program, follower.online), used_by(program, follower.target), strict=True)
    return list(dict.fromkeys((a, b) for a, b in pairs if a != b and a.role not in STATISTICS))


def form(program: Program, key: str) -> list[tuple[str, int, int]]:
    return [(layer.kind, layer.inputs, layer.outputs) for layer in program.layers_of(key)]


class Truth:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.layers = [part for part in program.called if isinstance(part, Layer)]
        self.networks = [part.key for part in program.called if isinstance(part, Network)]
        self.calls = self._counted(lambda key: (part.key for part in program.within(key)))
        self.uses = self._counted(lambda key: used_by(program, key))
        self.copies = {pair for follower in program.followers for pair in copied(program, follower)}
        self.kinds = {var: self._kinds(layer, var) for layer in self.layers for var in layer.variables}
        if program.has_meter:
            self.kinds |= {Var(METER, role): {"metric"} for role in ("total", "count")}
        if program.warms_up:
            self.kinds[Var(CLOCK, "ticks")] = {"optimizer", "other"}
        self.updated_by = {var: set() for var in self.kinds}
        for objective in program.objectives:
            for var in trained(program, objective) if objective.optimizer else ():
                self.updated_by[var].add(objective.optimizer.key)

    def _counted(self, items_of) -> Counter:
        """A loop's body counts once, and of two branches the one that has more."""
        total = Counter()
        for value in self.program.values:
            branches = Counter()
            for key in networks_of(value):
                branches |= Counter(items_of(key))
            total += branches
        return total

    def _kinds(self, layer: Layer, var: Var) -> set[str]:
        if var.role not in STATISTICS:
            return {"weight"}
        # Statistics that nothing writes are weights to a graph, while a live layer knows better.
        in_training = (value for value in self.program.values if not isinstance(value, Evaluated))
        is_updated = any(
            layer in self.program.within(key) for value in in_training for key in networks_of(value)
        )
        return {"state"} if is_updated and self.program.trains and not layer.frozen else {"weight", "state"}

    def size(self, var: Var) -> int:
        return math.prod(self.program.parts[var.owner].shape(var.role))

    def weights(self, key: str) -> set[Var]:
        return set(used_by(self.program, key))

    def claim(self, claim: str, *keys: str) -> bool:
        first, *others = map(self.weights, keys)
        if not others:
            return all(self.uses[var] > 1 for var in first)
        (second,) = others
        return {"shared": first == second, "overlap": bool(first & second), "separate": not first & second}[
            claim
        ]

    def untrained(self) -> set[Var]:
        """Weights that a program that trains leaves as they are."""
        targets = {target for _, target in self.copies}
        unwritten = (var for var in self.uses if not self.updated_by[var] and var not in targets)
        return {var for var in unwritten if self.program.trains and "weight" in self.kinds[var]}

    def cut_off(self) -> set[Var]:
        """Weights that no gradient can reach, in a program that does not train."""
        terms = [term for objective in self.program.objectives for term in objective.terms]
        unreached = self.uses.keys() - reached(self.program, terms)
        return {var for var in unreached if not self.program.trains and "weight" in self.kinds[var]}

    def twins(self) -> list[tuple[str, str]]:
        """Networks of one form, of which neither follows the other."""
        followed = [{follower.target, follower.online} for follower in self.program.followers]
        pairs = combinations(self.networks, 2)
        return [
            (a, b)
            for a, b in pairs
            if form(self.program, a) == form(self.program, b) and {a, b} not in followed
        ]

    def are_namesakes(self, *keys: str) -> bool:
        return len({re.sub(r"(_\d+)+$", "", self.program.name(key)) for key in keys}) == 1

    def forgot_to_share(self, a: str, b: str) -> bool:
        """Twins that leave no doubt: `x` and `x_1`, each on an input of its own, and treated alike."""
        values = [value for value in self.program.values if {a, b} & set(networks_of(value))]
        pairs = zip(used_by(self.program, a), used_by(self.program, b), strict=True)
        return (
            self.are_namesakes(a, b)
            and len(values) == len({value.argument for value in values}) == 2
            and all(isinstance(value, Call) and isinstance(value.argument, Input) for value in values)
            and not any(isinstance(value, Detached) for value in self.program.values)
            and all(x != y and self.updated_by[x] == self.updated_by[y] for x, y in pairs)
            and len(self.program.layers_of(a)) > 1
            and [one.frozen for one in self.program.layers_of(a)]
            == [one.frozen for one in self.program.layers_of(b)]
        )


def is_well_formed(program: Program) -> bool:
    try:
        return _is_wired(program) and _can_train(program)
    except KeyError:  # it names a part that it lacks
        return False


def _is_wired(program: Program) -> bool:
    def fits(key: str, argument: Value) -> bool:
        layers = program.layers_of(key)
        return (
            bool(layers)
            and (layers[0].kind == "embedding") == isinstance(argument, Tokens)
            and (layers[0].kind == "embedding" or layers[0].inputs == WIDTH)
            and all(a.outputs == b.inputs for a, b in pairwise(layers))
            and layers[-1].outputs == WIDTH
        )

    order = [part.key for part in program.called]
    layers = [part for part in program.called if isinstance(part, Layer)]
    terms = [term for objective in program.objectives for term in objective.terms]
    unembedded = [a for value in program.values if not isinstance(value, Call) for a in arguments_of(value)]
    return (
        bool(layers)
        and all(phase.objectives for phase in program.phases)
        and all(objective.terms for objective in program.objectives)
        and all(part.parts for part in program.called if isinstance(part, Network))
        and Tokens() not in terms + unembedded
        and all(fits(key, value.argument) for value in program.values for key in networks_of(value))
        and all((layer.kind == "tied") == bool(layer.source) for layer in layers)
        and all(layer.source in order[: order.index(layer.key)] for layer in layers if layer.source)
    )


def _can_train(program: Program) -> bool:
    called = {part.key for part in program.called}
    slopes = [value for value in program.values if isinstance(value, Slope)]
    return (
        all(trained(program, objective) for objective in program.objectives if objective.optimizer)
        and all({f.target, f.online} <= called for f in program.followers)
        and all(form(program, f.target) == form(program, f.online) for f in program.followers)
        and (program.trains or not (program.followers or program.has_meter or program.warms_up or slopes))
        # TensorFlow 1 cannot differentiate a loop twice.
        and not (slopes and any(isinstance(value, Loop) for value in program.values))
    )
