"""Example inputs as the arguments of a call."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch.utils._pytree import keystr, tree_map_with_path

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.live.subjects import Subject

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def arguments_for(
    subject: Subject, as_input: Callable[[str, torch.Tensor], torch.Tensor]
) -> tuple[list[Any], dict[str, Any]]:
    """A tuple is several arguments, and a dict is keywords, also as the last item of a tuple.

    A dict that the signature does not take as keywords is one argument.
    """
    signature, given = _signature(subject.model), subject.example_inputs
    args = [] if given is None else list(given) if type(given) is tuple else [given]
    kwargs: dict[str, Any] = {}
    if args and isinstance(args[-1], Mapping) and _fits(signature, args[:-1], args[-1]):
        kwargs = dict(args.pop())
    elif not _fits(signature, args, {}) and type(given) is list and _fits(signature, given, {}):
        args = given
    if given is None and not _fits(signature, args, kwargs):
        raise VarhideError(f"this {subject.title} does not say what it takes; pass example_inputs")

    def named(name: str, value: Any) -> Any:
        def replaced(path: Any, leaf: Any) -> Any:
            keys = re.findall(r"\w+", keystr(path))
            return as_input("_".join((name, *keys)), leaf) if isinstance(leaf, torch.Tensor) else leaf

        return tree_map_with_path(replaced, value)

    parameters = signature.parameters.values() if signature else ()
    names = [parameter.name for parameter in parameters if parameter.kind in _POSITIONAL]
    names += ["input"] * len(args)
    return list(map(named, names, args)), {key: named(key, value) for key, value in kwargs.items()}


def _signature(model: Any) -> inspect.Signature | None:
    try:
        return inspect.signature(model.forward if isinstance(model, torch.nn.Module) else model)
    except (TypeError, ValueError):  # not written in Python
        return None


def _fits(signature: inspect.Signature | None, args: list[Any], kwargs: Mapping[Any, Any]) -> bool:
    try:
        if signature:
            signature.bind(*args, **kwargs)
    except TypeError:
        return False
    return True
