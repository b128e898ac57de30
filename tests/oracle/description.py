"""A training program as plain data, which any framework can build.

Networks take and give rows of WIDTH numbers, so any of them can follow any other. One that starts with an
embedding takes tokens. A field's default is its simplest value, which is what `shrinking` tries.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Literal, NamedTuple

WIDTH = 3
BATCH = 2

ROLES = {
    "dense": ("kernel", "bias"),
    "normed": ("kernel", "gain", "bias"),  # weight normalization
    "spectral": ("kernel", "u", "bias"),  # spectral normalization: in training, each call refines `u`
    "gated": ("kernel", "bias"),  # multiplies by each half of its kernel
    "tied": ("bias",),  # multiplies by the transposed matrix of its source
    "embedding": ("embeddings",),
    "layer_norm": ("gamma", "beta"),
    "batch_norm": ("gamma", "beta", "moving_mean", "moving_variance"),
    "dropout": (),
}
STATISTICS = ("moving_mean", "moving_variance", "u")


# Ways of writing that change no answer. A builder follows those that its framework has.
HABITS = (
    "fused",  # batch norm is one op
    "fed_mode",  # a conditional on a fed flag chooses between training and inference
    "both_modes",  # as Keras 1 has that: the way of training is computed outside the conditional
    "dataset",  # inputs come from an iterator
    "towers",  # each term's gradients are taken apart, and averaged
    "functions",  # each network is a function of the graph
    "loss_scale",
)


class Var(NamedTuple):
    owner: str  # the key of a layer, or one of the two below
    role: str


METER = "meter"  # the running mean of the loss, with the roles "total" and "count"
CLOCK = "clock"  # the counter of `Program.warms_up`, with the role "ticks"


@dataclass(frozen=True)
class Layer:
    key: str
    inputs: int
    outputs: int
    kind: str = "dense"  # one of ROLES
    activation: Literal["tanh", "relu"] | None = None
    source: str | None = None  # of a tied layer
    frozen: bool = False

    @property
    def variables(self) -> list[Var]:
        return [Var(self.key, role) for role in ROLES[self.kind]]

    @property
    def matrix(self) -> Var:
        """The variable to which another layer can be tied."""
        return self.variables[0]

    def shape(self, role: str) -> tuple[int, ...]:
        if role == "u":
            return 1, self.outputs
        if role not in ("kernel", "embeddings"):
            return (self.outputs,)
        return self.inputs, self.outputs * (2 if self.kind == "gated" else 1)


@dataclass(frozen=True)
class Network:
    key: str
    parts: tuple[
        str, ...
    ]  # the keys of layers and networks, applied in turn; a key may recur, here or elsewhere
    idiom: int = 0  # 0, 1 or 2: which of its ways of writing a network the builder takes


# Within a phase, equal values are computed once.


@dataclass(frozen=True)
class Input:
    number: int = 0


@dataclass(frozen=True)
class Tokens:
    pass


@dataclass(frozen=True)
class Noise:
    pass


@dataclass(frozen=True)
class Add:
    left: Value
    right: Value


@dataclass(frozen=True)
class Detached:
    """No gradient passes."""

    argument: Value


@dataclass(frozen=True)
class Call:
    network: str
    argument: Value


@dataclass(frozen=True)
class Loop:
    """The network applied three times, by a loop that the graph holds."""

    network: str
    argument: Value


@dataclass(frozen=True)
class Choice:
    """The network if the argument's mean is positive; else the other one, or nothing."""

    network: str
    argument: Value
    other: str | None = None


@dataclass(frozen=True)
class Slope:
    """The gradient of the network's result by its argument, as in a gradient penalty."""

    network: str
    argument: Value


@dataclass(frozen=True)
class Evaluated:
    """A call in inference mode, as for validation or for samples."""

    network: str
    argument: Value


Value = Input | Tokens | Noise | Add | Detached | Call | Loop | Choice | Slope | Evaluated


