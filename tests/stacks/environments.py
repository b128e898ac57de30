"""Python environments beside the one that runs the tests, and the commands run in them."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
UV = (sys.executable, "-m", "uv")


class CommandFailed(Exception):
    pass


def run(*command: str | Path, cwd: Path, **variables: str) -> str:
    """The command's standard output. Nothing of the checkout is on its module path."""
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=inherited | variables, capture_output=True, text=True)
    if done.returncode:
        raise CommandFailed(f"{command} gave {done.returncode}:\n{done.stdout}\n{done.stderr}")
    return done.stdout


@dataclass(frozen=True)
class Environment:
    folder: Path

    @classmethod
    def create(cls, folder: Path, version: str | None = None) -> Environment:
        """An empty environment, for a version of Python or else for the running one."""
        python = find_python(version) if version else sys.executable
        run(python, "-m", "venv", "--clear", folder, cwd=ROOT)
        return cls(folder)

    @property
    def python(self) -> Path:
        return self.folder / "bin/python"

    def run(self, program: str, *arguments: str | Path) -> str:
        return run(self.folder / "bin" / program, *arguments, cwd=self.folder)

    def pip_install(self, requirement: str | Path, *, with_node: bool = False) -> None:
        """As a user installs."""
        path = os.environ["PATH"] if with_node else str(self.python.parent)
        run(self.python, "-m", "pip", "install", "--no-cache-dir", requirement, cwd=self.folder, PATH=path)

    def prepare(self, *arguments: str) -> None:
        """Install what a user would have already. uv is much faster at it than pip."""
        run(*UV, "pip", "install", "--python", self.python, *arguments, cwd=ROOT)

    def versions(self) -> dict[str, str]:
        listed = run(*UV, "pip", "list", "--python", self.python, "--format", "json", cwd=self.folder)
        return {package["name"]: package["version"] for package in json.loads(listed)}

    def package_folder(self) -> Path:
        return Path(self.run("python", "-c", "import tb_varhide; print(*tb_varhide.__path__, end='')"))


def find_python(version: str) -> str:
    """The version from PATH or pyenv, or else one that uv installs."""
    pyenv = Path(os.getenv("PYENV_ROOT") or Path.home() / ".pyenv")
    path = os.pathsep.join([*map(str, pyenv.glob(f"versions/{version}.*/bin")), os.environ["PATH"]])
    find = (*UV, "python", "find", "--system", version)
    try:
        return run(*find, cwd=ROOT, PATH=path).strip()
    except CommandFailed:
        run(*UV, "python", "install", "--no-bin", version, cwd=ROOT)
        return run(*find, cwd=ROOT).strip()
