"""Training programs, in no framework's terms, and about half of them with planted mistakes."""

from __future__ import annotations

import random
from dataclasses import dataclass, replace

BATCH, WIDTH, STEPS = 6, 4, 4

KINDS = ("dense", "mlp", "layer_norm", "batch_norm", "gain", "table", "conv", "recurrent")
# See `wiring.py`. A gradient passes through the first; the others are mistakes, unless the block is frozen.
SOUND = ("chain", "residual", "twice", "branch", "gate", "straight_through", "half_cut", "penalty")
CUTTING = ("cut", "cut_trunk", "without_gradient", "compared")
IDLE = ("dropped", "logged", "shape_only", "unused")
RULES = ("sgd", "momentum", "adam", "adamw", "rmsprop")
HABITS = ("warm_up", "clip", "accumulate", "scale_loss", "fast")
_NAMES = ("amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "heath")


@dataclass(frozen=True)
class Block:
    """Maps a batch of vectors to one of the same shape."""

    name: str
    kind: str = "dense"
    wiring: str = "chain"
    frozen: bool = False  # from the start
    flips_late: bool = False  # its flag changes once the optimizers are made
    keeps_statistics: bool = True  # if frozen
    optimizers: tuple[int, ...] = (0,)
    replaced: bool = False  # its optimizers hold the weights of an earlier block in its place
    teaches: str | None = None  # the block that it is a twin of, and whose target it gives
    follows: bool = False  # that block, as a moving average

    @property
    def ends_frozen(self) -> bool:
        return self.frozen != self.flips_late


@dataclass(frozen=True)
class Plan:
    blocks: tuple[Block, ...]
    rules: tuple[str, ...] = ("sgd",)  # one for each optimizer
    habits: tuple[str, ...] = ()
    never_steps: int | None = None  # an optimizer
    optimizes_a_copy: bool = False
    has_run: bool = False  # before any flag flips
    idiom: int = 0  # picks between ways to write the same thing
    is_correct: bool = True


def generate(seed: int) -> Plan:
    rng = random.Random(f"training {seed}")
    rules = tuple(rng.choices(RULES, k=rng.choice((1, 1, 2))))
    *names, head, teacher = rng.sample(_NAMES, rng.randint(3, 6))
    blocks = [
        Block(
            name,
            rng.choice(KINDS),
            rng.choice(SOUND),
            rng.random() < 0.2,
            optimizers=(rng.randrange(len(rules)),),
        )
        for name in names
    ]
    if len(rules) > 1:  # an optimizer with nothing to train is refused
        blocks[0] = replace(blocks[0], frozen=False, optimizers=(1,))
    if rng.random() < 0.3:
        student, follows = rng.choice(blocks), rng.random() < 0.7
        wiring, frozen = rng.choice(("target", "target_without_gradient")), not follows or rng.random() < 0.5
        blocks.append(
            Block(teacher, student.kind, wiring, frozen, optimizers=(), teaches=student.name, follows=follows)
        )
    habits = tuple(habit for habit in HABITS if rng.random() < 0.2)
    plan = Plan((*blocks, Block(head)), rules, habits, has_run=rng.random() < 0.7, idiom=rng.randrange(12))
    for _ in range(rng.choice((0, 0, 1, 1, 2))):
        plan = replace(_with_mistake(plan, rng), is_correct=False)
    return plan


def _with_mistake(plan: Plan, rng: random.Random) -> Plan:
    """The head stays sound, since Keras refuses a step without any gradient."""
    place = rng.randrange(len(plan.blocks) - 1)
    block = plan.blocks[place]
    changes: list[dict[str, object]] = [
        {"wiring": "trained_target", "frozen": False, "optimizers": (0,)},
        {"frozen": False, "follows": False},
    ]
    if not block.teaches:
        changes = [
            *({"wiring": rng.choice(wirings)} for wirings in (CUTTING, CUTTING, IDLE)),
            {"optimizers": ()},
            {"optimizers": tuple(range(len(plan.rules)))},
            {"replaced": True},
            {"frozen": True, "flips_late": True},
            {"frozen": False, "flips_late": True},
            {"frozen": True, "kind": "batch_norm", "keeps_statistics": False},
        ]
    if rng.random() < 0.12:
        return replace(plan, **rng.choice(({"optimizes_a_copy": True}, {"never_steps": len(plan.rules) - 1})))
    blocks = [*plan.blocks[:place], replace(block, **rng.choice(changes)), *plan.blocks[place + 1 :]]
    kinds = {block.name: block.kind for block in blocks}
    return replace(plan, blocks=tuple(replace(b, kind=kinds[b.teaches or b.name]) for b in blocks))
