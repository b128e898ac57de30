"""A real TensorBoard process on the loopback interface."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path

START_LIMIT_SECONDS = 180


@contextmanager
def tensorboard(logdir: Path, *flags: str, with_tensorflow: bool = False) -> Iterator[str]:
    with tensorboard_process(logdir, *flags, with_tensorflow=with_tensorflow) as (address, _):
        yield address


@contextmanager
def tensorboard_process(
    logdir: Path, *flags: str, with_tensorflow: bool = False
) -> Iterator[tuple[str, int]]:
    """Serve a logdir, and give the address that TensorBoard announces, and its process id.

    TensorFlow takes most of TensorBoard's start and the plugin must work without it, so by default
    the process cannot import it.
    """
    with tempfile.TemporaryDirectory() as scratch:
        environment = {**os.environ, "TMPDIR": scratch}
        if not with_tensorflow:
            Path(scratch, "tensorflow.py").write_text("raise ImportError('TensorFlow is not installed')\n")
            environment["PYTHONPATH"] = os.pathsep.join(filter(None, [scratch, os.getenv("PYTHONPATH")]))
        command = [sys.executable, "-m", "tensorboard.main", "--logdir", str(logdir)]
        command += ["--host", "127.0.0.1", "--port", "0", *flags]
        process = subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)
        address = Future[str]()
        threading.Thread(target=_read_log, args=(process, address), daemon=True).start()
        try:
            yield address.result(START_LIMIT_SECONDS), process.pid
        finally:
            process.terminate()
            process.wait()


def _read_log(process: subprocess.Popen[str], address: Future[str]) -> None:
    """Pass the server's log on to the end, because a full pipe would stop the server."""
    assert process.stderr is not None
    with process.stderr as log:
        for line in log:
            sys.stderr.write(line)
            if not address.done() and (match := re.search(r"TensorBoard \S+ at (http\S+)", line)):
                address.set_result(match[1])
    if not address.done():
        address.set_exception(RuntimeError("TensorBoard did not start; its log is on standard error"))
