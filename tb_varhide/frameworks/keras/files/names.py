"""Node names for the calls within one scope."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection

from tb_varhide.model.names import outwards

_MAX_LENGTH = 200
# These would start a port or a control input, or cannot be stored in a proto; or they leave a scope nameless.
_UNSAFE = re.compile(r"[:^\s\x00-\x1f\ud800-\udfff]|^/|/$|/(?=/)")


class CallNames:
    """A layer's first call has its name; later calls take a suffix that is no sibling's own name.

    A slash in a name opens a scope, unless a sibling has that scope's name: the layer would seem its part.
    """

    def __init__(self, prefix: str, layers: Collection[str]) -> None:
        self._prefix = prefix
        self._siblings = set(map(_safe, layers))
        self._unclaimed = {name for name in layers if self._base(name) == name}
        self._taken = {*self._unclaimed, *(scope for name in layers for scope in _scopes(self._base(name)))}
        self._suffixes: Counter[str] = Counter()

    def next(self, layer: str) -> str:
        if layer in self._unclaimed:
            self._unclaimed.remove(layer)
            return self._prefix + layer
        name = base = self._base(layer)
        while name in self._taken:
            self._suffixes[base] += 1
            name = f"{base}_{self._suffixes[base]}"
        self._taken.add(name)
        return self._prefix + name

    def _base(self, layer: str) -> str:
        name, *parts = _safe(layer).split("/")
        for part in parts:
            name += ("_" if name in self._siblings else "/") + part
        return name


def _scopes(name: str) -> list[str]:
    return [scope for scope in outwards(name) if scope not in ("", name)]


def _safe(name: str) -> str:
    return _UNSAFE.sub("_", name[:_MAX_LENGTH]) or "_"