@dataclass(frozen=True)
class Optimizer:
    key: str
    trains: tuple[str, ...]  # networks; `truth.trained` gives the variables
    rule: Literal["sgd", "momentum", "adam", "rmsprop", "by_hand"] = "sgd"
    penalty: Literal["each", "joint"] | None = (
        None  # adds each weight's sum of squares, or one norm of them all
    )
    scheduled: bool = False  # the rate decays with a step counter
    accumulates: bool = False  # it sums gradients up in variables, and applies those
    decays_weights: bool = False
    clips_gradients: bool = False
    clips_weights: bool = False
    averages_weights: bool = False  # keeps moving averages, which nothing reads


@dataclass(frozen=True)
class Objective:
    terms: tuple[Value, ...]  # the loss is the sum of their reductions; without an optimizer they are outputs
    optimizer: Optimizer | None = None
    reduction: Literal["square", "abs", "entropy", "max"] = "square"


@dataclass(frozen=True)
class Phase:
    """One forward pass, and then the updates of its objectives."""

    objectives: tuple[Objective, ...]


@dataclass(frozen=True)
class Follower:
    target: str
    online: str  # a network of the same form
    rate: float = 1.0  # 1 is a copy, less is a moving average
    is_occasional: bool = False  # it happens under a condition


@dataclass(frozen=True)
class Program:
    layers: tuple[Layer, ...]
    networks: tuple[Network, ...]
    phases: tuple[Phase, ...]
    followers: tuple[Follower, ...] = ()
    names: tuple[tuple[str, str], ...] = ()  # of layers, networks and optimizers; the others go by their key
    has_meter: bool = False
    warms_up: bool = False  # each loss is scaled by a ramp over a counter
    has_housekeeping: bool = False  # a saver, an initializer and summaries, where the framework has such ops
    idiom: int = 0  # 0 to 3: bits for the builder's further choices
    habits: tuple[str, ...] = ()  # of HABITS

    @cached_property
    def parts(self) -> dict[str, Layer | Network]:
        return {part.key: part for part in (*self.layers, *self.networks)}

    @property
    def objectives(self) -> list[Objective]:
        return [objective for phase in self.phases for objective in phase.objectives]

    @property
    def trains(self) -> bool:
        """Otherwise batch norm and dropout are in inference mode."""
        return any(objective.optimizer for objective in self.objectives)

    @property
    def values(self) -> list[Value]:
        """Those of each phase, each after its arguments."""
        return [value for phase in self.phases for value in values_of(phase)]

    def name(self, key: str) -> str:
        return dict(self.names).get(key, key)

    def within(self, key: str) -> Iterator[Layer | Network]:
        """The part and all that a call of it calls, as often as it does."""
        part = self.parts[key]
        yield part
        for inner in part.parts if isinstance(part, Network) else ():
            yield from self.within(inner)

    def layers_of(self, key: str) -> list[Layer]:
        return [part for part in self.within(key) if isinstance(part, Layer)]

    @cached_property
    def called(self) -> list[Layer | Network]:
        """The parts to build, in the order of their first calls."""
        keys = (key for value in self.values for key in networks_of(value))
        return list(dict.fromkeys(part for key in keys for part in self.within(key)))


def arguments_of(value: Value) -> list[Value]:
    members = (getattr(value, field.name) for field in fields(value))
    return [member for member in members if isinstance(member, Value)]


def networks_of(value: Value) -> list[str]:
    return [key for key in (getattr(value, "network", None), getattr(value, "other", None)) if key]


def values_of(phase: Phase) -> list[Value]:
    def below(value: Value) -> Iterator[Value]:
        for argument in arguments_of(value):
            yield from below(argument)
        yield value

    terms = (term for objective in phase.objectives for term in objective.terms)
    return list(dict.fromkeys(value for term in terms for value in below(term)))
