"""What a user does with an installed package."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.browser.chromium import chromium
from tests.browser.server import tensorboard
from tests.browser.tab import Tab
from tests.stacks.environments import Environment, run

# The example is `block(a) + block(b)`.
RUN = "sequential_shared"


@contextmanager
def serve_examples(environment: Environment, first_on_path: Path | None = None) -> Iterator[str]:
    """The environment's plain TensorBoard, which finds the plugin by its entry point."""
    logdir = environment.package_folder() / "examples"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "executable", str(environment.python))
        patch.setenv("PYTHONPATH", str(first_on_path or os.devnull))
        patch.chdir(environment.folder)
        with tensorboard(logdir, with_tensorflow=True) as address:
            yield address


def check_rewrite(environment: Environment) -> None:
    text = environment.run("tb-varhide", "rewrite", environment.package_folder() / "examples" / RUN)
    assert "/call_2/" in text
    assert "_varhide_original_name" in text


def check_draw(environment: Environment) -> None:
    example = environment.package_folder() / "examples" / RUN
    for name, start in {
        "a.svg": b"<svg",
        "a.png": b"\x89PNG",
        "a.pdf": b"%PDF",
        "a.html": b"<!doctype",
    }.items():
        command = environment.folder / "bin/tb-varhide", "draw", example, "-o", name
        run(*command, cwd=environment.folder, PATH=str(environment.python.parent))
        assert (environment.folder / name).read_bytes().startswith(start)


def check_tab(environment: Environment) -> None:
    def drawn(address: str) -> set[str]:
        with chromium() as browser:
            return Tab(browser.new_page(), address, in_shell=True).open(RUN).names()

    # Playwright runs once a thread, and the browser tests keep theirs open for the whole session.
    with serve_examples(environment) as address, ThreadPoolExecutor(1) as thread:
        names = thread.submit(drawn, address).result()
    assert {"call_1", "call_2"} <= {name.rpartition("/")[2] for name in names}
