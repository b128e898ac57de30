"""Builds the front end into each wheel and sdist, so that installing either needs no Node.js."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUNDLE = "tb_varhide/plugin/static"
NOTICES = "THIRD_PARTY_NOTICES.txt"
NEEDS_NODE = (
    "tb-varhide: building from source needs Node.js 18 or newer with npm, and npm is not on PATH. "
    "Install them (https://nodejs.org, or your package manager), or install tb-varhide's wheel or sdist, "
    "which need neither."
)


class FrontendHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        # Only an unpacked sdist has PKG-INFO. In a checkout, a bundle may be older than its sources.
        if not ((root / "PKG-INFO").exists() and (root / BUNDLE / NOTICES).exists()):
            build_bundle(root / "frontend")
        build_data["artifacts"].append(f"/{BUNDLE}")


def build_bundle(frontend: Path) -> None:
    npm = shutil.which("npm")
    if npm is None:
        raise SystemExit(NEEDS_NODE)
    if not _has_current_packages(frontend):
        _run(frontend, npm, "ci", "--include=dev", "--no-audit", "--no-fund")
    _run(frontend, npm, "run", "build")


def _has_current_packages(frontend: Path) -> bool:
    installed = frontend / "node_modules/.package-lock.json"
    return (
        installed.exists() and installed.stat().st_mtime >= (frontend / "package-lock.json").stat().st_mtime
    )


def _run(frontend: Path, npm: str, *arguments: str) -> None:
    if subprocess.run([npm, *arguments], cwd=frontend, check=False).returncode:
        raise SystemExit(
            f"tb-varhide: `npm {' '.join(arguments)}` failed in {frontend}. It needs Node.js 18 or newer."
        )
