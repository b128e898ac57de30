"""`diff` on PyTorch models. Each pair is built with one known edit."""

from xml.etree import ElementTree

import peft
import pytest
import torch
import transformers
from torch import nn
from torch.utils.tensorboard import SummaryWriter

import tb_varhide

X = torch.linspace(-1, 1, 12).reshape(3, 4)
TOKENS = torch.arange(3, 10)[None]
SIZES = {"vocab_size": 99, "hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 3}
SIGNS = ("+ ", "- ", "~ ")


class Net(nn.Module):
    def __init__(self, run, /, **parts):
        super().__init__()
        self._run = run
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, *inputs):
        return self._run(self, *inputs)


def linear():
    return nn.Linear(4, 4)


def two(run):
    return Net(run, a=linear(), b=linear())


def llama(**settings):
    return transformers.LlamaForCausalLM(
        transformers.LlamaConfig(num_attention_heads=4, **SIZES | settings)
    ).eval()


def lines(old, new, inputs=X):
    return [line for line in str(tb_varhide.diff(old, new, inputs)).splitlines() if line[0] in "+-~"]


def gaps(changes):
    return {gap["what"] for gap in changes.to_json()["not_compared"]}


@pytest.fixture(scope="module")
def base():
    return tb_varhide.inspect(llama(), TOKENS)


def test_a_model_does_not_differ_from_itself(base):
    for same in (base, llama()):
        changes = tb_varhide.diff(base, same, TOKENS)
        assert not changes
        assert str(changes) == "No differences."


def test_another_example_is_no_difference(base):
    changes = tb_varhide.diff(base, llama(), TOKENS.repeat(2, 2))
    assert not changes
    assert gaps(changes)


def test_another_mode_is_no_difference(base):
    changes = tb_varhide.diff(base, llama().train(), TOKENS)
    assert not changes
    assert "training mode" in str(changes)


def test_a_class_in_every_block_is_one_line(base):
    (line,) = lines(base, llama(hidden_act="relu"), TOKENS)
    assert line.startswith("~ model.layers.*.mlp.act_fn: ReLU, was SiLU")


def test_a_dtype_is_said_of_the_whole_model(base):
    said = lines(base, llama().bfloat16(), TOKENS)
    assert said[0].startswith("~ (top level): bfloat16, was float32")
    assert len(said) < 5


def test_more_blocks_are_one_line(base):
    (line,) = lines(base, llama(num_hidden_layers=5), TOKENS)
    assert line.startswith("+ model.layers.{3,4}: LlamaDecoderLayer")


def test_a_lost_tie(base):
    assert "- lm_head: uses model.embed_tokens.weight" in lines(llama(tie_word_embeddings=True), base, TOKENS)


def test_an_adapted_model_is_its_base_with_additions(base):
    adapted = peft.get_peft_model(llama(), peft.LoraConfig(target_modules=["q_proj"]))
    changes = tb_varhide.diff(base, adapted, TOKENS).to_json()["changes"]
    added = {module["new"] for c in changes if c["kind"] == "added" for module in c["modules"]}
    names = [name for name, _ in adapted.named_modules() if name.endswith(("lora_A", "lora_B"))]
    assert added == {name.replace(".", "/") for name in names}
    assert {(c["kind"], *c["aspects"]) for c in changes} == {
        ("added", "modules"),
        ("changed", "modules"),
        ("changed", "flags"),
    }
    assert len(changes) == 5


@pytest.mark.parametrize("place", [0, 3, 40, 60])
def test_an_inserted_layer_is_one_change_though_indices_shift(place):
    def layers():
        return [make() for _ in range(30) for make in (linear, nn.ReLU)]

    longer = layers()
    longer.insert(place, nn.LayerNorm(4))
    (line,) = lines(nn.Sequential(*layers()), nn.Sequential(*longer))
    assert line.startswith(f"+ {place}: LayerNorm")


def test_changes_among_like_layers_stay_in_their_places():
    old, new = (nn.Sequential(*(nn.Linear(4, 4, n not in bare) for n in range(6))) for bare in ((), (1, 4)))
    (line,) = lines(old, new)
    assert line.startswith("~ {1,4}: bias False, was True")


WIRINGS = {
    "plain": lambda m, x, y: m.b(m.a(x) - y),
    "skip": lambda m, x, y: m.b(m.a(x) + x - y),
    "skip from the other input": lambda m, x, y: m.b(m.a(x) + y - y),
    "operands swapped": lambda m, x, y: m.b(y - m.a(x)),
    "inputs swapped": lambda m, x, y: m.b(m.a(y) - x),
    "layers swapped": lambda m, x, y: m.a(m.b(x) - y),
    "scaled": lambda m, x, y: m.b(m.a(x) * 2 - y),
    "scaled more": lambda m, x, y: m.b(m.a(x) * 3 - y),
    "softmax": lambda m, x, y: m.b(m.a(x).softmax(0) - y),
    "softmax across": lambda m, x, y: m.b(m.a(x).softmax(1) - y),
    "detached": lambda m, x, y: m.b(m.a(x).detach() - y),
    "two results": lambda m, x, y: (m.b(h := m.a(x) - y), h),
    "two results swapped": lambda m, x, y: (h := m.a(x) - y, m.b(h)),
}


