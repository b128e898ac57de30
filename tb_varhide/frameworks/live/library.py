"""What a recorder asks of a library of modules, such as Keras, `tf.Module` or `torch.nn`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from tb_varhide.frameworks.live.members import Member, members
from tb_varhide.model.stored import VariableFacts, VariableKind

Role = Literal["variable", "module", "optimizer", "metric", "generator"]


@dataclass(frozen=True)
class Signature:
    """How a model is called."""

    function: Any  # whose parameters name the inputs
    declared: tuple[Any, ...] | None = None  # the arguments, if the model says what it takes
    takes_one_structure: bool = False  # a tuple of examples is one argument, unless it requires several
    prefers_keywords: bool = (
        False  # a dict of examples is keywords wherever they fit, not only where it must be
    )
    keywords: Mapping[str, Any] = field(default_factory=dict)
    output_names: Sequence[str] = ()


@dataclass(frozen=True)
class Inventory:
    """The identities of the variables that a library itself counts as a module's."""

    tracked: Collection[int]
    trainable: Collection[int] | None  # None: each variable's own flag says so


class Library(ABC):
    packages: tuple[str, ...]  # whose classes are the library's own, not the user's
    forward_methods: tuple[str, ...] = ()  # that run a whole module
    # Its modules and variables have no names of their own, and go by the attributes that lead to them. The
    # module `layers/0` has the variable `layers.0.weight`, and a model that is alone adds nothing to either.
    goes_by_attribute = False

    @abstractmethod
    def role(self, value: Any) -> Role | None:
        """None for an object that is not this library's."""

    def label(self, member: Member) -> str:
        """The name of a module."""
        return member.name or type(member.value).__name__

    def class_name(self, module: Any) -> str:
        return type(module).__name__

    def variable_facts(self, variable: Any) -> VariableFacts:
        """What the variable says of itself."""
        return VariableFacts()

    def signature(self, model: Any) -> Signature | None:
        return None

    def registered(self, module: Any) -> list[Member]:
        """What the library itself lists for the module. These get their names first, depth first."""
        return []

    def parts(self, module: Any) -> list[Member]:
        """All else that the module may hold. These get their names afterwards, nearest first."""
        return members(module)

    def spares(self, module: Any) -> list[Any]:
        """The modules that it keeps aside on purpose."""
        return []

    def defines(self, cls: type) -> bool:
        return str(cls.__module__).partition(".")[0] in self.packages

    def is_part(self, member: Member, holder: Any) -> bool:
        """False for a module that the library keeps for its own purposes."""
        return True

    def is_layer(self, module: Any) -> bool:
        """Whether it is one of the library's own layers, and not a container of the user's."""
        return False

    def is_trainable(self, module: Any) -> bool | None:
        """None where modules have no such flag."""
        return None

    def settings(self, module: Any) -> Mapping[str, Any]:
        return dict(vars(module))

    def shows_one_step(self, module: Any) -> bool:
        """Whether the hooks let only the first of its steps be recorded."""
        return False

    def identity(self, variable: Any) -> int:
        """Equal for a variable and one that merely wraps it."""
        return id(variable)

    def keeps_name(self, variable: Any) -> bool:
        """Whether a variable that this library's module holds is known to users by its own name."""
        return True

    def is_buffer(self, variable: Any, module: Any) -> bool:
        """Whether it was never meant to train, as opposed to being frozen."""
        return not variable.trainable

    def stated_kind(self, variable: Any, *, is_tracked_weight: bool) -> VariableKind | None:
        """None leaves it to the analysis."""
        return "weight" if is_tracked_weight else None

    def inventory(self, module: Any) -> Inventory | None:
        """None if a module has just what its attributes lead to."""
        return None

    def notes(self, model: Any, variables: Sequence[VariableFacts]) -> list[str]:
        return []
