"""Runs the tests of each stack in table.py, in an environment that is kept for the next time.

python -m tests.stacks [STACK ...] [-- PYTEST_ARGUMENT ...]
"""

from __future__ import annotations

import os
import subprocess
import sys
import time
from pathlib import Path

from tests.stacks.environments import ROOT, CommandFailed, Environment
from tests.stacks.table import STACKS, Stack

ENVIRONMENTS = Path(os.getenv("STACK_VENVS") or ROOT / ".venv-stacks")


def prepare(name: str) -> Path:
    """The stack's Python, with all installed that its tests need."""
    stack = STACKS[name]
    if stack.programs:
        subprocess.run([ROOT / "scripts/install-programs.sh", *stack.programs], check=True)
    if stack.packages is None:
        return Path(sys.executable)
    environment = Environment(ENVIRONMENTS / name)
    stamp = environment.folder / ".installed"
    wanted = f"{stack.packages} {stack.pip_packages} {stack.python}\n{(ROOT / 'pyproject.toml').read_text()}"
    if not stamp.exists() or stamp.read_text() != wanted:
        install(stack, Environment.create(environment.folder, stack.python))
        stamp.write_text(wanted)
    return environment.python


def install(stack: Stack, environment: Environment) -> None:
    if stack.pip_packages:
        environment.run("python", "-m", "pip", "install", "--no-compile", *stack.pip_packages)
    if stack.at_lower_bounds:
        environment.prepare("--resolution", "lowest-direct", "--editable", ".[tensorflow]")
    environment.prepare("--editable", ".", "--group", "test-tools", *(stack.packages or ()))


def passes(name: str, pytest_arguments: list[str]) -> bool:
    print(f"\nStack {name}", flush=True)
    try:
        python = prepare(name)
    except (CommandFailed, subprocess.CalledProcessError) as failure:
        print(failure, flush=True)
        return False
    command = [python, "-m", "pytest", "-q", *STACKS[name].tests, *pytest_arguments]
    return subprocess.run(command, cwd=ROOT, env={**os.environ, **STACKS[name].variables}).returncode == 0


def main(arguments: list[str]) -> int:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    names = arguments[:split] or list(STACKS)
    if unknown := [name for name in names if name not in STACKS]:
        sys.exit(f"There is no stack {unknown[0]}. There are: {', '.join(STACKS)}")
    outcomes = {}
    for name in names:
        start = time.monotonic()
        outcomes[name] = passes(name, arguments[split + 1 :]), time.monotonic() - start
    print()
    for name, (passed, seconds) in outcomes.items():
        print(f"{name:12} {'ok' if passed else 'FAILED':7} {seconds:4.0f} s")
    return 0 if all(passed for passed, _ in outcomes.values()) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
