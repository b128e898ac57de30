"""The command in a process forked from one that has done its imports, which are most of a short run."""

import multiprocessing
import os
import sys
from tempfile import NamedTemporaryFile

from tb_varhide.cli import main

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    ["networkx", *(f"tb_varhide.{name}" for name in ("api", "cli.converting", "drawing", "report", "view"))]
)
_LIMIT_SECONDS = 120


def run_forked(words, environment):
    """The exit status, standard output and standard error."""
    with NamedTemporaryFile() as out, NamedTemporaryFile() as err:
        process = _CONTEXT.Process(target=_run, args=(words, environment, out.name, err.name))
        process.start()
        process.join(_LIMIT_SECONDS)
        process.kill()
        return process.exitcode, out.read().decode(), err.read().decode()


def _run(words, environment, *outputs):
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate([os.devnull, *outputs]):
        os.dup2(os.open(path, os.O_RDWR | os.O_APPEND), descriptor)
    sys.argv = ["tb-varhide", *words]
    sys.exit(main())
