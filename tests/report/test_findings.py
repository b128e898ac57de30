import pytest

from tb_varhide import inspect
from tests.support.graph_mode import layer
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


def tower(v1, x, name):
    with v1.variable_scope(name, reuse=v1.AUTO_REUSE):
        return layer(layer(x, 4, "hidden"), 2, "code")


def test_towers_are_told_by_their_form_and_not_their_names():
    graph = built(lambda v1: tower(v1, data(v1), "left_tower") * tower(v1, data(v1), "right_tower"))
    assert findings(graph) == [("look_alikes", ["left_tower", "right_tower"])]


def test_towers_of_loose_layers_are_one_finding_with_all_their_weights():
    def build(v1):
        sides = [layer(layer(data(v1), 4, f"conv_{s}"), 3, f"fc_{s}") for s in ("input", "validation")]
        layer(v1.concat(sides, 1), 1, "head")

    (finding,) = inspect(built(build)).to_json()["findings"]
    assert finding["scopes"] == ["conv_input", "conv_validation"]
    assert {name.partition("_")[0] for name in finding["variables"]} == {"conv", "fc"}


@pytest.mark.parametrize(("third", "expected"), [("encoder", []), ("again", [["encoder", "again"]])])
def test_a_triplet_whose_third_tower_was_rebuilt(third, expected):
    def build(v1):
        anchor, near, far = (tower(v1, data(v1), name) for name in ("encoder", "encoder", third))
        v1.reduce_sum(v1.square(anchor - near) - v1.square(anchor - far))

    assert [scopes for _, scopes in findings(built(build))] == expected


def test_the_like_front_ends_of_unlike_networks_are_ordinary():
    def build(v1):
        memory = layer(tower(v1, data(v1), "source"), 2, "encoder")
        v1.matmul(tower(v1, data(v1), "target"), memory, transpose_b=True)

    assert findings(built(build)) == []


def test_blocks_that_all_take_one_table_are_ordinary():
    def build(v1):
        x, table = data(v1), v1.get_variable("positions/table", [2, 2])
        for _ in range(3):
            with v1.variable_scope(None, default_name="block"):
                x = dense(v1, x) + v1.matmul(x, table)

    assert findings(built(build)) == []
