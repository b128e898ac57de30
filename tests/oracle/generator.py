"""The program of a seed."""

from __future__ import annotations

import random
from dataclasses import replace
from itertools import count

from tests.oracle.description import (
    HABITS,
    WIDTH,
    Add,
    Call,
    Choice,
    Detached,
    Evaluated,
    Follower,
    Input,
    Layer,
    Loop,
    Network,
    Noise,
    Objective,
    Optimizer,
    Phase,
    Program,
    Slope,
    Tokens,
)
from tests.oracle.truth import is_well_formed
from tests.oracle.variants import NAMINGS, renamed


def generate(seed: int) -> Program:
    rng = random.Random(seed)
    while not is_well_formed(program := _Generator(rng).program()):
        pass
    return renamed(program, rng.choice(NAMINGS), rng)


class _Generator:
    def __init__(self, rng):
        self.rng = rng
        self.parts = {}
        self.followers = []
        # No two networks look alike by chance.
        self.widths = count(WIDTH + 1)
        self.inputs = map(Input, count())
        self.optimizer_keys = (f"solver{number}" for number in count())
        self.common = self.common_part() if self.chance(0.3) else None
        self.roots = [
            self.network(key) for key in ("maker", "judge", "scout")[: rng.choice([1, 1, 1, 2, 2, 2, 2, 3])]
        ]

    def chance(self, probability):
        return self.rng.random() < probability

    def program(self):
        trains = self.chance(0.9)
        phases = tuple(self.phase(number, trains) for number in range(1 + (trains and self.chance(0.15))))
        return Program(
            tuple(part for part in self.parts.values() if isinstance(part, Layer)),
            tuple(part for part in self.parts.values() if isinstance(part, Network)),
            phases,
            tuple(self.followers) if trains else (),
            has_meter=trains and self.chance(0.2),
            warms_up=trains and self.chance(0.15),
            has_housekeeping=self.chance(0.15),
            idiom=self.rng.randrange(4),
            habits=tuple(habit for habit in HABITS if self.chance(0.3 if "mode" in habit else 0.15)),
        )

    def add(self, part):
        self.parts[part.key] = part
        return part.key

    def common_part(self):
        if self.chance(0.5):
            return self.add(Layer("trunk", WIDTH, WIDTH, activation="tanh"))
        self.common = None
        return self.network("trunk")

    def network(self, key):
        rng, hidden, frozen = self.rng, next(self.widths), self.chance(0.08)

        def layer(word, *sizes, **settings):
            return self.add(Layer(f"{key}{word}", *sizes, frozen=frozen, **settings))

        kind = rng.choice(["dense"] * 16 + ["normed", "gated", "spectral"])
        parts = [first := layer("In", WIDTH, hidden, kind=kind, activation=rng.choice(["tanh", "relu"]))]
        if self.chance(0.25):
            kind = rng.choice(["batch_norm", "batch_norm", "layer_norm", "dropout"])
            parts.append(layer("Norm", hidden, hidden, kind=kind))
        if self.chance(0.12):
            parts.append(layer("Mid", hidden, hidden, activation="tanh"))
            parts.append(parts[-1] if self.chance(0.5) else layer("Next", hidden, hidden, activation="tanh"))
        is_tied = self.parts[first].kind == "dense" and self.chance(0.12)
        parts.append(layer("Out", hidden, WIDTH, **({"kind": "tied", "source": first} if is_tied else {})))
        if self.common and self.chance(0.7):
            parts.insert(rng.choice([0, len(parts)]), self.common)
        return self.add(Network(key, tuple(parts), rng.randrange(3)))

    def twin(self, key, *, frozen=False):
        """A network of the same form with weights of its own, except for the part that others hold too."""

        def copy(old):
            part, new = self.parts[old], old.replace(key, "twin")
            if old == self.common:
                return old
            if isinstance(part, Network):
                return self.add(replace(part, key=new, parts=tuple(map(copy, part.parts))))
            source = part.source and part.source.replace(key, "twin")
            return self.add(replace(part, key=new, source=source, frozen=part.frozen or frozen))

        return copy(key)

    def phase(self, number, trains):
        rng, values = self.rng, [next(self.inputs)]
        if self.chance(0.25):
            values.append(Noise())
        terms = []
        if number == 0 and self.chance(0.12):
            terms.append(self.language_model())
        if number == 0 and self.chance(0.3):
            terms.append(self.pair())
        unread, uncalled = [], self.roots[bool(terms) :]
        for network in rng.sample(uncalled, len(uncalled)) + rng.choices(
            self.roots, k=rng.choice([0, 0, 1, 1, 1, 2])
        ):
            argument = rng.choice(values) if self.chance(0.8) else next(self.inputs)
            value = self.application(network, argument)
            if self.chance(0.15):
                value = Add(value, rng.choice(values))
            unread = [other for other in unread if other != argument] + [value]
            values.append(value)
        terms += unread
        if trains and self.chance(0.05):  # an adversarial example
            network, x = rng.choice(self.roots), next(self.inputs)
            terms.append(Call(network, Add(x, Detached(Slope(network, x)))))
        if not trains:
            return Phase((Objective(tuple(terms)),))
        objectives = [self.objective(terms)]
        if self.chance(0.2):
            objectives.append(self.objective(rng.sample(terms, 1)))
        if self.chance(0.15):
            objectives.append(Objective((Evaluated(rng.choice(self.roots), next(self.inputs)),)))
        return Phase(tuple(objectives))

    def application(self, network, argument):
        if isinstance(argument, Call) and self.chance(0.1):
            argument = Detached(argument)
        if self.chance(0.06):
            return Loop(network, argument)
        if self.chance(0.06):
            return Choice(network, argument, self.rng.choice([None, *self.roots]))
        return Call(network, argument)

    def language_model(self):
        words = next(self.widths)
        table = self.add(Layer("table", words, WIDTH, "embedding"))
        scores = Layer("scores", WIDTH, words)
        head = (
            self.add(replace(scores, kind="tied", source=table) if self.chance(0.7) else scores),
            self.add(Layer("digest", words, WIDTH)),
        )
        embedded = Call(self.add(Network("reader", (table,), self.rng.randrange(3))), Tokens())
        return Call(self.add(Network("writer", head, self.rng.randrange(3))), Call(self.roots[0], embedded))

    def pair(self):
        """Two towers that forgot to share, or a network and its target."""
        online, is_target = self.roots[0], self.chance(0.7)
        other = Call(self.twin(online, frozen=is_target and self.chance(0.4)), next(self.inputs))
        if is_target and self.chance(0.8):
            self.followers.append(Follower("twin", online, self.rng.choice([1.0, 0.01]), self.chance(0.2)))
        is_detached = is_target and self.chance(0.7)
        return Add(Call(online, next(self.inputs)), Detached(other) if is_detached else other)

    def objective(self, terms):
        rng = self.rng
        followed = {follower.target for follower in self.followers}
        networks = [key for key in (*self.roots, "reader", "writer", "twin") if key in self.parts]
        trains = tuple(key for key in networks if key not in followed and self.chance(0.75))
        optimizer = Optimizer(
            next(self.optimizer_keys),
            trains,
            rng.choice(["sgd", "sgd", "momentum", "adam", "rmsprop", "by_hand"]),
            rng.choice([None, None, None, "each", "joint"]),
            scheduled=self.chance(0.2),
            accumulates=self.chance(0.06),
            decays_weights=self.chance(0.08),
            clips_gradients=self.chance(0.15),
            clips_weights=self.chance(0.08),
            averages_weights=self.chance(0.08),
        )
        if self.chance(0.08):
            terms = [*terms, Slope(rng.choice(self.roots), Add(next(self.inputs), terms[0]))]
        return Objective(tuple(terms), optimizer, rng.choice(["square", "square", "abs", "entropy", "max"]))
