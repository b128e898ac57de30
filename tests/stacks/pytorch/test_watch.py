"""`watch` around real training loops."""

import copy
import warnings
from contextlib import nullcontext

import keras
import pytest
import torch
import torch.distributed as dist
from torch import nn, optim
from torch.testing._internal.distributed.fake_pg import FakeStore
from torch.utils.checkpoint import checkpoint

import tb_varhide
from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.pytorch.live.dataflow import Dataflow
from tests.stacks.pytorch.nets import (
    ROWS,
    Net,
    calls,
    chain,
    findings,
    linear,
    numbers,
    report,
    shared,
    stepper,
    training,
)


def two_layers():
    torch.manual_seed(0)
    return chain(body=linear(), head=linear())


def sgd(model):
    return optim.SGD(model.parameters(), 0.01)


def hooks():
    steps = optim.Optimizer.profile_hook_step.__globals__
    return (
        torch._C._len_torch_function_stack(),
        nn.Module.__call__,
        torch.overrides.has_torch_function,
        len(steps["_global_optimizer_pre_hooks"]) + len(steps["_global_optimizer_post_hooks"]),
        torch._dynamo.eval_frame._stance.stance,
    )


def assert_plain_training(facts, model):
    assert training(facts) == dict.fromkeys(dict(model.named_parameters()), "trains")
    assert (shared(facts), findings(facts), facts["blind_spots"]) == ([], [], [])
    assert set(calls(facts).values()) == {1}


def test_it_steps_aside_and_writes_its_log_at_once(tmp_path):
    model = two_layers()
    step, before = stepper(model, sgd(model)), hooks()
    with tb_varhide.watch(model, tmp_path, steps=2) as seen:
        step(ROWS)
        assert hooks() != before and not list(tmp_path.iterdir())
        with pytest.raises(VarhideError, match="still recording"):
            report(seen)
        step(ROWS)
        assert hooks() == before and report(tmp_path) == report(seen)
    assert_plain_training(report(seen), model)


def test_it_is_a_source_for_every_function(tmp_path):
    model = two_layers()
    optimizer = sgd(model)
    with tb_varhide.watch(model) as seen:
        stepper(model, optimizer)(ROWS)
    tb_varhide.assert_separate(seen, model.body, "head")
    tb_varhide.assert_trains(seen, model, by=optimizer)
    tb_varhide.log_model(seen, tmp_path)
    assert report(tmp_path) == report(seen) and ">head<" in tb_varhide.draw(seen).svg
    assert tb_varhide.restore(tb_varhide.rewrite(seen)) == seen.as_graph_def()


def test_accumulation_and_evaluation_share_nothing():
    model = two_layers()
    optimizer = sgd(model)
    with tb_varhide.watch(model) as seen:
        with torch.no_grad():
            model(ROWS), model(ROWS)
        for _ in range(2):
            for scale in range(3):
                labels = torch.full((3,), scale)
                nn.functional.cross_entropy(model(ROWS * scale), labels).backward()
            optimizer.step(), optimizer.zero_grad()
    assert_plain_training(report(seen), model)
    assert [node.name for node in seen.as_graph_def().node if node.op == "Input"] == ["input", "labels"]


def test_two_calls_in_one_pass_still_share():
    model = two_layers()
    with tb_varhide.watch(model) as seen:
        for _ in range(3):
            stepper(lambda x: model.head(model.body(x) - model.body(-x)), sgd(model))(ROWS)
    assert (calls(report(seen))["body"], shared(report(seen))) == (2, ["body.bias", "body.weight"])


def test_passes_that_take_other_experts():
    model = Net(
        lambda m, x, n: m.experts[n](m.stem(x)), stem=linear(), experts=nn.ModuleList([linear(), linear()])
    )
    with tb_varhide.watch(model) as seen:
        for expert in 0, 0, 1:
            model(ROWS, expert).sum().backward()
        sgd(model).step()
    facts = report(seen)
    assert (set(training(facts).values()), shared(facts), findings(facts)) == ({"trains"}, [], [])


