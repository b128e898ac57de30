"""The numbers on a box, and the settings of a layer."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Collection
from functools import cached_property

from tb_varhide.analysis import Analysis
from tb_varhide.analysis.costs import Cost, Costs
from tb_varhide.analysis.settings import Settings
from tb_varhide.model.graph import Ints
from tb_varhide.model.modules import Holding
from tb_varhide.model.scopes import ROOT
from tb_varhide.model.settings import LayerSettings
from tb_varhide.model.tensors import format_shape
from tb_varhide.model.variables import Variable
from tb_varhide.view.model import Amount, Measure
from tb_varhide.view.picture import Picture
from tb_varhide.wording import byte_size, flops_text, listed, percentage

# The first cost takes a pass over the whole graph, which a click on a box must not wait long for.
_MOST_NODES_FOR_DETAILS = 30_000


class Numbers:
    """One serves all pictures of a graph. Nothing is counted until it is asked for."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._settings = analysis, Settings(analysis)
        self.costs_are_quick = len(analysis.graph) <= _MOST_NODES_FOR_DETAILS

    def of(self, weights: Collection[Holding], ops: Ints) -> Figures:
        return Figures(self, weights, self._costs.of_nodes(ops.tolist()))

    def settings(self, picture: Picture, box: int) -> LayerSettings | None:
        """A box that holds the calls of a layer is set as the first is."""
        if not picture.is_scope(box):
            return self._settings.of_node(picture.node_of(box))
        return next(map(self._settings.of_scope, picture.original_scopes(box)), None)

    def parameters(self, weights: Collection[Holding]) -> int | None:
        """None where the graph lacks a size, or does not list a layer's weights."""
        usage = self._analysis.usage
        counted = (w for w in weights if not isinstance(w, Variable) or usage[w].kind == "weight")
        sizes = [weight.size if isinstance(weight, Variable) else None for weight in counted]
        return None if None in sizes else sum(filter(None, sizes))

    @cached_property
    def all_weights(self) -> list[Holding]:
        unlisted = (module for module in self._analysis.stated_calls.values() if module.unlisted_weights)
        return [*(v for v, usage in self._analysis.usage.items() if usage.kind == "weight"), *unlisted]

    @cached_property
    def all_parameters(self) -> int | None:
        return self.parameters(self.all_weights)

    @property
    def all_flops(self) -> int | None:
        return self._costs.of_scope(ROOT).flops

    @cached_property
    def _costs(self) -> Costs:
        return Costs(self._analysis)


class Figures:
    """Of one box. Each is None where it is unknown, or there is nothing to count."""

    def __init__(self, numbers: Numbers, weights: Collection[Holding], cost: Cost) -> None:
        self._numbers, self._weights, self._cost = numbers, weights, cost

    def amount(self, measure: Measure) -> Amount | None:
        return _MEASURES[measure][1](self)

    def facts(self) -> dict[str, str]:
        is_quick = self._numbers.costs_are_quick
        shapes = self._cost.output_shapes if is_quick else None
        measures: list[Measure] = [*_MEASURES] if is_quick else ["parameters", "gradient"]
        amounts = {_MEASURES[measure][0]: self.amount(measure) for measure in measures}
        texts = {label: some.text for label, some in amounts.items() if some}
        return {"Output shapes": listed([format_shape(shape) for shape in shapes or ()])} | texts

    def share(self) -> Amount | None:
        own, every = self._numbers.parameters(self._weights), self._numbers.all_parameters
        return Amount(own, percentage(own / every)) if own and every else None

    def flops(self) -> Amount | None:
        return Amount(count, flops_text(count)) if (count := self._cost.flops) else None

    def memory(self) -> Amount | None:
        return Amount(count, byte_size(count)) if (count := self._cost.activation_bytes) else None

    def gradient(self) -> Amount | None:
        """The root mean square over all its weights that a watched step gave a gradient."""
        variables = (weight for weight in self._weights if isinstance(weight, Variable))
        seen = [(v.facts.gradient_rms, v.size or 1) for v in variables if v.facts.gradient_rms is not None]
        if not seen:
            return None
        rms = math.hypot(*(own * math.sqrt(size) for own, size in seen)) / math.sqrt(sum(n for _, n in seen))
        # JSON has no infinity, and a gradient that blew up belongs at the top of the scale.
        return Amount(rms if math.isfinite(rms) else sys.float_info.max, f"{rms:.2g}")


_MEASURES: dict[Measure, tuple[str, Callable[[Figures], Amount | None]]] = {
    "parameters": ("Share of parameters", Figures.share),
    "flops": ("FLOPs", Figures.flops),
    "memory": ("Activation memory", Figures.memory),
    "gradient": ("Gradient (RMS)", Figures.gradient),
}
