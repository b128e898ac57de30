"""Loops and branches that are written as functions, as `torch.cond` and `keras.ops.cond` take them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import torch
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from tb_varhide.frameworks.builder import Value
from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.pytorch.live.dataflow import Dataflow
from tb_varhide.frameworks.pytorch.live.op_calls import OpCall
from tb_varhide.frameworks.pytorch.live.tape import Rounds, Tape
from tb_varhide.frameworks.pytorch.live.tensors import tensors_among

Function = Callable[..., Any]


class Control:
    def __init__(self, tape: Tape, dataflow: Dataflow) -> None:
        self._tape, self._dataflow = tape, dataflow
        self._values, self._interceptor = dataflow.values, dataflow.interceptor

    def once(self, body: Function, count: int | None = None) -> Function:
        """Later rounds run unrecorded, and their results stand for those of the first.

        `count` is the number of rounds, where the body is called more often than that.
        """
        first: list[list[Value]] = []
        rounds = Rounds()

        def repeated(*args: Any, **kwargs: Any) -> Any:
            rounds.count = count or (rounds.count or 0) + 1
            if not first:
                with self._tape.loop(rounds):
                    result = body(*args, **kwargs)
                with self._interceptor.paused():
                    first.append(list(map(self._values.of, _tensors(result))))
                return result
            with self._dataflow.muted():
                result = body(*args, **kwargs)
            for tensor, value in zip(_tensors(result), first[0], strict=False):
                if self._values.known(tensor) is None:
                    self._values.bind(tensor, value)
            return result

        return repeated

    def cut_short(self) -> AbstractContextManager[None]:
        """For a loop that is run for one round alone."""
        return self._tape.loop(Rounds())

    def choice(
        self, decision: Any, ways: Sequence[Function], taken: int, *, reaches_all: bool = False
    ) -> Any:
        """Every way is recorded. `reaches_all`: the ways not taken get a gradient too, of zero."""
        if not isinstance(decision, torch.Tensor):
            return ways[taken]()
        with self._interceptor.paused():
            decider = self._tape.note(ops.CHOICE, [self._values.of(decision)], [])
        results = {}
        for number, way in enumerate(ways):
            try:
                with self._tape.branch(decider, number):
                    results[number] = way()
            except Exception:
                if number == taken:  # the others were never meant to run on these values
                    raise
        with self._interceptor.paused():
            options, (joined, layout) = list(map(tree_leaves, results.values())), tree_flatten(results[taken])
            for place, leaf in enumerate(joined):
                if isinstance(leaf, torch.Tensor):
                    own = [tensor for leaves in options for tensor in _tensors(leaves[place : place + 1])]
                    joined[place] = _depending_on(leaf, own if reaches_all else [])
                    self._values.add(joined[place], ops.JOIN, [*map(self._values.of, own), Value(decider)])
        return tree_unflatten(joined, layout)

    def look_into(self, call: OpCall, run: Function) -> Any:
        """A higher-order op, whose functions PyTorch would compile. NotImplemented if it is unknown."""
        if call.name == "flex_attention":
            return self._flex_attention(call, run)
        with self._interceptor.resumed():
            if call.name == "cond":
                decision, *branches, operands = call.args
                ways = [partial(branch, *operands) for branch in branches]
                return self.choice(decision, ways, 0 if decision else 1, reaches_all=True)
            if call.name == "while_loop":
                goes_on, body, carried, fixed = call.args
                while goes_on(*carried, *fixed):
                    carried = body(*carried, *fixed)
                return carried
        return NotImplemented

    def _flex_attention(self, call: OpCall, run: Function) -> Any:
        """The weights in `score_mod` show when it is given one score."""
        query, key, value, score_mod, *rest = call.args
        with self._interceptor.resumed():
            index = torch.zeros((), dtype=torch.int32, device=query.device)
            score = score_mod(torch.zeros((), dtype=query.dtype, device=query.device), *[index] * 4)
        with torch.no_grad():
            attended, *others = run(query.detach(), key.detach(), value.detach(), score_mod, *rest)
        taken = [query, key, value, score]
        results = tuple(_depending_on(tensor, taken) for tensor in (attended, *others))
        self._dataflow.note(OpCall.of(call.name, tuple(taken), {}), list(results), [])
        return results


def _tensors(structure: Any) -> list[torch.Tensor]:
    return tensors_among(tree_leaves(structure))


def _depending_on(tensor: torch.Tensor, others: Sequence[torch.Tensor]) -> torch.Tensor:
    """A new tensor with the same values, through which `others` get a gradient."""
    zeros = [other.reshape(-1)[:0].sum().to(tensor.dtype) for other in others if other.requires_grad]
    return sum(zeros, tensor.view_as(tensor))
