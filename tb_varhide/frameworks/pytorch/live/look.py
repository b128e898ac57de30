"""Run modules once on example inputs, and undo all that they did."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import nn

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.builder import Node, Value
from tb_varhide.frameworks.live.holders import Holder
from tb_varhide.frameworks.live.nests import ObjectNest
from tb_varhide.frameworks.live.subjects import derives_from
from tb_varhide.frameworks.live.tracer import Input, Trace
from tb_varhide.frameworks.live.variables import dotted_name
from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.pytorch.live.guard import Guard
from tb_varhide.frameworks.pytorch.live.library import PARALLEL, ModuleLibrary
from tb_varhide.frameworks.pytorch.live.meta import MetaDevice
from tb_varhide.frameworks.pytorch.live.modes import Arguments, Keywords
from tb_varhide.frameworks.pytorch.live.module_tracer import ModuleTracer
from tb_varhide.frameworks.pytorch.live.tensors import shape_of
from tb_varhide.frameworks.pytorch.live.variables import SHARDED
from tb_varhide.model.kinds import Kind

NEST = ObjectNest(torch.Tensor)

_WATCH = "or record a real step with tb_varhide.watch"
_GUESS = "it tests values, which the meta device lacks, and each test was taken for false"


class Refusal(VarhideError):
    """Running the model would change it in a way that cannot be put back."""


class LookTracer(ModuleTracer):
    guard: Guard

    def __init__(self, library: ModuleLibrary) -> None:
        super().__init__(library, Guard())
        self._checked = 0  # of the holders
        self._plain_results: set[int] = set()

    def trace(
        self, run: Callable[[list[Any]], list[Any]], inputs: Sequence[Input], variables: Sequence[Any]
    ) -> Trace:
        with self.guard:
            for subject in self.calls.holders.subjects:
                self.guard.objects.keep((subject.model, subject.example_inputs))
            self.take_stock()
            tensors = [self.input(given.name, given.example) for given in inputs]
            with self.recording():
                results = run(tensors)
            outputs = list(map(self._output, self.calls.output_names, results))
            self.variables.note_new_buffers()
            for value in self.values.loose_ends():
                if not (value.node.is_consumed or self._is_window_on_used(value.node)):
                    self.tape.add(ops.OUTPUT, [value], [], value.node.scope, "kept")
        return self.finish_calls(self.outer_calls, outputs)

    def _output(self, name: str, tensor: torch.Tensor) -> Value:
        """A node for what a cache holds would add an output to every layer.

        A cache holds what was used on the way, a sliding window of that, or a constant.
        """
        value = self.values.of(tensor)
        if id(tensor) not in self._plain_results:
            if value.node.is_consumed or not value.node.inputs:
                return value
            if self._is_window_on_used(value.node):
                return value.node.inputs[0]
        return Value(self.tape.note(ops.OUTPUT, [value], [shape_of(tensor)], name))

    def _is_window_on_used(self, node: Node) -> bool:
        return _is_window(node) and node.inputs[0].node in self._used

    @cached_property
    def _used(self) -> set[Node]:
        """Once the model has run: the nodes whose result went on, and not just into a cache."""
        return {value.node for node in self.tape.nodes if node.is_consumed for value in node.inputs}

    def take_stock(self) -> None:
        holders = self.calls.holders
        for holder in holders.since(self._checked):
            self.guard.objects.keep(holder.value)
            self._checked += 1
        for variable in self.variables.take_stock(holders):
            if isinstance(variable, torch.Tensor):
                if nn.parameter.is_lazy(variable):
                    name = dotted_name(self.variables.holdings[id(variable)])
                    raise Refusal(
                        f"{name!r} has no shape yet; call the model once, so that it is made, {_WATCH}"
                    )
                self.guard.keep_tensor(variable)
                if variable.is_meta and self.dataflow.meta is None:
                    self.dataflow.meta = MetaDevice(lambda: self.blind_spot(_GUESS))

    def holder_for(self, module: nn.Module) -> Holder | None:
        if self.calls.holders.get(module) is None:
            refuse_what_cannot_be_put_back(module)
            self.guard.objects.keep(module)
        return super().holder_for(module)

    def run_module(self, module: Any, run: Callable[..., Any], args: Arguments, kwargs: Keywords) -> Any:
        # These would wait for other processes, or call copies of the module in other threads.
        return super().run_module(
            module, module.module if isinstance(module, PARALLEL) else run, args, kwargs
        )

    def as_input(self, value: Any) -> Input | None:
        return Input("", (), "", value) if isinstance(value, torch.Tensor) else None

    def returned(self, result: Any) -> Any:
        leaves = list(NEST.leaves(result))
        self._plain_results.update(id(leaf.tensor) for leaf in leaves if leaf.is_plain)
        return {
            "_".join(k if k and k[0].isidentifier() else ("output", *k)): tensor for k, tensor, _ in leaves
        }


def _is_window(node: Node) -> bool:
    """`keys[:, -window:]` keeps the features, unlike `mean = both[:, :width]`."""
    if Kind.SLICE not in ops.kind_of(node.op):
        return False
    source, port = node.inputs[0]
    widths = [shape[-1:] for shape in (*node.shapes[:1], *source.shapes[port : port + 1]) if shape]
    return len(widths) == 2 and widths[0] == widths[1]


def refuse_what_cannot_be_put_back(module: nn.Module) -> None:
    if derives_from(module, *SHARDED):
        raise Refusal(
            f"a model that FSDP has sharded cannot be run and put back; inspect it unsharded, {_WATCH}"
        )
    if derives_from(module, "keras.Layer") and not module.built:
        raise Refusal(f"the Keras layer {module.name!r} is not built yet; call the model once, {_WATCH}")
