"""From a path or from bytes to a Source."""

from __future__ import annotations

import io
import os
import sys
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from tb_varhide.errors import VarhideError
from tb_varhide.event_files import is_url
from tb_varhide.sources import checkpoints, foreign
from tb_varhide.sources.entries import keras_reader, model_entry, uniquely_named
from tb_varhide.sources.entry import GraphEntry
from tb_varhide.sources.formats import FileReader
from tb_varhide.sources.logdir import LogdirSource
from tb_varhide.sources.messages import Progress, Warn, errors_at, quoted
from tb_varhide.sources.remote import copied_logdir
from tb_varhide.sources.source import FileSource, Source
from tb_varhide.sources.streams import head_of, spooled

_SAVED_MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt")
_KERAS_FILES = ("config.json", "metadata.json", "model.weights.h5")
_GRAPH_FILE_PATTERNS = ("*.meta", "*.pbtxt", "*.pb", "*.keras", "*.h5", "*/saved_model.pb*")


def open_source(
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    warn: Warn = warnings.warn,
    progress: Progress | None = None,
    may_import: bool = True,
) -> Source:
    """Open a file, a pipe, a logdir or a model's folder, or standard input if `path` is "-".

    `format` is one of FORMATS, and is told from the content by default. `progress` is given the fraction
    of a text proto that has been parsed. Without `may_import`, a file that takes PyTorch to read is refused.
    """
    if os.fspath(path) == "-":
        reader = FileReader("standard input", format, warn, progress, may_import)
        return FileSource(reader.name, _read_standard_input(reader))
    if is_url(os.fspath(path).removeprefix("file://")):
        return copied_logdir(os.fspath(path), warn)
    path = Path(os.fspath(path).removeprefix("file://"))
    reader = FileReader(str(path), format, warn, progress, may_import)
    if os.path.isdir(path):
        return _open_folder(path, reader)
    return FileSource(str(path), _read_file(reader), [path])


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


def _open_folder(folder: Path, reader: FileReader) -> Source:
    format = reader.format
    for name in _SAVED_MODEL_FILES:
        if format != "events" and os.path.isfile(folder / name):
            return _open_saved_model(replace(reader, name=str(folder / name)))
    with errors_at(str(folder)):
        config = checkpoints.config_in(folder) if format is None else None
        logdir = LogdirSource(folder, reader.warn) if format in (None, "events") else None
        # A transformers Trainer logs its scalars into the model's folder.
        if logdir and logdir.runs() and (config is None or logdir.may_hold_any_graph()):
            return logdir
        files = [folder / name for name in _KERAS_FILES]
        is_keras = config is None and files[0].is_file() and any(file.is_file() for file in files[1:])
        if format in (None, "keras") and is_keras:
            for file in filter(Path.is_file, files):
                _require_downloaded(file)
            return FileSource(str(folder), [model_entry(keras_reader().from_folder(folder))], files)
        if format in (None, "checkpoint") and (source := _open_checkpoint(folder, config, reader)):
            return source
        if format in (None, "events", "checkpoint"):
            raise VarhideError(_why_no_source(folder))
        raise VarhideError(f"a folder without saved_model.pb cannot be read as {format!r}")


def _open_checkpoint(folder: Path, config: dict[str, Any] | None, reader: FileReader) -> Source | None:
    """Beside a graph's file, a checkpoint is only one of the things that may be meant."""
    weights = checkpoints.weights_in(folder)
    if config is None and not (weights and set(_files_like(folder, _GRAPH_FILE_PATTERNS)) <= set(weights)):
        return None
    if config is None and (folder / checkpoints.CONFIG).is_file():
        reader.warn(
            f"{folder / checkpoints.CONFIG} is damaged or no transformers config; only weights are read"
        )
    graph = checkpoints.CheckpointReader(may_import=reader.may_import).graph(weights, config)
    described = [folder / checkpoints.CONFIG] if config else []
    return FileSource(
        str(folder), [model_entry(graph)], [*weights, *described, *checkpoints.indexes_in(folder)]
    )


def _files_like(folder: Path, patterns: Iterable[str]) -> list[Path]:
    return list(dict.fromkeys(file for pattern in patterns for file in sorted(folder.glob(pattern))))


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
    files = _files_like(folder, [*_GRAPH_FILE_PATTERNS, *checkpoints.PATTERNS, checkpoints.CONFIG])
    if files := files or [config.parent for config in _files_like(folder, [f"*/{checkpoints.CONFIG}"])]:
        names = quoted(file.relative_to(folder).as_posix() for file in files)
        return f"it holds no event file or saved_model.pb; give one of its files: {names}"
    return foreign.CHECKPOINT if any(folder.glob("*.index")) else "it holds no event file or saved_model.pb"
