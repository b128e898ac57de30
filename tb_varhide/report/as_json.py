"""The report as JSON. Programs depend on these fields: add to them, and change none."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from tb_varhide.analysis.settings import Settings
from tb_varhide.analysis.uses import Role
from tb_varhide.model.modules import Module
from tb_varhide.model.variables import Variable
from tb_varhide.report.contents import Contents


def report_json(contents: Contents, top: Module) -> dict[str, Any]:
    analysis = contents.analysis
    variables = top.variables if top.path else analysis.usage
    return {
        "kind": analysis.model.kind,
        "totals": asdict(contents.totals(top)) | _cost(contents, top),
        "modules": [_module(contents, owner) for owner in top.with_inner() if owner.path or owner.own],
        "variables": [_variable(contents, variable) for variable in variables],
        "borrowings": [
            {
                "variable": b.variable.name,
                "owner": b.owner,
                "borrower": b.borrower,
                "through": list(b.through),
            }
            for b in contents.borrowings_in(top)
        ],
        "copies": [
            {
                "from": copy.source.name,
                "to": copy.target.name,
                "from_module": following.source.path,
                "to_module": following.target.path,
                "kind": "average" if copy.is_average else "copy",
            }
            for following in contents.followings_in(top)
            for copy in following.copies
        ],
        "blind_spots": [{"scope": s.scope, "reason": s.reason} for s in contents.blind_spots_in(top)],
        "findings": [asdict(finding) for finding in contents.findings_in(top)],
    }


def _module(contents: Contents, owner: Module) -> dict[str, Any]:
    paths = contents.analysis.scopes.paths
    return {
        "name": owner.path,
        "calls": owner.calls if contents.has_flow else None,
        "called_at": [
            {"scope": paths[scope], "calls": calls}
            for scope, calls in owner.sites.items()
            if calls and contents.has_flow
        ],
        "variables": [variable.name for variable in owner.own],
        "parameters": contents.totals(owner).unique_parameters,
        "trainable_parameters": contents.totals(owner).trainable_parameters,
        "class": owner.facts and owner.facts.class_name,
        "settings": dict(settings.every) if (settings := Settings(contents.analysis).of(owner)) else None,
        "parameter_share": contents.parameter_share(owner),
        **_cost(contents, owner),
    }


def _cost(contents: Contents, module: Module) -> dict[str, Any]:
    cost = contents.costs.of(module)
    shapes = [[None if size < 0 else size for size in own] for own in cost.output_shapes or ()] or None
    return {"flops": cost.flops, "activation_bytes": cost.activation_bytes, "output_shapes": shapes}


def _variable(contents: Contents, variable: Variable) -> dict[str, Any]:
    graph, structure = contents.analysis.graph, contents.structure
    usage, facts, owner = contents.analysis.usage[variable], variable.facts, structure.owner_of.get(variable)
    return {
        "name": variable.name,
        "node": graph.names[variable.nodes[0]],
        "kind": usage.kind,
        "shared": usage.shared,
        "computations": usage.computations,
        "module": owner.path if owner else None,
        "shape": None if facts.shape is None else list(facts.shape),
        "dtype": facts.dtype,
        "trainable": facts.trainable,
        "synchronization": facts.synchronization,
        "aggregation": facts.aggregation,
        "device": variable.device,
        "shard_of": facts.shard_of,
        "updated_by": structure.training.optimizers.get(variable, []),
        "updated_by_holders": structure.training.optimizers_of([variable]),
        "training": structure.verdicts.of(variable),
        "uses": [
            {
                "role": Role(use.role).name.lower(),
                "node": graph.names[use.node],
                "op": graph.ops[use.node],
                "through": list(use.way),
            }
            for use in contents.analysis.uses_of(variable)
        ],
    }
