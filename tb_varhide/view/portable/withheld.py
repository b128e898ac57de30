"""A file is made to be sent, so it holds no weight's values, which a frozen graph keeps as constants."""

from __future__ import annotations

from dataclasses import replace

from tb_varhide.analysis import Analysis
from tb_varhide.model.constants import attr_text, constant_text
from tb_varhide.model.kinds import Kind
from tb_varhide.model.tensors import dtype_name
from tb_varhide.view.model import Box, Details

_NEVER_WEIGHTS = ("int32", "int64", "bool", "string")


class Withheld:
    """Puts type and shape in the place of the values of each constant that may have been a weight."""

    def __init__(self, analysis: Analysis) -> None:
        self._chips: dict[str, str] = {}
        self._texts: dict[str, str] = {}
        for node in analysis.kinds.nodes(Kind.CONSTANT):
            if _may_be_weight(analysis, node):
                definition = analysis.graph.definition(node)
                text = attr_text(definition.attr["value"])
                self._chips[constant_text(definition)] = self._texts[text] = text.partition(":")[0]

    def from_box(self, box: Box) -> None:
        box.chips = [
            replace(chip, text=self._chips.get(chip.text, chip.text)) if chip.kind == "constant" else chip
            for chip in box.chips
        ]

    def from_details(self, details: Details) -> Details:
        texts = self._texts
        attrs = [replace(fact, value=texts.get(fact.value, fact.value)) for fact in details.attrs]
        lists = [
            replace(some, links=[replace(link, note=texts.get(link.note, link.note)) for link in some.links])
            for some in details.lists
        ]
        return replace(details, attrs=attrs, lists=lists)


def _may_be_weight(analysis: Analysis, node: int) -> bool:
    """A lone number, such as the 0.5 of a formula, is kept, unless it is read as a former variable is."""
    attrs = analysis.graph.definition(node).attr
    if "value" not in attrs or dtype_name(attrs["value"].tensor.dtype) in _NEVER_WEIGHTS:
        return False
    is_read = any(analysis.kinds.has(consumer, Kind.PASS) for consumer in analysis.graph.consumers[node])
    return is_read or bool(attrs["value"].tensor.tensor_shape.dim)
