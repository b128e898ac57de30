"""Find the module behind each call.

A module that the model holds in two places has its weights logged under its first name, and its ops under
its last. That looks just like a second module with all its weights tied to the first. We take one common
weight for a tie, and several for one module.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict

from tb_varhide.frameworks.pytorch.logs.calls import Call, align
from tb_varhide.frameworks.pytorch.logs.log import Labels, Log, class_of, module_path
from tb_varhide.model.recording import ModuleFacts


def identify_modules(log: Log, root: Call) -> None:
    """Give a module to the calls that fetch no weight for themselves."""
    called = {call.label for call in root.walk()}
    taken = {module_path(module): module for module in _owners(log)}
    pending = [(root, 0)]
    while pending:
        caller, depth = pending.pop()
        for call in caller.children:
            if not call.module:
                call.module = (
                    _handing_on(log, caller, call)
                    or _held_elsewhere(log, call, depth, called)
                    or _held_by(caller, call, taken)
                )
            pending.append((call, depth + 1))


def stated_modules(log: Log, root: Call) -> dict[str, ModuleFacts]:
    """By path, each after the module that holds it."""
    modules = {"": ModuleFacts("", log.model_class)}
    for labels in [*(call.module for call in root.walk()), *_owners(log)]:
        for end, label in enumerate(labels, 1):
            path = module_path(labels[:end])
            modules.setdefault(path, ModuleFacts(path, class_of(label)))
    return modules


def _owners(log: Log) -> list[Labels]:
    direct = dict.fromkeys(fetch.owner for fetch in log.fetches.values())
    return list(dict.fromkeys(owner[:end] for owner in direct for end in range(1, len(owner) + 1)))


def _handing_on(log: Log, caller: Call, call: Call) -> Labels:
    """A parametrization fetches its weights, but only for a child's ops."""
    place = bisect_left(log.steps, call.steps[0])
    before = log.steps[place - 1] if place else -1
    fetched = (log.fetches[node].owner for step in call.steps for node in log.weights[step] if node > before)
    held = (owner for owner in fetched if owner[: len(caller.module)] == caller.module != owner)
    return next((owner for owner in held if owner[-1] == call.label), ())


def _held_by(caller: Call, call: Call, taken: dict[str, Labels]) -> Labels:
    """`ReLU[0]` and `Dropout[0]`, from two lists that the log does not name, are two modules."""
    module = (*caller.module, call.label)
    if taken.setdefault(module_path(module), module) == module:
        return module
    return (*caller.module, f"{class_of(call.label)}[{call.label}]")


def _held_elsewhere(log: Log, call: Call, depth: int, called: set[str]) -> Labels:
    """The module of this class that holds, in the place of each of the call's layers, one of its weights."""
    fitting: dict[Labels, set[Labels]] = defaultdict(set)  # by layer
    weights = set()
    for step in call.steps:
        layer = log.labels[step][depth + 1 :]
        for node in log.weights[step]:
            owner = log.fetches[node].owner
            weights.add((owner, log.fetches[node].name))
            fitting[layer].update(
                owner[:end]
                for end, label in enumerate(owner, 1)
                if class_of(label) == class_of(call.label)
                and (label == call.label or label not in called)
                and align(layer, owner[end:]) is not None
            )
    candidates = set.intersection(*fitting.values()) if len(weights) > 1 else set()
    return max(candidates, key=lambda module: (module[-1] == call.label, len(module), module), default=())
