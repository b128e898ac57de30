import shutil

import pytest


@pytest.fixture(autouse=True)
def graphviz():
    if not shutil.which("dot"):
        pytest.skip("needs Graphviz")
