"""Run models once, and state their modules, calls and variables in a graph of the ops that ran."""

from __future__ import annotations

import random
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.live.subjects import Recorded, Subject, explained
from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.pytorch.live.arguments import arguments_for
from tb_varhide.frameworks.pytorch.live.dataflow import Dataflow
from tb_varhide.frameworks.pytorch.live.guard import Guard
from tb_varhide.frameworks.pytorch.live.holdings import HeldModule, Holdings, Keys, has_tensors, is_weight
from tb_varhide.frameworks.pytorch.live.models import named_models
from tb_varhide.frameworks.pytorch.live.tape import Scope, Tape, Value
from tb_varhide.frameworks.pytorch.live.tensors import shape_of, tensors_within
from tb_varhide.frameworks.pytorch.live.variables import Variables
from tb_varhide.model.names import join
from tb_varhide.model.recording import Alias, BlindSpot, ModuleFacts, Recording, state_recording
from tb_varhide.model.stored import ModelGraph


def record(subjects: Sequence[Subject]) -> Recorded:
    with Guard() as guard:
        guard.callback(random.setstate, random.getstate())
        guard.callback(np.random.set_state, np.random.get_state())
        recorder = _Recorder(guard, named_models(subjects))
        for subject in subjects:
            with explained(f"cannot trace {subject.title}"):
                recorder.run(subject, prefix=f"{subject.title}_" if len(subjects) > 1 else "")
    return recorder.finish()


