"""Mend the paths of weights that an old writer filed under a namesake.

Up to PyTorch 1.10 the writer remembers each module's path by its attribute name alone (pytorch#65652). In
`self.proj(self.stem(x))`, where `stem` has a `proj` too, both weights are filed as `stem.proj.weight`. Of
`self.down[0]` and `self.up[0]`, one stands for both.

The ops' scopes are right, and a call fetches its own weights as it begins. So such a weight belongs to the
call that fetches it. Only the names of lists, which no scope has, are taken from the paths.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from tb_varhide.frameworks.pytorch.logs.calls import Call, fetched_within, split_calls
from tb_varhide.frameworks.pytorch.logs.log import Fetch, Labels, Log, attribute_of, class_of

_LISTS = ("ModuleList", "ModuleDict")
_OTHER_LIST = "ModuleList[unnamed_{}]"


def refile(log: Log) -> tuple[Log, int]:
    """The mended log, and how many fetches were moved."""
    refiler = _Refiler(log)
    if not refiler.is_needed():
        return log, 0
    moved = {node: fetch for node, fetch in refiler.refiled() if fetch != log.fetches[node]}
    return replace(log, fetches=log.fetches | moved), len(moved)


class _Refiler:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._called = {label for step in log.steps for label in log.labels[step]}
        # For each fetch that a call made for itself: its step, and its owner's path below that call.
        self._own = {node: (step, tail) for step, node, tail in self._own_fetches()}
        self._own_at: dict[int, list[int]] = defaultdict(list)
        for node, (step, _) in self._own.items():
            self._own_at[step].append(node)

    def is_needed(self) -> bool:
        """A log does not state its release. Up to 1.9, a holder is not named after its module.

        1.10 gives itself away only by a path that the model does not have, or that ends in another class.
        """
        has_named_holder = is_impossible = False
        for node, (step, tail) in self._own.items():
            fetch = self._log.fetches[node]
            module = fetch.owner[: len(fetch.owner) - len(tail)]
            is_impossible |= not all(map(class_of, module)) or module[-1] != self._log.labels[step][-1]
            has_named_holder |= _is_named_after(fetch.holder or "", attribute_of(fetch.owner[-1]))
        return bool(self._own) and (is_impossible or not has_named_holder)

    def refiled(self) -> Iterator[tuple[int, Fetch]]:
        log, root = self._log, self._calls_by_scope_alone()
        modules, module_at = {root: Labels()}, dict[int, Labels]()
        for caller in root.walk():
            module_at |= dict.fromkeys(caller.steps, modules[caller])
            modules |= self._modules_of_children(caller, modules[caller])
        for node, (step, tail) in self._own.items():
            yield node, replace(log.fetches[node], owner=module_at[step] + tail)

    def _own_fetches(self) -> Iterator[tuple[int, int, Labels]]:
        log = self._log
        before = dict(zip(log.steps[1:], log.steps, strict=False))
        for step, node in fetched_within(log):
            scope, owner = log.labels[step], log.fetches[node].owner
            names = list(map(attribute_of, owner))
            if attribute_of(scope[-1]) not in names or log.graph.inputs[node]:  # that has its whole path
                continue
            end = len(names) - names[::-1].index(attribute_of(scope[-1]))
            outer = [label for label in owner[:end] if not self._is_list(label)]
            # A tied weight is fetched by the module around both holders, before that runs any op.
            depth = next((n for n, (a, b) in enumerate(zip(scope, outer, strict=False)) if a != b), None)
            has_begun = step in before and log.labels[before[step]][:depth] == scope[:depth]
            if depth is None or has_begun or not all(map(class_of, outer)):
                yield step, node, owner[end:]

    def _is_list(self, label: str) -> bool:
        """Or any other module that is only looked into."""
        return class_of(label) in _LISTS or (class_of(label) is not None and label not in self._called)

    def _calls_by_scope_alone(self) -> Call:
        """A list's entry loses its holder: a second holder may be of a second list, or of a second call."""
        log, fetches = self._log, {}
        for node, (step, tail) in self._own.items():
            scope, fetch = log.labels[step], log.fetches[node]
            holder = "" if self._is_entry(scope) else fetch.holder
            fetches[node] = Fetch(scope + tail, fetch.name, holder)
        return split_calls(replace(log, fetches=log.fetches | fetches))

    def _is_entry(self, path: Labels) -> bool:
        around = class_of(path[-2]) if len(path) > 1 else self._log.model_class
        return attribute_of(path[-1]).isdigit() and around != "Sequential"

    def _modules_of_children(self, caller: Call, module: Labels) -> dict[Call, Labels]:
        """Two calls of a list's entry `0` are of one module only if they fetch through one holder."""
        modules = {}
        holders: dict[Labels, list[object]] = defaultdict(list)
        for call in caller.children:
            nodes = [node for step in call.steps for node in self._own_at[step]]
            named = (self._named_below(module, call.label, self._log.fetches[node].owner) for node in nodes)
            path = next(filter(None, named), (*module, call.label))
            if nodes and self._is_entry((*module, call.label)):
                holder = self._holder(call, nodes) or call
                holders[path] += [] if holder in holders[path] else [holder]
                if place := holders[path].index(holder):
                    path = (*module, _OTHER_LIST.format(place), call.label)
            modules[call] = path
        return modules

    def _named_below(self, module: Labels, label: str, owner: Labels) -> Labels:
        """The start of `owner`, if it leads from `module` through nothing but lists to `label`."""
        if owner[: len(module)] != module:
            return ()
        for end, part in enumerate(owner[len(module) :], len(module) + 1):
            if part == label or not self._is_list(part):
                return owner[:end] if part == label else ()
        return ()

    def _holder(self, call: Call, nodes: list[int]) -> str | None:
        """The value that stands for the call's module. Only a weight of its very own shows it."""
        inner = {step for child in call.children for step in child.steps}
        direct = (node for node in nodes if self._own[node][0] not in inner and not self._own[node][1])
        return next((self._log.fetches[node].holder for node in direct), None)


def _is_named_after(holder: str, attribute: str) -> bool:
    """The holders of `fc` are `fc`, `fc.1` and so on, and those of `0` are `_0`, `_0.1`."""
    return holder.partition(".")[0] == ("_" + attribute if attribute.isdigit() else attribute)
