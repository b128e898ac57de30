"""What stands above a figure."""

from __future__ import annotations

from tb_varhide.view import Viewer, ViewState
from tb_varhide.view.sizes import weights_text
from tb_varhide.wording import flops_text


def totals_of(viewer: Viewer, state: ViewState) -> str:
    """Of the whole model, or of the box in focus. What the graph does not tell is left out."""
    scene, choices = viewer.scene(state)
    labels = scene.tree(choices).labels
    if (focus := scene.groups.locate(state.focus) if state.focus else None) is None:
        weights, count = labels.numbers.all_weights, labels.numbers.all_flops
    else:
        amount = labels.figures(focus).amount("flops")
        weights, count = list(labels.weights(scene.groups.part(focus))), int(amount.value) if amount else None
    flops = f"{flops_text(count)} a forward pass" if count else ""
    return " · ".join(filter(None, [weights_text(viewer.analysis, weights), flops]))