def test_a_state_that_is_carried_from_step_to_step():
    model, state = nn.GRU(4, 4), None
    with tb_varhide.watch(model) as seen:
        for _ in range(3):
            out, state = model(ROWS, state)
            out.sum().backward(), sgd(model).step()
            state = state.detach()
    assert shared(report(seen)) == []


def test_a_gan():
    maker, judge = two_layers(), two_layers()
    g_optimizer, d_optimizer = sgd(maker), sgd(judge)

    def update(optimizer, loss):
        optimizer.zero_grad(), loss.backward(), optimizer.step()

    with tb_varhide.watch({"maker": maker, "judge": judge}) as seen:
        for _ in range(3):
            fake = maker(torch.randn(3, 4))
            update(d_optimizer, (judge(fake.detach()) - judge(ROWS)).mean())
            update(g_optimizer, -judge(fake).mean())
    facts = report(seen)
    assert (calls(facts)["maker"], calls(facts)["judge"], findings(facts)) == (1, 3, [])
    tb_varhide.assert_trains(seen, "maker", by="g_optimizer")
    tb_varhide.assert_trains(seen, "judge", by="d_optimizer")


def test_too_few_steps_for_a_gan_are_no_finding():
    maker, judge = two_layers(), two_layers()
    for_maker, for_judge = sgd(maker), sgd(judge)
    with tb_varhide.watch([maker, judge], steps=1) as seen:
        judge(maker(ROWS).detach()).sum().backward(), for_judge.step()
        judge(maker(ROWS)).sum().backward(), for_maker.step()
    assert findings(report(seen)) == [] and "more steps" in report(seen)["blind_spots"][0]["reason"]


def by_hand(model):
    weights = list(model.parameters())
    for weight, gradient in zip(weights, torch.autograd.grad(model(ROWS).sum(), weights), strict=True):
        weight.data.sub_(gradient, alpha=0.01)


def with_master_copies(model):
    masters = [weight.detach().double().requires_grad_() for weight in model.parameters()]
    model(ROWS).sum().backward()
    for master, weight in zip(masters, model.parameters(), strict=True):
        master.grad = weight.grad.double()
    optim.SGD(masters).step()
    for master, weight in zip(masters, model.parameters(), strict=True):
        weight.data.copy_(master.data)


@pytest.mark.parametrize("step", [by_hand, with_master_copies])
def test_other_ways_to_apply_a_gradient(step):
    model = two_layers()
    with tb_varhide.watch(model) as seen:
        step(model), step(model)
    assert_plain_training(report(seen), model)


def test_a_lazy_module():
    model = chain(a=nn.LazyLinear(4), b=linear())
    with tb_varhide.watch(model) as seen:
        stepper(model, sgd(model))(ROWS)
    assert_plain_training(report(seen), model)
    assert report(seen)["totals"]["unique_parameters"] == 40


def test_a_teacher_and_an_average():
    student = two_layers()
    teacher = copy.deepcopy(student).requires_grad_(False)
    with tb_varhide.watch({"student": student, "teacher": teacher}) as seen:
        for _ in range(2):
            stepper(lambda x: student(x) - teacher(-x), sgd(student))(ROWS)
            for own, other in zip(teacher.parameters(), student.parameters(), strict=True):
                own.data.mul_(0.9).add_(other.data, alpha=0.1)
    found = training(report(seen))
    assert (found["student.head.bias"], found["teacher.head.bias"]) == ("trains", "follows")


def test_a_gradient_that_is_left_from_earlier_is_none():
    model = two_layers()
    optimizer = sgd(model)
    model(ROWS).sum().backward(), optimizer.zero_grad(set_to_none=False)
    with pytest.warns(UserWarning, match="detach"), tb_varhide.watch(model) as seen:
        model.head(model.body(ROWS).detach()).sum().backward(), optimizer.step()
    assert training(report(seen))["body.weight"] == "no_gradient"


