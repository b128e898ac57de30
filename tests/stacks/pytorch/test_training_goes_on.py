"""Three real steps give the same weights with and without a look, and with and without `watch`."""

import collections
import random
import threading
from contextlib import nullcontext

import keras
import numpy as np
import pytest
import torch
from torch import nn, optim
from torch.optim import lr_scheduler, swa_utils
from torch.utils.checkpoint import checkpoint

import tb_varhide
from tb_varhide.errors import VarhideError
from tests.stacks.pytorch.nets import ROWS, Net, chain, linear, numbers, report, stepper, training

pytestmark = pytest.mark.filterwarnings("ignore")

LAYERS = [
    linear,
    lambda: nn.BatchNorm1d(4),
    lambda: nn.Dropout(0.3),
    lambda: nn.Sequential(linear(), nn.ReLU(inplace=True)),
    lambda: nn.utils.parametrizations.spectral_norm(linear()),
    lambda: Net(lambda self, x: self.cell(x)[0], cell=nn.GRU(4, 4)),
    lambda: Net(
        lambda self, x: checkpoint(self.a, x, use_reentrant=False), a=chain(a=linear(), b=nn.Dropout())
    ),
    lambda: Net(lambda self, x: x + self.a(x).cumprod(1) * random.random() * np.random.rand(), a=linear()),
    lambda: Net(lambda self, x: x * (self.seen.update("a") or self.seen["a"]), seen=collections.Counter(b=2)),
    lambda: Net(lambda self, x: x + self.own.normal(), own=np.random.default_rng(0)),
    lambda: Net(lambda self, x: x + self.judge.eval()(x.detach()[None])[0], judge=frozen_transformer()),
]
OPTIMIZERS = [
    lambda weights: optim.SGD(weights, 0.01, momentum=0.9),
    lambda weights: optim.Adam(weights, 0.01),
    lambda weights: optim.AdamW(weights, 0.01, fused=True),
    lambda weights: optim.RMSprop(weights, 0.01, foreach=True),
    lambda weights: optim.Adagrad(weights, torch.tensor(0.01)),
]
SCHEDULERS = [
    lambda optimizer: lr_scheduler.StepLR(optimizer, 1, 0.5),
    lambda optimizer: lr_scheduler.CosineAnnealingLR(optimizer, 5),
    lambda optimizer: lr_scheduler.LambdaLR(optimizer, lambda step: step / 3),
    lambda o: lr_scheduler.SequentialLR(
        o, [lr_scheduler.LinearLR(o), lr_scheduler.ExponentialLR(o, 0.9)], [2]
    ),
]


def frozen_transformer():
    """In evaluation it has a fused kernel, which it leaves if it sees a mode."""
    return nn.TransformerEncoderLayer(4, 2, 8, batch_first=True).requires_grad_(False)


class Program:
    def __init__(self, seed):
        choose = random.Random(seed)
        torch.manual_seed(seed), random.seed(seed), np.random.seed(seed)
        self.model = nn.Sequential(linear(), *(choose.choice(LAYERS)() for _ in range(4)), linear())
        self.optimizer = choose.choice(OPTIMIZERS)(self.model.parameters())
        self.scheduler = choose.choice(SCHEDULERS)(self.optimizer)
        self.scaler = torch.amp.GradScaler("cpu", 4.0, growth_interval=2, enabled=choose.random() < 0.5)
        self.average = swa_utils.AveragedModel(self.model)
        self.batches, self.autocasts, self.zeroes = (
            choose.randint(1, 2),
            *(choose.random() < 0.3 for _ in "ab"),
        )
        self.warm_steps, self.count = choose.randint(0, 1), 0

    def step(self, x):
        self.count += 1
        for _ in range(self.batches):
            with torch.autocast("cpu", enabled=self.autocasts):
                loss = self.model(x * self.count + torch.randn_like(x)).float().tanh().mean()
            self.scaler.scale(loss).backward()
        self.scaler.unscale_(self.optimizer)
        nn.utils.clip_grad_norm_(self.model.parameters(), 0.5)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad(set_to_none=not self.zeroes)
        self.scheduler.step()
        self.average.update_parameters(self.model)


def trained(seed, look=False, watch=False):
    program = Program(seed)
    for _ in range(program.warm_steps):
        program.step(ROWS / 9)
    seen = tb_varhide.inspect(program.step, ROWS + 3) if look else None
    with (
        tb_varhide.watch(program.model, steps=[1, 2, None][seed % 3]) if watch else nullcontext(seen) as seen
    ):
        for _ in range(3):
            program.step(ROWS / 9)
    return repr((numbers(program.model, program.average), program.scaler.state_dict())), seen


