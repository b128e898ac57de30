"""Python environments outside the checkout, and the commands run in them."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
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
    def create(cls, folder: Path, python: str | Path = sys.executable) -> Environment:
        run(python, "-m", "venv", folder, cwd=folder.parent)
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


def find_python(version: str, scratch: Path) -> Path | None:
    """From PATH or pyenv, or else installed into `scratch` by micromamba."""
    for candidate in _installed_pythons(version):
        # pyenv puts a shim on PATH for every version, which fails unless that version is selected.
        if subprocess.run([candidate, "-c", "import ensurepip"], capture_output=True).returncode == 0:
            return candidate
    if shutil.which("micromamba"):
        prefix = scratch / "python"
        run("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", f"python={version}", cwd=scratch)
        return prefix / "bin/python"
    return None


def _installed_pythons(version: str) -> Iterator[Path]:
    if on_path := shutil.which(f"python{version}"):
        yield Path(on_path)
    pyenv = Path(os.getenv("PYENV_ROOT") or Path.home() / ".pyenv")
    yield from pyenv.glob(f"versions/{version}.*/bin/python")
