"""A folder of event files, read without TensorBoard running."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

from tb_varhide.errors import VarhideError
from tb_varhide.sources.entry import GraphEntry
from tb_varhide.sources.events import logged_graphs
from tb_varhide.sources.logged import LoggedGraph, run_entries
from tb_varhide.sources.messages import Warn, errors_at
from tb_varhide.sources.source import Source
from tb_varhide.sources.streams import decompressed


class LogdirSource(Source):
    """As in TensorBoard, a run is a folder with event files. The runs are those there when it is opened."""

    is_logdir = True

    def __init__(self, root: Path, warn: Warn) -> None:
        self._warn = warn
        self._folders: dict[str, Path] = {}
        # One run's graphs are kept. They are read in a second step, so that the last run's are freed first.
        self._reader = lru_cache(1)(lambda run, _version: cache(lambda: self._read(run)))
        files: list[Path] = []
        for folder, names in _walk(root):
            if found := _event_files(folder, names):
                self._folders[folder.relative_to(root).as_posix()] = folder
                files += found
        super().__init__(str(root), files)

    def runs(self) -> list[str]:
        return sorted(self._folders)

    def graphs(self, run: str) -> list[GraphEntry]:
        return list(self._reader(run, self.version(run))())

    def version(self, run: str) -> str:
        files = self._files_of(run)
        with errors_at(str(self._folders[run])):
            states = [file.stat() for file in files]
        return ",".join(f"{state.st_size}@{state.st_mtime_ns}" for state in states)

    def may_hold_any_graph(self) -> bool:
        return any(map(self._may_hold_graph, self._folders))

    def _read(self, run: str) -> list[GraphEntry]:
        problems: list[str] = []
        return run_entries(run, self._logged(run, problems.append), problems, self._warn)

    def _may_hold_graph(self, run: str) -> bool:
        problems: list[str] = []
        return any(self._logged(run, problems.append)) or bool(problems)

    def _files_of(self, run: str) -> list[Path]:
        if run not in self._folders:
            raise self._unknown_run(run)
        folder = self._folders[run]
        with errors_at(str(folder)):
            return _event_files(folder, os.listdir(folder))

    def _logged(self, run: str, report: Warn) -> Iterator[LoggedGraph]:
        kinds: dict[str, str] = {}
        for file in self._files_of(run):
            try:
                with errors_at(str(file)), file.open("rb") as stream:
                    yield from logged_graphs(decompressed(stream), str(file), kinds, report)
            except VarhideError as error:
                report(str(error))


def _walk(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with its file names. Links are followed, as runs are often gathered with them."""
    pending = [(root, frozenset[str]())]
    while pending:
        folder, ancestors = pending.pop()
        real = os.path.realpath(folder)
        if real not in ancestors:
            _, subfolders, names = next(os.walk(folder), ("", [], []))
            yield folder, names
            pending += [(folder / name, ancestors | {real}) for name in subfolders]


def _event_files(folder: Path, names: list[str]) -> list[Path]:
    """Oldest first: a name starts with the time of writing."""
    files = [folder / name for name in sorted(names) if is_event_file(name)]
    return [file for file in files if file.is_file()]


def is_event_file(name: str) -> bool:
    """`._` marks the metadata that macOS adds."""
    return "tfevents" in name.lower() and not name.startswith("._")
