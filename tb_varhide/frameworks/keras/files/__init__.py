"""The layer graph of a Keras 2 or 3 model, read as data: nothing in the file is loaded or run."""

from __future__ import annotations

import io
import re
from pathlib import Path
from typing import IO

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.checkpoints.graph import checkpoint_graph
from tb_varhide.frameworks.checkpoints.tensors import Checkpoint
from tb_varhide.frameworks.keras.files import by_attribute, by_name
from tb_varhide.frameworks.keras.files.archive import Members, unzipped_members, zipped_members
from tb_varhide.frameworks.keras.files.document import decode, has_lost_calls
from tb_varhide.frameworks.keras.files.expand import expand
from tb_varhide.frameworks.keras.files.hdf5 import read_outline
from tb_varhide.frameworks.keras.files.identity import Ids, merge_mentions
from tb_varhide.frameworks.keras.files.layers import Layer, read_model
from tb_varhide.frameworks.keras.files.metadata import is_metadata, saved_model
from tb_varhide.frameworks.keras.files.weights import Weight
from tb_varhide.frameworks.keras.files.weights_alone import weights_in
from tb_varhide.model.stored import ModelGraph
from tb_varhide.wording import counted

__all__ = [
    "from_archive",
    "from_folder",
    "from_h5",
    "from_json",
    "from_metadata",
    "is_metadata",
    "weights_from_h5",
]

_KERAS_2 = re.compile(rb'"keras_version":\s*"2\.')
_NO_WEIGHTS = "This layer graph lists no weights"


def from_json(text: str | bytes) -> ModelGraph:
    """Read what `model.to_json()` returns, which is also what the TensorBoard callback logs."""
    model = read_model(decode(text))
    is_ours = any(layer.identity for layer in model.walk())
    advice = "" if is_ours else "; the model's .keras file does, and so does what tb_varhide.log_model logs"
    return _graph(model, Ids.UNRELIABLE, [f"{_NO_WEIGHTS}{advice}."])


def from_metadata(data: bytes) -> ModelGraph:
    """Read the `keras_metadata.pb` of a Keras 2 SavedModel."""
    return _graph(read_model(saved_model(data)), Ids.UNRELIABLE, [f"{_NO_WEIGHTS}; saved_model.pb does."])


def from_archive(data: bytes | IO[bytes]) -> ModelGraph:
    """Read a `.keras` file."""
    return _from_members(zipped_members(io.BytesIO(data) if isinstance(data, bytes) else data))


def from_folder(folder: Path) -> ModelGraph:
    """Read what `model.save(folder, zipped=False)` writes."""
    return _from_members(unzipped_members(folder))


def from_h5(stream: IO[bytes]) -> ModelGraph:
    """Read what `model.save("model.h5")` or `model.save_weights` writes."""
    root = read_outline(stream)
    if (config := root.text("model_config")) is None:
        return checkpoint_graph(weights_in(root))
    document, is_keras2 = decode(config), (root.text("keras_version") or "").startswith("2.")
    if is_keras2 and has_lost_calls(document):
        raise VarhideError("it has lost the calls of a layer that two models share; save the model as .keras")
    model = read_model(document)
    if is_keras2:
        _freeze_within_frozen(model)
    left = by_name.place_weights(model, root.at("model_weights") or root)
    return _graph(model, Ids.ON_SOME_REPEATS, _uncounted(left))


def weights_from_h5(stream: IO[bytes]) -> Checkpoint:
    return weights_in(read_outline(stream))


def _from_members(members: Members) -> ModelGraph:
    model = read_model(decode(members.config))
    if members.weights is None:
        return _graph(model, Ids.ON_ALL_REPEATS, [f"{_NO_WEIGHTS}: the file has no model.weights.h5."])
    if is_keras2 := bool(_KERAS_2.search(members.metadata)):
        _freeze_within_frozen(model)
    notes = _uncounted(by_attribute.place_weights(model, members.weights, is_keras2=is_keras2))
    if any(layer.config.get("lora_rank") for layer in model.walk()):
        notes.append("Keras saves LoRA's weights merged into those that they adapt, so they are not counted.")
    return _graph(model, Ids.ON_ALL_REPEATS, notes)


def _graph(model: Layer, ids: Ids, notes: list[str]) -> ModelGraph:
    merge_mentions(model, ids)
    if any(layer.doubt and layer.doubt.weights and layer.weights for layer in model.walk()):
        notes = [*notes, "Where the file does not say whether two layers are one, both are counted."]
    return expand(model, notes)


def _freeze_within_frozen(model: Layer) -> None:
    """In Keras 2, nothing in a frozen model trains, whatever its own flag says."""
    for layer in model.walk():
        for child in layer.children if layer.trainable is False else ():
            child.trainable = False


def _uncounted(left: list[Weight]) -> list[str]:
    amount = counted(sum(weight.size for weight in left), "parameter")
    return [f"Not counted: {amount} that the file holds under none of these layers."] if left else []
