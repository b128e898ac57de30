"""How large a box is. The model tells, so no switch and nothing that is hidden changes it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

from tb_varhide.analysis import Analysis
from tb_varhide.analysis.blocks.parts import Part
from tb_varhide.analysis.structure import Structure
from tb_varhide.model.graph import Flags, Ints
from tb_varhide.model.modules import Holding
from tb_varhide.model.variables import Variable
from tb_varhide.passes import run_passes
from tb_varhide.passes.options import Options
from tb_varhide.view.numbers import Numbers
from tb_varhide.view.picture import Picture
from tb_varhide.wording import abbreviated, counted


class Sizes:
    """One serves all pictures of a graph."""

    def __init__(self, structure: Structure) -> None:
        self._structure, self._analysis = structure, structure.analysis
        self.numbers = Numbers(structure.analysis)
        self._model_ops: Flags | None = None

    def weights(self, picture: Picture, part: Part) -> dict[Holding, None]:
        """Those that its ops use, and the idle ones of the modules that are called in it."""
        if not self._idle:
            return part.weights
        scopes = (scope for one in part.plain() for scope in picture.original_scopes(one.box))
        return part.weights | {weight: None for scope in scopes for weight in self._idle.get(scope, ())}

    def model_ops(self, picture: Picture) -> Flags:
        """The nodes that count as ops: those that are drawn while all that a switch can hide is hidden."""
        if self._model_ops is None:
            options = picture.draft.options
            if not (options.hide_training and options.hide_variable_edges and not options.hide_control):
                plain = Options(hide_training=True, fold="never", inline=options.inline)
                picture = Picture(run_passes(self._analysis, plain))
            self._model_ops = picture.graph.flags(picture.nodes) & ~(
                picture.draft.removed | picture.is_carrier
            )
        return self._model_ops

    def ops_among(self, picture: Picture, nodes: Ints) -> Ints:
        """Of a box that only a switch brings out, all but its variables and constants; or else just those."""
        is_op = ~(picture.is_carrier[nodes] | picture.is_shared_constant[nodes])
        return next((nodes[kept] for kept in (self.model_ops(picture)[nodes], is_op) if kept.any()), nodes)

    @cached_property
    def _idle(self) -> dict[int, dict[Variable, None]]:
        """By scope: the weights of modules that are called in it, which those calls do not read."""
        analysis, structure = self._analysis, self._structure
        idle: dict[int, dict[Variable, None]] = defaultdict(dict)
        for module in structure.modules.values():
            weights = [variable for variable in module.variables if analysis.usage[variable].kind == "weight"]
            # A call may also be counted in a scope around the module, which holds more than the module.
            for site in (site for site in module.sites if structure.paths.module(site) == module.path):
                used = set(analysis.used_in.get(site, ()))
                if unread := {weight: None for weight in weights if weight not in used}:
                    for scope in analysis.scopes.chain(site):
                        idle[scope] |= unread
        return dict(idle)


def weights_text(analysis: Analysis, weights: Collection[Holding]) -> str:
    """Nothing where the graph does not list them all."""
    variables = [weight for weight in weights if isinstance(weight, Variable)]
    return size_text(analysis, variables) if len(variables) == len(weights) else ""


def size_text(analysis: Analysis, variables: list[Variable]) -> str:
    sizes = [variable.size for variable in variables if analysis.usage[variable].kind == "weight"]
    if None in sizes or not sizes:
        return counted(len(variables), "variable") if variables else ""
    total = sum(filter(None, sizes))
    return f"{abbreviated(total)} parameter{'' if total == 1 else 's'}"
