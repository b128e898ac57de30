"""From a path or from bytes to a Source."""

from __future__ import annotations

import io
import os
import sys
import warnings
from pathlib import Path
from typing import IO

from tb_varhide.errors import VarhideError
from tb_varhide.event_files import is_url
from tb_varhide.sources import foreign
from tb_varhide.sources.entries import keras_reader, layer_entry, uniquely_named
from tb_varhide.sources.entry import GraphEntry
from tb_varhide.sources.formats import FileReader
from tb_varhide.sources.logdir import LogdirSource
from tb_varhide.sources.messages import Progress, Warn, errors_at, quoted
from tb_varhide.sources.remote import copied_logdir
from tb_varhide.sources.source import FileSource, Source
from tb_varhide.sources.streams import head_of, spooled

_SAVED_MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt")
_KERAS_FILES = ("config.json", "metadata.json", "model.weights.h5")
_GRAPH_FILE_PATTERNS = ("*.meta", "*.pbtxt", "*.pb", "*.keras", "*.h5", "*/saved_model.pb*", "config.json")


def open_source(
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    warn: Warn = warnings.warn,
    progress: Progress | None = None,
) -> Source:
    """Open a file, pipe, logdir, SavedModel or unzipped .keras file, or standard input if `path` is "-".

    `format` is one of FORMATS, and is told from the content by default. `progress` is given the fraction
    of a text proto that has been parsed.
    """
    if os.fspath(path) == "-":
        reader = FileReader("standard input", format, warn, progress)
        return FileSource(reader.name, _read_standard_input(reader))
    if is_url(os.fspath(path).removeprefix("file://")):
        return copied_logdir(os.fspath(path), warn)
    path = Path(os.fspath(path).removeprefix("file://"))
    if os.path.isdir(path):
        return _open_folder(path, format, warn, progress)
    return FileSource(str(path), _read_file(FileReader(str(path), format, warn, progress)), [path])


def open_bytes(data: bytes, name: str, *, format: str | None = None, warn: Warn = warnings.warn) -> Source:
    """Open the content of a file. `name` is for messages."""
    return FileSource(name, FileReader(name, format, warn).read(io.BytesIO(data)))


def _read_standard_input(reader: FileReader) -> list[GraphEntry]:
    with errors_at(reader.name):
        if sys.stdin is None:
            raise VarhideError("it is closed")
        stream = spooled(sys.stdin.buffer)
    with stream:
        return reader.read(stream)


def _read_file(reader: FileReader) -> list[GraphEntry]:
    path = Path(reader.name)
    with errors_at(reader.name):
        if not path.exists():
            is_prefix = any(os.path.exists(f"{path}{suffix}") for suffix in (".index", ".meta"))
            raise VarhideError(foreign.CHECKPOINT if is_prefix else "no such file or folder")
        if path.is_file():
            stream: IO[bytes] = path.open("rb")
        else:
            with path.open("rb") as pipe:
                stream = spooled(pipe)
    with stream:
        return reader.read(stream)


def _open_folder(folder: Path, format: str | None, warn: Warn, progress: Progress | None) -> Source:
    for name in _SAVED_MODEL_FILES:
        if format != "events" and os.path.isfile(folder / name):
            return _open_saved_model(FileReader(str(folder / name), format, warn, progress))
    with errors_at(str(folder)):
        if format in (None, "events") and (logdir := LogdirSource(folder, warn)).runs():
            return logdir
        files = [folder / name for name in _KERAS_FILES]
        if format in (None, "keras") and files[0].is_file() and any(file.is_file() for file in files[1:]):
            for file in filter(Path.is_file, files):
                _require_downloaded(file)
            return FileSource(str(folder), [layer_entry(keras_reader().from_folder(folder))], files)
        if format in (None, "events"):
            raise VarhideError(_why_no_source(folder))
        raise VarhideError(f"a folder without saved_model.pb cannot be read as {format!r}")


def _require_downloaded(file: Path) -> None:
    with errors_at(file.name), file.open("rb") as stream:
        if advice := foreign.in_place_of_a_file(head_of(stream)):
            raise VarhideError(advice)


def _open_saved_model(reader: FileReader) -> Source:
    files = [Path(reader.name)]
    entries = _read_file(reader)
    metadata = files[0].with_name("keras_metadata.pb")
    if os.path.isfile(metadata):
        files.append(metadata)
        try:
            entries += _read_file(FileReader(str(metadata), "keras-metadata", reader.warn))
        except VarhideError as error:
            reader.warn(str(error))
    return FileSource(str(files[0].parent), uniquely_named(entries), files)


def _why_no_source(folder: Path) -> str:
    os.listdir(folder)  # raises if the cause is that it may not be read
    files = [file for pattern in _GRAPH_FILE_PATTERNS for file in sorted(folder.glob(pattern))]
    if files:
        names = quoted(file.relative_to(folder).as_posix() for file in files)
        return f"it holds no event file or saved_model.pb; give one of its files: {names}"
    return foreign.CHECKPOINT if any(folder.glob("*.index")) else "it holds no event file or saved_model.pb"
