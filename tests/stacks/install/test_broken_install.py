"""A failure of ours never stops TensorBoard."""

import json
import shutil
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from tests.stacks.install.usage import serve_examples

NOT_NEEDED_BY_TENSORBOARD = ["networkx", "regex", "google_crc32c", "shtab", "tqdm"]


def fetch(url):
    with urlopen(url) as response:
        return json.load(response)


def test_with_dependencies_missing_the_tab_names_the_cause(installed, tmp_path):
    for module in NOT_NEEDED_BY_TENSORBOARD:
        (tmp_path / f"{module}.py").write_text(f"raise ModuleNotFoundError('No module named {module}')\n")
    with serve_examples(installed, first_on_path=tmp_path) as address:
        assert {"graphs", "varhide"} <= fetch(f"{address}data/plugins_listing").keys()
        with pytest.raises(HTTPError) as refusal:
            fetch(f"{address}data/plugin/varhide/runs")
        assert "No module named" in json.load(refusal.value)["error"]


def test_with_our_code_damaged_only_the_tab_is_left_out(installed, tmp_path):
    package = shutil.copytree(installed.package_folder(), tmp_path / "tb_varhide")
    (package / "plugin/tab.py").write_text("def cut_off(")
    with serve_examples(installed, first_on_path=tmp_path) as address:
        plugins = fetch(f"{address}data/plugins_listing")
    assert "graphs" in plugins
    assert "varhide" not in plugins
