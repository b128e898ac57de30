"""The wording that the printed report and the Sharing panel have in common."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

from tb_varhide.analysis.blocks.outline import Block
from tb_varhide.analysis.describe import variable_label, variable_note
from tb_varhide.analysis.structure import Structure
from tb_varhide.analysis.training import Following
from tb_varhide.analysis.verdicts import LEFT_OUT, Verdict
from tb_varhide.model.modules import Module
from tb_varhide.model.names import is_within, leaf, parent
from tb_varhide.model.recording import BlindSpot
from tb_varhide.model.variables import Variable
from tb_varhide.report.contents import Borrowing, Contents
from tb_varhide.wording import counted, listed

DOES_NOT_TRAIN = "does not train"
_VERDICT_NOTES: dict[Verdict | None, str] = {
    "zero_gradient": "its gradient was zero",
    "follows": "follows another weight",
    "no_gradient": "gets no gradient",
    "no_optimizer": "no optimizer writes it",
}


def times(calls: int) -> str:
    return {0: "never called", 1: "called once", 2: "called twice"}.get(calls, f"called {calls:,} times")


def module_note(contents: Contents, owner: Module) -> str:
    structure, paths = contents.structure, contents.analysis.scopes.paths
    totals, note = contents.totals(owner), times(owner.calls)
    outer = structure.modules[parent(owner.path)]
    places = [paths[scope] or "the top level" for scope, calls in owner.sites.items() if calls]
    # Where the module around it says where the calls are, saying so again is noise.
    is_plain = [place.replace(".", "/") for place in places] in ([], [owner.path.replace(".", "/")])
    if not is_plain and not (outer.path and len(outer.sites) == len(owner.sites)):
        note += f" ({listed([place.removeprefix(outer.path + '/') for place in places], 2)})"
    parts = [
        note if owner.path and contents.has_flow else "",
        counted(totals.variables, "variable") if totals.variables else "",
    ]
    if totals.unique_parameters:
        parts.append(counted(totals.unique_parameters, "parameter"))
    if owner.path and (borrowed := structure.borrowed_by.get(owner.path)):
        parts.append(sharing_note(borrowed))
    return ", ".join(filter(None, [*parts, training_note(contents, owner)]))


def sharing_note(borrowed: list[Variable]) -> str:
    return f"shares {listed([variable.name for variable in borrowed], 1)}"


def block_note(contents: Contents, block: Block) -> str:
    sizes = [contents.totals(module).unique_parameters for module in block.modules]
    calls = block.modules[0].calls
    parts = [
        f"{block.repeats:,} like blocks" if block.repeats else "",
        counted(len(block.modules), "module") + (f" each {times(calls)}" if contents.has_flow else ""),
        counted(sum(filter(None, sizes)), "parameter") if None not in sizes and any(sizes) else "",
    ]
    frozen = sum(training_note(contents, module).startswith("frozen") for module in block.modules)
    parts.append("frozen" if frozen == len(block.modules) else f"{frozen:,} of them frozen" * bool(frozen))
    return ", ".join(filter(None, parts))


def training_note(contents: Contents, owner: Module) -> str:
    """Empty where all of it trains, or the graph does not say, and there is at most one optimizer."""
    structure, totals, parts = contents.structure, contents.totals(owner), []
    weights = [v for v in owner.variables if contents.analysis.usage[v].kind == "weight"]
    if all(map(structure.is_frozen, weights)) if weights else owner.facts and owner.facts.trainable is False:
        parts.append("frozen")
    elif totals.trainable_parameters is not None and any(map(structure.is_frozen, weights)):
        parts.append(f"{totals.trainable_parameters:,} trainable")
    if is_left_out(structure, owner):
        parts.append(DOES_NOT_TRAIN)
    if structure.training.has_several_optimizers and (names := structure.optimizers_of(owner)):
        outer = structure.modules[parent(owner.path)]
        # The row around it says as much if all its weights have the same optimizers.
        if not (outer.path and structure.has_like_optimizers(outer)):
            parts.append(f"updated by {listed(names)}")
    return ", ".join(parts)


def is_left_out(structure: Structure, part: Module | Variable) -> bool:
    """Whether it is meant to train, and none of it does."""
    variables = part.variables if isinstance(part, Module) else [part]
    verdicts = {structure.verdicts.of(variable) for variable in variables if structure.is_parameter(variable)}
    return not verdicts.isdisjoint(LEFT_OUT) and verdicts <= {*LEFT_OUT, "frozen", "unused"}


def variable_rows(contents: Contents, owner: Module) -> Iterator[tuple[Variable, str, str]]:
    """Each of the module's own variables with a label and a note. Shards are one row."""
    analysis = contents.analysis
    wholes: dict[str | Variable, list[Variable]] = defaultdict(list)
    for variable in owner.own:
        wholes[variable.facts.shard_of or variable].append(variable)
    for whole, (first, *others) in wholes.items():
        note = variable_note(first, analysis.usage[first])
        if verdict := _VERDICT_NOTES.get(contents.structure.verdicts.of(first)):
            note = f"{note}, {verdict}" if note else verdict
        if isinstance(whole, str):
            yield first, leaf(whole), f"{counted(1 + len(others), 'shard')}, the first: {note}"
        else:
            yield first, variable_label(analysis.program, first, analysis.usage[first]), note


