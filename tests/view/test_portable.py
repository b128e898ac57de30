"""What a page puts together from the parts is what the server would have sent."""

import json
import random
import shutil
import subprocess
from dataclasses import replace

import pytest
from tensorboard.compat.proto.attr_value_pb2 import AttrValue
from tensorboard.util.tensor_util import make_tensor_proto

from tb_varhide.drawing.page import as_json
from tb_varhide.view import ViewState
from tb_varhide.view.model import to_json
from tb_varhide.view.portable import Switched, parts_of, reach
from tests.browser import logs
from tests.browser.bundle import FRONTEND
from tests.support.graphs import logged, sketch
from tests.support.views import viewer_of

MOVES = 15
FIRST = Switched(hide_variables=True, fold=True)


def layers(names, source="x"):
    """A chain of dense layers, in the words of `sketch`."""
    lines = []
    for name in names:
        lines += [f"{name}/w VariableV2", f"{name}/product MatMul {source} {name}/w"]
        lines.append(f"{name}/out Relu {name}/product")
        source = f"{name}/out"
    return "\n".join(lines)


def blocks(count):
    """A row of like blocks, each with a skip, and all with one mask."""
    lines, source = ["x Placeholder", "mask Placeholder"], "x"
    for block in (f"block_{number}" for number in range(count)):
        lines += [layers([f"{block}/up", f"{block}/down"], source)]
        lines += [f"{block}/sum AddN {source} {block}/down/out mask"]
        source = f"{block}/sum"
    return sketch("\n".join(lines))


def follower():
    copies = (f"copy_{n} Assign target/{n}/w online/{n}/w" for n in "ab")
    nets = (layers([f"{net}/a", f"{net}/b"]) for net in ("online", "target"))
    return sketch("\n".join(["x Placeholder", *nets, *copies]))


CASES = {
    "gan": (lambda: logged("tf1.15/gan_ref_variables"), ViewState()),
    "calls in one scope": (lambda: logged("keras2/generator_twice_traced"), ViewState()),
    "blocks": (lambda: blocks(5), ViewState()),
    "by levels": (lambda: blocks(23), ViewState(depth=1)),
    "series": (logs.series, ViewState()),
    "hub": (logs.hub, ViewState()),
    "junction": (logs.crossing, ViewState(hidden_ops=("ConcatV2",))),
    "hidden": (lambda: blocks(3), ViewState(hidden_ops=("Relu",), hidden_boxes=("s:block_1/up",))),
    "copies": (follower, ViewState()),
}


def moved(state, view, keys, dice):
    """One move of a user's."""
    move = dice.choice(["toggle"] * 4 + ["turn", "turn", "select", "light", "colour"])
    if move == "colour":
        return replace(state, measure=dice.choice(["parameters", "flops", "memory", None]))
    if move == "light":
        return replace(state, highlight=dice.choice([*keys["lines"], None]))
    if move == "select":
        return replace(state, selected=dice.choice(keys["anything"]))
    boxes = [box for box in view.boxes if (box.page if move == "turn" else box.open is not None)]
    if not boxes:
        return state
    box = dice.choice(boxes)
    key, state = box.twin or box.key, replace(state, selected=None)
    if move == "turn":
        return replace(state, pages={**state.pages, key: dice.randrange(box.page.count)})
    opened, closed = ({*some} - {key} for some in (state.opened, state.closed))
    (closed if box.open else opened).add(key)
    return replace(state, opened=tuple(sorted(opened)), closed=tuple(sorted(closed)))


def test_a_page_has_the_servers_view_after_any_moves():
    dice, given, expected = random.Random(20), [], []
    for name, (graph, start) in CASES.items():
        viewer = viewer_of(graph())
        structure = viewer.structure
        lines = [structure.key_of(part) for part in (*structure.modules.values(), *structure.owner_of)]
        scenes = parts_of(viewer, start, lines)
        drawn = (piece for parts in scenes.values() for piece in parts.pieces if piece.details)
        keys = {"lines": lines, "anything": sorted({piece.closed.key for piece in drawn}) + lines}
        for switched, parts in scenes.items():
            states = [replace(start, **switched._asdict())]
            views = [viewer.view(states[0])]
            for _ in range(MOVES):
                states.append(moved(states[-1], views[-1], keys, dice))
                views.append(viewer.view(states[-1]))
            given.append({"parts": parts, "states": states})
            expected.append([(name, state, to_json(view)) for state, view in zip(states, views, strict=True)])

    command = [shutil.which("node") or "node", "--import", "tsx", "tests/assemble.ts"]
    assembled = subprocess.check_output(command, cwd=FRONTEND, input=as_json(given).encode())
    met = set()
    for ours, theirs in zip(json.loads(assembled), expected, strict=True):
        for view, (name, state, wanted) in zip(ours, theirs, strict=True):
            assert view == wanted | {"opTypes": []}, (name, state)
            met |= {part["kind"] for part in view["boxes"] + view["arrows"]}
            met |= {flag for arrow in view["arrows"] for flag in ("hub", "bridged", "lit") if arrow[flag]}
    assert met >= {"more", "junction", "module", "copy", "variable", "hub", "bridged", "lit"}


@pytest.mark.parametrize(
    ("most", "deepest", "ending"),
    [
        (4_000, "block_2/up/product", None),
        (25, "block_2/up", "layers only"),
        (12, "block_2", "levels at most"),
    ],
)
def test_past_its_size_a_page_stops_at_layers_and_says_so(monkeypatch, most, deepest, ending):
    monkeypatch.setattr(reach, "_MOST_BOXES", most)
    parts = parts_of(viewer_of(blocks(4)), ViewState(depth=0), [])[FIRST]
    names = [piece.closed.name for piece in parts.pieces]
    assert deepest in names and not [name for name in names if name.startswith(f"{deepest}/")]
    said = [note for note in parts.empty.notes if "too large" in note]
    assert len(said) == bool(ending) and all(note.endswith(ending) for note in said)


def test_the_weights_of_a_frozen_graph_are_left_out():
    graph = sketch(
        """
        x Placeholder
        bias Const
        temperature Const
        temperature/read Identity temperature
        half Const
        sum AddV2 x bias
        again AddV2 sum bias
        scaled Mul again temperature/read
        halved Mul scaled half
        """
    )
    values = {"bias": [0.8125, 0.4375], "temperature": 0.6875, "half": 0.5}
    for node in graph.node:
        if node.name in values:
            node.attr["value"].CopyFrom(AttrValue(tensor=make_tensor_proto(values[node.name], "float32")))
    viewer = viewer_of(graph)
    shown = as_json(viewer.view(ViewState()))
    assert "0.8125" in shown and "0.6875" in shown

    held = as_json(list(parts_of(viewer, ViewState(), []).values()))
    assert "8125" not in held and "4375" not in held and "6875" not in held
    assert '"0.5"' in held and '"float32 2"' in held
