"""A damaged or unusual HDF5 file gets one message, and nothing outside it is opened."""

import io
import json

import h5py
import pytest

from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.keras.files import from_h5

MODEL = {"class_name": "Sequential", "config": [{"class_name": "Dense", "config": {"name": "fc"}}]}


def h5(make_kernel):
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        file.attrs["model_config"] = json.dumps(MODEL)
        layer = file.create_group("model_weights/fc")
        layer.attrs["weight_names0"] = [b"kernel:0"]
        make_kernel(layer, "kernel:0")
    return buffer.getvalue()


def sound(layer, name):
    layer.create_dataset(name, (3, 2), "f4", [0] * 6)


def virtual(layer, name):
    layout = h5py.VirtualLayout((3,), "f4")
    layout[:] = h5py.VirtualSource("other.h5", "x", (3,))
    layer.create_virtual_dataset(name, layout)


def test_a_sound_file():
    assert [facts.shape for facts in from_h5(io.BytesIO(h5(sound))).variables.values()] == [(3, 2)]


@pytest.mark.parametrize(
    ("make_kernel", "cause"),
    [
        (lambda layer, name: layer.update({name: h5py.ExternalLink("other.h5", "/")}), "is a link"),
        (lambda layer, name: layer.update({name: h5py.SoftLink(f"{layer.name}/{name}")}), "is a link"),
        (lambda layer, name: layer.update({name: layer.parent}), "second time"),
        (lambda layer, name: layer.create_dataset(name, (2**30, 2**20), "f4", chunks=True), "too small"),
        (lambda layer, name: layer.create_dataset(name, (3,), "f4", external="other.bin"), "another file"),
        (virtual, "another file"),
        (lambda layer, name: layer.create_group("a/" * 300), "nested more than"),
        (lambda layer, name: None, "does not hold it"),
    ],
    ids=["external link", "soft link", "cycle", "huge", "external values", "virtual", "deep", "missing"],
)
def test_the_message_names_the_cause(make_kernel, cause):
    with pytest.raises(VarhideError, match=cause):
        from_h5(io.BytesIO(h5(make_kernel)))


def test_a_file_that_is_cut_off():
    with pytest.raises(VarhideError, match="cut off"):
        from_h5(io.BytesIO(h5(sound)[:-100]))


def test_damage_on_which_the_library_spins(monkeypatch):
    monkeypatch.setattr(limits, "MAX_HDF5_STALL_SECONDS", 1)
    data = bytearray(h5(sound))
    first_object = data.index(b"GCOL") + 16  # of the heap of strings; with no size, it is never passed
    data[first_object : first_object + 16] = bytes(16)
    with pytest.raises(VarhideError, match="damaged"):
        from_h5(io.BytesIO(data))
