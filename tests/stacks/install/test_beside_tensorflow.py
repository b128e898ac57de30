"""Installing where a user has the oldest supported TensorFlow, with its protobuf, NumPy and TensorBoard."""

import zipfile
from email import message_from_bytes

from packaging.requirements import Requirement

from tests.stacks.environments import Environment
from tests.stacks.install.usage import check_draw, check_rewrite, check_tab
from tests.stacks.table import OLD_SETUPTOOLS, OLDEST_PYTHON

USERS_STACK = {"tensorflow", "tensorboard", "protobuf", "numpy", "werkzeug"}


def test_no_package_changes_and_the_tab_draws(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith(".dist-info/METADATA"))
        metadata = message_from_bytes(archive.read(name))
    assert metadata["Requires-Python"] == f">={OLDEST_PYTHON}"
    bounds = {each.name: each.specifier for each in map(Requirement, metadata.get_all("Requires-Dist"))}
    environment = Environment.create(tmp_path / "environment", OLDEST_PYTHON)
    environment.prepare(
        OLD_SETUPTOOLS, *(f"{name}{bounds[name]}".replace(">=", "==") for name in USERS_STACK)
    )
    before = environment.versions()

    environment.pip_install(wheel)

    assert before.items() < environment.versions().items()
    check_rewrite(environment)
    check_draw(environment)
    check_tab(environment)
