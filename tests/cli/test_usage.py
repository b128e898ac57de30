import json
import shlex
import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import get_args

import pytest

from tb_varhide import sources
from tb_varhide.cli import arguments
from tb_varhide.cli.commands import COMMANDS
from tb_varhide.cli.parser import build_parser
from tb_varhide.drawing import ColourBy
from tb_varhide.passes.options import ControlHiding, Folding
from tests.browser.bundle import FRONTEND


def test_version(cli):
    assert cli.ok("--version").out == f"tb-varhide {version('tb-varhide')}\n"


def test_no_arguments_give_the_help(cli):
    assert set(COMMANDS) <= set(cli.ok().out.split())


@pytest.mark.parametrize("flag", ["--help", "--version"])
def test_help_and_version_import_nothing_heavy(cli, flag):
    report = cli.ok(flag, env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "argparse" in imported
    assert imported.isdisjoint({"tensorboard", "google.protobuf", "numpy", "networkx", "tqdm", "shtab"})


@pytest.mark.parametrize("name", COMMANDS)
def test_the_examples_in_the_help_parse(name, capfd):
    with pytest.raises(SystemExit):
        build_parser().parse_args([name, "--help"])
    examples = capfd.readouterr().out.partition("examples:\n")[2].splitlines()
    assert examples
    for line in examples:
        words = shlex.split(line.partition("tb-varhide ")[2].partition(">")[0].rstrip(')"'))
        assert build_parser().parse_args(words).run_command is COMMANDS[name].run


def test_the_repeated_choices_are_the_real_ones():
    assert arguments.FORMATS == sources.FORMATS
    assert get_args(ControlHiding) == arguments.CONTROL_HIDINGS
    assert get_args(Folding) == arguments.FOLDINGS
    look = json.loads((FRONTEND / "src/look.json").read_bytes())
    assert get_args(ColourBy) == arguments.COLOURINGS == tuple(look["colourings"])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["rewrite", "missing.pb"], "missing.pb: no such file"),
        (["rewrite", "noise"], "noise: it is not a GraphDef"),
        (["rewrite", "two\nlines"], r"two\nlines: no such file"),
        (["rewrite", ""], "the path is empty"),
        (["rewrite", "model.pbtxt", "--format", "events"], "model.pbtxt: "),
        (["rewrite", "model.pbtxt", "-o", "nowhere/out.pb"], "nowhere/out.pb: there is no folder"),
        (["rewrite", "model.pbtxt", "--fold-scope", "layer"], "SRC=DST"),
        (["rewrite", "model.pbtxt", "--hide-box", "layr"], "model.pbtxt: "),
        (["rewrite", "model.pbtxt", "--keep"], "--keep"),
    ],
)
def test_a_failure_is_one_line(cli, model, words, cause):
    Path("noise").write_bytes(bytes(range(256)))
    result = cli(*words)
    assert cause in result.error
    assert (result.out, result.err.count("\n")) == ("", 1)


@pytest.mark.parametrize(
    ("error", "cause"), [("MemoryError", "not enough memory"), ("KeyError", "internal error")]
)
def test_so_is_one_that_nobody_foresaw(cli, model, error, cause):
    Path("sitecustomize.py").write_text(
        f"import gzip\ndef fail(*_, **__): raise {error}\ngzip.compress = fail"
    )
    result = cli("restore", "model.pbtxt", "-o", "out.gz", env={"PYTHONPATH": "."})
    assert result.status == 2
    assert result.err.splitlines()[-1].startswith(f"tb-varhide: error: model.pbtxt: {cause}")
    assert "Traceback" not in result.err


def test_a_warning_is_one_line(cli, model):
    model.write_text(model.read_text() + 'node { name: "new" op: "NoOp" from_the_future: 1 }')
    (warning,) = [line for line in cli.ok("rewrite", model).err.splitlines() if "from_the_future" in line]
    assert warning.startswith(f"tb-varhide: warning: {model}: ")


@pytest.mark.parametrize(
    ("typed", "completed"),
    [("rew", "rewrite"), ("rewrite mod", "model.pbtxt"), ("rewrite x --fold al", "always")],
)
def test_bash_completes(cli, model, typed, completed):
    script = f"""
        {cli.ok("completion", "bash").out}
        COMP_WORDS=(tb-varhide {typed}); COMP_CWORD={len(typed.split())}
        $(complete -p tb-varhide | sed 's/.*-F //; s/ .*//'); echo "${{COMPREPLY[@]}}"
    """
    assert subprocess.run(["bash", "-c", script], capture_output=True, text=True).stdout.split() == [
        completed
    ]


@pytest.mark.skipif(not shutil.which("zsh"), reason="needs zsh")
def test_zsh_loads_its_script(cli):
    Path("_tb-varhide").write_text(cli.ok("completion", "zsh").out)
    script = (
        "zsh -n _tb-varhide; fpath+=$PWD; autoload compinit; compinit -u -D; print ${+_comps[tb-varhide]}"
    )
    done = subprocess.run(["zsh", "-f", "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("1\n", "")
