"""Where a report differs from the truth."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import combinations, permutations
from typing import NamedTuple

import tb_varhide
from tb_varhide.model.names import outwards
from tests.oracle.description import Noise, Var, networks_of
from tests.oracle.truth import Truth, is_trainable
from tests.oracle.views import View


class Fault(NamedTuple):
    check: str
    account: str


class Judge:
    def __init__(self, view: View) -> None:
        self.view, self.program, self.truth = view, view.program, Truth(view.program)
        self.report = tb_varhide.inspect(*view.source)
        self.facts = self.report.to_json()
        self.known = [(view.identify(item), item) for item in self.facts["variables"]]
        self.items = {var: item for var, item in self.known if var in self.truth.kinds}
        self.by_name = {item["name"]: var for var, item in self.items.items()}
        self.modules = {module["name"]: module for module in self.facts["modules"]}
        self.is_blind = view.may_be_blind and bool(self.facts.get("blind_spots"))
        spots = [spot["scope"] for spot in self.facts["blind_spots"] if self.is_blind]
        self.unseen = {name for name in self.modules if not set(outwards(name)).isdisjoint(spots)}

    def faults(self) -> list[Fault]:
        checks = (
            *(self.variables, self.kinds, self.sharing, self.calls, self.totals, self.updated_by),
            *(self.copies, self.borrowings, self.findings, self.blind_spots, self.claims),
        )
        return [Fault(check.__name__, account) for check in checks for account in check()]

    def verdicts(self) -> dict[Var, tuple[object, ...]]:
        """What every variant of a program must agree on, also where the truth allows several answers."""
        return {var: (item["kind"], item["shared"]) for var, item in self.items.items()}

    def variables(self) -> Iterator[str]:
        listed = Counter(var for var, _ in self.known)
        for var in self.truth.kinds:
            # Where a file leaves open whether two layers are one, both are listed.
            is_doubted = all(item["module"] in self.unseen for other, item in self.known if other == var)
            if listed[var] != 1 and not (self.is_blind and is_doubted):
                yield f"{_named(var)} is listed {listed[var]} times"

    def kinds(self) -> Iterator[str]:
        draws = Noise() in self.program.values or any(layer.kind == "dropout" for layer in self.truth.layers)
        for var, item in self.known:
            allowed = self.truth.kinds.get(var)
            if allowed is None:
                allowed = {"optimizer", "metric"} if self.view.has_metrics else {"optimizer"}
                allowed |= {"state", "other"} if draws and "float" not in (item["dtype"] or "") else set()
                # A file does not say whose the weights of a subclassed layer are.
                allowed |= {"weight"} if item["module"] in self.unseen else set()
            if item["kind"] not in allowed:
                name = _named(var) if var else item["name"]
                yield f"{name} is {item['kind']}, not {' or '.join(sorted(allowed))}"

    def sharing(self) -> Iterator[str]:
        for var, item in self.items.items():
            uses = self.truth.uses[var]
            is_counted = self._fits(item["computations"], uses) if uses else item["computations"] < 2
            if not is_counted or item["shared"] != (item["computations"] > 1):
                yield f"{_named(var)} has {item['computations']} uses (shared: {item['shared']}), not {uses}"

    def calls(self) -> Iterator[str]:
        for key, name in self._module_names().items():
            calls = self.modules[name]["calls"] if name in self.modules else 0
            is_unproven = calls == 1 and self.view.merges_calls and key in self.truth.networks
            if not (is_unproven or self._fits(calls, self.truth.calls[key])):
                yield f"{key} (module {name!r}) has {calls} calls, not {self.truth.calls[key]}"

    def _module_names(self) -> dict[str, str]:
        """A layer's module owns its last variable, which no tie borrows. A network's holds its own layers."""
        sources = {layer.source for layer in self.truth.layers if layer.source}
        names = {}
        for layer in self.truth.layers:
            is_lent = layer.key in sources and len(layer.variables) == 1 and not self.view.states_modules
            if layer.variables and not is_lent and (item := self.items.get(layer.variables[-1])):
                names[layer.key] = item["module"] or ""
        holders = Counter(
            key for network in self.truth.networks for key in set(self.program.parts[network].parts)
        )
        for network in self.truth.networks:
            own = [key for key in self.program.parts[network].parts if holders[key] == 1 and key in names]
            own = [key for key in own if key not in self.truth.networks]
            if own:
                names[network] = names[own[0]].rpartition("/")[0]
        return names

    def _fits(self, reported: int, true: int) -> bool:
        return reported <= true if self.is_blind else reported == true

    def totals(self) -> Iterator[str]:
        weights = [
            var for var, item in self.items.items() if var in self.truth.uses and item["kind"] == "weight"
        ]
        expected = {"unique_parameters": weights}
        if self.view.states_flags:
            expected["trainable_parameters"] = [var for var in weights if is_trainable(self.program, var)]
        for field, counted in expected.items():
            reported, true = self.facts["totals"].get(field), sum(map(self.truth.size, counted))
            may_be_unknown = self.view.may_be_blind or not self.view.states_flags
            if not (may_be_unknown if reported is None else reported == true or self.is_blind):
                yield f"{field} is {reported}, not {true}"

    def updated_by(self) -> Iterator[str]:
        """The optimizers' names are the product's to choose, so they are told apart by what they write."""

        def written(writers_of):
            pairs = [
                (writer, _named(var))
                for var in self.items
                if var in self.truth.uses
                for writer in writers_of(var)
            ]
            return {writer: sorted(name for other, name in pairs if other == writer) for writer, _ in pairs}

        reported = written(lambda var: self.items[var].get("updated_by") or ())
        true = written(self.truth.updated_by.get)
        optimizers = [objective.optimizer for objective in self.program.objectives if objective.optimizer]
        if sum(optimizer.rule == "sgd" for optimizer in optimizers) > 1 and not self.view.states_modules:
            # Two that keep no slots, and train the same weights, look like one that is applied twice.
            is_same = set(map(tuple, reported.values())) == set(map(tuple, true.values()))
        else:
            is_same = sorted(reported.values()) == sorted(true.values())
        if not is_same:
            yield f"the optimizers write {reported}, not {true}"

    def copies(self) -> Iterator[str]:
        pairs = {(copy["from"], copy["to"]) for copy in self.facts.get("copies", ())}
        reported = {tuple(self.by_name.get(name, name) for name in pair) for pair in pairs}
        for source, target in sorted(reported ^ self.truth.copies, key=str):
            problem = "is missed" if (source, target) in self.truth.copies else "is made up"
            yield f"the copy from {_named(source)} to {_named(target)} {problem}"

    def borrowings(self) -> Iterator[str]:
        for borrowing in self.facts["borrowings"]:
            var = self.by_name.get(borrowing["variable"])
            if var and self.truth.uses[var] < 2 and not self._is_in_two_branches(var):
                yield f"{borrowing['borrower']} borrows {_named(var)}, which has one use"

    def _is_in_two_branches(self, var: Var) -> bool:
        choices = (keys for keys in map(networks_of, self.program.values) if len(keys) > 1)
        return any(all(var in self.truth.weights(key) for key in keys) for keys in choices)

    def findings(self) -> Iterator[str]:
        truth, untrained = self.truth, self.truth.untrained() | self.truth.cut_off()
        if self.view.states_flags:
            untrained = {var for var in untrained if is_trainable(self.program, var)}
        pairs = (pair for pair in combinations(truth.networks, 2) if truth.are_namesakes(*pair))
        is_possible = {
            "look_alikes": bool(truth.twins()),
            "partial_sharing": any(truth.claim("overlap", *pair) for pair in pairs),
        }
        kinds = [finding["kind"] for finding in self.facts["findings"]]
        mentioned = set()
        for finding in self.facts["findings"]:
            variables = {self.by_name.get(name) for name in finding["variables"]}
            if finding["kind"] not in is_possible:
                mentioned |= variables
            if not is_possible.get(
                finding["kind"],
                finding["kind"] not in ("unused", "untracked") and variables and variables <= untrained,
            ):
                yield f"false {finding['kind']}: {finding['message']}"
        if self.is_blind:
            return
        if "look_alikes" not in kinds and any(truth.forgot_to_share(*pair) for pair in truth.twins()):
            yield "the towers that forgot to share are not found"
        if self.view.states_flags and untrained and not mentioned and not truth.twins():
            yield f"no finding says that {', '.join(sorted(map(_named, untrained)))} never change"

    def blind_spots(self) -> Iterator[str]:
        if not self.view.may_be_blind:
            spots = (f"{spot['scope']}: {spot['reason']}" for spot in self.facts.get("blind_spots", ()))
            # In a bare trace, a choice's two branches may enter one scope with two networks.
            chooses = any(len(networks_of(value)) > 1 for value in self.program.values)
            is_excused = chooses and not self.view.states_modules
            yield from (spot for spot in spots if not (is_excused and "may be several modules" in spot))

    def claims(self) -> Iterator[str]:
        """In a bare graph `model_1` may be the second call of `model`, so the report's names are used."""
        names = {key: name for key, name in self._module_names().items() if key in self.truth.networks}
        if self.view.states_modules:
            names = {key: self.program.name(key) for key in self.truth.networks}
        claims = [("shared", key) for key in names]
        claims += [
            (claim, *pair) for pair in combinations(names, 2) for claim in ("shared", "separate", "overlap")
        ]
        for claim, *keys in claims:
            words, true = " ".join([claim, *map(names.get, keys)]), self.truth.claim(claim, *keys)
            try:
                getattr(tb_varhide, f"assert_{claim}")(self.report, *map(names.get, keys))
            except AssertionError:
                if true:
                    yield f"{words} fails, but is true"
            except tb_varhide.VarhideError as error:
                if not (self.is_blind or self._may_be_refused(keys)):
                    yield f"{words} is not judged: {error}"
            else:
                if not true:
                    yield f"{words} holds, but is false"

    def _may_be_refused(self, keys: list[str]) -> bool:
        """One holds the other, so both may name one call; or a name is also that of another scope."""
        parts = self.program.parts
        if any(parts[inner] in self.program.within(outer) for inner, outer in permutations(keys, 2)):
            return True
        pairs = ((key, other) for key in keys for other in self.truth.networks if other != key)
        is_taken = any(self.program.name(key) in ("cond", "while", "batchnorm") for key in keys)
        return is_taken or (not self.view.states_modules and any(self.truth.are_namesakes(*p) for p in pairs))


def _named(var: Var | str) -> str:
    return var if isinstance(var, str) else ".".join(var)
