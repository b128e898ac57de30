"""The details panel of the selected box."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import islice
from typing import TypeVar

from tb_varhide.analysis.describe import variable_note
from tb_varhide.analysis.structure import Structure
from tb_varhide.analysis.uses import Role
from tb_varhide.model.constants import attr_text
from tb_varhide.model.graph import Flags, members
from tb_varhide.model.kinds import Kind
from tb_varhide.model.stored import ATTR_PREFIX
from tb_varhide.model.tensors import format_shape, output_shape, output_shapes
from tb_varhide.model.variables import Variable
from tb_varhide.view.labels import Labels, size_text
from tb_varhide.view.model import Details, Fact, Link, Links
from tb_varhide.view.picture import NO_BOX, Picture
from tb_varhide.view.stacks import Entry, boxes_of

_MOST_LINKS = 50
_MOST_ATTRS = 200
_T = TypeVar("_T")


class Detailer:
    def __init__(self, picture: Picture, labels: Labels, structure: Structure) -> None:
        self._picture, self._labels, self._structure = picture, labels, structure
        self._graph, self._analysis = picture.graph, picture.analysis

    def details(self, entry: Entry) -> Details:
        picture = self._picture
        box = self._labels.entry(entry)
        inside = self._graph.flags()
        inside[[picture.nodes[slot] for slot in members(picture.slots_in(boxes_of(entry)))]] = True
        variables = list(dict.fromkeys(v for b in boxes_of(entry) for v in picture.variables_in(b)))
        original = box.key[2:] if box.key[:2] in ("n:", "s:") else box.name
        facts = {"Original name": original if original != box.name else None, "Sharing": box.badge}
        attrs: list[Fact] = []
        node = self._graph.index.get(original)
        if isinstance(entry, int) and not picture.is_scope(entry):
            node = picture.node_of(entry)
            facts = self._node_facts(node) | facts
        else:
            node = node if node in self._analysis.expansion.calls else None
            facts = {
                "Class" if node is None else "Op": box.op if node is None else self._graph.ops[node],
                "Layers" if picture.is_closed_layer[inside].any() else "Ops": f"{int(inside.sum()):,}",
                "Size": size_text(self._analysis, variables),
                "Device": box.device,
            } | facts
        if node is not None:
            values = self._graph.definition(node).attr
            keys = sorted(
                key for key in values if key != "_output_shapes" and not key.startswith(ATTR_PREFIX)
            )
            attrs = [Fact(key, attr_text(values[key])) for key in keys[:_MOST_ATTRS]]
        lists = [*self._neighbours(inside), *self._variable_lists(inside, variables), self._calls(entry)]
        shown = [Fact(label, value) for label, value in facts.items() if value]
        return Details(box.name, shown, attrs, [some for some in lists if some.links])

    def _node_facts(self, node: int) -> dict[str, str | None]:
        definition, analysis = self._graph.definition(node), self._analysis
        shapes = ("unknown" if shape is None else format_shape(shape) for shape in output_shapes(definition))
        variable = analysis.program.carriers.get(node)
        return {
            "Class" if self._picture.is_closed_layer[node] else "Op": definition.op,
            "Role": Role(analysis.roles[node]).name.lower() if analysis.roles[node] else None,
            "Variable": f"{variable.name}: {variable_note(variable, analysis.usage[variable])}"
            if variable
            else None,
            "Device": definition.device,
            "Output shapes": ", ".join(islice(shapes, _MOST_LINKS)),
        }

    def _neighbours(self, inside: Flags) -> list[Links]:
        graph, picture = self._graph, self._picture
        known = graph.sources >= 0
        from_inside, to_inside = inside[graph.sources] & known, inside[graph.targets]
        chip = picture.is_carrier & (picture.slot_of_node == NO_BOX)
        if inside.sum() > 1:
            chip |= picture.is_constant
        entering, leaving = to_inside & ~from_inside & known, from_inside & ~to_inside
        hidden = ~picture.draft.kept_edges | chip[graph.sources] | chip[graph.targets]

        def sources(edges: Flags) -> list[tuple[int, int]]:
            return list(
                dict.fromkeys(zip(graph.sources[edges].tolist(), graph.ports[edges].tolist(), strict=True))
            )

        def targets(edges: Flags) -> list[tuple[int, int]]:
            nodes = dict.fromkeys(graph.targets[edges].tolist())
            return [(node, 0) for node in sorted(nodes, key=picture.draft.removed.item)]

        missing = [text for edge, text in graph.missing.items() if to_inside[edge]]
        return [
            _links("Inputs", sources(entering & graph.is_data & ~chip[graph.sources]), self._tensor_link),
            _links("Outputs", targets(leaving & graph.is_data), lambda tensor: self._node_link(tensor[0])),
            _links("Control inputs", sources(entering & graph.is_control & ~hidden), self._tensor_link),
            _links("Control outputs", targets(leaving & graph.is_control & ~hidden), self._tensor_link),
            _links("Hidden control inputs", sources(entering & graph.is_control & hidden), self._tensor_link),
            _links("Inputs that name no node", missing, lambda text: Link(None, text)),
        ]

    def _variable_lists(self, inside: Flags, variables: list[Variable]) -> list[Links]:
        graph, analysis = self._graph, self._analysis
        taken = graph.sources[graph.is_data & inside[graph.targets] & self._picture.is_carrier[graph.sources]]
        variables = list(
            dict.fromkeys([*variables, *map(analysis.program.carriers.__getitem__, taken.tolist())])
        )
        others = (use.node for v in variables for use in analysis.usage[v].forward if not inside[use.node])
        title = "Hidden variables" if self._picture.draft.options.hide_variable_edges else "Variables"

        def link(variable: Variable) -> Link:
            found = self._node_link(variable.nodes[0])
            return Link(found.key, variable.name, variable_note(variable, analysis.usage[variable]))

        return [
            _links(title, variables, link),
            _links(
                "Shares weights with",
                list(dict.fromkeys(others)) if inside.sum() == 1 else [],
                self._node_link,
            ),
        ]

    def _calls(self, entry: Entry) -> Links:
        picture, paths = self._picture, self._analysis.scopes.paths
        module = None
        if isinstance(entry, int):
            numbered = self._structure.paths.numbered.get(picture.original_scope(entry) or 0)
            module = picture.module(entry) or (numbered[0] if numbered else None)

        def link(call: int) -> Link:
            name = picture.draft.scope_paths[call]
            return Link("s:" + paths[call], name, "" if name == paths[call] else f"was {paths[call]}")

        return _links("Calls", module.calls if module and len(module.calls) > 1 else (), link)

    def _node_link(self, node: int, note: str = "") -> Link:
        is_hidden = self._picture.box_of_node(node) is None
        key = None if is_hidden else "n:" + self._graph.names[node]
        note = ", ".join(filter(None, [self._graph.ops[node], note, "hidden" * is_hidden]))
        return Link(key, self._picture.draft.names[node], note)

    def _tensor_link(self, tensor: tuple[int, int]) -> Link:
        node, port = tensor
        definition = self._graph.definition(node)
        if self._analysis.kinds.has(node, Kind.CONSTANT) and "value" in definition.attr and port >= 0:
            return Link(None, self._picture.draft.names[node], attr_text(definition.attr["value"]))
        shape = output_shape(definition, port)
        notes = [f"output {port}" * (port > 0), "" if shape is None else format_shape(shape)]
        return self._node_link(node, ", ".join(filter(None, notes)))


def _links(title: str, items: Iterable[_T], link: Callable[[_T], Link]) -> Links:
    items = list(items)
    return Links(title, [link(item) for item in items[:_MOST_LINKS]], max(0, len(items) - _MOST_LINKS))
