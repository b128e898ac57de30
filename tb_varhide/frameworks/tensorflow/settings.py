"""The settings of TensorFlow's ops, under the names that layers have for them."""

from __future__ import annotations

from tb_varhide.model.graph import Graph
from tb_varhide.model.tensors import output_shape, text_attr

_WINDOWS = {"strides": "strides", "ksize": "pool_size", "dilations": "dilation_rate"}


def op_settings(graph: Graph, node: int) -> dict[str, str]:
    definition, op = graph.definition(node), graph.ops[node]
    # Each has an entry for the batch and one for the channels too.
    spatial = slice(2, None) if text_attr(definition, "data_format").startswith("NC") else slice(1, -1)
    windows = {
        name: definition.attr[key].list.i[spatial] for key, name in _WINDOWS.items() if key in definition.attr
    }
    settings = {name: str(tuple(sizes)) for name, sizes in windows.items() if sizes}
    if padding := text_attr(definition, "padding"):
        settings["padding"] = padding.lower()
    result = output_shape(definition)
    if "Conv" in op and len(tensors := graph.tensors_into(node)) > 1 and tensors[1][0] >= 0:
        if kernel := output_shape(graph.definition(tensors[1][0]), tensors[1][1]):
            settings["kernel_size"] = str(kernel[:-2])
        if result and (width := result[1 if spatial.start == 2 else -1]) > 0:
            settings["filters"] = str(width)
    elif op == "MatMul" and result and result[-1] > 0:
        settings["units"] = str(result[-1])
    return settings
