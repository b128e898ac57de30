"""One entry of a layer's `inbound_nodes`, in the notation of either Keras version."""

from __future__ import annotations

from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tb_varhide.frameworks.keras.files.attrs import as_text
from tb_varhide.frameworks.keras.files.document import is_serialized_object, malformed

Shape = tuple[int | None, ...]

_CONSTANT = "_CONSTANT_VALUE"


@dataclass(frozen=True)
class Tensor:
    """An output of a call, within one model."""

    layer: str
    call: int
    port: int
    shape: Shape | None = None


@dataclass(frozen=True)
class Arguments:
    """Lists and dicts whose leaves are tensors and constants."""

    first: Any
    others: dict[str, Any]

    @cached_property
    def constants(self) -> bytes:
        """As JSON, the arguments that no edge shows; positional ones are under their index."""
        arguments = {"0": self.first, **self.others}
        shown = {
            key: value for key, value in arguments.items() if value is not None and not tensors_in(value)
        }
        return as_text(shown) if shown else b""


def is_keras3_call(entry: Any) -> bool:
    return (
        isinstance(entry, dict)
        and isinstance(entry.get("args"), list)
        and isinstance(entry.get("kwargs"), dict)
    )


def read_arguments(entry: Any, layers: Container[str]) -> Arguments:
    given = _keras3_arguments(entry) if is_keras3_call(entry) else _keras2_arguments(entry, layers)
    return Arguments(sorted_by_key(given.first), sorted_by_key(given.others))


def read_endpoints(value: Any) -> Any:
    """A model's `input_layers` or `output_layers`."""
    return replace(value, _is_triple, lambda triple: Tensor(*triple))


def read_shape(value: Any) -> Shape | None:
    if isinstance(value, list) and all(size is None or _is_index(size, 2**63) for size in value):
        return tuple(value)
    return None


def replace(value: Any, matches: Callable[[Any], bool], convert: Callable[[Any], Any]) -> Any:
    if matches(value):
        return convert(value)
    if isinstance(value, list):
        return [replace(item, matches, convert) for item in value]
    if isinstance(value, dict):
        return {key: replace(item, matches, convert) for key, item in value.items()}
    return value


def map_tensors(value: Any, convert: Callable[[Tensor], Any]) -> Any:
    return replace(value, lambda item: isinstance(item, Tensor), convert)


def flatten(value: Any) -> list[Any]:
    if isinstance(value, dict):
        value = list(value.values())
    return [leaf for item in value for leaf in flatten(item)] if isinstance(value, list) else [value]


def sorted_by_key(value: Any, *, numbers: bool = True) -> Any:
    """In the order in which Keras flattens it. JSON writes numbers as text: `numbers` takes them back."""
    if isinstance(value, list):
        return [sorted_by_key(item, numbers=numbers) for item in value]
    if not isinstance(value, dict):
        return value
    are_numbers = numbers and all(map(str.isdecimal, value))
    keys = sorted(value, key=lambda key: (are_numbers and len(key), key))
    return {key: sorted_by_key(value[key], numbers=numbers) for key in keys}


def tensors_in(value: Any) -> list[Tensor]:
    return [leaf for leaf in flatten(value) if isinstance(leaf, Tensor)]


def _keras3_arguments(entry: dict[str, Any]) -> Arguments:
    args, kwargs = replace([entry["args"], entry["kwargs"]], _is_keras3_tensor, _keras3_tensor)
    if not isinstance(kwargs, dict):
        raise malformed("a call's keyword arguments are not an object")
    if not args:
        return Arguments(kwargs.pop("inputs", None), kwargs)
    # Padded, so that sorting the keys keeps the order of the arguments.
    width = len(str(len(args)))
    return Arguments(args[0], {f"{i:0{width}}": arg for i, arg in enumerate(args) if i} | kwargs)


def _is_keras3_tensor(value: Any) -> bool:
    return is_serialized_object(value) and value["class_name"] in (
        "__keras_tensor__",
        "__tensor__",
        "__numpy__",
    )


def _keras3_tensor(value: dict[str, Any]) -> Tensor | str:
    if value["class_name"] != "__keras_tensor__":
        return "<constant>"
    history = value["config"].get("keras_history")
    if not _is_triple(history):
        raise malformed("a tensor does not say which layer made it")
    return Tensor(history[0], history[1], history[2], read_shape(value["config"].get("shape")))


def _keras2_arguments(entry: Any, layers: Container[str]) -> Arguments:
    kwargs: dict[str, Any] = {}

    def read_item(item: list[Any]) -> Any:
        # Every item of the first argument repeats all the other arguments.
        if len(item) == 4 and isinstance(item[3], dict):
            kwargs.update(item[3])
        if item[0] == _CONSTANT:
            return "<constant>" if isinstance(item[2], list | dict) else item[2]
        return Tensor(*item[:3])

    first = replace(entry, _is_keras2_item, read_item)
    others = replace(kwargs, lambda value: _is_triple(value) and value[0] in layers, lambda t: Tensor(*t))
    return Arguments(first[0] if isinstance(first, list) and len(first) == 1 else first, others)


def _is_keras2_item(value: Any) -> bool:
    return (
        isinstance(value, list) and len(value) in (3, 4) and (value[0] == _CONSTANT or _is_triple(value[:3]))
    )


def _is_triple(value: Any) -> bool:
    return (
        isinstance(value, list)
        and len(value) == 3
        and isinstance(value[0], str)
        and _is_index(value[1], 2**31)
        and _is_index(value[2], 2**31)
    )


def _is_index(value: Any, bound: int) -> bool:
    return type(value) is int and 0 <= value < bound
