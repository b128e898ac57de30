"""The demo's PyTorch logs, and the examples in the docs that need PyTorch."""

import re
import runpy
from pathlib import Path

import pytest

from tests.stacks.pytorch.nets import report

ROOT = Path(__file__).parents[3]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_demo_logs_are_what_the_models_give(tmp_path):
    runpy.run_path(ROOT / "demo_models/pytorch_models.py")["write_runs"](tmp_path)
    stored = {run.name: report(run) for run in (ROOT / "tb_varhide/examples").glob("pytorch_*")}
    assert stored == {run.name: report(run) for run in tmp_path.iterdir()}


def test_the_examples_in_the_docs_run(tmp_path, monkeypatch):
    """They are fenced as `py`, which `make test` leaves alone."""
    monkeypatch.chdir(tmp_path)
    for page in ROOT / "README.md", ROOT / "docs/pytorch.md":
        exec("\n".join(re.findall(r"^```py\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)), {})
    assert report(tmp_path / "logs")["totals"]["shared_variables"]


@pytest.mark.filterwarnings("ignore:tb_varhide.watch")
def test_the_page_on_training_shows_what_its_examples_print(capsys):
    page = (ROOT / "docs/training.md").read_text()
    code, shown = (
        re.findall(rf"^```{kind}\n(.*?)^```", page, re.DOTALL | re.MULTILINE) for kind in ("py", "text")
    )
    exec(compile("\n".join(code), "example.py", "exec"), {"__name__": "example"})
    printed = capsys.readouterr().out
    assert [text for text in shown if text not in printed] == [], printed
