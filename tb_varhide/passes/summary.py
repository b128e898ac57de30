"""What a rewrite did, in a few lines."""

from __future__ import annotations

import numpy as np

from tb_varhide.analysis.uses import Role
from tb_varhide.passes.draft import Draft
from tb_varhide.passes.op_types import unknown_types
from tb_varhide.wording import counted, listed

_MOST_LISTED = 5
_JOBS = {
    Role.GRADIENT: "gradients",
    Role.UPDATE: "optimizer",
    Role.INITIALIZER: "initializers",
    Role.SAVER: "savers",
    Role.SUMMARY: "summaries",
    Role.METRIC: "metrics",
}


def summarize(draft: Draft) -> list[str]:
    counts, paths = draft.counts, draft.analysis.scopes.paths
    edges = [counted(counts[f"{kind} edges"], f"{kind} edge") for kind in ("variable", "control")]
    lines = [f"hid {listed(edges)}"]
    if draft.inlined:
        lines.insert(0, f"expanded {counted(len(draft.analysis.expansion.calls), 'function call')}")
    if training := hidden_training(draft):
        lines.append(f"hid {training}")
    if counts["chosen ops"]:
        lines.append(f"hid {counted(counts['chosen ops'], 'op')} by type or name")
    scopes = sum(call != module.home for module in draft.folded for call in module.calls + module.reentries)
    modules = [f"{paths[module.home]} ({counted(len(module.calls), 'call')})" for module in draft.folded]
    lines.append(
        f"folded {counted(scopes, 'scope')}" + (f" into {listed(modules, _MOST_LISTED)}" if modules else "")
    )
    if split := [f"{paths[scope]} ({counted(len(calls), 'call')})" for scope, calls in draft.split.items()]:
        lines.append(f"split {listed(split, _MOST_LISTED)}")
    return lines + unknown_types(draft.analysis, draft.options.hide_ops) + caveats(draft)


def hidden_training(draft: Draft) -> str:
    """Empty if hiding the training ops took nothing out."""
    parts = []
    if count := draft.counts["training ops"]:
        jobs = [
            _JOBS[Role(role)] for role in np.unique(draft.analysis.roles[: len(draft.graph)]).tolist() if role
        ]
        parts.append(f"{counted(count, 'training op')} ({', '.join(jobs)})")
    if count := draft.counts["unused ops"]:
        parts.append(counted(count, "unused op"))
    return listed(parts)


def caveats(draft: Draft) -> list[str]:
    """What a reader of the picture should know."""
    analysis = draft.analysis
    skipped = [
        f"did not fold {analysis.scopes.paths[m.home]}: {reason}" for m, reason in draft.skipped.items()
    ]
    lines = skipped[:_MOST_LISTED]
    if len(skipped) > _MOST_LISTED:
        lines.append(
            f"did not fold {counted(len(skipped) - _MOST_LISTED, 'more module')}, for the same reason"
        )
    if analysis.expansion_failure:
        lines.append(f"function calls stay closed: {analysis.expansion_failure}")
    elif not (analysis.usage or analysis.stated_calls):
        lines.append("no variables found: the graph is frozen, or the model has no weights")
    top_level, is_carrier = analysis.top_level, analysis.program.is_carrier
    # A log may leave out the object from which a variable is fetched.
    texts = (text for edge, text in top_level.missing.items() if not is_carrier[top_level.targets[edge]])
    if missing := list(dict.fromkeys(texts)):
        lines.append(f"{counted(len(missing), 'input')} of the graph name no node, such as {missing[0]!r}")
    return lines
