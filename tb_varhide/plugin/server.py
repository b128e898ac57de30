"""A TensorBoard with our tab, on a thread of this process."""

from __future__ import annotations

import io
import tempfile
import threading
import webbrowser
from collections.abc import Mapping, Sequence
from contextlib import redirect_stderr, suppress
from typing import Any

from tb_varhide.errors import VarhideError
from tb_varhide.plugin import Start, VarhideLoader
from tb_varhide.sources import Source

_LOOPBACK = "127.0.0.1"
# These would take over the terminal, and cannot run the tab.
_TEXT_BROWSERS = ("www-browser", "links", "elinks", "lynx", "w3m")


class PortError(VarhideError):
    """The port cannot be served on."""


class Server:
    """`content` is a logdir, or else sources by the names under which the tab offers them."""

    def __init__(
        self,
        content: str | Mapping[str, Source],
        start: Start | None,
        port: int | None,
        plugins: Sequence[Any],
    ) -> None:
        from tensorboard import program  # slow, and the command first tells it to leave TensorFlow alone

        def make_server(app: Any, flags: Any) -> Any:
            self._server = program.create_port_scanning_werkzeug_server(app, flags)
            return self._server

        self._empty_logdir = tempfile.TemporaryDirectory(prefix="tb-varhide-")
        loader = VarhideLoader(None if isinstance(content, str) else content, start)
        board = program.TensorBoard([*plugins, loader], server_class=make_server)
        nothing_to_watch = {"logdir": self._empty_logdir.name, "load_fast": "false", "reload_interval": 0}
        board.configure(
            host=_LOOPBACK, port=port, **{"logdir": content} if isinstance(content, str) else nothing_to_watch
        )
        try:
            # It prints advice on flags that we do not have.
            with redirect_stderr(io.StringIO()):
                self.url = f"{board.launch()}#varhide"
        except program.TensorBoardServerException as error:
            self._empty_logdir.cleanup()
            raise PortError(error.msg) from None
        self.port: int = self._server.server_port

    def open_browser(self) -> None:
        def run() -> None:
            with suppress(webbrowser.Error):
                if (browser := webbrowser.get()).name not in _TEXT_BROWSERS:
                    browser.open(self.url)

        threading.Thread(target=run, daemon=True).start()

    def stop(self) -> None:
        self._server.shutdown()
        self._server.server_close()
        self._empty_logdir.cleanup()
