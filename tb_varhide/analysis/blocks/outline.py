"""A module's inner modules, in the blocks that the picture draws."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tb_varhide.analysis.blocks import gather
from tb_varhide.analysis.blocks.levels import Levels
from tb_varhide.analysis.blocks.naming import GroupNames
from tb_varhide.analysis.blocks.parts import Part
from tb_varhide.analysis.structure import Structure
from tb_varhide.model.graph import members
from tb_varhide.model.modules import Module
from tb_varhide.model.scopes import ROOT, Scopes


@dataclass(frozen=True)
class Block:
    name: str
    modules: list[Module]  # all called equally often
    repeats: int | None = None  # it is this many like blocks


class Outline:
    def __init__(self, structure: Structure) -> None:
        self._structure, analysis = structure, structure.analysis
        graph, computes = analysis.graph, analysis.computes
        nodes, edges = members(computes), graph.is_data & computes[graph.sources] & computes[graph.targets]
        self._scopes = Scopes([analysis.program.places[node] for node in nodes])
        wires = np.stack([graph.sources[edges], graph.ports[edges], graph.targets[edges]], axis=1)
        self._levels = Levels(analysis, nodes, self._scopes, wires, graph.flags())
        self._names = GroupNames(self._levels)
        self._found: dict[Module, list[Module | Block]] = {}

    def of(self, owner: Module) -> list[Module | Block]:
        if owner not in self._found:
            block_of: dict[Module, int] = {}
            blocks = list(self._blocks(owner))
            for number, block in enumerate(blocks):
                block_of |= dict.fromkeys(block.modules, number)
            places = dict.fromkeys(block_of.get(child, child) for child in owner.children)
            self._found[owner] = [blocks[place] if isinstance(place, int) else place for place in places]
        return self._found[owner]

    def _blocks(self, owner: Module) -> Iterator[Block]:
        """A mere list of modules has no scope, so its members are found in that of the module around it."""
        sites = (site for module in self._structure.around(owner) for site in module.sites)
        scope = self._scopes.index.get(self._structure.analysis.scopes.paths[next(sites, ROOT)])
        left = set(owner.children)
        for group in () if scope is None else gather(self._levels.parts(scope)):
            inside = dict.fromkeys(filter(None, map(self._module, group.plain())))
            # One that is called more often than its owner keeps a line of its own.
            modules = [module for module in inside if module in left and module.calls == max(owner.calls, 1)]
            if len(modules) > 1:
                left.difference_update(modules)
                is_row = group.kind == "row" and not group.shared
                yield Block(self._names.of(group), modules, len(group.members) if is_row else None)

    def _module(self, part: Part) -> Module | None:
        scope = self._levels.scope_of(part)
        return self._structure.modules.get(self._structure.paths.module(scope)) if scope else None
