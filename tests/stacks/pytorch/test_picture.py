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


class Cut(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.head = Block(), nn.Linear(4, 2)

    def forward(self, x):
        return self.head(self.body(x).detach())


def test_findings_are_drawn_on_their_boxes_and_an_unused_layer_has_one():
    viewer = viewer_of(load_graph(Cut(), torch.zeros(1, 4)))
    drawn = boxes(viewer.view(ViewState(depth=1)))
    assert {name: box.finding for name, box in drawn.items() if box.finding} == {
        "body/used": "does not train",
        "body/spare": "unused",
    }
    assert (drawn["body/spare"].caption, drawn["body/spare"].detail) == ("Linear", "10 parameters")
    assert drawn["body"].detail == "30 parameters"
    assert boxes(viewer.view(ViewState(depth=0)))["body"].finding == "in part: does not train"


def test_a_row_says_that_its_blocks_share_a_layer_and_that_its_count_is_for_all():
    shared = nn.Linear(4, 4)
    blocks = nn.Sequential(*(nn.Sequential(nn.Linear(4, 4), shared, nn.Linear(4, 4)) for _ in range(3)))
    model = nn.Sequential(nn.Linear(4, 4), *blocks)
    count = sum(weight.numel() for weight in blocks.parameters())
    (row,) = [
        box for box in viewer_of(load_graph(model, torch.zeros(1, 4))).view(ViewState()).boxes if box.repeats
    ]
    assert (row.badge, row.detail) == ("shares some weights", f"{count} parameters in all")


def test_an_output_that_no_arrow_leads_to_says_what_it_is():
    class Listing(nn.Linear):
        def forward(self, x):
            return [super().forward(x), self.weight, torch.ones(2)]

    view = viewer_of(load_graph(Listing(4, 2), torch.zeros(1, 4))).view(ViewState())
    said = [(box.caption, [chip.text for chip in box.chips]) for box in view.boxes if box.kind == "output"]
    assert sorted(said) == [("", []), ("", ["weight 2x4"]), ("constant", ["ones"])]
