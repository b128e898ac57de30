"""Does it train? The truth is what a real step moves."""

import copy

import peft
import pytest
import torch
import transformers as hf
from torch import nn
from torch.utils.checkpoint import checkpoint

import tb_varhide
from tests.stacks.pytorch.nets import ROWS, Net, calls, findings, linear, report

TOKENS = torch.arange(3, 9)[None]
SIZES = {"vocab_size": 20, "hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2}


def llama(**settings):
    return hf.LlamaForCausalLM(hf.LlamaConfig(**SIZES, num_hidden_layers=3, **settings)).eval()


def stepper(model, optimizer, then=lambda: None):
    def step(x):
        optimizer.zero_grad()
        model(x).square().mean().backward()
        optimizer.step()
        with torch.no_grad():
            then()

    return step


def verdicts(facts):
    return {
        v["name"].removesuffix(".weight"): v["training"] for v in facts["variables"] if "weight" in v["name"]
    }


def test_each_cause_has_its_own_verdict():
    def run(self, x):
        return self.head(self.cut(x).detach() + self.fixed(x) + self.forgotten(x))

    model = Net(run, **{name: linear() for name in ("cut", "fixed", "forgotten", "head", "spare")})
    model.fixed.requires_grad_(False)
    optimizer = torch.optim.SGD([w for name, w in model.named_parameters() if "forgotten" not in name], 0.1)
    facts = report(stepper(model, optimizer), ROWS)
    assert verdicts(facts) == {
        "cut": "no_gradient",
        "fixed": "frozen",
        "forgotten": "no_optimizer",
        "head": "trains",
        "spare": "unused",
    }
    (cut,) = [cut for finding in facts["findings"] for cut in finding["cuts"]]
    assert (cut["op"], cut["place"]) == ("detach", f"test_training.py:{run.__code__.co_firstlineno + 1}")


class Spike(torch.autograd.Function):
    @staticmethod
    def forward(_, h):
        return (h > 0).float()

    @staticmethod
    def backward(_, slope):
        return slope


BETWEEN = {
    "detach": lambda h: h.detach(),
    "data": lambda h: h.data,
    "numpy": lambda h: torch.from_numpy(h.detach().numpy()),
    "no_grad": torch.no_grad()(lambda h: 2 * h),
    "straight through": lambda h: h + (h.round() - h).detach(),
    "surrogate": Spike.apply,
    "mask": lambda h: (h > 0).float(),
    "top values": lambda h: h.topk(4).values,
    "top indices": lambda h: ROWS.gather(1, h.topk(4).indices),
    "like": torch.ones_like,
}


@pytest.mark.parametrize("between", BETWEEN)
def test_no_gradient_is_where_grad_is_none(between):
    model = Net(lambda self, x: self.head(BETWEEN[between](self.body(x))), body=linear(), head=linear())
    said = verdicts(report(model, ROWS))
    model(ROWS).sum().backward()
    assert said == {"body": "no_gradient" if model.body.weight.grad is None else None, "head": None}


def test_the_cut_of_an_add_graph_log(add_graph):
    model = Net(lambda self, x: self.head(self.body(x).detach()), body=linear(), head=linear())
    facts = report(add_graph(model, ROWS))
    assert (verdicts(facts), findings(facts)) == ({"body": "no_gradient", "head": None}, ["no_gradient"])


@pytest.mark.filterwarnings("ignore:None of the inputs")
@pytest.mark.parametrize(("reentrant", "expected"), [(True, ["no_gradient"]), (False, [])])
def test_adapters_behind_checkpoints_are_one_finding(reentrant, expected):
    def run(self, x):
        for adapter in self.adapters:
            x = checkpoint(adapter, x, use_reentrant=reentrant)
        return x

    model = Net(run, adapters=nn.ModuleList(linear() for _ in range(5)))
    assert model(ROWS).requires_grad != reentrant
    assert [finding["kind"] for finding in report(model, ROWS)["findings"]] == expected


def test_an_optimizer_of_another_copy_trains_nothing():
    model = nn.Sequential(linear(), linear())
    seen = tb_varhide.inspect(stepper(copy.deepcopy(model), torch.optim.AdamW(model.parameters())), ROWS)
    assert seen.text().startswith("Nothing trains.")
    assert "another copy of the model" in seen.text()
    with pytest.raises(AssertionError, match="nothing trains"):
        tb_varhide.assert_trains(seen)


def test_a_gradient_of_zero_is_only_a_note():
    model = nn.Sequential(linear(), nn.ReLU(), linear())
    nn.init.constant_(model[0].bias, -99)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    with tb_varhide.watch(model) as watched:
        stepper(model, optimizer)(ROWS)
    seen = tb_varhide.inspect(watched)
    assert (verdicts(seen.to_json())["0"], findings(seen.to_json())) == ("zero_gradient", [])
    tb_varhide.assert_trains(seen, model, by=optimizer)


@pytest.mark.parametrize(
    "average",
    [
        lambda target, source: target.lerp_(source, 0.1),
        lambda target, source: target.mul_(0.9).add_(source, alpha=0.1),
        lambda target, source: target.copy_(0.9 * target + 0.1 * source),
    ],
)
@pytest.mark.parametrize(("clone", "expected"), [(copy.deepcopy, []), (lambda same: same, ["self_follower"])])
def test_an_average_needs_a_copy_of_its_own(average, clone, expected):
    online = linear()
    model = Net(lambda self, x: self.online(x), online=online, target=clone(online))

    def follow():
        for target, source in zip(model.target.parameters(), online.parameters(), strict=True):
            average(target, source)

    assert (
        findings(report(stepper(model, torch.optim.SGD(online.parameters(), 0.1), follow), ROWS)) == expected
    )


def test_a_gan_that_switches_its_flags_is_no_finding():
    maker, judge = linear(), linear()
    for_maker, for_judge = torch.optim.Adam(maker.parameters()), torch.optim.Adam(judge.parameters())

    def step(real):
        judge.requires_grad_(True)
        (judge(maker(real).detach()) - judge(real)).mean().backward()
        for_judge.step()
        judge.requires_grad_(False)
        judge(maker(real)).mean().backward()
        for_maker.step()

    seen = tb_varhide.inspect(step, ROWS)
    assert findings(seen.to_json()) == []
    tb_varhide.assert_trains(seen, "maker", by="for_maker")


@pytest.mark.parametrize("affine", [True, False])
def test_a_frozen_trunk_whose_statistics_move(affine):
    trunk = nn.Sequential(linear(), nn.BatchNorm1d(4, affine=affine)).requires_grad_(False)
    model = Net(lambda self, x: self.head(self.trunk(x)), trunk=trunk, head=linear())
    (finding,) = report(model, ROWS)["findings"]
    assert (finding["kind"], finding["scopes"]) == ("moving_statistics", ["trunk"])
    trunk.eval()
    assert findings(report(model, ROWS)) == []
    assert "calls update" not in tb_varhide.inspect(model, ROWS).text()


def test_a_parameter_lost_by_a_cast():
    model = Net(
        lambda self, x: self.a(x) * self.gain, a=linear(), gain=nn.Parameter(torch.ones(4).double()).float()
    )
    (finding,) = report(model, ROWS)["findings"]
    assert (finding["kind"], finding["variables"], "cast" in finding["message"]) == (
        "untracked",
        ["gain"],
        True,
    )


@pytest.mark.parametrize(("load", "said"), [(torch.clone, "the config ties"), (torch.detach, "one memory")])
def test_a_tie_that_loading_broke(load, said):
    model = llama(tie_word_embeddings=True)
    model.load_state_dict({name: load(value) for name, value in model.state_dict().items()}, assign=True)
    seen = tb_varhide.inspect(model, TOKENS)
    (finding,) = seen.to_json()["findings"]
    assert (finding["kind"], said in finding["message"]) == ("broken_tie", True)
    with pytest.raises(AssertionError):
        tb_varhide.assert_shared(seen, "model.embed_tokens", "lm_head")


def test_parameters_over_one_memory_are_not_separate():
    model = nn.Sequential(linear(), linear())
    model[1].weight = nn.Parameter(model[0].weight.data)
    with pytest.raises(AssertionError, match="lies in the memory of"):
        tb_varhide.assert_separate(model, "0", "1", example_inputs=ROWS)


def test_a_lora_step_names_its_adapters():
    settings = peft.LoraConfig(r=2, target_modules=["q_proj", "v_proj"], modules_to_save=["lm_head"])
    model = peft.get_peft_model(llama(), settings)
    optimizer = torch.optim.AdamW(model.parameters())

    def step(tokens):
        model(input_ids=tokens, labels=tokens).loss.backward()
        optimizer.step()

    seen = tb_varhide.inspect(step, TOKENS)
    pattern = "layers.*.self_attn.{q,v}_proj.lora_{A,B}"
    assert seen.text().splitlines()[1].startswith(f"  {pattern}: {3 * 2 * 2 * 2 * 8} (")
    assert findings(seen.to_json()) == []
    tb_varhide.assert_trains(seen)
    tb_varhide.assert_trains(seen, pattern, "lm_head", by="optimizer")


def test_idle_experts_are_one_finding():
    def run(self, x):
        return self.layers[1][3](self.layers[0][0](x))

    layers = nn.ModuleList(nn.ModuleList(linear() for _ in range(16)) for _ in range(2))
    (finding,) = report(Net(run, layers=layers), ROWS)["findings"]
    assert len(finding["variables"]) == 2 * 15 * 2


def test_a_table_that_only_lends_its_weight_is_never_called():
    parts = {name: nn.Embedding(10, 4) for name in ("table", "source", "target")}
    parts["source"].weight = parts["target"].weight = parts["table"].weight
    facts = report(Net(lambda self, x: self.source(x) + self.target(x), **parts), TOKENS)
    assert (calls(facts), findings(facts)) == ({"table": 0, "source": 1, "target": 1}, [])


def test_a_table_of_positions_is_part_of_the_model():
    said = tb_varhide.inspect(hf.BertModel(hf.BertConfig(**SIZES, num_hidden_layers=1)).eval(), TOKENS).text()
    assert "Buffers, and no parameters" in said
    assert "Not part of the model" not in said


def test_a_power_iteration_in_a_frozen_layer_is_no_statistic():
    trunk = nn.utils.parametrizations.spectral_norm(linear()).requires_grad_(False)
    assert findings(report(nn.Sequential(trunk, linear()), ROWS)) == []


def test_a_step_without_backward_says_so():
    model = linear()
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    assert "no backward pass" in tb_varhide.inspect(lambda x: (model(x).sum(), optimizer.step()), ROWS).text()
