"""What the wheel and the sdist hold."""

import tarfile
import zipfile
from pathlib import PurePosixPath

from tests.stacks.environments import run

BUNDLE = {
    f"tb_varhide/plugin/static/{name}"
    for name in ("index.js", "index.css", "worker.js", "engine.js", "page.js", "THIRD_PARTY_NOTICES.txt")
}


def test_the_wheel_holds_the_package_and_its_bundle_and_no_more(wheel, repository):
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert names == BUNDLE | set(run("git", "ls-files", "tb_varhide", cwd=repository).splitlines())
    assert {"tb_varhide/py.typed", "tb_varhide/frameworks/tensorflow/output_arguments.json"} <= names
    assert any(name.startswith("tb_varhide/examples/") for name in names)


def test_the_wheel_has_its_licence_and_those_of_what_it_bundles(wheel):
    with zipfile.ZipFile(wheel) as archive:
        (licence,) = (name for name in archive.namelist() if name.endswith(".dist-info/licenses/LICENSE"))
        assert b"Apache License" in archive.read(licence)
        notices = archive.read("tb_varhide/plugin/static/THIRD_PARTY_NOTICES.txt").decode().lower()
    assert "preact" in notices
    assert "graphviz" in notices


def test_the_sdist_holds_the_bundle_and_its_sources_but_no_node_packages(sdist):
    with tarfile.open(sdist) as archive:
        paths = [PurePosixPath(*PurePosixPath(name).parts[1:]) for name in archive.getnames()]
    assert BUNDLE | {"frontend/src/index.tsx", "frontend/package-lock.json"} <= set(map(str, paths))
    assert not [path for path in paths if "node_modules" in path.parts]
