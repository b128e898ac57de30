"""Judge a claim that just some weights train. The answer may be "cannot tell"."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from tb_varhide.analysis.structure import Structure
from tb_varhide.analysis.verdicts import LEFT_OUT, TRAINING
from tb_varhide.errors import VarhideError
from tb_varhide.model.names import leaf
from tb_varhide.model.variables import Variable
from tb_varhide.report.claims import Verdict, require_sight, verdict_of
from tb_varhide.report.contents import require_whole
from tb_varhide.report.findings.finding import obstacle_text
from tb_varhide.report.meanings import Meanings
from tb_varhide.report.patterns import Namer, is_pattern, matching
from tb_varhide.wording import counted, listed

_NO_STEP = (
    "cannot tell what trains: the source has no training step; "
    "inspect a step function, or record one with watch or GraphLogger"
)
_WHY_NOT = {
    "follows": "it follows other weights",
    "unused": "no call reads it",
    "frozen": "it is frozen",
    "no_gradient": "no gradient reaches it",
    "no_optimizer": "no optimizer writes it",
    None: "no optimizer writes it",
}


def judge_training(structure: Structure, names: Sequence[str], by: str | None = None) -> Verdict:
    """Raises VarhideError when the graph cannot tell."""
    require_whole(structure.analysis)
    verdicts, spots = structure.verdicts, structure.blind_spots
    if not verdicts.has_step:
        require_sight([spot for spot in spots.all if not spot.scope])
        raise VarhideError(_NO_STEP)
    training = verdicts.having(*TRAINING)
    if by is not None:
        optimizer = _optimizer(structure, by)
        training = [v for v in training if optimizer in structure.training.optimizers[v]]
    if names:
        named, trained = _parameters(structure, names), set(training)
        idle, extra = [v for v in named if v not in trained], [v for v in training if v not in named]
    else:
        idle, extra = [v for v in verdicts.having(*LEFT_OUT) if not structure.is_spare(v)], []
    unsure = {variable for variable in verdicts.having(None) if verdicts.is_out_of_sight(variable)}

    namer, who = Namer(structure), f" by {by}" if by else ""
    faults = list(_why_idle(structure, namer, [v for v in idle if v not in unsure]))
    faults += [f"{named.pattern or 'the whole model'} trains{who} too" for named in namer.patterns(extra)]
    if not (training or names):
        faults.insert(0, f"nothing trains{who}")
    if not faults:
        require_sight([spot for spot in spots.all if unsure or spot.may_use_any_weight or not spot.scope])
    amount = counted(len(training), "weight")
    if not names:
        return verdict_of(
            faults, f"the step trains {amount}{who}, and leaves none out", "not all that should train does"
        )
    shown = listed([name.removeprefix("M:") or "the model" for name in names])
    return verdict_of(faults, f"just {shown} trains{who}: {amount}", f"what trains{who} is not just {shown}")


def _optimizer(structure: Structure, name: str) -> str:
    """Its own name, from that or from its holder's."""
    training = structure.training
    own = {leaf(module.path) for module in training.stated_optimizers}.union(*training.optimizers.values())
    known = {optimizer: optimizer for optimizer in own} | {
        holder: n for n, holder in training.holders.items()
    }
    wanted = leaf(name[2:]) if name.startswith("M:") else name
    if wanted not in known:
        choices = listed(sorted(training.holders.get(optimizer, optimizer) for optimizer in own), 5)
        raise VarhideError(f"cannot tell: the step has no optimizer {name!r}; it has {choices or 'none'}")
    return known[wanted]


def _parameters(structure: Structure, names: Sequence[str]) -> dict[Variable, None]:
    meanings, found = Meanings(structure), dict[Variable, None]()
    for name in names:
        held = matching(structure, name) if is_pattern(name) else meanings.of(name).uses
        variables = (holding for holding in held if isinstance(holding, Variable))
        parameters = [v for v in variables if structure.is_parameter(v) and not structure.is_spare(v)]
        if not parameters:
            raise VarhideError(f"cannot tell: {name!r} names no weight")
        found |= dict.fromkeys(parameters)
    return found


def _why_idle(structure: Structure, namer: Namer, idle: list[Variable]) -> Iterator[str]:
    by_reason: dict[str, list[Variable]] = defaultdict(list)
    for variable in idle:
        verdict, obstacle = structure.verdicts.of(variable), structure.verdicts.obstacle(variable)
        if verdict in TRAINING:
            reason = f"is trained only by {listed(structure.training.optimizers_of([variable]))}"
        else:
            cause = f"; {obstacle_text(structure, obstacle)}" if obstacle else ""
            reason = f"does not train: {_WHY_NOT[verdict]}{cause}"
        by_reason[reason].append(variable)
    for reason, variables in by_reason.items():
        yield from (f"{named.pattern or 'the model'} {reason}" for named in namer.patterns(variables))