class _Recorder:
    def __init__(self, guard: Guard, models: list[tuple[Keys, nn.Module]]) -> None:
        self._guard, self._tape, self._holdings = guard, Tape(), Holdings()
        self._dataflow = Dataflow(self._tape, guard, self._stranger)
        self._variables = Variables(self._tape, self._dataflow)
        self._callers: list[tuple[HeldModule, Scope]] = []
        self._first_calls: dict[Keys, Scope] = {}
        self._unseen: list[tuple[Scope, str]] = []
        self._thread = threading.get_ident()
        self._modes = {"training" if model.training else "inference" for _, model in models}
        self._holdings.add_models(models)
        self._take_stock()

    def run(self, subject: Subject, prefix: str) -> None:
        dataflow = self._dataflow
        args, kwargs = arguments_for(subject, lambda name, tensor: dataflow.input(prefix + name, tensor))
        with self._hooks(), dataflow.recording():
            result = subject.model(*args, **kwargs)
        for keys, tensor, is_plain in tensors_within(result):
            value = dataflow.value_of(tensor)
            # What a cache holds was used on the way, and would add an output to every layer.
            if is_plain or not value.node.is_consumed:
                name = "_".join(keys if keys and keys[0].isidentifier() else ("output", *keys))
                self._tape.add(ops.OUTPUT, [value], [shape_of(tensor)], prefix + name)
        self._note_new_buffers()
        for value in dataflow.loose_ends():  # such as an auxiliary loss in an attribute
            if not (value.node.is_consumed or self._is_write(value)):
                self._tape.add(ops.OUTPUT, [value], [], "kept", value.node.scope)

    def finish(self) -> Recorded:
        self._variables.place(self._first_calls)
        graph_def = self._tape.finish()
        if not graph_def.node:
            raise VarhideError("the model has no weights, and was given no tensor")
        held = self._holdings.modules.values()
        unseen = dict.fromkeys(BlindSpot(scope.name, reason) for scope, reason in self._unseen)
        recording = Recording(
            ops.FRAMEWORK,
            tuple(map(self._facts, held)),
            mode=min(self._modes) if len(self._modes) == 1 else None,
            blind_spots=(*unseen, *self._variables.blind_spots()),
            notes=tuple(self._variables.notes()),
            aliases=tuple(alias for module in held for alias in self._aliases(module)),
        )
        state_recording(graph_def, recording)
        graph = ModelGraph(graph_def, variables=self._variables.state_facts())
        return Recorded(graph, {module.path: module.module for module in held})

    def _facts(self, held: HeldModule) -> ModuleFacts:
        modules = (child.path for keys, child in held.children if child.keys != (*held.keys, *keys))
        tensors = (f"V:{t.name}" for t in self._variables.held_by(held) if t.owner is not held)
        class_name = type(held.module).__name__
        if isinstance(held.module, torch.jit.RecursiveScriptModule):
            class_name = held.module.original_name
        return ModuleFacts(held.path, class_name, also_holds=(*modules, *tensors))

    def _aliases(self, held: HeldModule) -> Iterator[Alias]:
        for keys, child in held.children:
            if child.keys != (*held.keys, *keys):
                yield Alias("/".join((*held.keys, *keys)), f"M:{child.path}")
        for name, tensor in zip(held.tensors, self._variables.held_by(held), strict=True):
            if tensor.name != ".".join((*held.keys, name)):
                yield Alias(join(held.path, name.replace(".", "/")), f"V:{tensor.name}")

    def _take_stock(self) -> None:
        for held in self._holdings.modules.values():
            self._guard.keep_module(held.module)
        for tensor in self._holdings.tensors.values():
            self._guard.keep_tensor(tensor.tensor)
        self._variables.add(self._holdings.tensors.values())

    @contextmanager
    def _hooks(self) -> Iterator[None]:
        """Hooks on all modules, since a model may call some that it does not hold."""
        with ExitStack() as stack:
            stack.enter_context(register_module_forward_pre_hook(self._enter))
            stack.enter_context(register_module_forward_hook(self._leave, always_call=True))
            if "torch._dynamo" in sys.modules:  # only then can anything be compiled
                stack.enter_context(warnings.catch_warnings())
                warnings.filterwarnings("ignore", ".*global hooks on modules")
                stack.enter_context(torch.compiler.set_stance("force_eager"))
            yield

    def _enter(self, module: nn.Module, _: Any) -> None:
        if threading.get_ident() != self._thread:
            return
        caller = self._callers[-1][0] if self._callers else None
        held = self._holdings.modules.get(id(module))
        if held is None:
            if not has_tensors(module):
                return
            with self._dataflow.paused():
                held = self._holdings.add_loose_module(module, caller.keys if caller else ())
                self._take_stock()
        is_the_model = not (held.keys or self._callers)
        scope = self._tape.root if is_the_model else self._tape.enter(_call_name(held, caller), held.number)
        self._callers.append((held, scope))
        self._first_calls.setdefault(held.keys, scope)
        if isinstance(module, torch.jit.ScriptModule) and held.children:
            self._unseen.append((scope, "TorchScript hides the calls of the modules inside it"))

    def _leave(self, module: nn.Module, *_: Any) -> None:
        if threading.get_ident() == self._thread and self._callers and self._callers[-1][0].module is module:
            self._callers.pop()
            self._tape.leave()

    def _stranger(self, tensor: torch.Tensor) -> Value | None:
        if view := self._variables.view_of(tensor):
            return view
        if isinstance(tensor, nn.Parameter) or is_weight(tensor):
            held = self._holdings.add_loose_tensor(tensor, self._callers[-1][0] if self._callers else None)
            self._variables.add([held])
            return Value(self._variables.nodes[held])
        if tensor.grad_fn is not None:
            self._unseen.append(
                (self._tape.scope, "it uses a tensor that was computed from weights elsewhere")
            )
        return None

    def _note_new_buffers(self) -> None:
        """`self.mean = ...` is a write too."""
        for held, node in self._variables.nodes.items():
            now = getattr(held.owner.module, held.keys[-1], None) if held.owner and held.is_buffer else None
            if now is not None and (value := self._dataflow.known(now)) and value.node is not node:
                self._tape.add("set_", [Value(node), value], [], scope=value.node.scope)

    def _is_write(self, value: Value) -> bool:
        return ops.is_in_place(value.node.definition.op) and not value.node.inputs[0].node.inputs


def _call_name(held: HeldModule, caller: HeldModule | None) -> str:
    """What the caller calls it, such as `layers.0`: a list of modules gets no scope."""
    pending = [(Keys(), caller)] if caller else []
    if caller and held.keys[: len(caller.keys)] == caller.keys and held is not caller:
        return ".".join(held.keys[len(caller.keys) :])
    seen = set()
    for keys, holder in pending:
        for inner, child in holder.children:
            if child is held:
                return ".".join((*keys, *inner))
            if child not in seen:
                seen.add(child)
                pending.append(((*keys, *inner), child))
    return ".".join(held.keys) or type(held.module).__name__
