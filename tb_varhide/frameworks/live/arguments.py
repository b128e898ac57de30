"""The arguments to trace a model with."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.live.holders import valid_name
from tb_varhide.frameworks.live.library import Signature
from tb_varhide.frameworks.live.subjects import Subject
from tb_varhide.frameworks.live.tracer import Input, Nest, Tracer


class Arguments:
    """Arrays, tensors and specs are inputs. Anything else is a constant of the trace."""

    def __init__(self, subject: Subject, signature: Signature, tracer: Tracer, nest: Nest) -> None:
        self._nest = nest
        parameters = _positional_parameters(signature.function)
        self._structure = _structure(subject, signature, parameters)
        self._leaves = nest.flatten(self._structure)
        names = [parameter.name for parameter in parameters] + ["input"] * len(self._structure)
        by_place = list(subject.input_names) or [
            leaf_name
            for argument, name in zip(self._structure, names, strict=False)
            for leaf_name in leaf_names(argument, name, nest)
        ]
        declared = [tracer.as_input(leaf) for leaf in nest.flatten(signature.declared or ())]
        if len(declared) != len(by_place) or any(isinstance(part, Mapping) for part in self._structure):
            declared = [None] * len(by_place)
        self._inputs: dict[int, Input] = {}
        for index, (leaf, name, own) in enumerate(zip(self._leaves, by_place, declared, strict=True)):
            if found := tracer.as_input(leaf):
                self._inputs[index] = replace(
                    found, name=valid_name(found.name or (own and own.name) or name)
                )

    @property
    def inputs(self) -> list[Input]:
        return list(self._inputs.values())

    def filled(self, tensors: Iterator[Any]) -> Any:
        """Takes as many tensors as it has inputs."""
        leaves = [next(tensors) if index in self._inputs else leaf for index, leaf in enumerate(self._leaves)]
        return self._nest.pack_sequence_as(self._structure, leaves)


def leaf_names(structure: Any, name: str, nest: Nest) -> list[str]:
    """`name` with each leaf's keys, in the order of `nest.flatten`."""
    names = [name] * len(nest.flatten(structure))
    pending = [(name, nest.pack_sequence_as(structure, list(np.arange(len(names)))))]
    for path, part in pending:
        if isinstance(part, np.integer):
            names[part] = path
        elif isinstance(part, Mapping | Sequence):
            keys = part if isinstance(part, Mapping) else getattr(part, "_fields", range(len(part)))
            items = part.values() if isinstance(part, Mapping) else part
            pending += [(f"{path}_{key}", item) for key, item in zip(keys, items, strict=True)]
    return names


def _structure(
    subject: Subject, signature: Signature, parameters: list[inspect.Parameter]
) -> tuple[Any, ...]:
    required = sum(parameter.default is parameter.empty for parameter in parameters)
    given = subject.example_inputs
    if given is None:
        if signature.declared is None and (required or signature.takes_one_structure):
            raise VarhideError(f"{subject.title} does not say what it takes; pass example_inputs")
        return signature.declared or ()
    is_spread = isinstance(given, tuple) and (required > 1 or not signature.takes_one_structure)
    return tuple(given) if is_spread else (given,)


def _positional_parameters(function: Any) -> list[inspect.Parameter]:
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:  # written in C
        return []
    return [p for p in parameters.values() if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
