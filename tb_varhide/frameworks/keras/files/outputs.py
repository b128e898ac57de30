"""The order of a model's outputs, by which its consumers number them.

Keras sorts a dict by key, but keeps the order of an OrderedDict, and the file does not say which it was.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tb_varhide.frameworks.keras.files.calls import Shape, Tensor, sorted_by_key, tensors_in
from tb_varhide.frameworks.keras.files.document import JsonObject


class Outputs:
    def __init__(self, written: Any, entries: Mapping[str, JsonObject], taken: Sequence[Tensor]) -> None:
        """`entries` are the model's layers in the order of the file, and `taken` what its calls take."""
        orders = [sorted_by_key(written), sorted_by_key(written, numbers=False), written]
        self._orders = {tuple(tensors_in(order)): order for order in orders}
        self._entries = entries
        self._shapes = {(tensor.layer, tensor.call, tensor.port): tensor.shape for tensor in taken}
        # Keras lists the layers that feed no other in the order of the outputs.
        last = {tensor.layer for tensor in tensors_in(written)} - {tensor.layer for tensor in taken}
        listed = [name for name in entries if name in last]
        self._keep(
            [o for o in self._orders if [*dict.fromkeys(t.layer for t in o if t.layer in last)] == listed]
        )

    @property
    def likeliest(self) -> Any:
        return next(iter(self._orders.values()))

    @property
    def is_certain(self) -> bool:
        return len(self._orders) == 1

    def note_shape(self, port: int, shape: Shape | None) -> None:
        """A consumer takes the output numbered `port`, and says that it has `shape`."""
        if shape is not None and not self.is_certain:
            self._keep([o for o in self._orders if port < len(o) and self._may_have(o[port], shape)])

    def _keep(self, orders: list[tuple[Tensor, ...]]) -> None:
        self._orders = {order: self._orders[order] for order in orders} or self._orders

    def _may_have(self, tensor: Tensor, shape: Shape) -> bool:
        if (known := self._shapes.get((tensor.layer, tensor.call, tensor.port))) is not None:
            sizes = zip(known, shape, strict=False)
            return len(known) == len(shape) and all(a == b or None in (a, b) for a, b in sizes)
        entry = self._entries[tensor.layer]
        return entry["class_name"] != "Dense" or entry["config"].get("units") in shape[-1:]
