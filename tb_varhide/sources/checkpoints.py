"""Checkpoints as people keep them: one file, shards with an index, or a folder with a transformers config."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import IO, Any, cast

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.checkpoints import safetensors
from tb_varhide.frameworks.checkpoints.graph import checkpoint_graph
from tb_varhide.frameworks.checkpoints.tensors import Checkpoint
from tb_varhide.frameworks.live.subjects import derives_from
from tb_varhide.frameworks.pytorch.files import OLD_MAGIC, is_saved_object, program_among
from tb_varhide.model.stored import ModelGraph
from tb_varhide.sources import foreign
from tb_varhide.sources.entries import keras_reader
from tb_varhide.sources.messages import errors_at
from tb_varhide.sources.streams import head_of

CONFIG = "config.json"
PATTERNS = ("*.safetensors", "*.pt", "*.pth", "*.ckpt", "*model*.bin", "*.weights.h5")

# In the order in which transformers looks for them.
_USUAL = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
_INDEXES = ("*.safetensors.index.json", "*.bin.index.json", "*.weights.json")
_SHARD = re.compile(r"(.*)-([0-9]+)-of-([0-9]+)(\.\w+)")


class CheckpointReader:
    """`may_import` says whether PyTorch may be imported, which a TensorBoard's process is spared."""

    def __init__(self, *, may_import: bool) -> None:
        self._may_import = may_import

    def file(self, stream: IO[bytes], path: Path | None) -> Checkpoint:
        head = head_of(stream)
        if safetensors.has_header(head):
            return safetensors.read_safetensors(stream)
        if head.startswith(foreign.HDF5_MAGIC):
            return cast(Checkpoint, keras_reader().weights_from_h5(stream))
        if is_torch_file(stream):
            load = self._live("state_dicts", "torch").load_checkpoint
            return cast(Checkpoint, load(stream, path, is_zip=not head.startswith(OLD_MAGIC)))
        cause = (
            foreign.by_zip_members(stream)
            if head.startswith(foreign.ZIP_MAGIC)
            else foreign.by_head(head, "")
        )
        raise VarhideError(cause or ("it is no checkpoint that can be read" if head else "it is empty"))

    def graph(self, files: list[Path], config: dict[str, Any] | None = None) -> ModelGraph:
        """Of the model that the config describes where that can be built, and else of the weights."""
        with ExitStack() as opened:
            parts = [self._opened(file, opened) for file in files]
            checkpoint = _joined(parts)
            if config is None:
                return checkpoint_graph(checkpoint)
            try:
                pretrained = self._live("pretrained", "torch", "transformers")
                return cast(ModelGraph, pretrained.pretrained_graph(config, checkpoint if files else None))
            except VarhideError as error:
                if not files:
                    raise
                note = f"The config would give the calls and the ties too, but {error}."
                return checkpoint_graph(replace(checkpoint, notes=[*checkpoint.notes, note]))

    def _opened(self, file: Path, opened: ExitStack) -> Checkpoint:
        with errors_at(file.name):
            return self.file(opened.enter_context(file.open("rb")), file)

    def _live(self, module: str, *packages: str) -> ModuleType:
        needs = f"reading it takes {' and '.join(packages).replace('torch', 'PyTorch')}"
        if not self._may_import:
            raise VarhideError(f"{needs}, which the tab does not load; run `tb-varhide show` on it")
        if absent := [package for package in packages if find_spec(package) is None]:
            raise VarhideError(f"{needs}; run `pip install {' '.join(absent)}`")
        try:
            return import_module(f"tb_varhide.frameworks.pytorch.live.{module}")
        except ImportError as error:
            raise VarhideError(f"{needs}, and the import fails: {error}") from None


def is_state_dict(value: Any) -> bool:
    """Or a training checkpoint with one in it. A dict of models is none."""
    if not isinstance(value, Mapping) or any(map(callable, value.values())):
        return False
    inner = (item for own in value.values() if isinstance(own, Mapping) for item in own.values())
    return any(derives_from(item, "torch.Tensor") for item in chain(value.values(), inner))


def state_dict_graph(state_dict: Mapping[Any, Any]) -> ModelGraph:
    from tb_varhide.frameworks.pytorch.live.state_dicts import checkpoint_of

    return checkpoint_graph(checkpoint_of(state_dict))


def is_torch_file(stream: IO[bytes]) -> bool:
    head = head_of(stream)
    members = foreign.zip_members(stream) if head.startswith(foreign.ZIP_MAGIC) else []
    return head.startswith(OLD_MAGIC) or (is_saved_object(members) and not program_among(members))


def json_object(text: str | bytes) -> dict[str, Any]:
    """Empty for anything else."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


def is_transformers_config(document: dict[str, Any]) -> bool:
    return isinstance(document.get("model_type"), str)


def config_in(folder: Path) -> dict[str, Any] | None:
    document = json_object((folder / CONFIG).read_bytes()) if (folder / CONFIG).is_file() else {}
    return document if is_transformers_config(document) else None


def weights_in(folder: Path) -> list[Path]:
    """The files of the folder's one checkpoint. Empty if it has several, and no usual name decides."""
    indexes = [folder / name for name in _USUAL if (folder / name).is_file()][:1] or indexes_in(folder)
    if len(indexes) == 1 and indexes[0].suffix != ".json":
        return indexes
    if len(indexes) == 1:
        with errors_at(indexes[0].name):
            return shards_of(json_object(indexes[0].read_bytes()), folder)
    files = _matching(folder, PATTERNS)
    return files if len(files) == 1 or _are_all_shards(files) else []


def indexes_in(folder: Path) -> list[Path]:
    return _matching(folder, _INDEXES)


def shards_of(index: dict[str, Any], folder: Path) -> list[Path]:
    """Keras lists a layer's shards, and transformers names a tensor's one."""
    places = index["weight_map"].values() if isinstance(index.get("weight_map"), dict) else ()
    names = [name for place in places for name in (place if isinstance(place, list) else [place])]
    if not names or not all(isinstance(name, str) and Path(name).name == name for name in names):
        raise VarhideError("it is no index of shards, whose weight_map names files that lie beside it")
    shards = [folder / name for name in sorted(set(names))]
    if absent := [shard.name for shard in shards if not shard.is_file()]:
        raise VarhideError(f"{len(absent)} of its {len(shards)} shards are missing, such as {absent[0]!r}")
    return shards


def shard_note(name: str) -> list[str]:
    shard = _SHARD.fullmatch(Path(name).name)
    return [f"This is shard {int(shard[2])} of {int(shard[3])}; give its folder to see all."] if shard else []


def _matching(folder: Path, patterns: Iterable[str]) -> list[Path]:
    """`._` marks the metadata that macOS adds."""
    files = (file for pattern in patterns for file in folder.glob(pattern))
    return sorted(file for file in files if file.is_file() and not file.name.startswith("._"))


def _are_all_shards(files: list[Path]) -> bool:
    shards = [_SHARD.fullmatch(file.name) for file in files]
    wholes = {shard and (shard[1], int(shard[3]), shard[4]) for shard in shards}
    return len(wholes) == 1 and all(shard and int(shard[3]) == len(files) for shard in shards)


def _joined(shards: list[Checkpoint]) -> Checkpoint:
    tensors = {name: tensor for shard in shards for name, tensor in shard.tensors.items()}
    order = sorted(tensors, key=safetensors.in_natural_order) if len(shards) > 1 else tensors
    notes = dict.fromkeys(note for shard in shards for note in shard.notes)
    return Checkpoint({name: tensors[name] for name in order}, list(notes))
