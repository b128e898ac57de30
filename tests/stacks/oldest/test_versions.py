from importlib.metadata import requires, version

from packaging.requirements import Requirement
from packaging.version import Version


def test_every_dependency_is_at_its_lower_bound():
    declared = map(Requirement, requires("tb-varhide"))
    needed = [each for each in declared if not each.marker or each.marker.evaluate({"extra": "tensorflow"})]
    bounds = {each.name: Version(str(each.specifier).removeprefix(">=")) for each in needed}
    assert "tensorflow" in bounds
    assert {name: Version(version(name)) for name in bounds} == bounds
