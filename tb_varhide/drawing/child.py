"""The process in which a picture is drawn or converted, from standard input to standard output.

V8 starts threads, reserves much address space, and aborts where it gets none. None of that may happen to
a process that trains a model, and a process can be stopped in the middle of a layout.

    child.py draw ENGINE    a job of frontend/src/files/engine.ts, as JSON
    child.py png SCALE      SVG
    child.py pdf SCALE      SVG
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

# The converter brings one font, which lacks the sign for sharing.
_STAND_INS = str.maketrans("⇄", "↔")


def _draw(engine: str, job: str) -> bytes:
    from py_mini_racer import MiniRacer

    with MiniRacer() as v8:
        v8.eval(Path(engine).read_bytes().decode())
        draw: Any = v8.eval("engine.draw")
        return str(draw(job).get()).encode()


def _convert(format: str, scale: float, svg: str) -> bytes:
    import vl_convert

    svg = svg.translate(_STAND_INS)
    converted: bytes = vl_convert.svg_to_png(svg, scale) if format == "png" else vl_convert.svg_to_pdf(svg)
    return converted


def main(task: str, argument: str) -> None:
    given = sys.stdin.buffer.read().decode()
    try:
        made = _draw(argument, given) if task == "draw" else _convert(task, float(argument), given)
    except Exception as error:
        sys.exit(str(error) or repr(error))
    sys.stdout.buffer.write(made)


if __name__ == "__main__":
    main(*sys.argv[1:])
