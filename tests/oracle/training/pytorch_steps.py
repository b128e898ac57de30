"""A plan as a PyTorch step: traced, watched, and really run."""

import copy
from dataclasses import replace
from types import SimpleNamespace

import torch
from torch import nn

import tb_varhide
from tests.oracle.training.judge import Run, Weight
from tests.oracle.training.plans import BATCH, STEPS, WIDTH
from tests.oracle.training.wiring import forward

HOLDERS = ("first_optimizer", "second_optimizer")
_RATE = 0.05


class Gain(nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = nn.Parameter(torch.rand(WIDTH) + 0.5)

    def forward(self, x):
        return x * self.gain


class Table(nn.Module):
    def __init__(self):
        super().__init__()
        self.rows = nn.Embedding(WIDTH, WIDTH)

    def forward(self, x):
        return x + self.rows(x.argmax(1))


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.GRU(1, WIDTH, batch_first=True)

    def forward(self, x):
        return self.cell(x[..., None])[0][:, -1]


# Without the tanh, a norm would cancel the gradient of a bias before it.
_BLOCKS = {
    "dense": lambda: nn.Linear(WIDTH, WIDTH),
    "mlp": lambda: nn.Sequential(nn.Linear(WIDTH, 5), nn.Tanh(), nn.Dropout(0.1), nn.Linear(5, WIDTH)),
    "layer_norm": lambda: nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH)),
    "batch_norm": lambda: nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Tanh(), nn.BatchNorm1d(WIDTH)),
    "gain": Gain,
    "table": Table,
    "conv": lambda: nn.Sequential(
        nn.Unflatten(1, (1, WIDTH)), nn.Conv1d(1, 1, 3, padding=1), nn.Tanh(), nn.Flatten()
    ),
    "recurrent": Recurrent,
}


def _without_gradient(run, x):
    with torch.no_grad():
        return run(x)


class Net(nn.Module):
    def __init__(self, plan):
        super().__init__()
        self.plan = plan
        for block in plan.blocks:
            self.add_module(block.name, _BLOCKS[block.kind]().requires_grad_(not block.frozen))
            for parameter in self.get_submodule(block.name).parameters() if block.follows else ():
                parameter.data += 0.1  # the average of two equal weights would not move

    def forward(self, x):
        ops = SimpleNamespace(
            stop=(lambda tensor: tensor.data) if self.plan.idiom % 4 == 3 else torch.detach,
            without_gradient=_without_gradient,
            positive=lambda tensor: (tensor > 0).float(),
            log=torch.Tensor.item,
            mean=torch.mean,
            sigmoid=torch.sigmoid,
            zeros_like=torch.zeros_like,
        )
        return forward(self.plan, self._modules, x, ops)


def _optimizer(plan, number, model):
    names = [block.name for block in plan.blocks if number in block.optimizers]
    parameters = [p for name in names for p in model.get_submodule(name).parameters()]
    if plan.idiom % 2:
        parameters = [parameter for parameter in parameters if parameter.requires_grad]
    rule, options = plan.rules[number], {}
    if "fast" in plan.habits:
        options = {"fused": True} if plan.idiom % 3 and rule != "rmsprop" else {"foreach": True}
    make = {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW, "rmsprop": torch.optim.RMSprop}
    if rule == "momentum":
        options["momentum"] = 0.9
    return make.get(rule, torch.optim.SGD)(
        [{"params": parameters}], _RATE / (5 if rule in make else 1), **options
    )


