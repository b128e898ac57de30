"""Pair each model of a list or dict with its example inputs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tb_varhide.capture.recorders import is_module
from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.live.subjects import Subject
from tb_varhide.wording import counted


def subjects_of(models: Any, example_inputs: Any) -> list[Subject]:
    """A list of inputs goes with a list of models, and a dict with a dict. Anything else goes to each."""
    if callable(models) or not isinstance(models, Mapping | list | tuple):
        subjects = [Subject(models, example_inputs)]
    elif isinstance(models, Mapping):
        given = _by_key(models, example_inputs)
        subjects = [Subject(model, given.get(key), str(key)) for key, model in models.items()]
    else:
        each = example_inputs if isinstance(example_inputs, list) else [example_inputs] * len(models)
        if len(each) != len(models):
            raise VarhideError(
                f"example_inputs has {counted(len(each), 'item')} for {counted(len(models), 'model')}"
            )
        subjects = [Subject(model, inputs) for model, inputs in zip(models, each, strict=True)]
    if not subjects:
        raise VarhideError(f"the {type(models).__name__} of models is empty")
    for subject in subjects:
        _require_callable(subject.model)
    return subjects


def _by_key(models: Mapping[Any, Any], example_inputs: Any) -> Mapping[Any, Any]:
    if not isinstance(example_inputs, Mapping):
        return dict.fromkeys(models, example_inputs)
    for key in example_inputs:
        if key not in models:
            raise VarhideError(f"example_inputs has an entry {key!r}, but no model has that key")
    return example_inputs


def _require_callable(model: Any) -> None:
    if isinstance(model, type):
        raise VarhideError(f"{model.__name__} is a class; pass an instance of it")
    if not callable(model):
        wanted = "one of its methods" if is_module(model) else "a model, a method or a function"
        raise VarhideError(f"a {type(model).__name__} cannot be called; pass {wanted}")
