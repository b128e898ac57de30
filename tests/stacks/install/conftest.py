"""The distributions are built once, from a copy of the work tree as a new clone would have it."""

import shutil
import sys

import pytest

from tests.stacks.environments import ROOT, UV, Environment, run

pytest.register_assert_rewrite("tests.stacks.install.usage")


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    settings = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "--no-verify", "--message", "Copy the work tree"]):
        run("git", *settings, *command, cwd=folder)
    return folder


@pytest.fixture(scope="session")
def sdist(repository, tmp_path_factory):
    return build("--sdist", repository, tmp_path_factory.mktemp("sdist"))


@pytest.fixture(scope="session")
def wheel(sdist, tmp_path_factory):
    """Built from the sdist, with no Node.js on PATH."""
    folder = tmp_path_factory.mktemp("wheel")
    return build("--wheel", sdist, folder, PATH=str(folder))


@pytest.fixture(scope="session")
def installed(wheel, tmp_path_factory):
    """The wheel, with the newest version of each dependency."""
    environment = Environment.create(tmp_path_factory.mktemp("newest"))
    environment.pip_install(wheel)
    return environment


def build(kind, source, folder, **variables):
    run(*UV, "build", kind, source, "--python", sys.executable, "--out-dir", folder, cwd=folder, **variables)
    (built,) = folder.glob("tb_varhide-*")
    return built
