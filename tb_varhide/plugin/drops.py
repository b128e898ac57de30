"""Files and folders that were dropped on the tab. They lie in a temporary folder, and are read from there."""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

from werkzeug.security import safe_join

from tb_varhide.errors import VarhideError
from tb_varhide.plugin.runs import Reading, Run, digest
from tb_varhide.sources import GraphEntry, Source, open_source
from tb_varhide.sources.messages import Warn, errors_at
from tb_varhide.sources.source import ONLY_RUN

_CHUNK_BYTES = 1 << 20
_TAG_LENGTH = 6


class Drop:
    """All that was dropped at once. Its files are deleted with it."""

    def __init__(self, files: Iterable[tuple[str, IO[bytes]]]) -> None:
        """Each file comes with its path within the drop."""
        self._root = Path(tempfile.mkdtemp(prefix="tb-varhide-"))
        weakref.finalize(self, shutil.rmtree, self._root, ignore_errors=True)
        self._sizes: dict[Path, int] = {}
        self.content = digest(chain.from_iterable(self._store(name, stream) for name, stream in files))
        self.size = sum(self._sizes.values())

    def candidates(self) -> list[list[Run]]:
        """For each file or folder, the runs that it may hold. Only reading one shows if it has a graph."""
        tops = (file.relative_to(self._root).parts[0] for file in self._sizes)
        items = [self._root / name for name in dict.fromkeys(tops)]
        together = _as_source(self._root) if len(items) > 1 else None
        if together is None or together.is_logdir:
            return [self._runs_in(item) for item in items]
        # The files of one model, dropped without their folder.
        model = self._run(together.files[0], self._root, ONLY_RUN)
        return [[model], *(self._runs_in(item) for item in items if item not in together.files)]

    def _store(self, name: str, stream: IO[bytes]) -> Iterator[bytes]:
        """Gives what identifies the file, as it writes it."""
        with errors_at(name):
            joined = safe_join(str(self._root), name)
            if joined is None:
                raise VarhideError("a dropped file's path must lie within the drop")
            path = Path(joined)
            path.parent.mkdir(parents=True, exist_ok=True)
            yield name.encode()
            with path.open("wb") as file:
                shutil.copyfileobj(stream, file)
                self._sizes[path] = file.tell()
            with path.open("rb") as file:
                yield from iter(partial(file.read, _CHUNK_BYTES), b"")

    def _runs_in(self, path: Path) -> list[Run]:
        if path.is_file():
            return [self._run(path, path, ONLY_RUN)]
        if source := _as_source(path):
            return [self._run(path / run, path, run) for run in source.runs()]
        return [run for inner in sorted(path.iterdir()) for run in self._runs_in(inner)]

    def _run(self, place: Path, source: Path, run: str) -> Run:
        label = place.relative_to(self._root).as_posix()
        content = digest([self.content.encode(), label.encode()])
        size = sum(size for file, size in self._sizes.items() if source / run in (file, file.parent))
        reading = Reading(content, size, partial(self._parse, source, run))
        # With the tag, a link never comes to show another file of the same name.
        return Run(f"{label} (dropped) {content[:_TAG_LENGTH]}", content, lambda: reading, dropped=True)

    def _parse(self, source: Path, run: str, warn: Warn) -> list[GraphEntry]:
        try:
            opened = open_source(source, warn=lambda text: warn(self._as_dropped(text)), may_import=False)
            opened.select(run)  # says so if there is no graph
            return opened.graphs(run)
        except VarhideError as error:
            raise VarhideError(self._as_dropped(str(error))) from None

    def _as_dropped(self, message: str) -> str:
        return message.replace(f"{self._root}{os.sep}", "")


def _as_source(folder: Path) -> Source | None:
    try:
        return open_source(folder, warn=lambda _: None, may_import=False)
    except VarhideError:
        return None