class Reversal(torch.autograd.Function):
    forward = staticmethod(lambda context, x: x)
    backward = staticmethod(lambda context, gradient: -gradient)


class Rounded(torch.autograd.Function):
    forward = staticmethod(lambda context, x: torch.from_numpy(x.detach().numpy().round()))
    backward = staticmethod(lambda context, gradient: gradient)


@pytest.mark.parametrize(
    "between",
    [
        Reversal.apply,
        Rounded.apply,
        lambda x: x + (x.round() - x).detach(),
        lambda x: checkpoint(torch.tanh, x / 9, use_reentrant=True),
    ],
)
@pytest.mark.parametrize("watches", [False, True])
def test_what_hands_a_gradient_on(between, watches):
    model = Net(lambda self, x: self.head(between(self.body(x))), body=linear(), head=linear())
    assert findings(report(model, ROWS)) == []
    step = stepper(model, sgd(model))
    with tb_varhide.watch(model) if watches else nullcontext() as seen:
        step(ROWS)
    assert_plain_training(report(seen) if watches else report(step, ROWS), model)


def test_a_closure():
    model = two_layers()
    optimizer = optim.LBFGS(model.parameters(), max_iter=3)

    def closure():
        optimizer.zero_grad(), (loss := model(ROWS).square().mean()).backward()
        return loss

    with tb_varhide.watch(model, steps=1) as seen:
        optimizer.step(closure)
    assert_plain_training(report(seen), model)


def test_a_cond_keeps_its_gradients():
    def run(watches):
        torch.manual_seed(0)
        model = Net(
            lambda m, x: torch.cond(x.sum() > 0, lambda x: m.a(x), lambda x: m.b(x), (x,)),
            a=linear(),
            b=linear(),
        )
        with tb_varhide.watch(model) if watches else nullcontext() as seen:
            stepper(model, optim.AdamW(model.parameters(), 0.1))(ROWS)
        return numbers(model), seen

    (plain, _), (watched, seen) = run(False), run(True)
    assert watched == plain and findings(report(seen)) == []
    assert "cond" in report(seen)["blind_spots"][0]["reason"]


def test_findings_are_a_warning_or_an_error():
    model = Net(lambda self, x: self.a(x), a=linear(), spare=linear())
    step, before = stepper(model, sgd(model)), hooks()
    with pytest.warns(UserWarning, match="spare") as told, tb_varhide.watch(model):
        step(ROWS), step(ROWS)
    assert len(told) == 1
    with pytest.raises(VarhideError, match="spare"), tb_varhide.watch(model, steps=1, strict=True):
        step(ROWS)
    with tb_varhide.watch(model, strict=True, allow=["spare"]):
        step(ROWS)
    assert hooks() == before


def test_the_exception_of_the_user_passes_through():
    model = two_layers()
    step, before = stepper(model, sgd(model)), hooks()
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"), tb_varhide.watch(model) as seen:
        step(ROWS.T)
    assert hooks() == before and findings(report(seen)) == [] and report(seen)["blind_spots"]


def test_a_fault_of_ours_is_a_warning(monkeypatch, tmp_path):
    plain, model = two_layers(), two_layers()
    step, before = stepper(model, sgd(model)), hooks()
    monkeypatch.setattr(Dataflow, "note", lambda *_: 1 / 0)
    with pytest.warns(UserWarning, match="ZeroDivisionError"), tb_varhide.watch(model) as seen:
        step(ROWS)
        assert hooks() == before
    stepper(plain, sgd(plain))(ROWS)
    assert numbers(model) == numbers(plain)
    with pytest.raises(VarhideError, match="recorded nothing"):
        report(seen)


