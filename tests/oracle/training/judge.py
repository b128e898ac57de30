"""Where a report differs from what real steps did."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from tests.oracle.training.plans import IDLE, Block, Plan


@dataclass(frozen=True)
class Weight:
    """What was seen of one, by running the program."""

    name: str
    block: Block
    is_trainable: bool  # by its flag
    gets_gradient: bool  # if its flag allows
    has_moved: bool
    optimizers: tuple[str, ...]  # the holders of those that were given it, and that step


@dataclass(frozen=True)
class Run:
    plan: Plan  # as far as the framework can express it
    weights: list[Weight]
    reports: dict[str, dict]  # the JSON of each way to record the step
    faults: tuple[str, ...] = ()  # of the recording itself


def true_verdict(weight: Weight) -> str:
    """Weight decay also moves what gets no gradient, and an average what no optimizer holds."""
    if weight.has_moved and weight.gets_gradient and weight.optimizers:
        return "trains"
    if weight.has_moved and weight.block.follows:
        return "follows"
    if weight.block.wiring == "unused" and not weight.gets_gradient:
        return "unused"
    if not weight.is_trainable:
        return "frozen"
    return "no_optimizer" if weight.gets_gradient else "no_gradient"


def faults(run: Run) -> Iterator[tuple[str, str, str]]:
    """Each as its view, its check and an account."""
    yield from (("run", "recording", fault) for fault in run.faults)
    for view, facts in run.reports.items():
        for check in _verdicts, _writers, _findings:
            yield from ((view, check.__name__[1:], account) for account in check(run, facts))


def _verdicts(run: Run, facts: dict) -> Iterator[str]:
    items = {item["name"]: item for item in facts["variables"]}
    for weight in run.weights:
        allowed = {true_verdict(weight)}
        if weight.block.wiring in IDLE and allowed <= {"frozen", "no_gradient"}:
            allowed.add("unused")  # a call reads it, to no end
        said = items[weight.name]["training"] if weight.name in items else "not listed"
        if said not in allowed:
            yield f"{weight.name} is {said}, not {' or '.join(sorted(allowed))}"


def _writers(run: Run, facts: dict) -> Iterator[str]:
    items = {item["name"]: item for item in facts["variables"]}
    for weight in run.weights:
        if weight.name in items and true_verdict(weight) == "trains":
            said = tuple(items[weight.name]["updated_by_holders"])
            if said != tuple(sorted(weight.optimizers)):
                yield f"{weight.name} is updated by {said}, not {weight.optimizers}"


def _findings(run: Run, facts: dict) -> Iterator[str]:
    if run.plan.is_correct:
        yield from (f"false {finding['kind']}: {finding['message']}" for finding in facts["findings"])
        return
    named = {name for finding in facts["findings"] for name in finding["variables"]}
    for weight in run.weights:
        is_wrong = _is_wrong(weight)
        if is_wrong and weight.name not in named:
            yield f"no finding names {weight.name}, which is {true_verdict(weight)}"
        elif (
            not is_wrong
            and weight.name in named
            and true_verdict(weight) == "trains"
            and not _is_twin(run, weight)
        ):
            yield f"a finding names {weight.name}, which trains"


def _is_wrong(weight: Weight) -> bool:
    verdict = true_verdict(weight)
    if verdict == "trains":
        return weight.block.follows or not weight.is_trainable
    return weight.is_trainable and verdict != "follows"


def _is_twin(run: Run, weight: Weight) -> bool:
    """A student and a teacher that both train look like towers that forgot to share."""
    return any(
        block.teaches and weight.block.name in (block.name, block.teaches) for block in run.plan.blocks
    )
