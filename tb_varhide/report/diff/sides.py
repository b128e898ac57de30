"""One of the two models that are compared: its tree, and what its source can tell."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from tb_varhide.analysis.describe import variable_label
from tb_varhide.analysis.settings import Settings
from tb_varhide.model.graph import members
from tb_varhide.model.kinds import Kind
from tb_varhide.model.modules import Module
from tb_varhide.model.names import leaf, outwards, parent, stem
from tb_varhide.model.recording import ModuleFacts, read_recording
from tb_varhide.model.scopes import ROOT
from tb_varhide.model.settings import LayerSettings
from tb_varhide.model.variables import Variable
from tb_varhide.report.contents import Contents
from tb_varhide.report.patterns import Speller, separator_of

INDEX = "#"  # the family of `0`, `1` and `2` in a list of modules


@dataclass(eq=False)
class Unit:
    """A module of the report, or a layer without weights, which the report leaves out."""

    path: str
    facts: ModuleFacts | None
    module: Module | None
    children: list[Unit] = field(default_factory=list)
    scopes: list[int] = field(default_factory=list)  # its calls
    start: float = float("inf")  # its first op

    @cached_property
    def name(self) -> str:
        return leaf(self.path)

    @cached_property
    def family(self) -> str:
        """Its name without a number, which depends on what else was built before it."""
        return INDEX if self.name.isdecimal() else stem(self.name)

    @property
    def class_name(self) -> str | None:
        return self.facts.class_name if self.facts else None

    @property
    def own(self) -> list[Variable]:
        return self.module.own if self.module else []

    @property
    def is_closed(self) -> bool:
        return bool(self.facts and self.facts.closed)

    @property
    def is_layer(self) -> bool:
        return bool(self.facts and (self.facts.is_layer or self.facts.closed))

    @property
    def hides_weights(self) -> bool:
        return bool(self.facts and self.facts.unlisted_weights)

    @cached_property
    def has_weights(self) -> bool:
        return bool(self.own) or self.hides_weights or any(child.has_weights for child in self.children)

    def with_inner(self) -> Iterator[Unit]:
        yield self
        for child in self.children:
            yield from child.with_inner()


class Side:
    def __init__(self, contents: Contents) -> None:
        self.contents, self.structure, self.analysis = contents, contents.structure, contents.analysis
        analysis, program = self.analysis, self.analysis.program
        self._settings = Settings(analysis)
        self._stated = {facts.path: facts for facts in program.recording.modules if not facts.is_optimizer}
        self.units: dict[str, Unit] = {"": Unit("", self._stated.get(""), self.structure.root)}
        for path in (*self.structure.modules, *self._stated):
            self._unit(path)

        # The scopes of ops, and the name scopes within a stated call, belong to the call around them.
        self.call_of_scope = [ROOT]
        for scope in range(1, len(analysis.scopes)):
            around = self.call_of_scope[analysis.scopes.parents[scope]]
            self.call_of_scope.append(scope if self._is_call(scope) else around)
        self.is_constant = analysis.kinds.flags(Kind.CONSTANT)
        self.is_op = analysis.in_model & ~self.is_constant & ~analysis.kinds.flags(Kind.WAIT)
        self.ops_in: dict[int, list[int]] = defaultdict(list)  # by call
        for node in members(self.is_op):
            self.ops_in[self.call_of(node)].append(node)
        self.calls_in: dict[int, list[int]] = defaultdict(list)
        self.start_of = {ROOT: 0}  # by call: its first op, at any depth
        self.root.scopes.append(ROOT)
        for call, nodes in self.ops_in.items():
            self._enter(call, nodes[0])

    @property
    def root(self) -> Unit:
        return self.units[""]

    def call_of(self, node: int) -> int:
        return self.call_of_scope[self.analysis.scopes.of_node[node]]

    def caller(self, call: int) -> int:
        return self.call_of_scope[self.analysis.scopes.parents[call]]

    def unit_of(self, call: int) -> Unit:
        return self._unit(self.structure.paths.module(call))

    @cached_property
    def has_flow(self) -> bool:
        return self.contents.has_flow

    @cached_property
    def is_recorded(self) -> bool:
        """Whether it states all its modules and variables, and not only those that ran."""
        return read_recording(self.analysis.model.graph_def) is not None

    @property
    def dialect(self) -> tuple[str, bool, bool]:
        """Equal for two sources that write the same model with the same ops."""
        return self.analysis.program.recording.framework, self.is_recorded, self.has_flow

    def settings(self, unit: Unit) -> LayerSettings | None:
        """Those that are stated. The attrs of ops are compared with the wiring."""
        if unit.is_closed and unit.scopes:
            return self._settings.of_scope(unit.scopes[0]) or LayerSettings(None, "", {})
        if unit.facts is None or unit.facts.settings is None:
            return None
        return self._settings.of(Module(unit.path, unit.facts))

    def every_setting(self, unit: Unit) -> Mapping[str, str] | None:
        return None if (settings := self.settings(unit)) is None else settings.every

    def label(self, variable: Variable) -> str:
        return variable_label(self.analysis.program, variable, self.analysis.usage[variable])

    def spelled(self, path: str) -> str:
        return path.replace("/", self._separator) or "(top level)"

    def patterns(self, paths: list[str]) -> list[str]:
        if len(paths) == 1:
            return [self.spelled(paths[0])]
        return [pattern or self.spelled("") for pattern in self._speller.patterns(paths, self._separator)]

    @cached_property
    def _speller(self) -> Speller:
        return Speller(self.units)

    @cached_property
    def _separator(self) -> str:
        owned = (variable for variable, owner in self.structure.owner_of.items() if owner.path)
        return next(map(separator_of, owned), "/")

    def _is_call(self, scope: int) -> bool:
        program = self.analysis.program
        if scope in program.calls:
            return not program.calls[scope].is_optimizer
        if self.analysis.layers.is_op_scope(scope):
            return False
        return not program.calls or self.structure.paths.module(scope) in self.structure.modules

    def _enter(self, call: int, node: int) -> None:
        """Calls come in the order of their first ops."""
        while call not in self.start_of:
            self.start_of[call] = node
            unit = self.unit_of(call)
            unit.scopes.append(call)
            for path in outwards(unit.path):
                self.units[path].start = min(self.units[path].start, node)
            self.calls_in[self.caller(call)].append(call)
            call = self.caller(call)

    def _unit(self, path: str) -> Unit:
        for outer in () if path in self.units else reversed(outwards(path)):
            if outer not in self.units:
                self.units[outer] = Unit(outer, self._stated.get(outer), self.structure.modules.get(outer))
                self.units[parent(outer)].children.append(self.units[outer])
        return self.units[path]


def as_numbered(unit: Unit) -> list[str]:
    """A key that sorts `dense_9` before `dense_10`."""
    return [part.zfill(12) if part.isdecimal() else part for part in re.split("([0-9]+)", unit.name)]
