"""The front end, as the plugin serves it."""

import shutil
import subprocess
from pathlib import Path

FRONTEND = Path(__file__).parents[2] / "frontend"


def build_bundle() -> None:
    """A bundle left from an earlier build would be tested in place of the sources."""
    subprocess.run([shutil.which("npm") or "npm", "run", "--silent", "build"], cwd=FRONTEND, check=True)
