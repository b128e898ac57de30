"""A safetensors file by its specification, for the environments that lack the package."""

import json


def safetensors(arrays, metadata=None):
    header, end = {"__metadata__": metadata or {}}, 0
    for name, array in arrays.items():
        dtype = f"{array.dtype.kind.upper()}{8 * array.itemsize}"
        header[name] = {
            "dtype": dtype,
            "shape": array.shape,
            "data_offsets": [end, end := end + array.nbytes],
        }
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + b"".join(array.tobytes() for array in arrays.values())
