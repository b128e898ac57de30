"""Without a wheel, pip takes the newest release all the same, and then needs a compiler."""

import pytest

from tests.stacks.environments import ROOT, UV, run

PLATFORMS = [
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
    "x86_64-pc-windows-msvc",
    "aarch64-apple-darwin",
    "x86_64-apple-darwin",
]


@pytest.mark.parametrize("platform", PLATFORMS)
def test_the_newest_release_of_every_dependency_has_a_wheel(platform):
    def releases(*flags):
        command = [*UV, "pip", "compile", "--no-header", "--no-annotate", "pyproject.toml"]
        target = ["--python-platform", platform, "--python-version", "3.13"]
        return run(*command, *target, *flags, cwd=ROOT, MACOSX_DEPLOYMENT_TARGET="13.0").split()

    newest = releases()
    assert releases("--offline", "--only-binary", ":all:") == newest
