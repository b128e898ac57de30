"""Works out the first picture while TensorBoard's shell loads, which takes a browser about two seconds.

A browser never sends the part of the address that names the tab and the run. So this is a guess: the run
that the tab opens on by default. It is made once, and gives way to whatever a client does ask for.
"""

from __future__ import annotations

from threading import Lock

from tb_varhide import limits
from tb_varhide.plugin import Start
from tb_varhide.plugin.catalog import Catalog
from tb_varhide.plugin.lane import Client
from tb_varhide.plugin.shelf import Question, Shelf
from tb_varhide.sources.provider import ProviderSource
from tb_varhide.view import ViewState


class _Guess(Client):
    """Stands in for the tab, until the tab is there."""

    def __init__(self) -> None:
        super().__init__({})
        self.is_over = False

    def has_gone(self) -> bool:
        return self.is_over


class HeadStart:
    def __init__(self, catalog: Catalog, shelf: Shelf, start: Start | None) -> None:
        self._catalog, self._shelf, self._start = catalog, shelf, start
        self._guess, self._lock = _Guess(), Lock()

    def take(self, logdir: ProviderSource) -> None:
        with self._lock:
            # TensorBoard serves its page before it has read its logdir. Then the next page tries again.
            if self._guess.is_over or not (runs := self._catalog.runs(logdir)):
                return
            try:
                self._draw(logdir, self._start or Start(runs[0].name, None))
            finally:
                self.yield_to_others()

    def yield_to_others(self) -> None:
        self._guess.is_over = True

    def _draw(self, logdir: ProviderSource, start: Start) -> None:
        run, state = self._catalog.run(logdir, start.run), ViewState(fold_scopes=start.fold_scopes)
        identity = self._shelf.identity(run, None, self._guess)
        if (identity.size or 0) > limits.MAX_HEAD_START_BYTES:  # the visitor may only want to see scalars
            self._shelf.forget_unparsed()
            return
        question = Question(start.graph, lambda graph: graph.viewer.view(state), lambda _: False)
        self._shelf.ask(run, identity, question, self._guess)