def borrowing_text(borrowing: Borrowing) -> str:
    name, way = borrowing.variable.name, " and ".join(dict.fromkeys(borrowing.through))
    if borrowing.borrower == borrowing.owner:
        return (
            f"{borrowing.owner or 'the top level'} uses {name} more than once in a call"
            + f", also through {way}" * bool(way)
        )
    return f"{borrowing.borrower or 'the top level'} uses {name}" + f" through {way}" * bool(way)


def following_text(following: Following) -> str:
    copies = following.copies
    how = "a moving average" if any(copy.is_average for copy in copies) else "a copy"
    if following.source is following.target or not following.target.path:
        targets, sources = (
            [v.name for v in dict.fromkeys(side)]
            for side in zip(*((c.target, c.source) for c in copies), strict=True)
        )
        return f"{listed(targets, 2)} follow{'s' * (len(targets) == 1)} {listed(sources, 2)}, as {how}"
    source = following.source.path or listed([copy.source.name for copy in copies], 2)
    return f"{following.target.path} follows {source}, as {how} of {counted(len(copies), 'variable')}"


def blind_spot_text(spot: BlindSpot) -> str:
    return f"{spot.scope or 'the model'}: {spot.reason}"


def findings_title(contents: Contents, top: Module) -> str:
    count, allowed = len(contents.findings_in(top)), contents.allowed_in(top)
    none = "No findings in what the graph shows" if contents.blind_spots_in(top) else "No findings"
    return (counted(count, "finding") if count else none) + (
        f", beside {allowed:,} allowed" if allowed else ""
    )


def summary(contents: Contents, top: Module) -> list[str]:
    usage, recording = contents.analysis.usage, contents.analysis.program.recording
    caveat = ", as far as the graph shows" if contents.blind_spots_in(top) else ""
    lines = []
    layers = [module for module in top.with_inner() if module.facts and module.facts.closed]
    if layers and contents.has_flow:
        reused = sum(layer.calls > 1 for layer in layers)
        lines.append(f"{counted(len(layers), 'layer')}, {reused:,} of them called more than once{caveat}.")
    if usage:
        lines += _variable_lines(contents, top, caveat)
    elif not (layers or caveat):
        lines.append("No variables found: the graph is frozen, or the model has no weights.")
    apart = (how for v, how in usage.items() if not (how.is_of_model or _is_table(contents, v)))
    kinds = Counter(how.kind for how in apart if not top.path)
    if others := [counted(count, f"{kind} variable") for kind, count in sorted(kinds.items())]:
        lines.append(f"Not part of the model: {listed(others)}.")
    return lines + list(recording.notes)


def _variable_lines(contents: Contents, top: Module, caveat: str) -> Iterator[str]:
    usage, totals = contents.analysis.usage, contents.totals(top)
    state = [variable for variable in top.variables if usage[variable].kind == "state"]
    yield f"{counted(totals.variables, 'variable')}, {totals.shared_variables:,} of them shared{caveat}."
    if totals.unique_parameters is None:
        yield "The graph does not hold every weight's shape, so parameters are not counted."
    else:
        unique, trainable = totals.unique_parameters, totals.trainable_parameters
        share = "" if trainable in (None, unique) else f", {trainable:,} of them trainable"
        per_call = f"; {totals.parameters_per_call:,} counted per call" if contents.has_flow else ""
        yield f"{counted(unique, 'unique parameter')}{share}{per_call}."
    updated = [variable for variable in state if usage[variable].writes.updates or variable.facts.written]
    tables = [v for v in usage if _is_table(contents, v) and is_within(v.facts.module or "", top.path)]
    buffers = [*(set(state) - set(updated)), *tables]
    for title, some in (("State that the calls update", updated), ("Buffers", buffers)):
        if some:
            sizes = [variable.size for variable in some if variable.size is not None]
            values = f", with {counted(sum(sizes), 'value')}" if len(sizes) == len(some) else ""
            yield f"{title}, and no parameters: {counted(len(some), 'variable')}{values}."


def _is_table(contents: Contents, variable: Variable) -> bool:
    """A module holds it and nothing writes it, as a table of positions or a mask."""
    usage = contents.analysis.usage[variable]
    return usage.kind == "other" and variable.facts.module is not None and not usage.writes.updates
