"""All that a framework must supply for its live models to be recorded."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from tb_varhide.frameworks.live.calls import Calls
from tb_varhide.frameworks.live.library import Library
from tb_varhide.frameworks.live.nests import Nest
from tb_varhide.frameworks.live.tracer import Tracer

# Reports each call of a module to `Calls` meanwhile, and undoes what running the modules leaves behind.
Hook = Callable[[Calls], AbstractContextManager[None]]


@dataclass(frozen=True)
class Stack:
    new_tracer: Callable[[], Tracer]
    nest: Nest
    libraries: Sequence[Library]
    hooks: Sequence[Hook]
    builds: bool = True  # a model may make its weights in its first call, and a trace lets them stand
