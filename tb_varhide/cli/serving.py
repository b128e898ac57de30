"""Running TensorBoard with our tab until the user stops it."""

from __future__ import annotations

import io
import sys
import tempfile
import threading
import time
import webbrowser
from collections.abc import Mapping
from contextlib import ExitStack, redirect_stderr, suppress
from types import ModuleType

from tb_varhide.cli.console import Console, is_terminal
from tb_varhide.cli.signals import Stopped
from tb_varhide.errors import VarhideError
from tb_varhide.plugin import Start, VarhideLoader
from tb_varhide.sources import Source

_LOOPBACK = "127.0.0.1"


def serve(
    content: str | Mapping[str, Source], start: Start | None, port: int | None, console: Console
) -> None:
    """`content` is a logdir, or else sources by the names under which the tab offers them."""
    with suppress(Stopped), ExitStack() as cleanup:
        console.progress.start_step("starting TensorBoard", 0.4, 1.0)
        if isinstance(content, str):
            url = _launch(content, None, start, port, console)
        else:
            empty_logdir = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="tb-varhide-"))
            url = _launch(empty_logdir, content, start, port, console)
        console.print_lines([url])
        console.note("TensorBoard is running; Ctrl-C stops it")
        if is_terminal(sys.stdout):
            threading.Thread(target=_open_browser, args=[url], daemon=True).start()
        while True:
            time.sleep(1)


def _launch(
    logdir: str, sources: Mapping[str, Source] | None, start: Start | None, port: int | None, console: Console
) -> str:
    # TensorBoard's own switch for running without TensorFlow, whose import takes several seconds.
    sys.modules.setdefault("tensorboard.compat.notf", ModuleType("tensorboard.compat.notf"))
    try:
        from tensorboard import default, program
    except ModuleNotFoundError as error:
        if error.name != "pkg_resources":
            raise
        raise VarhideError('this TensorBoard needs pkg_resources; run pip install "setuptools<81"') from None

    board = program.TensorBoard([*default.get_static_plugins(), VarhideLoader(sources=sources, start=start)])
    board.configure(logdir=logdir, host=_LOOPBACK, port=port, load_fast="false" if sources else "auto")
    console.progress.close()
    try:
        # It prints advice on flags that this command does not have.
        with redirect_stderr(io.StringIO()):
            return f"{board.launch()}#varhide"
    except program.TensorBoardServerException as error:
        raise VarhideError(f"{error.msg}; choose another with --port") from None


def _open_browser(url: str) -> None:
    with suppress(webbrowser.Error):
        browser = webbrowser.get()
        # Text browsers would take over the terminal, and cannot run the tab.
        if browser.name not in ("www-browser", "links", "elinks", "lynx", "w3m"):
            browser.open(url)
