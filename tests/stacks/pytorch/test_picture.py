"""The picture of a live model knows its classes, its idle weights and the second names of tied ones."""

from collections import OrderedDict

import torch
from torch import nn

from tb_varhide.api import load_graph
from tb_varhide.view import ViewState
from tests.support.views import boxes, viewer_of


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.used, self.spare, self.drop = nn.Linear(4, 4), nn.Linear(4, 2), nn.Dropout()

    def forward(self, x):
        return self.drop(self.used(x))


def tied():
    model = nn.Sequential(OrderedDict(embed=nn.Embedding(7, 4), block=Block(), head=nn.Linear(4, 7, False)))
    model.head.weight = model.embed.weight
    return model


def viewer_for(model):
    return viewer_of(load_graph(model, torch.zeros(1, 3, dtype=torch.long)))


def test_a_block_has_the_count_of_its_module_whatever_class_is_hidden():
    model = tied()
    viewer, count = viewer_for(model), sum(weight.numel() for weight in model.block.parameters())
    for hidden in ((), ("Linear",), ("Dropout",)):
        assert (
            f"{count} parameters" in boxes(viewer.view(ViewState(depth=0, hidden_ops=hidden)))["block"].detail
        )
    assert "block/drop" in boxes(viewer.view(ViewState(depth=1)))
    assert "block/drop" not in boxes(viewer.view(ViewState(depth=1, hidden_ops=("Dropout",))))


def test_a_tied_weight_is_found_by_its_second_name_and_lights_both_sides():
    viewer = viewer_for(tied())
    hit = viewer.search(ViewState(), "head.weight").hits[0]
    assert viewer.details(ViewState(selected=hit.key)).name == "embed.weight"
    lit = {box.name for box in viewer.view(ViewState(highlight="M:head")).boxes if box.lit}
    assert {"embed", "head"} <= lit
