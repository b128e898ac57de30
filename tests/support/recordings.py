"""What a recorded graph states, read without the analysis."""

from collections import defaultdict

from tb_varhide.model.graph import index_graph
from tb_varhide.model.recording import marked_calls, read_recording


class Stated:
    def __init__(self, graph):
        self.graph_def = graph.graph_def
        self.recording = read_recording(graph.graph_def)
        self.modules = {module.path: module for module in self.recording.modules}
        self.variables = {facts.name: facts for facts in graph.variables.values()}
        self.nodes = {node.name: node for node in graph.graph_def.node}
        self._names = {node: facts.name for node, facts in graph.variables.items()}
        self.calls = defaultdict(list)  # the scopes of each module's calls, outside functions' bodies
        for scope, module in marked_calls(index_graph(graph.graph_def), self.recording):
            self.calls[module.path].append(scope)

    def reads(self, scope=""):
        """The names of the variables that the ops within a scope take."""
        inside = (node for node in self.nodes.values() if not scope or node.name.startswith(scope + "/"))
        return {self._names[name] for node in inside for name in node.input if name in self._names}

    def upstream(self):
        """The nodes whose values the outputs are made from."""
        found = [output.tensor.partition(":")[0] for output in self.recording.outputs]
        for name in found:
            sources = (source.partition(":")[0] for source in self.nodes[name].input if source[0] != "^")
            found += [source for source in dict.fromkeys(sources) if source not in found]
        return found

    def in_the_flow(self, scope):
        return any(name.startswith(scope + "/") for name in self.upstream())
