"""How each layer is set: as its module states, or as the attrs of its ops show."""

from __future__ import annotations

from tb_varhide.analysis import Analysis
from tb_varhide.model.kinds import Kind
from tb_varhide.model.modules import Module
from tb_varhide.model.names import bare_op
from tb_varhide.model.recording import ModuleFacts
from tb_varhide.model.settings import LayerSettings, layer_settings

_MOST_OPS = 40  # a scope with more is no single layer


class Settings:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._program = analysis, analysis.program

    def of(self, module: Module) -> LayerSettings | None:
        if module.facts and module.facts.settings is not None:
            return _stated(module.facts)
        return next((self.of_scope(scope) for scope in module.sites if scope), None)

    def of_scope(self, scope: int) -> LayerSettings | None:
        facts, scopes = self._program.calls.get(scope), self._analysis.scopes
        if facts and facts.closed and (node := self._program.namesake(scope)) is not None:
            return self.of_node(node)
        if facts and facts.settings is not None:
            return _stated(facts)
        found = self._of_ops(scopes.nodes[scope]) if len(scopes.nodes[scope]) <= _MOST_OPS else None
        return (
            layer_settings(facts.class_name, found.every if found else {})
            if facts and facts.class_name
            else found
        )

    def of_node(self, node: int) -> LayerSettings | None:
        found = layer_settings(bare_op(self._analysis.graph.ops[node]), self._program.op_settings(node))
        return found if found.family or found.every else None

    def _of_ops(self, nodes: tuple[int, ...]) -> LayerSettings | None:
        """One op that applies a weight or pools, and perhaps an activation after it."""
        analysis, graph = self._analysis, self._analysis.graph
        ops = [(node, own) for node in nodes if analysis.computes[node] and (own := self.of_node(node))]
        main = [
            (node, own)
            for node, own in ops
            if own.family not in (None, "activation", "shape") and not analysis.kinds.has(node, Kind.BIAS)
        ]
        if len(main) != 1:
            return None
        activations = [bare_op(graph.ops[node]).lower() for node, own in ops if own.family == "activation"]
        every = {**main[0][1].every, **({"activation": activations[0]} if len(activations) == 1 else {})}
        return layer_settings(bare_op(graph.ops[main[0][0]]), every)


def _stated(facts: ModuleFacts) -> LayerSettings:
    pairs = (setting.partition("=") for setting in facts.settings or ())
    return layer_settings(facts.class_name or "", {key: value for key, _, value in pairs})
