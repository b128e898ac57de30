"""The oldest Python and TensorFlow that are supported, with every dependency at its lower bound."""

import os
import zipfile
from email import message_from_bytes

import pytest
from packaging.requirements import Requirement

from tests.packaging.environments import ROOT, Environment, find_python, run
from tests.packaging.usage import check_rewrite, check_tab

USERS_STACK = {"tensorflow", "tensorboard", "protobuf", "numpy", "werkzeug"}
# TensorBoard imported pkg_resources up to 2.20, and later releases of setuptools lack it.
OLD_SETUPTOOLS = "setuptools<81"
# The front end does not depend on Python's packages, and `check_tab` covers its way through TensorBoard.
LEFT_OUT = ["tests/browser", "tests/packaging"]


@pytest.fixture(scope="module")
def metadata(wheel):
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith(".dist-info/METADATA"))
        return message_from_bytes(archive.read(name))


@pytest.fixture(scope="module")
def lowest(metadata):
    """An exact requirement for each dependency, by name."""
    requirements = map(Requirement, metadata.get_all("Requires-Dist"))
    return {each.name: f"{each.name}{each.specifier}".replace(">=", "==") for each in requirements}


@pytest.fixture(scope="module")
def users_environment(metadata, lowest, tmp_path_factory):
    """Makes an environment that has TensorFlow, and nothing of ours."""
    version = metadata["Requires-Python"].removeprefix(">=")
    python = find_python(version, tmp_path_factory.mktemp("python"))
    if python is None:
        give_up = pytest.fail if os.getenv("CI") else pytest.skip
        give_up(f"needs Python {version} on PATH or in pyenv, or micromamba to install it")

    def make():
        environment = Environment.create(tmp_path_factory.mktemp("oldest"), python)
        environment.prepare(OLD_SETUPTOOLS, *(lowest[name] for name in USERS_STACK))
        return environment

    return make


@pytest.fixture(scope="module")
def oldest(users_environment, lowest, wheel):
    environment = users_environment()
    environment.prepare(str(wheel), *lowest.values(), "--group", "test-tools")
    return environment


def test_installing_beside_tensorflow_changes_no_package(users_environment, wheel):
    environment = users_environment()
    before = environment.versions()
    environment.pip_install(wheel)
    assert before.items() < environment.versions().items()
    check_rewrite(environment)


def test_the_tab_draws(oldest):
    check_tab(oldest)


def test_the_suite_passes(oldest):
    ignored = [f"--ignore={folder}" for folder in LEFT_OUT]
    run(oldest.python, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", *ignored, cwd=ROOT)
