"""A real JupyterLab, in a real browser, that has run all the cells of one notebook."""

import json
import os
import subprocess
import sys
import time

import nbformat
import pytest

from tests.browser.chromium import chromium
from tests.browser.logs import FIXTURES

WAIT_SECONDS = 180

CELLS = [
    "import tb_varhide\n"
    f"gan = {str(FIXTURES / 'tf1.15/gan_ref_variables')!r}\n"
    f"siamese = {str(FIXTURES / 'tf2.1/sequential_shared/train')!r}",
    "tb_varhide.draw(gan, direction='right', depth=3)",
    "tb_varhide.inspect(gan)",
    "tb_varhide.show(gan, port=0, height=600)",
    "tb_varhide.show(siamese, port=0, height=600)",
    "tb_varhide.draw(siamese, interactive=True)",
    "print('finished')",
]
# JupyterLab otherwise draws only the cells that are in sight, and asks the internet for news.
SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}


@pytest.fixture(scope="module")
def notebook_url(tmp_path_factory):
    home = tmp_path_factory.mktemp("jupyter")
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, home / "model.ipynb")
    for name, values in SETTINGS.items():
        file = home / f"settings/@jupyterlab/{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(values))

    folders = {f"JUPYTER_{name}_DIR": str(home / name.lower()) for name in ("CONFIG", "DATA", "RUNTIME")}
    environment = os.environ | folders | {"JUPYTERLAB_SETTINGS_DIR": str(home / "settings")}
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
    ]
    with subprocess.Popen(
        [*command, "--LabApp.extension_manager=readonly"], cwd=home, env=environment
    ) as process:
        try:
            server = _announcement(home / "runtime", process)
            yield f"{server['url']}lab/tree/model.ipynb?token={server['token']}"
        finally:
            process.terminate()


def _announcement(folder, process):
    deadline = time.monotonic() + WAIT_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        time.sleep(0.2)
        for file in folder.glob("jpserver-*.json"):
            if text := file.read_text():
                return json.loads(text)
    pytest.fail("JupyterLab did not start")


@pytest.fixture(scope="module")
def outputs(notebook_url):
    """What stands under each cell."""
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1300, "height": 4000})
        page.set_default_timeout(WAIT_SECONDS * 1000)
        page.goto(notebook_url)
        page.get_by_text("| Idle").wait_for()
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()
        areas = page.locator(".jp-Notebook .jp-Cell-outputArea")
        areas.get_by_text("finished").or_(areas.get_by_text("Traceback")).wait_for()
        yield areas.all()
