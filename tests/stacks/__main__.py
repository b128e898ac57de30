"""Runs the tests of each stack in table.py, in an environment that is kept for the next time.

python -m tests.stacks [STACK ...] [-- PYTEST_ARGUMENT ...]
"""

from __future__ import annotations

import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.stacks.environments import ROOT, UV, CommandFailed, Environment, run
from tests.stacks.table import STACKS, Stack

ENVIRONMENTS = Path(os.getenv("STACK_VENVS") or ROOT / ".venv-stacks")
_AT_ONCE = 3  # on two cores too: while one downloads, the others compute
_INSTALLING = {name: threading.Lock() for name in STACKS}  # several stacks may have one base


def prepare(name: str) -> Path:
    """The stack's Python, with all installed that its tests need."""
    stack = STACKS[name]
    if stack.programs:
        run(ROOT / "scripts/install-programs.sh", *stack.programs, cwd=ROOT)
    if stack.packages is None:
        return Path(sys.executable)
    if stack.base:
        python = prepare(stack.base)
        target = ("--no-deps", "--target", ENVIRONMENTS / name)
        run(*UV, "pip", "install", "--python", python, *target, *stack.packages, cwd=ROOT)
        return python
    environment = Environment(ENVIRONMENTS / name)
    stamp = environment.folder / ".installed"
    wanted = f"{stack.packages} {stack.pip_packages} {stack.python}\n{(ROOT / 'pyproject.toml').read_text()}"
    with _INSTALLING[name]:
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
    """Prints the stack's output in one piece, since stacks run side by side."""
    start, stack = time.monotonic(), STACKS[name]
    variables = {**stack.variables, **({"PYTHONPATH": str(ENVIRONMENTS / name)} if stack.base else {})}
    try:
        command = [prepare(name), "-m", "pytest", "-q", *stack.tests, *pytest_arguments]
        output, passed = run(*command, "-p", "no:cacheprovider", cwd=ROOT, **variables), True
    except CommandFailed as failure:
        output, passed = str(failure), False
    print(f"\nStack {name}, {time.monotonic() - start:.0f} s\n{output.strip()}", flush=True)
    return passed


def main(arguments: list[str]) -> str | None:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    names = arguments[:split] or list(STACKS)
    if unknown := [name for name in names if name not in STACKS]:
        return f"There is no stack {unknown[0]}. There are: {', '.join(STACKS)}"
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        outcomes = list(pool.map(lambda name: passes(name, arguments[split + 1 :]), names))
    failed = [name for name, passed in zip(names, outcomes, strict=True) if not passed]
    return f"Stacks that failed: {', '.join(failed)}" if failed else None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
