"""A view, by the names that a user sees."""

from tb_varhide.rewriting import analyze_original
from tb_varhide.sources import ModelGraph
from tb_varhide.view import Viewer


def viewer_of(graph):
    return Viewer(analyze_original(graph if isinstance(graph, ModelGraph) else ModelGraph(graph)))


def boxes(view):
    return {box.name: box for box in view.boxes}


def arrows(view, kind=None):
    names = {box.key: box.name for box in view.boxes}
    return {(names[a.source], names[a.target]) for a in view.arrows if kind in (None, a.kind)}