def test_a_log_that_cannot_be_written_stops_nothing(tmp_path):
    (tmp_path / "file").touch()
    model = two_layers()
    with warnings.catch_warnings(action="error"), tb_varhide.watch(model, tmp_path / "file", steps=1) as seen:
        stepper(model, sgd(model))(ROWS)
    assert_plain_training(report(seen), model)


def test_a_block_that_goes_on_and_on(monkeypatch):
    monkeypatch.setattr(limits, "MAX_WATCHED_OPS", 100)
    model = two_layers()
    step, before = stepper(model, sgd(model)), hooks()
    with pytest.warns(UserWarning, match="limit of 100 ops"), tb_varhide.watch(model) as seen:
        for _ in range(50):
            step(ROWS)
        assert hooks() == before
    assert_plain_training(report(seen), model)


def test_a_look_within_the_block_is_no_part_of_it():
    model, other = two_layers(), two_layers()
    with tb_varhide.watch(model) as seen:
        tb_varhide.inspect(stepper(other, sgd(other)), ROWS)
        stepper(model, sgd(model))(ROWS)
    assert_plain_training(report(seen), model)


def test_a_keras_model_is_sent_to_the_callback():
    with pytest.raises(VarhideError, match="GraphLogger"):
        tb_varhide.watch(keras.Sequential([keras.layers.Dense(1)]))


def replicated(model):
    from torch.distributed.algorithms.ddp_comm_hooks.debugging_hooks import noop_hook

    wrapper = nn.parallel.DistributedDataParallel(model)
    wrapper.register_comm_hook(None, noop_hook)  # the fake group's reduction gives nothing back
    return wrapper


def fully_sharded(model):
    from torch.distributed.fsdp import fully_shard

    mesh = dist.init_device_mesh("cpu", (2,))
    fully_shard(model.body, mesh=mesh)
    return fully_shard(model, mesh=mesh)


def flat(model, **options):
    from torch.distributed.fsdp import FullyShardedDataParallel, wrap

    policy = wrap.ModuleWrapPolicy([nn.Linear])
    return FullyShardedDataParallel(model, auto_wrap_policy=policy, device_id=torch.device("cpu"), **options)


@pytest.fixture
def rank(request):
    dist.init_process_group("fake", rank=getattr(request, "param", 0), world_size=2, store=FakeStore())
    yield dist.get_rank()
    dist.destroy_process_group()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("rank", [0, 1], indirect=True)
@pytest.mark.parametrize("wrap", [replicated, fully_sharded, flat, lambda m: flat(m, use_orig_params=True)])
def test_several_processes(wrap, rank, tmp_path):
    model = two_layers()
    with tb_varhide.watch(model, tmp_path, steps=2) as seen:
        wrapped = wrap(model.double().float())  # as a trainer moves and wraps it within the block
        step = stepper(wrapped, sgd(wrapped))
        step(ROWS), step(ROWS), step(ROWS)
    facts = report(seen)
    assert set(training(facts)) == set(two_layers().state_dict())
    assert set(training(facts).values()) <= {"trains", "zero_gradient"}  # the other process is make-believe
    assert (facts["totals"]["unique_parameters"], findings(facts), shared(facts)) == (40, [], [])
    assert (calls(facts)["body"], facts["blind_spots"], bool(list(tmp_path.iterdir()))) == (1, [], rank == 0)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("wrap", [fully_sharded, flat])
def test_a_look_at_a_sharded_model_is_refused(wrap, rank):
    model = wrap(two_layers())
    with pytest.raises(VarhideError, match=r"FSDP.*watch"):
        tb_varhide.inspect(model, ROWS)
    model(ROWS).sum().backward()


def test_a_look_at_a_step_leaves_ddp_working(rank):
    model = replicated(two_layers())
    step = stepper(model, sgd(model))
    assert set(training(report(step, ROWS)).values()) == {"trains"}
    assert step(ROWS) > step(ROWS)
