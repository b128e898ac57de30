"""The arguments to trace a model with."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.live.library import Signature
from tb_varhide.frameworks.live.nests import Nest, leaf_names
from tb_varhide.frameworks.live.subjects import Subject
from tb_varhide.frameworks.live.tracer import Input, Tracer


class Arguments:
    """Arrays, tensors and specs are inputs. Anything else is a constant of the trace."""

    def __init__(self, subject: Subject, signature: Signature, tracer: Tracer, nest: Nest) -> None:
        self._nest = nest
        args, kwargs = _as_arguments(subject, signature)
        self._structure, self._keywords = (*args, *kwargs.values()), list(kwargs)
        self._leaves = nest.flatten(self._structure)
        names = [*argument_names(signature.function, len(args)), *kwargs]
        by_place = list(subject.input_names) or [
            leaf_name
            for argument, name in zip(self._structure, names, strict=False)
            for leaf_name in leaf_names(argument, name, nest)
        ]
        declared = [tracer.as_input(leaf) for leaf in nest.flatten(signature.declared or ())]
        if len(by_place) != len(self._leaves):  # one object serves for two arguments
            by_place = leaf_names(self._structure, "input", nest)
        if len(declared) != len(by_place) or kwargs or any(isinstance(part, Mapping) for part in args):
            declared = [None] * len(by_place)
        self._inputs: dict[int, Input] = {}
        for index, (leaf, name, own) in enumerate(zip(self._leaves, by_place, declared, strict=True)):
            if found := tracer.as_input(leaf):
                self._inputs[index] = replace(found, name=found.name or (own and own.name) or name)

    @property
    def inputs(self) -> list[Input]:
        return list(self._inputs.values())

    def filled(self, tensors: Iterator[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The positional arguments and the keywords. Takes as many tensors as it has inputs."""
        leaves = [next(tensors) if index in self._inputs else leaf for index, leaf in enumerate(self._leaves)]
        every = self._nest.pack_sequence_as(self._structure, leaves)
        count = len(every) - len(self._keywords)
        return tuple(every[:count]), dict(zip(self._keywords, every[count:], strict=True))


def _as_arguments(subject: Subject, signature: Signature) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """A tuple is several arguments. A dict, alone or at the end of a tuple, may be keywords."""
    parameters, given = _parameters(signature.function), subject.example_inputs
    required = sum(parameter.default is parameter.empty for parameter in _positional(parameters))
    if given is None:
        if signature.declared is None and (required or signature.takes_one_structure):
            raise VarhideError(f"{subject.title} does not say what it takes; pass example_inputs")
        return signature.declared or (), {}
    is_tuple = type(given) is tuple if signature.prefers_keywords else isinstance(given, tuple)
    args = tuple(given) if is_tuple and (required > 1 or not signature.takes_one_structure) else (given,)
    fits = _fits(parameters, args, {})
    may_be_keywords = args and isinstance(args[-1], Mapping) and (signature.prefers_keywords or not fits)
    if may_be_keywords and _fits(parameters, args[:-1], args[-1]):
        return args[:-1], dict(args[-1])
    return tuple(given) if not fits and type(given) is list and _fits(parameters, given, {}) else args, {}


def _parameters(function: Any) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):  # not written in Python
        return None


def _positional(parameters: inspect.Signature | None) -> list[inspect.Parameter]:
    every = parameters.parameters.values() if parameters else ()
    return [own for own in every if own.kind in (own.POSITIONAL_ONLY, own.POSITIONAL_OR_KEYWORD)]


def _fits(parameters: inspect.Signature | None, args: Sequence[Any], kwargs: Mapping[Any, Any]) -> bool:
    try:
        if parameters:
            parameters.bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def argument_names(function: Any, count: int) -> list[str]:
    """For so many positional arguments."""
    return [*(parameter.name for parameter in _positional(_parameters(function))), *["input"] * count][:count]