@pytest.mark.parametrize("is_nested", [False, True])
def test_each_wiring_differs_from_all_others_and_not_from_itself(is_nested):
    def report(run):
        model = Net(lambda m, x, y: m.inner(x, y), inner=two(run)) if is_nested else two(run)
        return tb_varhide.inspect(model, (X, X + 1))

    old, new = ({name: report(run) for name, run in WIRINGS.items()} for _ in range(2))
    same = [(a, b) for a in old for b in new if not tb_varhide.diff(old[a], new[b])]
    assert same == [(name, name) for name in WIRINGS]


def test_the_order_of_independent_statements_is_no_difference():
    def first_a(m, x, y):
        a = m.a(x)
        return a * m.b(y)

    def first_b(m, x, y):
        b = m.b(y)
        return m.a(x) * b

    old, new = (Net(lambda m, x, y: m.inner(x, y), inner=two(run)) for run in (first_a, first_b))
    assert lines(old, new, (X, X + 1)) == []


def test_a_removed_skip_says_who_took_it():
    old, new = two(lambda m, x: m.b(m.a(x) + x)), two(lambda m, x: m.b(m.a(x)))
    (line,) = lines(old, new)
    assert line.startswith("~ (top level): now without add; b takes a, took add(a, ")


def test_a_weight_that_lost_its_gradient():
    said = lines(two(lambda m, x: m.b(m.a(x))), two(lambda m, x: m.b(m.a(x).detach())))
    assert "~ a: without a gradient, was within reach of a gradient" in said


def test_a_weight_that_was_left_out_of_the_optimizer(tmp_path):
    for run, trained in (("all", ""), ("head", "b")):
        model = two(lambda m, x: m.b(m.a(x)))
        optimizer = torch.optim.SGD(model.get_submodule(trained).parameters(), 0.1)
        with tb_varhide.watch(model, tmp_path / run, allow=["a"]):
            model(X).square().mean().backward()
            optimizer.step()
    assert lines(tmp_path / "all", tmp_path / "head") == ["~ a: without an optimizer, was trained"]
    stepless = tb_varhide.diff(model, tmp_path / "head", X)
    assert not stepless
    assert "verdicts" in gaps(stepless)


def test_a_model_is_its_add_graph_log_as_far_as_that_tells(tmp_path):
    model = Net(
        lambda m, x: m.body(x), body=nn.Sequential(linear(), nn.BatchNorm1d(4), nn.ReLU()), idle=linear()
    )
    with SummaryWriter(str(tmp_path)) as writer:
        writer.add_graph(model, X)
    changes = tb_varhide.diff(model, tmp_path, X)
    assert not changes
    assert {"wiring", "shapes"} <= gaps(changes)


def test_a_checkpoint_tells_of_its_weights_alone(base):
    same = tb_varhide.diff(base, llama().state_dict())
    assert not same
    assert {"wiring", "calls", "the values of weights"} <= gaps(same)
    assert lines(llama(tie_word_embeddings=True).state_dict(), base) == [
        "~ lm_head: has 1 variable (99x32), had 0 variables"
    ]


def painted(changes):
    """The marks of the drawn boxes by name, and the arrows."""
    svg = ElementTree.fromstring(tb_varhide.draw(changes).svg)
    marks = {
        box.get("data-name"): next((t for text in box.itertext() if (t := text.strip())[:2] in SIGNS), None)
        for box in svg.findall(".//*[@data-name]")
    }
    return marks, {(a.get("data-source"), a.get("data-target")) for a in svg.findall(".//*[@data-source]")}


def test_a_picture_opens_on_the_one_block_that_changed(base):
    changed = llama()
    changed.model.layers[2].mlp.act_fn = nn.ReLU()
    marks, _ = painted(tb_varhide.diff(base, changed, TOKENS))
    assert [name for name, mark in marks.items() if mark] == ["model/layers.2/mlp/act_fn"]
    assert "model/layers.2/self_attn" in marks
    assert not [name for name in marks if "self_attn/" in name or "layers.0/" in name]


def test_what_was_removed_is_drawn_where_it_lay():
    old = nn.Sequential(linear(), nn.Dropout(), linear())
    marks, arrows = painted(tb_varhide.diff(old, nn.Sequential(linear(), linear(), nn.Tanh()), X))
    assert {name: mark for name, mark in marks.items() if mark} == {
        "1 (removed)": "- removed",
        "2": "+ added",
    }
    assert {("0", "1 (removed)"), ("1 (removed)", "1"), ("0", "1")} <= arrows
