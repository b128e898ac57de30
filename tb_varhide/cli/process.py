"""Running one command, so that however it ends the user gets at most one line about it."""

from __future__ import annotations

import gc
import os
import signal
import sys
import warnings

from tb_varhide.cli import status
from tb_varhide.cli.console import Console
from tb_varhide.cli.parser import build_parser
from tb_varhide.cli.signals import Stopped, raise_on_stop_signals
from tb_varhide.errors import VarhideError


def main() -> int:
    raise_on_stop_signals()
    # NumPy would start a thread for each core and reserve memory for each, and we multiply no matrices.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        return _run(sys.argv[1:] or ["--help"], Console())
    except Stopped as stop:
        # A shell leaves a loop only if the signal itself ended the program.
        signal.signal(stop.number, signal.SIG_DFL)
        signal.raise_signal(stop.number)
        return 128 + stop.number
    finally:
        gc.freeze()  # or Python searches a large graph for cycles on its way out


def _run(words: list[str], console: Console) -> int:
    warnings.showwarning = lambda message, *_: console.warn(str(message))
    try:
        args = build_parser().parse_args(words)
        with console.progress:
            return int(args.run_command(args, console))
    except VarhideError as error:
        cause = str(error)
    except MemoryError:
        cause = console.about_subject("not enough memory")
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else console.about_subject(str(error))
    except Exception as error:
        if os.environ.get("TB_VARHIDE_DEBUG"):
            raise
        cause = console.about_subject(f"internal error: {error!r}; TB_VARHIDE_DEBUG=1 shows where")
    # Outside the handlers, whose traceback keeps alive all the memory that the command took.
    console.error(cause)
    return status.TROUBLE
