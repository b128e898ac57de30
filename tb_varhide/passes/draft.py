"""A rewrite in the making. Passes change the draft; the GraphDef and its analysis stay as they are."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tb_varhide.analysis import Analysis
from tb_varhide.errors import VarhideError
from tb_varhide.model.graph import MISSING, Flags, Graph, members
from tb_varhide.model.inputs import parse_input
from tb_varhide.model.kinds import Kind
from tb_varhide.model.modules import Family
from tb_varhide.model.names import FreshNames
from tb_varhide.model.variables import Variable, find_carriers
from tb_varhide.passes.options import Options
from tb_varhide.passes.tree import BoxTree


@dataclass(eq=False)
class Draft:
    analysis: Analysis
    options: Options
    graph: Graph  # the analysis's graph when calls are expanded, else its top level
    carriers: dict[int, Variable]
    tree: BoxTree
    hidden: Flags  # by edge
    removed: Flags  # by node
    bridges: list[tuple[int, int, int]] = field(default_factory=list)  # source, port, target
    junctions: list[int] = field(default_factory=list)  # removed nodes that bridges meet in, named anew
    folded: list[Family] = field(default_factory=list)
    skipped: dict[Family, str] = field(default_factory=dict)  # with the reason
    split: dict[int, list[int]] = field(default_factory=dict)  # scope -> the boxes of its calls
    moved_variables: dict[int, int] = field(default_factory=dict)  # node -> the scope it goes to
    counts: Counter[str] = field(default_factory=Counter)

    @property
    def inlined(self) -> bool:
        return self.graph is not self.analysis.top_level

    @property
    def kept_edges(self) -> Flags:
        graph = self.graph
        source_gone = self.removed[graph.sources] & (graph.sources != MISSING)
        kept: Flags = ~(self.hidden | source_gone | self.removed[graph.targets])
        return kept

    @cached_property
    def names(self) -> list[str]:
        """Made from the tree, once the passes are through. No pass reads them."""
        dangling = (parse_input(text, ())[0] for text in self.graph.missing.values())
        names = self.tree.names(dangling)
        if self.junctions:  # each is written as a new node, so it also keeps clear of the original names
            wanted = [names[junction] for junction in self.junctions]
            others = map(names.__getitem__, members(~self.graph.flags(self.junctions)))
            fresh = FreshNames([*others, *self.graph.names, *self.tree.paths])
            for junction, name in zip(self.junctions, fresh.claim_all(wanted), strict=True):
                names[junction] = name
        return names

    @cached_property
    def scope_paths(self) -> list[str]:
        """Where each of the analysis's scopes is now."""
        return list(map(self.tree.paths.__getitem__, self.tree.of_scope.tolist()))

    def name(self, node: int) -> str:
        """Spares making all `names` for a node that has kept its own."""
        return self.names[node] if self.tree.is_moved[node] else self.analysis.program.places[node]

    def of_kind(self, kind: Kind) -> Flags:
        return self.analysis.kinds.flags(kind)[: len(self.graph)]

    def remove(self, nodes: Flags, counted_as: str) -> None:
        new = nodes[: len(self.graph)] & ~self.removed
        self.counts[counted_as] += int(new.sum())
        self.removed |= new


def start_draft(analysis: Analysis, options: Options) -> Draft:
    if options.inline and analysis.expansion_failure:
        raise VarhideError(analysis.expansion_failure)
    inline = analysis.expansion.only_wraps if options.inline is None else options.inline
    graph = analysis.graph if inline else analysis.top_level
    return Draft(
        analysis,
        options,
        graph,
        carriers=find_carriers(graph, analysis.kinds, analysis.usage),
        tree=BoxTree(analysis, len(graph)),
        hidden=np.zeros(len(graph.sources), bool),
        removed=graph.flags(),
    )
