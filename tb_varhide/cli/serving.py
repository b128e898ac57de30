"""Running TensorBoard with our tab until the user stops it."""

from __future__ import annotations

import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from types import ModuleType
from typing import Any

from tb_varhide.cli.console import Console, is_terminal
from tb_varhide.cli.signals import Stopped
from tb_varhide.errors import VarhideError
from tb_varhide.plugin import Start
from tb_varhide.plugin.server import PortError, Server
from tb_varhide.sources import Source


def serve(
    content: str | Mapping[str, Source], start: Start | None, port: int | None, console: Console
) -> None:
    """`content` is a logdir, or else sources by the names under which the tab offers them."""
    with suppress(Stopped):
        console.progress.start_step("starting TensorBoard", 0.4, 1.0)
        plugins = _stock_plugins()
        console.progress.close()
        try:
            server = Server(content, start, port, plugins)
        except PortError as error:
            raise VarhideError(f"{error}; choose another with --port") from None
        try:
            console.print_lines([server.url])
            console.note("TensorBoard is running; Ctrl-C stops it")
            if is_terminal(sys.stdout):
                server.open_browser()
            while True:
                time.sleep(1)
        finally:
            server.stop()


def _stock_plugins() -> list[Any]:
    # TensorBoard's own switch for running without TensorFlow, whose import takes several seconds.
    sys.modules.setdefault("tensorboard.compat.notf", ModuleType("tensorboard.compat.notf"))
    try:
        from tensorboard import default
    except ModuleNotFoundError as error:
        if error.name != "pkg_resources":
            raise
        raise VarhideError('this TensorBoard needs pkg_resources; run pip install "setuptools<81"') from None
    return list(default.get_static_plugins())
