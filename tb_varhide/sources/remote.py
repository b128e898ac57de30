"""A logdir at a URL, on any file system that TensorBoard can read."""

from __future__ import annotations

import posixpath
import shutil
import tempfile
import weakref
from pathlib import Path

from tensorboard.compat import tf

from tb_varhide.errors import VarhideError
from tb_varhide.sources.logdir import LogdirSource, is_event_file
from tb_varhide.sources.messages import Warn


def copied_logdir(url: str, warn: Warn) -> LogdirSource:
    """Its event files as they are now, in a temporary folder that lasts as long as the source."""
    copy = tempfile.TemporaryDirectory(prefix="varhide-")
    try:
        _copy_event_files(url, Path(copy.name))
    except Exception as error:  # each file system has errors of its own
        copy.cleanup()
        raise VarhideError(f"{url}: {' '.join(str(error).split())}") from error
    source = LogdirSource(Path(copy.name), warn)
    source.name = url
    weakref.finalize(source, copy.cleanup)
    if not source.runs():
        raise VarhideError(f"{url}: it holds no event file")
    return source


def _copy_event_files(url: str, folder: Path) -> None:
    files = tf.io.gfile
    for name in (posixpath.basename(entry.rstrip("/")) for entry in files.listdir(url)):
        if name in ("", ".", ".."):
            continue
        if files.isdir(inner := posixpath.join(url, name)):
            _copy_event_files(inner, folder / name)
        elif is_event_file(name):
            folder.mkdir(parents=True, exist_ok=True)
            with files.GFile(inner, "rb") as remote, (folder / name).open("wb") as local:
                shutil.copyfileobj(remote, local, 2**24)