class Trainer:
    def __init__(self, plan):
        torch.manual_seed(0)
        self.plan, self.model = plan, Net(plan)
        source = copy.deepcopy(self.model) if plan.optimizes_a_copy else self.model
        for number, holder in enumerate(HOLDERS[: len(plan.rules)]):
            setattr(self, holder, _optimizer(plan, number, source))
        self.schedulers = []
        if "warm_up" in plan.habits:
            self.schedulers = [
                torch.optim.lr_scheduler.LambdaLR(o, lambda step: step / 2) for o in self.stepping()
            ]
        self.scaler = torch.amp.GradScaler(
            "cpu", 4.0, enabled="scale_loss" in plan.habits and _can_scale(plan)
        )
        for block in plan.blocks:
            if block.replaced:
                self.model.add_module(block.name, copy.deepcopy(self.model.get_submodule(block.name)))
        self._set_modes(lambda block: block.frozen)
        if plan.has_run:
            self.step(*_batch())
        self._set_modes(lambda block: block.ends_frozen)

    def _set_modes(self, is_frozen):
        for block in self.plan.blocks:
            module = self.model.get_submodule(block.name).requires_grad_(not is_frozen(block))
            module.train(not ((is_frozen(block) or block.teaches) and block.keeps_statistics))

    def stepping(self):
        numbers = [number for number in range(len(self.plan.rules)) if number != self.plan.never_steps]
        return {getattr(self, HOLDERS[number]): HOLDERS[number] for number in numbers}

    def loss(self, x, y):
        prediction, terms = self.model(x)
        return sum(terms, nn.functional.mse_loss(prediction, y))

    def step(self, x, y):
        self.model.zero_grad()
        for part in range(2 if "accumulate" in self.plan.habits else 1):
            self.scaler.scale(self.loss(x + part, y)).backward()
        if "clip" in self.plan.habits:
            nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        for optimizer in self.stepping():
            self.scaler.step(optimizer)
        self.scaler.update()
        for scheduler in self.schedulers:
            scheduler.step()
        with torch.no_grad():
            for block in filter(lambda block: block.follows, self.plan.blocks):
                twins = (self.model.get_submodule(name).parameters() for name in (block.name, block.teaches))
                for target, source in zip(*twins, strict=True):
                    self._average(target, source)

    def _average(self, target, source):
        if self.plan.idiom % 3 == 0:
            target.lerp_(source, 0.1)
        elif self.plan.idiom % 3 == 1:
            target.mul_(0.9).add_(source, alpha=0.1)
        else:
            target.data = 0.9 * target.data + 0.1 * source.data


def _can_scale(plan):
    """A scaler refuses an optimizer that has no gradient, as that of a mistaken plan may have."""
    return plan.is_correct


def _batch():
    return tuple(torch.randn(2, BATCH, WIDTH, generator=torch.Generator().manual_seed(1)))


def run(plan):
    """Three trainers, which must end alike: one traced, one watched, and one left alone."""
    if len(plan.rules) == 1:  # a backward pass alone is no step; it may be one of several that add up
        plan = replace(plan, never_steps=None)
    traced, watched, plain = (Trainer(plan) for _ in range(3))
    before = {name: value.clone() for name, value in plain.model.state_dict().items()}
    reports = {}
    for trainer in traced, watched, plain:
        torch.manual_seed(2)
        if trainer is traced:
            reports["traced"] = tb_varhide.inspect(trainer.step, _batch()).to_json()
        if trainer is watched:
            with tb_varhide.watch(trainer.model) as seen:
                trainer.step(*_batch())
            reports["watched"] = tb_varhide.inspect(seen).to_json()
        for _ in range(STEPS - (trainer is watched)):
            trainer.step(*_batch())
    after = plain.model.state_dict()
    faults = [
        f"being {how} changed {name}"
        for how, trainer in (("traced", traced), ("watched", watched))
        for name, value in trainer.model.state_dict().items()
        if not torch.equal(value, after[name])
    ]
    weights = [
        Weight(
            name,
            block,
            parameter.requires_grad,
            parameter.grad is not None,
            not torch.equal(before[name], parameter),
            tuple(holder for optimizer, holder in plain.stepping().items() if _holds(optimizer, parameter)),
        )
        for block in plan.blocks
        for name, parameter in plain.model.get_submodule(block.name).named_parameters(block.name)
    ]
    return Run(plan, weights, reports, tuple(faults))


def _holds(optimizer, parameter):
    return any(parameter is held for group in optimizer.param_groups for held in group["params"])
