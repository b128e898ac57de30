"""Writing a logdir, of which nothing appears until all of it is ready."""

from __future__ import annotations

import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.cli.atomic import check_folder, is_same_file, refuse_input
from tb_varhide.cli.signals import uninterrupted
from tb_varhide.errors import VarhideError
from tb_varhide.event_files import event_file, op_graph_event
from tb_varhide.sources import Source
from tb_varhide.sources.messages import errors_at
from tb_varhide.whole_files import replace_file, scratch_folder

# How the names of our files start, so that they can be told from others and replaced.
_EVENT_FILE = "events.out.tfevents.varhide"
_EMPTY_FILE_SECONDS = 3600


class LogdirWriter:
    """Runs wait in one nameless file, which takes no memory and vanishes however the process ends."""

    def __init__(self, name: str, spool: IO[bytes]) -> None:
        self._name = name
        self._spool = spool
        self.sizes: dict[str, int] = {}

    def add(self, run: str, graph_def: GraphDef) -> None:
        # A restart tells a running TensorBoard to drop what it has read of the run.
        content = event_file([Event(session_log={"status": "START"}), op_graph_event(graph_def)])
        with errors_at(self._name):
            self._spool.write(content)
            self._spool.flush()
        self.sizes[run] = len(content)

    def publish(self, root: Path, existing: Path) -> None:
        self._spool.seek(0)
        with scratch_folder(existing) as staging:
            for run, size in self.sizes.items():
                folder = staging / root.relative_to(existing) / run
                folder.mkdir(parents=True, exist_ok=True)
                # A running TensorBoard reads only a file whose name comes after all that it has read.
                replace_file(folder / f"{_EVENT_FILE}.{time.time_ns()}", self._spool.read(size))
            replaced = [file for run in self.sizes for file in (root / run).glob("*tfevents*")]
            with uninterrupted():
                _move_contents(staging, existing)
                for file in filter(_is_ours, replaced):
                    _retire(file)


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
    return _is_ours(file) and file.parent.resolve().is_relative_to(os.path.realpath(logdir))


def _check_run_folder(folder: Path, inputs: list[Path]) -> None:
    check_folder(_nearest_existing(folder))
    for file in folder.glob("*tfevents*"):
        if not _is_ours(file):
            raise VarhideError(f"{folder} already holds event files that this command did not write")
        refuse_input(file, inputs)


def _retire(file: Path) -> None:
    """Without TensorFlow, TensorBoard stops reading a run if the file that it has reached is gone."""
    state = file.stat()
    if state.st_size:
        replace_file(file, b"")
    elif time.time() - state.st_mtime > _EMPTY_FILE_SECONDS:
        file.unlink()


def _is_ours(file: Path) -> bool:
    return re.fullmatch(rf"{re.escape(_EVENT_FILE)}(\.\d+)?", file.name) is not None


def _nearest_existing(path: Path) -> Path:
    return next(folder for folder in (path, *path.parents) if os.path.lexists(folder))


def _move_contents(staging: Path, target: Path) -> None:
    """A folder that is new arrives whole, by one rename."""
    for item in list(staging.iterdir()):
        if item.is_dir() and (target / item.name).is_dir():
            _move_contents(item, target / item.name)
        else:
            item.replace(target / item.name)
