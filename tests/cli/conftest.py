"""Running the command as a user does: in a process of its own, on a pipe or on a terminal."""

import fcntl
import os
import pty
import signal
import struct
import subprocess
import sys
import termios
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from google.protobuf import text_format
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tests.cli.forked import run_forked

COMMAND = [sys.executable, "-m", "tb_varhide"]

# `layer` owns one weight, and `layer_1` applies it to another input.
TWO_CALLS = """
node { name: "a" op: "Placeholder" }
node { name: "b" op: "Placeholder" }
node { name: "layer/w" op: "VariableV2" }
node { name: "layer/w/read" op: "Identity" input: "layer/w" }
node { name: "layer/MatMul" op: "MatMul" input: "a" input: "layer/w/read" }
node { name: "layer_1/MatMul" op: "MatMul" input: "b" input: "layer/w/read" }
node { name: "cast" op: "Cast" input: "layer_1/MatMul" }
node { name: "check" op: "Assert" input: "a" }
node { name: "sum" op: "AddV2" input: "layer/MatMul" input: "cast" input: "^check" }
"""


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def error(self):
        """The message of a failure, which must be one line and the last."""
        *before, last = self.err.splitlines()
        assert self.status == 2
        assert last.startswith("tb-varhide: error: ")
        assert not any("error" in line.lower() for line in before)
        assert "internal error" not in last
        return last.removeprefix("tb-varhide: error: ")


class Cli:
    def __init__(self):
        self.started = []
        self._environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
        self._environment |= {"TERM": "xterm", "BROWSER": "true"}

    def start(self, *words, env=None, wrapper=(), **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": -1, "stderr": -1} | options
        environment = self._environment | (env or {})
        process = subprocess.Popen([*wrapper, *COMMAND, *map(str, words)], env=environment, **options)
        self.started.append(process)
        return process

    def __call__(self, *words, input=None, **options):
        if input is None and not options:
            return Result(*run_forked([*map(str, words)], self._environment))
        process = self.start(*words, **options | ({} if input is None else {"stdin": subprocess.PIPE}))
        out, err = process.communicate(input, timeout=120)
        return Result(process.returncode, (out or b"").decode(), (err or b"").decode())

    def ok(self, *words, **options):
        result = self(*words, **options)
        assert result.status == 0, result.err
        return result

    def on_terminal(self, *words, **options):
        screen, device = pty.openpty()
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
        process = self.start(*words, stdout=device, stderr=device, **options)
        os.close(device)
        return Terminal(process, screen)


class Terminal:
    def __init__(self, process, screen):
        self.process = process
        self._screen = screen
        self._shown = b""

    def read_until(self, text):
        while text.encode() not in self._shown:
            chunk = os.read(self._screen, 4096)
            assert chunk, self._shown
            self._shown += chunk
        return self._shown.decode(errors="replace")

    def read_all(self):
        with suppress(OSError):  # how Linux ends a terminal's output
            while chunk := os.read(self._screen, 4096):
                self._shown += chunk
        os.close(self._screen)
        self.process.wait()
        return self._shown.decode()


@pytest.fixture(scope="session", autouse=True)
def heeding_ctrl_c():
    """A job that is started in the background ignores it, and so would the commands that tests interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = Cli()
    yield runner
    for process in runner.started:
        with process:
            process.kill()


@pytest.fixture(scope="session")
def graphs():
    return Path(__file__).parent.parent / "fixtures" / "graphs"


@pytest.fixture
def model(tmp_path):
    path = tmp_path / "model.pbtxt"
    path.write_text(TWO_CALLS)
    return path


@pytest.fixture(scope="session")
def parse():
    return lambda text: text_format.Parse(text, GraphDef())


@pytest.fixture(scope="session")
def logged_graph():
    """The run graph of a run's folder, read by TensorBoard's own record reader."""
    from tensorboard.compat.tensorflow_stub import errors, pywrap_tensorflow

    def read(folder):
        (file,) = (file for file in Path(folder).glob("*tfevents*") if file.stat().st_size)
        reader = pywrap_tensorflow.PyRecordReader_New(str(file))
        with suppress(errors.OutOfRangeError):
            while True:
                reader.GetNext()
                if data := Event.FromString(reader.record()).graph_def:
                    return GraphDef.FromString(data)
        raise AssertionError(f"{file} holds no graph")

    return read


@pytest.fixture
def files(tmp_path):
    """Everything in the test's folder, with its content."""
    return lambda: {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
