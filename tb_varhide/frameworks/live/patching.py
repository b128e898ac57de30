"""Replace an attribute for the length of a trace."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_ABSENT = object()


@contextmanager
def replaced(instance: Any, name: str, value: Any) -> Iterator[None]:
    """Goes round `__setattr__`, through which Keras and TensorFlow would track the value."""
    attributes = vars(instance)
    original = attributes.get(name, _ABSENT)
    attributes[name] = value
    try:
        yield
    finally:
        if original is _ABSENT:
            del attributes[name]
        else:
            attributes[name] = original


@contextmanager
def replaced_on_class(cls: type, name: str, value: Any) -> Iterator[None]:
    original = vars(cls).get(name, _ABSENT)
    type.__setattr__(cls, name, value)
    try:
        yield
    finally:
        if original is _ABSENT:
            type.__delattr__(cls, name)
        else:
            type.__setattr__(cls, name, original)
