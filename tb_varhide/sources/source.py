"""The interface of everything that offers graphs, and how one of them is chosen."""

from __future__ import annotations

import difflib
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path

from tb_varhide.errors import VarhideError
from tb_varhide.sources.entry import GraphEntry
from tb_varhide.sources.messages import quoted
from tb_varhide.wording import printable

ONLY_RUN = "."


class Source(ABC):
    """Runs, each with its graphs. An entry's `load()` shares its GraphDef: copy it before changing it."""

    is_logdir = False

    def __init__(self, name: str, files: Sequence[Path] = ()) -> None:
        self.name = name
        self.files = tuple(files)

    @abstractmethod
    def runs(self) -> list[str]:
        """The names of the runs, sorted."""

    @abstractmethod
    def graphs(self, run: str) -> list[GraphEntry]:
        """The run's graphs, the default first. Unreadable ones are warnings, or an error if none is left."""

    @abstractmethod
    def version(self, run: str) -> str:
        """A value that changes when the run logs a graph again."""

    def select(
        self,
        run: str | None = None,
        tag: str | None = None,
        graph: str | None = None,
        signature: str | None = None,
    ) -> GraphEntry:
        """The first graph that fits every choice given."""
        run = self._select_run(run)
        entries = self.graphs(run)
        owner = "it" if run == ONLY_RUN else f"run {run!r}"
        if not entries:
            raise self._error(f"{owner} holds no graph; tb_varhide.log_model() logs one")
        for word, fields, wanted in (
            ("tag", ["tag"], tag),
            ("signature", ["signature"], signature),
            ("graph", ["name", "model_class"], graph),
        ):
            if wanted is not None:
                choices = [getattr(entry, field) for field in fields for entry in entries]
                if wanted not in choices:
                    known = [choice for choice in dict.fromkeys(choices) if choice is not None]
                    raise self._error(f"{owner} has no {word} {wanted!r}; {_advice(word, wanted, known)}")
                entries = [entry for entry in entries if wanted in (getattr(entry, key) for key in fields)]
        return entries[0]

    def runs_in(self, wanted: str | None) -> list[str]:
        """The run of that name, or else all the runs in that folder."""
        runs = self.runs()
        if wanted is None:
            return runs
        folder = wanted if wanted in runs else posixpath.normpath(wanted.replace("\\", "/"))
        if folder in runs:
            return [folder]
        if below := [run for run in runs if folder == ONLY_RUN or run.startswith(f"{folder}/")]:
            return below
        raise self._unknown_run(wanted)

    def _select_run(self, wanted: str | None) -> str:
        candidates = self.runs_in(wanted)
        if len(candidates) == 1:
            return candidates[0]
        with_graph = filter(self._may_hold_graph, candidates)
        first = list(islice(with_graph, 2))
        if not first:
            raise self._error("no run holds a graph; tb_varhide.log_model() logs one")
        if len(first) > 1:
            raise self._error(f"several runs hold a graph; choose one of {quoted(chain(first, with_graph))}")
        return first[0]

    def _may_hold_graph(self, run: str) -> bool:
        return True

    def _unknown_run(self, run: str) -> VarhideError:
        return self._error(f"there is no run {run!r}; {_advice('run', run, self.runs())}")

    def _error(self, cause: str) -> VarhideError:
        return VarhideError(printable(f"{self.name}: {cause}"))


class FileSource(Source):
    """Graphs that were read once and belong to no run."""

    def __init__(self, name: str, entries: Sequence[GraphEntry], files: Sequence[Path] = ()) -> None:
        super().__init__(name, files)
        self._entries = entries

    def runs(self) -> list[str]:
        return [ONLY_RUN]

    def graphs(self, run: str) -> list[GraphEntry]:
        if run != ONLY_RUN:
            raise self._unknown_run(run)
        return list(self._entries)

    def version(self, run: str) -> str:
        return "0"


def _advice(word: str, wanted: str, known: list[str]) -> str:
    if known in ([], [ONLY_RUN]):
        return f"it has no {word}s"
    near = [name for name in known if wanted.lower() in name.lower()]
    near = near or difflib.get_close_matches(wanted, known, cutoff=0.75)
    return f"did you mean {quoted(near)}?" if near else f"the {word}s are {quoted(known)}"
