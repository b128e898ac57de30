"""The TensorBoard plugin. TensorBoard imports this at every start, so the heavy parts wait for a request."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from tensorboard.plugins import base_plugin

if TYPE_CHECKING:
    from tb_varhide.sources import Source


class Start(NamedTuple):
    """What the tab opens on."""

    run: str
    graph: str | None
    fold_scopes: tuple[tuple[str, str], ...] = ()
    against: str | None = None  # the run to compare it with


class VarhideLoader(base_plugin.TBLoader):  # type: ignore[misc]
    """`sources` are offered beside the logdir's runs, under their labels. The tab opens on `start`."""

    def __init__(
        self, sources: Mapping[str, Source] | None = None, start: Start | tuple[str, str | None] | None = None
    ) -> None:
        self._sources, self._start = sources or {}, Start(*start) if start else None

    def load(self, context: Any) -> Any:
        try:
            from tb_varhide.plugin.tab import VarhidePlugin

            return VarhidePlugin(context, self._sources, self._start)
        except Exception:  # nothing of ours may keep TensorBoard from starting
            logging.getLogger("tensorboard").exception(
                "tb-varhide could not be loaded, and its tab is left out"
            )
            return None
