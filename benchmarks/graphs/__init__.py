"""The benchmark's input files, made on first use and then kept."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

CACHE = Path(__file__).parents[1] / ".cache"


def graph_file(name: str, extension: str = "pb") -> Path:
    return _cached(f"{name}.{extension}")


def logdir(name: str, runs: int = 1) -> Path:
    """Each of its runs, `run_0` and up, holds the graph."""
    return _cached(f"{name}.{runs}.logs")


def _cached(file_name: str) -> Path:
    if not (CACHE / file_name).exists():
        print(f"making {file_name}", file=sys.stderr)
        # Linux counts a parent's peak memory towards its children's, so this process must stay small.
        subprocess.run([sys.executable, "-m", __name__, file_name], cwd=CACHE.parents[1], check=True)
    return CACHE / file_name
