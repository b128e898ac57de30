"""Each way to install, in a new environment without TensorFlow."""

import pytest

from tests.stacks.environments import CommandFailed, Environment
from tests.stacks.install.usage import check_draw, check_rewrite, check_tab


@pytest.fixture
def empty(tmp_path):
    return Environment.create(tmp_path / "environment")


def check_usable(environment):
    assert not {"tensorflow", "keras"} & environment.versions().keys()
    assert environment.package_folder().is_relative_to(environment.folder)
    check_rewrite(environment)
    check_draw(environment)
    check_tab(environment)


def test_the_wheel(installed):
    check_usable(installed)


def test_the_wheel_brings_all_that_its_modules_import(installed):
    package = installed.package_folder()
    files = (path.relative_to(package.parent).with_suffix("") for path in package.rglob("*.py"))
    modules = {".".join(file.parts).removesuffix(".__init__") for file in files}
    wanted = sorted(
        name for name in modules if not any(part in name for part in (".live", ".callback", ".__"))
    )
    installed.run("python", "-c", f"import {', '.join(wanted)}")


def test_the_sdist_without_node(empty, sdist):
    empty.pip_install(sdist)
    check_usable(empty)


def test_a_git_url(empty, repository):
    empty.pip_install(f"git+{repository.as_uri()}", with_node=True)
    check_usable(empty)


def test_a_source_install_without_node_says_what_to_install(empty, repository):
    with pytest.raises(CommandFailed, match=r"needs Node\.js 18 or newer with npm"):
        empty.pip_install(repository)
