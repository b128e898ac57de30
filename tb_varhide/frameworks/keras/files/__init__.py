"""The layer graph of a Keras 2 or 3 model, read as data: nothing in the file is loaded or run."""

from __future__ import annotations

from tb_varhide.frameworks.keras.files.archive import archived_model
from tb_varhide.frameworks.keras.files.document import decode
from tb_varhide.frameworks.keras.files.expand import expand
from tb_varhide.frameworks.keras.files.layers import read_model
from tb_varhide.frameworks.keras.files.metadata import is_metadata, saved_model
from tb_varhide.model.stored import ModelGraph

__all__ = ["from_archive", "from_json", "from_metadata", "is_metadata"]


def from_json(text: str | bytes) -> ModelGraph:
    """Read what `model.to_json()` returns, which is also what the TensorBoard callback logs."""
    return expand(read_model(decode(text)))


def from_archive(data: bytes) -> ModelGraph:
    """Read a `.keras` file."""
    return expand(read_model(archived_model(data)))


def from_metadata(data: bytes) -> ModelGraph:
    """Read the `keras_metadata.pb` of a Keras 2 SavedModel."""
    return expand(read_model(saved_model(data)))
