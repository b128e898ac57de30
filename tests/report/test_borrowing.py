import pytest

from tb_varhide import inspect
from tests.support.graphs import LOGS, built


def test_tied_embeddings():
    report = inspect(LOGS / "tf1.15/tied_weights")
    assert "softmax uses embed/W through Transpose" in report.text()
    assert report.to_json()["modules"][0]["calls"] == 1


WAYS = {
    "cast": (lambda v1, w: v1.cast(v1.cast(w, "float64"), "float32"), ["Cast", "Cast"]),
    "noise": (lambda v1, w: w + v1.random_normal([2, 2]), ["AddV2"]),
    "norm": (lambda v1, w: v1.nn.l2_normalize(w, 0), ["Mul"]),
    "nothing": (lambda v1, w: w, []),
}


def model(v1, transform, borrowers):
    x = v1.placeholder("float32", [None, 2])
    with v1.variable_scope("owner"):
        w = v1.get_variable("w", [2, 2])
        x = v1.matmul(x, w if borrowers else transform(v1, w)) + v1.get_variable("b", [2])
    for name in borrowers:
        with v1.variable_scope(name):
            v1.matmul(x, transform(v1, w))


@pytest.mark.parametrize("way", WAYS)
def test_a_borrower_is_named_with_its_way(way):
    transform, through = WAYS[way]
    report = inspect(built(lambda v1: model(v1, transform, ["other"]))).to_json()
    assert report["borrowings"] == [
        {"variable": "owner/w", "owner": "owner", "borrower": "other", "through": through}
    ]


@pytest.mark.parametrize("way", WAYS)
def test_a_layer_that_transforms_its_own_weight_uses_it_once(way):
    report = inspect(built(lambda v1: model(v1, WAYS[way][0], []))).to_json()
    assert (report["totals"]["shared_variables"], report["borrowings"]) == (0, [])
    assert "regularizer" not in {use["role"] for use in report["variables"][0]["uses"]}


def test_one_layer_that_uses_a_variable_twice():
    def build(v1):
        with v1.variable_scope("auto"):
            w = v1.get_variable("w", [2, 2])
            v1.matmul(v1.matmul(v1.placeholder("float32", [None, 2]), w), v1.transpose(w))

    report = inspect(built(build))
    assert "auto uses auto/w more than once in a call, also through Transpose" in report.text()
    assert (report.to_json()["modules"][0]["calls"], report.to_json()["variables"][0]["shared"]) == (1, True)


def test_one_transformation_that_two_layers_apply_is_shared():
    def build(v1):
        x = v1.placeholder("float16", [None, 2])
        half = v1.cast(v1.get_variable("w", [2, 2]), "float16")
        v1.matmul(v1.matmul(x, half), half)

    assert inspect(built(build)).to_json()["variables"][0]["computations"] == 2


def test_shards_are_one_row_and_three_entries():
    report = inspect(LOGS / "tf1.15/partitioned")
    assert [variable["shard_of"] for variable in report.to_json()["variables"]] == ["lookup/table"] * 3
    assert "table  3 shards" in report.text()
    assert "part_0" not in report.text()
