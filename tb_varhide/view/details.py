"""The details panel of the selected box."""

from __future__ import annotations

from itertools import islice

from tb_varhide.analysis.describe import variable_note
from tb_varhide.analysis.structure import Structure
from tb_varhide.analysis.uses import Role
from tb_varhide.model.graph import Flags, members
from tb_varhide.model.tensors import format_shape, output_shapes
from tb_varhide.model.variables import Variable
from tb_varhide.view.drawn_tree import DrawnTree
from tb_varhide.view.groups import Entry, boxes_of
from tb_varhide.view.keys import Address, Of
from tb_varhide.view.links import MOST_LINKS, Linker, facts_of, links_of
from tb_varhide.view.model import Details, Link, Links
from tb_varhide.view.picture import NO_BOX
from tb_varhide.view.sizes import size_text
from tb_varhide.view.variable_details import variable_details

_MOST_FINDINGS = 3


class Detailer:
    def __init__(self, tree: DrawnTree, structure: Structure) -> None:
        self._tree, self._picture, self._structure = tree, tree.picture, structure
        self._graph, self._analysis = tree.picture.graph, tree.picture.analysis
        self._linker = Linker(tree.remainder, structure)

    def of_variables(self, key: str) -> Details:
        return variable_details(self._structure, self._linker, key)

    def details(self, entry: Entry) -> Details:
        picture, labels = self._picture, self._tree.labels
        box, part = self._tree.closed(entry), self._tree.groups.part(entry)
        inside = self._graph.flags()
        inside[[picture.nodes[slot] for slot in members(picture.slots_in(boxes_of(entry)))]] = True
        used = [variable for plain in boxes_of(entry) for variable in picture.variables_in(plain)]
        weights = (weight for weight in labels.weights(part) if isinstance(weight, Variable))
        variables = list(dict.fromkeys([*used, *weights]))
        original = picture.address(entry).name if isinstance(entry, int) else box.name
        facts = {"Original name": original if original != box.name else None, "Sharing": box.badge}
        node = self._graph.index.get(original)
        if isinstance(entry, int) and not picture.is_scope(entry):
            node = picture.node_of(entry)
            facts = self._node_facts(node) | facts
        else:
            node = node if node in self._analysis.expansion.calls else None
            facts = {
                "Class" if node is None else "Op": box.op if node is None else self._graph.ops[node],
                "Layers" if picture.is_closed_layer[inside].any() else "Ops": f"{len(labels.ops(part)):,}",
                "Size": size_text(self._analysis, variables),
                "Device": box.device,
            } | facts
        findings = labels.alerts.findings(labels.weights(part))
        facts["Findings"] = "; ".join(finding.message for finding in findings[:_MOST_FINDINGS])
        facts |= {
            label: text for label, text in labels.figures(entry).facts().items() if not facts.get(label)
        }
        settings = labels.numbers.settings(picture, entry) if isinstance(entry, int) else None
        # An op's attrs are its settings.
        attrs = facts_of(settings.every if settings else {}) if node is None else self._linker.attrs(node)
        lists = [*self._neighbours(inside), *self._variable_lists(inside, variables), self._calls(entry)]
        return Details(box.name, facts_of(facts), attrs, [some for some in lists if some.links])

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
            "Output shapes": ", ".join(islice(shapes, MOST_LINKS)),
        }

    def _neighbours(self, inside: Flags) -> list[Links]:
        graph, picture, removed = self._graph, self._picture, self._tree.remainder.removed
        known = graph.sources >= 0
        from_inside, to_inside = inside[graph.sources] & known, inside[graph.targets]
        chip = picture.is_carrier & (picture.slot_of_node == NO_BOX)
        if inside.sum() > 1:
            chip |= picture.is_constant
        entering, leaving = to_inside & ~from_inside & known, from_inside & ~to_inside
        hidden = ~picture.draft.kept_edges | (chip | removed)[graph.sources] | (chip | removed)[graph.targets]

        def sources(edges: Flags) -> list[tuple[int, int]]:
            return list(
                dict.fromkeys(zip(graph.sources[edges].tolist(), graph.ports[edges].tolist(), strict=True))
            )

        def targets(edges: Flags) -> list[tuple[int, int]]:
            nodes = dict.fromkeys(graph.targets[edges].tolist())
            return [(node, 0) for node in sorted(nodes, key=removed.item)]

        missing = [text for edge, text in graph.missing.items() if to_inside[edge]]
        return [
            links_of("Inputs", sources(entering & graph.is_data & ~chip[graph.sources]), self._linker.tensor),
            links_of(
                "Outputs", targets(leaving & graph.is_data), lambda tensor: self._linker.node(tensor[0])
            ),
            links_of("Control inputs", sources(entering & graph.is_control & ~hidden), self._linker.tensor),
            links_of("Control outputs", targets(leaving & graph.is_control & ~hidden), self._linker.tensor),
            links_of(
                "Hidden control inputs", sources(entering & graph.is_control & hidden), self._linker.tensor
            ),
            links_of("Inputs that name no node", missing, lambda text: Link(None, text)),
        ]

    def _variable_lists(self, inside: Flags, variables: list[Variable]) -> list[Links]:
        graph, analysis = self._graph, self._analysis
        taken = graph.sources[graph.is_data & inside[graph.targets] & self._picture.is_carrier[graph.sources]]
        carried = [*taken.tolist(), *members(inside & self._picture.is_carrier)]
        variables = list(dict.fromkeys([*variables, *map(analysis.program.carriers.__getitem__, carried)]))
        title = "Hidden variables" if self._picture.draft.options.hide_variable_edges else "Variables"
        is_carrier = (inside & self._picture.is_carrier).any()
        usages = [analysis.usage[variable] for variable in variables] if inside.sum() == 1 else []
        uses = (use for usage in usages if usage.shared or is_carrier for use in usage.forward)
        # An op that only prepares a weight, such as a transpose, is part of the use that it feeds.
        others = dict.fromkeys(use.node for use in uses if not (inside[use.node] or inside[use.tap]))
        return [
            links_of(title, variables, self._linker.variable),
            links_of("Used by" if is_carrier else "Shares weights with", others, self._linker.node),
        ]

    def _calls(self, entry: Entry) -> Links:
        picture, paths = self._picture, self._analysis.scopes.paths
        module = None
        if isinstance(entry, int):
            numbered = self._structure.paths.numbered.get(picture.original_scope(entry) or 0)
            module = picture.module(entry) or (numbered[0] if numbered else None)

        def link(call: int) -> Link:
            name = picture.draft.scope_paths[call]
            return Link(
                Address(Of.SCOPE, paths[call]).key, name, "" if name == paths[call] else f"was {paths[call]}"
            )

        return links_of("Calls", module.calls if module and len(module.calls) > 1 else (), link)
