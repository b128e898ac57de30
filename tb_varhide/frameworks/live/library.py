"""What a recorder asks of a library of modules, such as Keras or `tf.Module`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from tb_varhide.frameworks.live.members import Member
from tb_varhide.model.stored import VariableFacts

if TYPE_CHECKING:
    from tb_varhide.frameworks.live.calls import Calls
    from tb_varhide.frameworks.live.holders import Holder

Role = Literal["variable", "module", "optimizer", "metric", "generator"]


@dataclass(frozen=True)
class Signature:
    """How a model is called."""

    function: Any  # whose parameters name the inputs
    declared: tuple[Any, ...] | None = None  # the arguments, if the model says what it takes
    takes_one_structure: bool = False  # a tuple of examples is one argument, unless it requires several
    keywords: Mapping[str, Any] = field(default_factory=dict)
    output_names: Sequence[str] = ()


@dataclass(frozen=True)
class Inventory:
    """The identities of the variables that a library itself counts as a module's."""

    tracked: Collection[int]
    trainable: Collection[int]


class Library(ABC):
    packages: tuple[str, ...]  # whose classes are the library's own, not the user's
    forward_methods: tuple[str, ...]  # that run a whole module

    @abstractmethod
    def role(self, value: Any) -> Role | None:
        """None for an object that is not this library's."""

    @abstractmethod
    def label(self, member: Member) -> str:
        """The name of a module."""

    @abstractmethod
    def variable_facts(self, variable: Any) -> VariableFacts:
        """What the variable says of itself."""

    @abstractmethod
    def signature(self, model: Any) -> Signature | None: ...

    @abstractmethod
    def watching(self, calls: Calls) -> AbstractContextManager[None]:
        """Report each call of a module to `calls`, and undo what running the modules leaves behind."""

    def defines(self, cls: type) -> bool:
        return str(cls.__module__).partition(".")[0] in self.packages

    def is_part(self, member: Member, holder: Holder) -> bool:
        """False for a module that the library keeps for its own purposes."""
        return True

    def is_layer(self, module: Any) -> bool:
        """Whether it is one of the library's own layers, and not a container of the user's."""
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

    def inventory(self, module: Any) -> Inventory | None:
        """None if a module has just what its attributes lead to."""
        return None

    def notes(self, model: Any, variables: Sequence[VariableFacts]) -> list[str]:
        return []
