"""What the graph cannot show is said, and no claim passes over it."""

import pytest

from tb_varhide import inspect
from tb_varhide.report import contents_of
from tb_varhide.report.panel import sharing_panel
from tests.support.answers import verdict
from tests.support.graphs import sketch, traced

COMPILED = sketch("""
    x Placeholder
    a/w VariableV2
    b/w VariableV2
    c/w VariableV2
    a/module XlaCallModule x a/w
    b/MatMul MatMul x b/w
    c/MatMul MatMul x c/w
    d/MatMul MatMul x a/w
""")


def test_the_text_the_json_and_the_panel_name_it():
    report = inspect(COMPILED)
    assert [spot["scope"] for spot in report.to_json()["blind_spots"]] == ["a/module"]
    assert "Cannot see into:\n  a/module: it is a compiled module" in report.text()
    assert "No findings." not in report.text()
    assert "of them shared." not in report.text()
    assert sharing_panel(contents_of(report))["blindSpots"][0].startswith("a/module")
    assert report.to_json(scope="b")["blind_spots"] == []


@pytest.mark.parametrize(
    ("claim", "names", "answer"),
    [
        ("separate", ["b", "c"], "holds"),
        ("separate", ["a", "b"], "cannot tell"),
        ("separate", ["a", "d"], "fails"),
        ("overlap", ["a", "d"], "holds"),
        ("overlap", ["a", "b"], "cannot tell"),
        ("shared", ["a", "d"], "cannot tell"),
        ("shared", ["b"], "fails"),
        ("shared", ["a/module/inner", "b"], "cannot tell"),
    ],
)
def test_only_a_claim_that_more_sight_could_change_is_left_open(claim, names, answer):
    assert verdict(claim, COMPILED, *names) == answer


def test_a_function_that_the_library_lacks():
    import tensorflow as tf

    weight = tf.Variable([1.0])
    twice = tf.function(lambda x: x * weight * weight)
    graph = traced(lambda x: twice(x) + 1, [1])
    assert inspect(graph).to_json()["blind_spots"] == []
    graph.ClearField("library")
    assert "stays closed" in inspect(graph).to_json()["blind_spots"][0]["reason"]


def test_python_code_that_may_read_any_variable():
    import tensorflow as tf

    weight = tf.Variable([1.0])
    graph = traced(lambda x: tf.py_function(lambda y: y * weight, [x * weight], "float32"), [1])
    assert "Python" in inspect(graph).to_json()["blind_spots"][0]["reason"]


@pytest.mark.parametrize("is_one", [True, False])
def test_functions_that_enter_one_scope_with_other_weights_may_be_two_modules(is_one):
    import tensorflow as tf

    def module():
        weight = tf.Variable(tf.ones([4, 4]))

        @tf.function(autograph=False)
        def apply(x):
            with tf.name_scope("net"):
                return x @ weight

        return apply

    first = module()
    second = first if is_one else module()
    graph = traced(lambda x: first(x) + second(x * 2), [2, 4])
    spots = inspect(graph).to_json()["blind_spots"]
    assert [spot["scope"] for spot in spots] == ([] if is_one else ["net"])
    assert verdict("shared", graph, "net") == ("holds" if is_one else "cannot tell")
