"""Node names for the calls within one scope."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection

_MAX_LENGTH = 200
# These would start a scope, a port or a control input, or cannot be stored in a proto.
_UNSAFE = re.compile(r"[/:^\s\x00-\x1f\ud800-\udfff]")


class CallNames:
    """A layer's first call has its name; later calls take a suffix that is no sibling's own name."""

    def __init__(self, prefix: str, layers: Collection[str]) -> None:
        self._prefix = prefix
        self._taken = {name for name in layers if _safe(name) == name}
        self._unclaimed = set(self._taken)
        self._suffixes: Counter[str] = Counter()

    def next(self, layer: str) -> str:
        if layer in self._unclaimed:
            self._unclaimed.remove(layer)
            return self._prefix + layer
        name = base = _safe(layer)
        while name in self._taken:
            self._suffixes[base] += 1
            name = f"{base}_{self._suffixes[base]}"
        self._taken.add(name)
        return self._prefix + name


def _safe(name: str) -> str:
    return _UNSAFE.sub("_", name[:_MAX_LENGTH])
