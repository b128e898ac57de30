"""The file that `save_weights` writes. It has no config, so its layers have neither classes nor calls."""

from __future__ import annotations

from collections.abc import Iterator

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.checkpoints.tensors import Checkpoint, StoredTensor
from tb_varhide.frameworks.keras.files.by_attribute import OWN, own_arrays, serves_training
from tb_varhide.frameworks.keras.files.by_name import listed_weights
from tb_varhide.frameworks.keras.files.hdf5 import Array, Group
from tb_varhide.model.names import is_within, join

_ONCE = "Keras stores a layer once, however many models hold it. The model's .keras file shows who does."


def weights_in(root: Group) -> Checkpoint:
    if "layer_names" not in root.texts and not any(OWN in group.groups for group in root.walk()):
        raise VarhideError("it is an HDF5 file, but holds no Keras model")
    arrays = _by_layer_name(root) if "layer_names" in root.texts else _by_attribute(root, "")
    return Checkpoint({name: StoredTensor(array.shape, array.dtype) for name, array in arrays}, [_ONCE])


def _by_layer_name(root: Group) -> Iterator[tuple[str, Array]]:
    """Keras 2's older form, in which weights have their names."""
    for layer in [*root.texts["layer_names"], ""]:
        for name, array in listed_weights(root.at(layer or "top_level_model_weights")).items():
            yield name if is_within(name, layer) else join(layer, name), array


def _by_attribute(group: Group, path: str) -> Iterator[tuple[str, Array]]:
    yield from ((join(path, f"weight_{place}"), array) for place, array in enumerate(own_arrays(group)))
    inner = {key: one for key, one in group.groups.items() if key != OWN and not serves_training(key, one)}
    layers = inner.pop("layers").groups if "layers" in inner and OWN not in inner["layers"].groups else {}
    members = [*inner.items(), *layers.items()]
    # Later releases store each layer's own name. The key is that of its class, with a number.
    names = [(one.groups[OWN].text("name") if OWN in one.groups else None) or key for key, one in members]
    if len(set(names)) < len(names):
        names = [*inner, *(join("layers", key) for key in layers)]
    for name, (_, member) in zip(names, members, strict=True):
        yield from _by_attribute(member, join(path, name))
