"""The wording that the printed report and the Sharing panel have in common."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

from tb_varhide.analysis.describe import variable_label, variable_note
from tb_varhide.analysis.structure import Owner
from tb_varhide.analysis.variables import Variable
from tb_varhide.model.names import leaf, parent
from tb_varhide.report.contents import Borrowing, Contents
from tb_varhide.wording import counted, listed


def times(calls: int) -> str:
    return {0: "never called", 1: "called once", 2: "called twice"}.get(calls, f"called {calls:,} times")


def module_note(contents: Contents, owner: Owner) -> str:
    structure, paths = contents.structure, contents.analysis.scopes.paths
    totals, note = contents.totals(owner.variables), times(owner.calls)
    outer = structure.owners[parent(owner.path)]
    places = [paths[scope] or "the top level" for scope in owner.sites]
    # Where the module around it says where the calls are, saying so again is noise.
    if places not in ([], [owner.path]) and not (outer.path and len(outer.sites) == len(owner.sites)):
        note += f" ({listed([place.removeprefix(outer.path + '/') for place in places], 2)})"
    parts = [note if owner.path else "", counted(totals.variables, "variable") if totals.variables else ""]
    if totals.unique_parameters:
        parts.append(counted(totals.unique_parameters, "parameter"))
    return ", ".join(filter(None, parts))


def variable_rows(contents: Contents, owner: Owner) -> Iterator[tuple[Variable, str, str]]:
    """Each of the module's own variables with a label and a note. Shards are one row."""
    analysis = contents.analysis
    wholes: dict[str | Variable, list[Variable]] = defaultdict(list)
    for variable in owner.own:
        if not variable.is_layer:
            wholes[contents.structure.shard_of(variable) or variable].append(variable)
    for whole, (first, *others) in wholes.items():
        note = variable_note(first, analysis.usage[first])
        if isinstance(whole, str):
            yield first, leaf(whole), f"{counted(1 + len(others), 'shard')}, the first: {note}"
        else:
            yield first, variable_label(analysis.graph, first, analysis.usage[first]), note


def borrowing_text(borrowing: Borrowing) -> str:
    name, way = borrowing.variable.name, " and ".join(dict.fromkeys(borrowing.through))
    if borrowing.borrower == borrowing.owner:
        return (
            f"{borrowing.owner or 'the top level'} uses {name} more than once in a call"
            + f", also through {way}" * bool(way)
        )
    return f"{borrowing.borrower or 'the top level'} uses {name}" + f" through {way}" * bool(way)


def summary(contents: Contents, top: Owner) -> list[str]:
    usage, totals = contents.analysis.usage, contents.totals(top.variables)
    if contents.analysis.model.kind == "layers":
        reused = sum(usage[layer].shared for layer in top.variables)
        return [
            f"{counted(len(top.variables), 'layer')}, {reused:,} of them called more than once.",
            "A layer graph lists no variables; tb_varhide.log_model() logs a graph that does.",
        ]
    if not usage:
        return ["No variables found: the graph is frozen, or TensorFlow did not write it."]
    lines = [f"{counted(totals.variables, 'variable')}, {totals.shared_variables:,} of them shared."]
    if state := sum(usage[variable].kind == "state" for variable in top.variables):
        lines[0] += (
            f" Of all, {state:,} {'is' if state == 1 else 'are'} state that the calls update, not weights."
        )
    if totals.unique_parameters is None:
        lines.append("The graph does not hold every variable's shape, so parameters are not counted.")
    else:
        unique = counted(totals.unique_parameters, "unique parameter")
        lines.append(f"{unique}; {totals.parameters_per_call:,} counted per call.")
    kinds = Counter(how.kind for how in usage.values() if not top.path)
    if others := [
        counted(kinds[kind], f"{kind} variable") for kind in ("optimizer", "metric") if kinds[kind]
    ]:
        lines.append(f"Not part of the model: {listed(others)}.")
    return lines
