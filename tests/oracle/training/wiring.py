"""A plan's forward pass, for any framework."""


def forward(plan, blocks, x, ops):
    """The prediction, and further terms of the loss. `blocks` are callables, by name."""
    hidden, terms = x, []
    for block in plan.blocks:
        run = blocks[block.name]
        if block.teaches:
            terms.append(ops.mean((blocks[block.teaches](x) - _target(block.wiring, run, -x, ops)) ** 2))
        elif block.wiring == "penalty":
            terms.append(ops.mean(run(hidden) ** 2))
        else:
            hidden = _next(block.wiring, run, hidden, x, ops)
    return hidden, terms


def _target(wiring, run, x, ops):
    if wiring == "target_without_gradient":
        return ops.without_gradient(run, x)
    return run(x) if wiring == "trained_target" else ops.stop(run(x))


def _next(wiring, run, hidden, x, ops):
    match wiring:
        case "chain":
            return run(hidden)
        case "residual":
            return hidden + run(hidden)
        case "twice":
            return run(run(hidden))
        case "branch":
            return hidden + run(x)
        case "gate":
            return hidden * ops.sigmoid(run(x))
        case "straight_through":
            soft = run(hidden)
            return soft + ops.stop(ops.positive(soft) - 0.5 - soft)
        case "half_cut":
            return run(hidden) + ops.stop(run(x))
        case "cut":
            return hidden + ops.stop(run(x))
        case "cut_trunk":
            return ops.stop(run(hidden))
        case "without_gradient":
            return hidden + ops.without_gradient(run, x)
        case "compared":
            return hidden + ops.positive(run(x))
        case "shape_only":
            return hidden + ops.zeros_like(run(x))
        case "logged":
            ops.log(ops.mean(run(hidden)))
        case "dropped":
            run(hidden)
    return hidden