@pytest.mark.parametrize("seed", range(24))
def test_a_look_or_a_watch_changes_nothing(seed):
    plain, _ = trained(seed)
    looked, _ = trained(seed, look=True)
    watched, seen = trained(seed, watch=True)
    assert looked == plain
    assert watched == plain
    assert training(report(seen))["0.weight"] in ("trains", "zero_gradient")


def test_an_optimizer_that_no_attribute_leads_to():
    def run(look):
        torch.manual_seed(0)
        model = linear()
        hidden = threading.local()
        hidden.optimizer = optim.Adam(model.parameters(), 0.1)

        def step(x):
            model(x).sum().backward(), hidden.optimizer.step()

        _ = look and tb_varhide.inspect(step, ROWS)
        step(-ROWS)
        return numbers(model)

    assert run(look=True) == run(look=False)


def test_an_optimizer_that_steps_within_the_backward_pass():
    def run(look):
        torch.manual_seed(0)
        model = linear()
        for weight in model.parameters():
            own = optim.Adam([weight], 0.1)
            weight.register_post_accumulate_grad_hook(lambda _, own=own: (own.step(), own.zero_grad())[0])
        model(ROWS).square().sum().backward()
        if look:
            assert set(training(report(lambda x: model(x).sum().backward(), -ROWS)).values()) == {"trains"}
        model(ROWS).square().sum().backward()
        return numbers(model)

    assert run(look=True) == run(look=False)


@pytest.mark.parametrize("sparse", [torch.Tensor.to_sparse, torch.Tensor.to_sparse_csr])
def test_a_sparse_buffer(sparse):
    model = Net(lambda self, x: self.a(self.links.mul_(2) @ x), a=linear())
    model.register_buffer("links", sparse(torch.eye(3)))
    tb_varhide.inspect(model, ROWS)
    assert torch.equal(model.links.to_dense(), torch.eye(3))


def test_a_write_through_numpy():
    model = Net(lambda self, x: (self.a.bias.detach().numpy().fill(7), self.a(x))[1], a=linear())
    before = numbers(model)
    tb_varhide.inspect(model, ROWS)
    assert numbers(model) == before


def test_a_backward_pass_that_was_pending_outlasts_a_look_at_a_step():
    model = chain(a=linear(), b=linear())
    loss = model(ROWS).sum()
    tb_varhide.inspect(stepper(model, optim.SGD(model.parameters(), 0.1)), ROWS)
    loss.backward()
    assert torch.allclose(model.a.bias.grad, 3 * model.b.weight.sum(0))


@pytest.mark.parametrize("wrap", [torch.compile, nn.DataParallel, swa_utils.AveragedModel])
def test_modes_inside_wrappers(wrap):
    model = wrap(chain(a=linear(), drop=nn.Dropout()))
    tb_varhide.inspect(lambda x: model.eval()(x), ROWS)
    assert all(module.training for module in model.modules())


def test_two_threads_leave_the_compiler_and_the_random_state():
    torch.compiler.set_stance("default")
    inside, compiled, before = threading.Barrier(2), [], torch.get_rng_state()

    def look(model):
        inside.wait()
        for _ in range(5):
            tb_varhide.inspect(model, ROWS)

    models = [chain(a=linear(), drop=nn.Dropout()) for _ in range(2)]
    before, threads = torch.get_rng_state(), [threading.Thread(target=look, args=[model]) for model in models]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    torch.compile(lambda x: x + 1, backend=lambda graph, _: compiled.append(graph) or graph)(ROWS)
    assert compiled and torch.equal(before, torch.get_rng_state())


def test_a_keras_layer_that_is_not_built_is_refused():
    model = Net(lambda self, x: self.dense(x), dense=keras.layers.Dense(2, name="late"))
    with pytest.raises(VarhideError, match=r"Keras layer 'late' is not built.*watch"):
        tb_varhide.inspect(model, ROWS)
    assert not model.dense.built


def test_a_keras_model_with_an_optimizer_of_pytorch():
    model = keras.Sequential([keras.Input([4]), keras.layers.Dense(2)])
    adam = optim.Adam(model.parameters(), fused=True)
    schedule = lr_scheduler.StepLR(adam, 1)
    assert set(training(report(stepper(model, adam, schedule), ROWS)).values()) == {"trains"}
    assert (dict(adam.state), schedule.last_epoch) == ({}, 0)
