import os
import resource
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's devices and limits")


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_the_input_is_never_overwritten(cli, model, files, link):
    if link:
        link(model, "other.pbtxt")
    before = files()
    assert "is the input" in cli("rewrite", model, "-o", "other.pbtxt" if link else "./model.pbtxt").error
    assert files() == before


def test_nor_through_the_shell(cli, model, files):
    before = files()
    with model.open("rb") as stdin, model.open("ab") as stdout:
        assert "is the input" in cli("rewrite", "-", "-o", model, stdin=stdin).error
        assert "is the input" in cli("rewrite", model, stdout=stdout).error
    assert files() == before


def test_a_link_and_the_mode_of_its_file_are_kept(cli, model):
    Path("real").write_text("old")
    Path("real").chmod(0o640)
    os.symlink("real", "link")
    cli.ok("rewrite", model, "-o", "link")
    assert Path("link").is_symlink()
    assert "call_2" in Path("real").read_text()
    assert stat.S_IMODE(Path("real").stat().st_mode) == 0o640


def test_a_new_file_follows_the_umask(cli, model):
    cli.ok("rewrite", model, "-o", "new.pb", umask=0o027)
    assert stat.S_IMODE(Path("new.pb").stat().st_mode) == 0o640


def test_a_fifo_is_written_into(cli, model):
    os.mkfifo("pipe")
    process = cli.start("rewrite", model, "-o", "pipe")
    assert "call_2" in Path("pipe").read_text()
    assert process.wait() == 0
    assert Path("pipe").is_fifo()


def test_a_redirected_stdout_is_written_into(cli, model):
    Path("log").write_text("# before\n")
    with open("log", "ab") as log:
        cli.ok("rewrite", model, "-o", "/dev/stdout", stdout=log)
    assert Path("log").read_text().startswith("# before\nnode {")


def test_a_device_is_written_into(cli, model):
    screen, device = os.openpty()
    cli.ok("restore", model, "-o", os.ttyname(device))
    assert os.read(screen, 6) == b"node {"
    os.close(screen)
    os.close(device)


@linux_only
@pytest.mark.parametrize("words", [["rewrite", "model.pbtxt"], ["--help"], ["--version"]])
def test_a_full_stdout_is_named(cli, model, words):
    with open("/dev/full", "wb") as full:
        assert cli(*words, stdout=full).error == "standard output: No space left on device"


def test_a_closed_pipe_is_named(cli, model):
    reader, writer = os.pipe()
    os.close(reader)
    assert cli("rewrite", model, stdout=writer).error == "standard output: Broken pipe"
    os.close(writer)


@pytest.mark.parametrize("output", ["old.pb", "new.pb", "old/", "new/"])
def test_a_full_disk_changes_nothing(cli, model, files, output):
    Path("old.pb").write_text("old")
    Path("old").mkdir()
    Path("old/events.out.tfevents.varhide").write_text("old")
    before = files()
    result = cli(
        *("rewrite", model, "-o", output),
        env={"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert result.error == f"{output}: File too large"
    assert files() == before


@pytest.mark.parametrize("output", ["locked/new.pb", "locked/old.pb", "locked/logs/", "locked.pb"])
def test_what_is_read_only_stays(cli, model, files, output):
    wrapper = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if wrapper and not (shutil.which("setpriv") and subprocess.run([*wrapper, "true"]).returncode == 0):
        pytest.skip("root may write anywhere")
    Path("locked").mkdir()
    Path("locked/old.pb").write_text("old")
    Path("locked.pb").write_text("old")
    Path("locked.pb").chmod(0o444)
    Path("locked").chmod(0o555)
    before = files()
    assert "read-only" in cli("rewrite", model, "-o", output, wrapper=wrapper).error
    assert files() == before


@linux_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_while_a_file_is_written_changes_nothing(cli, model, files, number):
    Path("sitecustomize.py").write_text(
        f"import os\nos.fsync = lambda _: os.kill(os.getpid(), {int(number)})"
    )
    Path("old.pb").write_text("old")
    before = files()
    path = os.pathsep.join([".", os.getenv("PYTHONPATH", "")])
    result = cli("rewrite", model, "-o", "old.pb", env={"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1"})
    assert result.status == -number
    assert "Traceback" not in result.err
    if number == signal.SIGKILL:
        (scratch,) = Path().glob(".varhide-*.tmp")
        shutil.rmtree(scratch)
    assert files() == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_between_runs_leaves_no_logdir(cli, graphs, files, number):
    process = cli.start("rewrite", graphs, "-o", "simple")
    places = set()
    while len(places) < 2:
        line = process.stderr.readline()
        assert line
        places.add(line.partition(b":")[0])
    process.send_signal(number)
    assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == -number
    assert files() == {}
