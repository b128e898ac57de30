"""Each module's cost in words, for the printed report and the notebook's table."""

from __future__ import annotations

from collections.abc import Iterator

from tb_varhide.model.modules import Module
from tb_varhide.model.tensors import format_shape
from tb_varhide.report.contents import Contents
from tb_varhide.wording import byte_size, flops_text, listed, percentage

HEADINGS = ("Output", "Share", "FLOPs", "Activations")
_MOST_ROWS = 8


def cost_cells(contents: Contents, module: Module) -> tuple[str, str, str, str]:
    """Empty where the graph does not say."""
    cost, share = contents.costs.of(module), contents.parameter_share(module)
    return (
        listed([format_shape(shape) for shape in cost.output_shapes or ()], 1),
        "" if share is None else percentage(share),
        "" if cost.flops is None else flops_text(cost.flops).removesuffix("FLOPs").rstrip(),
        "" if cost.activation_bytes is None else byte_size(cost.activation_bytes),
    )


def cost_table(contents: Contents, top: Module, *, everything: bool) -> Iterator[str]:
    """Nothing where the graph has no shapes to count by."""
    costs = contents.costs
    if not any(costs.flops.counts.values()):
        return
    modules = list(top.with_inner()) if everything else _overview(contents, top)
    rows = [("Cost of a forward pass", *HEADINGS)]
    rows += [(f"  {own.path or 'the whole model'}", *cost_cells(contents, own)) for own in modules]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, shapes, *numbers in rows:
        figures = (number.rjust(width) for number, width in zip(numbers, widths[2:], strict=True))
        yield "  ".join([name.ljust(widths[0]), shapes.ljust(widths[1]), *figures]).rstrip()


def _overview(contents: Contents, top: Module) -> list[Module]:
    """The top, and its parts. The costliest part gives way to its own parts while they fit."""
    costs, parts = contents.costs, list(top.children)

    def flops(module: Module) -> int:
        return costs.of(module).flops or 0

    def is_told_by_its_parts(part: Module) -> bool:
        """Not so a quantized layer, whose parts only observe it."""
        is_layer = part.facts and part.facts.is_layer
        return bool(part.children) and not is_layer and 2 * sum(map(flops, part.children)) >= flops(part)

    while True:
        most = max(map(flops, parts), default=0)
        openable = (part for part in parts if (flops(part) or not most) and is_told_by_its_parts(part))
        largest = max(openable, key=flops, default=None)
        if largest is None or (len(parts) > 1 and len(parts) - 1 + len(largest.children) > _MOST_ROWS):
            break
        parts[parts.index(largest) : parts.index(largest) + 1] = largest.children
    costliest = set(sorted(parts, key=flops, reverse=True)[:_MOST_ROWS])
    return [top, *(part for part in parts if part in costliest)]
