import importlib

import pytest


@pytest.fixture(params=["keras", "tf_keras"])
def keras(request):
    pytest.importorskip(request.param)
    return importlib.import_module(request.param)
