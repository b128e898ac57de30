"""What a rewrite is asked to do."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, get_args

from tb_varhide.errors import VarhideError

ControlHiding = Literal["variables", "all", "none"]
Folding = Literal["auto", "always", "never"]


@dataclass(frozen=True, kw_only=True)
class Switches:
    """What a rewrite and a view are both told. A field here reaches the passes from the tab's state."""

    hide_control: ControlHiding | None = None
    hide_training: bool = False
    fold_scopes: tuple[tuple[str, str], ...] = ()  # (a call, its module)


@dataclass(frozen=True, kw_only=True)
class Options(Switches):
    hide_variable_edges: bool = True
    fold: Folding = "auto"
    split_calls: bool = False
    inline: bool | None = None  # None: only a top level that merely wraps calls
    hide_ops: tuple[str, ...] = ()
    hide_boxes: tuple[str, ...] = ()  # nodes or scopes, by their original names
    hide_nodes: tuple[str, ...] = ()  # just these nodes, even where a scope has the same name

    def __post_init__(self) -> None:
        require_choice("hide_control", self.control_hiding, get_args(ControlHiding))
        require_choice("fold", self.fold, get_args(Folding))

    @property
    def control_hiding(self) -> ControlHiding:
        """With no choice made, the control edges of variables go and stay with the variables' other edges."""
        return self.hide_control or ("variables" if self.hide_variable_edges else "none")


def require_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise VarhideError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
