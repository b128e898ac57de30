"""Writing a logdir, of which nothing appears until all of it is ready."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from tb_varhide.cli.atomic import check_folder, is_same_file, refuse_input, replace_file, temporary_path
from tb_varhide.cli.signals import uninterrupted
from tb_varhide.errors import VarhideError
from tb_varhide.sources import Source
from tb_varhide.sources.messages import errors_at

# Always the same, so that writing a run again replaces it and our files can be told from others.
EVENT_FILE = "events.out.tfevents.varhide"


class LogdirWriter:
    """Runs wait in one nameless file, which takes no memory and vanishes however the process ends."""

    def __init__(self, name: str, spool: IO[bytes]) -> None:
        self._name = name
        self._spool = spool
        self.sizes: dict[str, int] = {}

    def add(self, run: str, event_file: bytes) -> None:
        with errors_at(self._name):
            self._spool.write(event_file)
            self._spool.flush()
        self.sizes[run] = len(event_file)

    def publish(self, root: Path, existing: Path) -> None:
        staging = temporary_path(existing)
        self._spool.seek(0)
        try:
            for run, size in self.sizes.items():
                folder = staging / root.relative_to(existing) / run
                folder.mkdir(parents=True, exist_ok=True)
                replace_file(folder / EVENT_FILE, self._spool.read(size))
            with uninterrupted():
                _move_contents(staging, existing)
        finally:
            with uninterrupted():
                shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def writing_logdir(name: str, source: Source, runs: list[str]) -> Iterator[LogdirWriter]:
    """Other runs and files in the folder stay as they are."""
    root = Path(os.path.realpath(name))
    with errors_at(name):
        if is_same_file(root, source.name):
            raise VarhideError("it is the input, which is never overwritten")
        existing = _nearest_existing(root)
        check_folder(existing)
        inputs = [file for file in source.files if not is_earlier_output(file, name)]
        for run in runs:
            _check_run_folder(root / run, inputs)
        spool = tempfile.TemporaryFile(dir=existing)  # noqa: SIM115
    try:
        writer = LogdirWriter(name, spool)
        yield writer
        if writer.sizes:
            with errors_at(name):
                writer.publish(root, existing)
    finally:
        with errors_at(name):
            spool.close()


def is_earlier_output(file: Path, logdir: str) -> bool:
    """So that `rewrite . -o out` can be run twice."""
    return file.name == EVENT_FILE and file.parent.resolve().is_relative_to(os.path.realpath(logdir))


def _check_run_folder(folder: Path, inputs: list[Path]) -> None:
    check_folder(_nearest_existing(folder))
    refuse_input(folder / EVENT_FILE, inputs)
    if any(file.name != EVENT_FILE for file in folder.glob("*tfevents*")):
        raise VarhideError(f"{folder} already holds event files that tb-varhide did not write")


def _nearest_existing(path: Path) -> Path:
    return next(folder for folder in (path, *path.parents) if os.path.lexists(folder))


def _move_contents(staging: Path, target: Path) -> None:
    """A folder that is new arrives whole, by one rename."""
    for item in list(staging.iterdir()):
        if item.is_dir() and (target / item.name).is_dir():
            _move_contents(item, target / item.name)
        else:
            item.replace(target / item.name)
