import pytest

from tb_varhide import inspect
from tests.support.graphs import LOGS, built


def findings(source):
    return [(finding["kind"], finding["scopes"]) for finding in inspect(source).to_json()["findings"]]


def dense(v1, x, name="dense"):
    with v1.variable_scope(None, default_name=name):
        return v1.matmul(x, v1.get_variable("kernel", [2, 2]))


def data(v1):
    return v1.placeholder("float32", [None, 2])


def test_a_layer_made_anew_for_each_input():
    graph = built(lambda v1: dense(v1, data(v1)) - dense(v1, data(v1)))
    assert findings(graph) == [("look_alikes", ["dense", "dense_1"])]


def test_a_cell_made_anew_for_each_step():
    def build(v1):
        state = v1.zeros([1, 2])
        for step in v1.unstack(v1.placeholder("float32", [3, 1, 2])):
            with v1.variable_scope(None, default_name="cell"):
                state = dense(v1, step) + dense(v1, state, "recurrent")

    assert findings(built(build)) == [("look_alikes", ["cell", "cell_1", "cell_2"])]


def test_a_stack_of_layers_and_projections_of_one_input_are_ordinary():
    def build(v1):
        x = dense(v1, dense(v1, dense(v1, data(v1))))
        v1.add_n([dense(v1, x, "projection") for _ in range(3)])

    assert findings(built(build)) == []
    assert findings(LOGS / "tf1.15/unshared_layers") == []


def test_a_variable_that_escapes_reuse_is_named():
    def build(v1):
        for _ in range(2):
            with v1.variable_scope("encoder", reuse=v1.AUTO_REUSE):
                v1.matmul(data(v1), v1.get_variable("kernel", [2, 2])) + v1.Variable([0.0, 0.0], name="bias")

    (finding,) = inspect(built(build)).to_json()["findings"]
    assert (finding["kind"], finding["variables"]) == ("partial_sharing", ["encoder/bias", "encoder_1/bias"])


def test_weights_that_training_leaves_out():
    """The fixture's optimizer is given only the discriminator's variables."""
    assert findings(LOGS / "tf1.15/gan_ref_variables") == [("never_updated", ["generator"])]
    assert findings(LOGS / "tf1.15/towers") == []


def test_weights_that_are_frozen_on_purpose_are_no_finding(tmp_path):
    def build(v1):
        x = v1.matmul(data(v1), v1.get_variable("frozen", [2, 2], trainable=False))
        v1.train.AdamOptimizer().minimize(v1.reduce_sum(dense(v1, x)))
        v1.train.export_meta_graph(str(tmp_path / "model.meta"))

    (finding,) = inspect(built(build)).to_json()["findings"]
    assert "does not say" in finding["evidence"][1]
    assert findings(tmp_path / "model.meta") == []


@pytest.fixture(scope="module")
def resnet():
    import keras

    return keras.applications.ResNet50(weights=None, input_shape=(32, 32, 3))


def test_resnet50_gives_no_finding_and_fits_a_screen(resnet):
    report = inspect(resnet)
    assert report.to_json()["findings"] == []
    assert len(report.text().splitlines()) <= 24
    assert f"{resnet.count_params():,} unique parameters" in report.text()
    assert report.text(variables=True).count("float32") == len(resnet.weights)
    assert report.text(scope="conv1_conv").count("float32") == 2


def test_names_stay_text_in_a_terminal_and_a_notebook():
    graph = built(lambda v1: dense(v1, data(v1)))
    for node in graph.node:
        node.name = node.name.replace("dense", "<b>\x1b[2J")
        node.input[:] = [text.replace("dense", "<b>\x1b[2J") for text in node.input]
    report = inspect(graph)
    assert "<b>\\x1b[2J" in repr(report)
    assert "&lt;b&gt;" in report._repr_html_()
    assert "<b>" not in report._repr_html_()


def test_towers_that_reuse_a_layer_within_themselves():
    def build(v1):
        for name in ("tower", "tower_1"):
            with v1.variable_scope(name):
                kernel = v1.get_variable("kernel", [2, 2])
                v1.add_to_collection(
                    "codes", v1.matmul(v1.matmul(data(v1), kernel), kernel, transpose_b=True)
                )
        v1.subtract(*v1.get_collection("codes"))

    assert findings(built(build)) == [("look_alikes", ["tower", "tower_1"])]
