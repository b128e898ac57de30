"""A view as a picture file, drawn by Graphviz in the look of the tab."""

from tb_varhide.drawing.dot import Direction, write_dot
from tb_varhide.drawing.graphviz import find_dot, render

__all__ = ["Direction", "find_dot", "render", "write_dot"]
