"""What `torch.save` wrote, or a state dict in memory. No file's code runs, and its values stay on disk."""

from __future__ import annotations

import pickle
import re
import struct
import warnings
from collections.abc import Hashable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import IO, Any

import torch

from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.checkpoints.tensors import Checkpoint, StoredTensor, sampled_spans
from tb_varhide.frameworks.pytorch.files import LOG_IT
from tb_varhide.frameworks.pytorch.live.tensors import dtype_of
from tb_varhide.wording import listed

_Keys = tuple[str, ...]
_SERVES_TRAINING = re.compile(
    r"(?i)optim|schedul|rng|random_state|^(grad_|amp_|loss_)?scaler|^callbacks$|^loops$"
)
_MOST_STAND_INS = 100
_REFUSED_GLOBAL = re.compile(r"GLOBAL (\S+)")


class _StandIn:
    """Takes the place of each class or function that a file names beside its tensors, and does nothing."""

    def __init__(self, *_: object, **__: object) -> None:
        pass

    def __setstate__(self, _: object) -> None:
        pass


def load_checkpoint(stream: IO[bytes], path: Path | None, *, is_zip: bool) -> Checkpoint:
    """Only a zip file with a path can be mapped. The form from before PyTorch 1.6 is read whole."""
    foreign: list[str] = []
    try:
        stream.seek(0)
        foreign = torch.serialization.get_unsafe_globals_in_checkpoint(stream) if is_zip else []
        saved = _load(stream, path if is_zip else None, foreign)
    except Exception as error:  # damage surfaces as any of a dozen types
        raise VarhideError(_why_unread(error, foreign)) from None
    checkpoint = checkpoint_of(saved)
    has_matrix = any(len(tensor.shape) > 1 for tensor in checkpoint.tensors.values())
    if (foreign and not checkpoint.tensors) or (_names_a_model(foreign) and not has_matrix):
        raise VarhideError(_why_refused(foreign))
    return checkpoint


def _load(stream: IO[bytes], path: Path | None, foreign: list[str]) -> Any:
    """The older form cannot be asked what it names. That joins `foreign` as it is refused, one by one."""
    while True:
        stream.seek(0)
        stand_ins: list[Any] = [(_StandIn, name) for name in foreign]
        try:
            with torch.serialization.safe_globals(stand_ins), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return torch.load(str(path) if path else stream, "cpu", weights_only=True, mmap=bool(path))
        except pickle.UnpicklingError as error:
            refused = _REFUSED_GLOBAL.search(str(error))
            if not refused or refused[1] in foreign or len(foreign) > _MOST_STAND_INS:
                raise
            foreign.append(refused[1])


def checkpoint_of(saved: Any) -> Checkpoint:
    """Of several state dicts, each tensor's name starts with the keys that tell them apart."""
    found = dict(_state_dicts(saved, (), set()))
    # Losses and counters are scalars.
    found = {keys: own for keys, own in found.items() if any(t.dim() for t in own.values())} or found
    same = next((n for n, keys in enumerate(zip(*found, strict=False)) if len(set(keys)) > 1), None)
    stored: dict[Hashable, StoredTensor] = {}
    tensors = {
        ".".join([*(() if same is None else keys[same:]), name]): stored.setdefault(_place(own), _stored(own))
        for keys, state_dict in found.items()
        for name, own in state_dict.items()
    }
    places = [".".join(keys) for keys in found if keys]
    return Checkpoint(
        tensors, [f"These are the tensors under {listed(list(map(repr, places)))}."] if places else []
    )


def _state_dicts(
    value: Any, keys: _Keys, around: set[int]
) -> Iterator[tuple[_Keys, dict[str, torch.Tensor]]]:
    """A dict with tensors is one, unless it has others in it: a loss may lie beside `model`."""
    items = _items(value)
    if not items or id(value) in around or len(keys) > limits.MAX_NESTING or "param_groups" in items:
        return
    around.add(id(value))
    own = {name: item for name, item in items.items() if isinstance(item, torch.Tensor)}
    if any("." in name for name in own):
        # A quantized layer's weights are a tuple.
        packed = {f"{name}.{key}": part for name, item in items.items() for key, part in _items(item).items()}
        yield keys, own | {name: part for name, part in packed.items() if isinstance(part, torch.Tensor)}
        return
    inner = [
        found
        for name, item in items.items()
        if not _SERVES_TRAINING.search(name)
        for found in _state_dicts(item, (*keys, name), around)
    ]
    yield from inner or ([(keys, own)] if own else [])


def _items(value: Any) -> dict[str, Any]:
    if isinstance(value, Mapping):
        return {str(key): item for key, item in value.items()}
    return {str(place): item for place, item in enumerate(value)} if isinstance(value, list | tuple) else {}


def _is_plain(tensor: torch.Tensor) -> bool:
    return type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.layout == torch.strided


def _place(tensor: torch.Tensor) -> Hashable:
    """Equal for a tensor and its transpose, and not for two slices of one flat parameter."""
    if not (_is_plain(tensor) and tensor.numel()):
        return id(tensor)
    steps = frozenset(zip(tensor.shape, tensor.stride(), strict=True))
    return tensor.untyped_storage(), tensor.storage_offset(), steps, tensor.dtype


def _stored(tensor: torch.Tensor) -> StoredTensor:
    if torch.nn.parameter.is_lazy(tensor):
        raise VarhideError("it holds a lazy module's weights, which have no shape until that is called")
    return StoredTensor(tuple(tensor.shape), dtype_of(tensor), partial(_sample, tensor))


def _sample(tensor: torch.Tensor) -> bytes:
    if not _is_plain(tensor) or tensor.is_meta or tensor.is_quantized or not tensor.is_contiguous():
        return b""
    data = tensor.detach().reshape(-1).view(torch.uint8)
    return b"".join(
        bytes(data[start : start + length].tolist()) for start, length in sampled_spans(len(data))
    )


def _why_unread(error: Exception, foreign: list[str]) -> str:
    text = " ".join(str(error).split())
    if isinstance(error, EOFError | struct.error) or "unexpected EOF" in text:
        return "it is cut off"
    if foreign:
        return _why_refused(foreign)
    cause = text.partition("WeightsUnpickler error:")[2].partition("Check the documentation")[0] or text
    return f"PyTorch cannot read it as weights alone: {cause.strip()[:200]}"


def _names_a_model(names: list[str]) -> bool:
    return any(name.startswith("torch.nn.modules.") for name in names)


def _why_refused(names: list[str]) -> str:
    objects = f"holds pickled objects ({listed(sorted(names), 2)})"
    what = "is a whole pickled model" if _names_a_model(names) else objects
    return f"it {what}, and no file's code is run; {LOG_IT}"
