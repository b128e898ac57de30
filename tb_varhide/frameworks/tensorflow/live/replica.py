"""Trace what one replica of a strategy runs. With all of them, every weight would seem shared."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import tensorflow as tf
from tensorflow.python.distribute.distribute_utils import select_replica
from tensorflow.python.distribute.values import PerReplica


@contextmanager
def first_replica(strategy: Any) -> Iterator[None]:
    if strategy is None:
        yield
        return
    with strategy.scope(), _LoneReplica(strategy, replica_id_in_sync_group=0):
        yield


class _LoneReplica(tf.distribute.ReplicaContext):  # type: ignore[misc]
    """Where the replicas meet, as they do to sum their gradients, its values stand in for the others'."""

    def _merge_call(self, merge_fn: Any, args: Any, kwargs: Any) -> Any:
        args, kwargs = tf.nest.map_structure(self._on_each_device, (args, kwargs))
        return select_replica(0, super()._merge_call(merge_fn, args, kwargs))

    def _on_each_device(self, value: Any) -> Any:
        if not isinstance(value, tf.Tensor | tf.IndexedSlices):
            return value
        copies = []
        for device in self.strategy.extended.worker_devices:
            with tf.device(device):
                copies.append(tf.identity(value))
        return PerReplica(copies)
