"""Names within one scope."""

from __future__ import annotations

from collections.abc import Sequence

from tb_varhide.model.names import FreshNames


def distinct(wanted: Sequence[str]) -> list[str]:
    """The first to want a name gets it, so a second call of `layer` never displaces a module `layer_1`."""
    first = {name: place for place, name in reversed(list(enumerate(wanted)))}
    later = iter(FreshNames(first).claim_all([n for place, n in enumerate(wanted) if first[n] != place]))
    return [name if first[name] == place else next(later) for place, name in enumerate(wanted)]
