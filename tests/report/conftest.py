import pytest


@pytest.fixture
def meta(tmp_path):
    """Opens a TensorFlow 1 graph, and gives a function that saves it as a MetaGraph."""
    import tensorflow.compat.v1 as v1

    def save():
        v1.train.export_meta_graph(str(tmp_path / "model.meta"))
        return tmp_path / "model.meta"

    with v1.Graph().as_default():
        yield save
