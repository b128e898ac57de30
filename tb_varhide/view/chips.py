"""The variables and constants that are drawn within the box that takes them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from tb_varhide.analysis.describe import variable_label
from tb_varhide.analysis.structure import Structure
from tb_varhide.model.constants import constant_text
from tb_varhide.model.graph import walk
from tb_varhide.model.kinds import Kind
from tb_varhide.model.tensors import format_shape
from tb_varhide.model.variables import Variable
from tb_varhide.view.model import Chip
from tb_varhide.view.picture import Picture
from tb_varhide.view.remainder import Remainder

MOST_CHIPS = 4


def node_chips(remainder: Remainder, structure: Structure, node: int) -> list[Chip]:
    picture = remainder.picture
    sources = picture.graph.inputs[node]
    if picture.analysis.kinds.has(node, Kind.APPLY | Kind.BIAS):
        sources = tuple(_prepared_constant(picture, source) for source in sources)
    constants = [source for source in sources if picture.is_constant[source]]
    constants = [source for source in constants if not remainder.hidden[source]]
    constants = [source for source in constants if picture.analysis.program.constant_text(source) != ""]
    variables = remainder.variables_of(node) if picture.draft.options.hide_variable_edges else []
    chips = variable_chips(structure, variables)
    total = len(chips) + len(constants)
    chips += [_constant_chip(picture, source) for source in constants[: MOST_CHIPS + 1]]
    if total > MOST_CHIPS:
        chips[MOST_CHIPS - 1 :] = [Chip(chips[-1].kind, f"+{total - MOST_CHIPS + 1}")]
    return chips


def variable_chips(structure: Structure, variables: Iterable[Variable]) -> list[Chip]:
    analysis, chips = structure.analysis, []
    for variable in variables:
        usage, shape = analysis.usage[variable], variable.facts.shape
        text = variable_label(analysis.program, variable, usage) + (
            f" {format_shape(shape)}" if shape else ""
        )
        chips.append(Chip("weight" if structure.is_parameter(variable) else "state", text, usage.shared))
    alike = Counter(chips).items()
    return [replace(chip, text=f"{chip.text} ({count})") if count > 1 else chip for chip, count in alike]


def _prepared_constant(picture: Picture, source: int) -> int:
    """A frozen graph's weight, where ops that are not drawn prepare it: `w -> Dequantize -> MatMul`."""
    graph, kinds = picture.graph, picture.analysis.kinds

    def before(node: int) -> tuple[int, ...]:
        return graph.inputs[node][:1] if picture.is_plumbing[node] and not kinds.has(node, Kind.SHAPE) else ()

    *_, origin = walk(source, before)
    return origin


def _constant_chip(picture: Picture, node: int) -> Chip:
    graph, analysis = picture.graph, picture.analysis
    text = analysis.program.constant_text(node)
    if text is None:
        is_own = analysis.kinds.has(node, Kind.CONSTANT)
        text = constant_text(graph.definition(node if is_own else graph.inputs[node][0]))
    return Chip("constant", text, bool(picture.is_shared_constant[node]))
