"""One browser and one TensorBoard serve most tests; each test has a page of its own."""

import shutil

import pytest
from playwright.sync_api import expect
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tests.browser import logs
from tests.browser.bundle import build_bundle
from tests.browser.chromium import chromium
from tests.browser.server import tensorboard
from tests.browser.tab import WAIT_MS, Tab

expect.set_options(timeout=WAIT_MS)


@pytest.fixture(scope="session")
def browser():
    build_bundle()
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def address(tmp_path_factory):
    logdir = tmp_path_factory.mktemp("logs")
    shutil.copytree(logs.FIXTURES, logdir, dirs_exist_ok=True)
    logs.write_run(logdir / "pipeline", logs.pipeline())
    logs.write_run(logdir / "series", logs.series())
    logs.write_run(logdir / "tall", logs.tall())
    logs.write_run(logdir / "blocks", logs.blocks())
    logs.write_run(logdir / "stages", logs.stages())
    logs.write_run(logdir / "crossing", logs.crossing())
    logs.write_run(logdir / "compiled", logs.compiled())
    logs.write_run(logdir / "twins", logs.twins())
    logs.write_run(logdir / "cut", logs.cut())
    logs.write_run(logdir / "hub", logs.hub())
    logs.write_run(logdir / "awkward", logs.chain(f"{name}/{name}" for name in logs.AWKWARD_NAMES))
    logs.write_run(logdir / "corrupt", logs.pipeline().SerializeToString()[:-3])
    logs.write_run(logdir / "lone", GraphDef(node=[logs.node("x", "Placeholder")]))
    with tensorboard(logdir) as served:
        yield served


@pytest.fixture
def console_errors():
    """The errors of our code. A test that provokes one takes it out of the list."""
    errors = []
    yield errors
    assert errors == []


@pytest.fixture
def page(browser, console_errors):
    def note_message(message):
        # TensorBoard's shell logs errors of its own, and has a favicon that the tab's page lacks.
        if message.type == "error" and "varhide" in message.location["url"]:
            console_errors.append(f"{message.text} ({message.location['url']})")

    def note_exception(error):
        if "varhide" in (error.stack or "varhide"):
            console_errors.append(str(error))

    context = browser.new_context(viewport={"width": 1400, "height": 900}, reduced_motion="reduce")
    opened = context.new_page()
    opened.set_default_timeout(WAIT_MS)
    opened.on("console", note_message)
    opened.on("pageerror", note_exception)
    yield opened
    context.close()


@pytest.fixture
def tab(page, address):
    return Tab(page, address)


@pytest.fixture
def shell_tab(page, address):
    """The tab inside TensorBoard's own page."""
    return Tab(page, address, in_shell=True)
