"""Does each weight train? What happens outranks what a flag says. docs/training.md has the table."""

from __future__ import annotations

from functools import cached_property
from typing import Literal

from tb_varhide.analysis import Analysis
from tb_varhide.analysis.blind_spots import BlindSpots
from tb_varhide.analysis.gradient_paths import GradientPaths, Obstacle
from tb_varhide.analysis.training import Training
from tb_varhide.model.variables import Variable

Verdict = Literal["zero_gradient", "trains", "follows", "unused", "frozen", "no_gradient", "no_optimizer"]

TRAINING: tuple[Verdict, ...] = ("trains", "zero_gradient")
LEFT_OUT: tuple[Verdict, ...] = ("no_gradient", "no_optimizer")  # meant to train, as far as any flag says


class Verdicts:
    def __init__(self, analysis: Analysis, training: Training, blind_spots: BlindSpots) -> None:
        self._analysis, self._blind_spots = analysis, blind_spots
        self._followers = {copy.target for copy in training.copies}
        self._followed = {copy.source for copy in training.copies}
        self._is_blind = any(spot.may_use_any_weight for spot in blind_spots.all)
        self.has_step = bool(
            analysis.program.recording.has_step
            or any(usage.trained and usage.kind == "weight" for usage in analysis.usage.values())
        )

    def of(self, variable: Variable) -> Verdict | None:
        """None for what is no weight, and where the source cannot tell."""
        return self._all.get(variable)

    def having(self, *verdicts: Verdict | None) -> list[Variable]:
        """The weights with one of these verdicts."""
        return [variable for variable, verdict in self._all.items() if verdict in verdicts]

    def obstacle(self, variable: Variable) -> Obstacle | None:
        """Of a weight that gets no gradient, where the graph shows why."""
        return self._paths.obstacle(variable) if self.of(variable) == "no_gradient" else None

    def is_out_of_sight(self, variable: Variable) -> bool:
        """Whether code that the graph does not show may use it."""
        spots, module = self._blind_spots, variable.facts.module
        return bool(self._is_blind or spots.taking(variable) or spots.around([module or ""]))

    @cached_property
    def _all(self) -> dict[Variable, Verdict | None]:
        return {v: self._judge(v) for v, usage in self._analysis.usage.items() if usage.kind == "weight"}

    @cached_property
    def _paths(self) -> GradientPaths:
        return GradientPaths(self._analysis, has_step=self.has_step)

    def _judge(self, variable: Variable) -> Verdict | None:
        facts, usage = variable.facts, self._analysis.usage[variable]
        if usage.trained and self._gets_its_gradient(variable):
            return "zero_gradient" if facts.gradient == "zero" else "trains"
        if variable in self._followers:
            return "follows"
        is_read, is_seen = self._is_read(variable), not self.is_out_of_sight(variable)
        if not is_read and is_seen and not facts.read_elsewhere:
            return "unused"
        if facts.trainable is False:
            return "frozen"
        if not (is_read and is_seen):
            return None
        if not self._paths.from_loss(variable) or self._is_stepped_in_vain(variable):
            return "no_gradient"
        is_written = usage.writes.from_data or usage.writes.from_product  # as a codebook is, by its own rule
        return "no_optimizer" if self.has_step and not is_written else None

    def _gets_its_gradient(self, variable: Variable) -> bool:
        """JAX gives zeros where no gradient reaches, and global clipping mixes real gradients into those.

        A weight that others follow may get their gradient, as the global network of A3C does.
        """
        is_evident = variable.facts.gradient or variable in self._followed
        return bool(is_evident or self._paths.from_anywhere(variable) or self.is_out_of_sight(variable))

    def _is_read(self, variable: Variable) -> bool:
        """A penalty alone does not put a weight to use."""
        analysis, finder = self._analysis, self._analysis.finder
        taps = (tap for tap in finder.taps(variable) if not analysis.flow.gradient[tap])
        return bool(analysis.usage[variable].forward) or any(
            analysis.flow.serves[tap] and not finder.penalties[tap] for tap in taps
        )

    def _is_stepped_in_vain(self, variable: Variable) -> bool:
        """An optimizer writes it, as by weight decay or from zeros, and no gradient goes into that."""
        program, scopes = self._analysis.program, self._analysis.scopes
        writes = self._analysis.usage[variable].writes.updates
        around = (program.calls.get(scope) for node in writes for scope in scopes.chain(scopes.of_node[node]))
        return any(call and call.is_optimizer for call in around)
