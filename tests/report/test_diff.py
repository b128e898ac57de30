import keras
import pytest

from tb_varhide import inspect
from tb_varhide.report.diff import differences
from tests.support.graphs import LOGS


def siamese(*, shared=True, widths=(4, 2), branches=2):
    """Keras numbers layers per process, so no two of these have the same names."""

    def encoder():
        return keras.Sequential([keras.layers.Dense(width) for width in widths])

    inputs = [keras.Input([3]) for _ in range(branches)]
    encoders = [encoder()] * branches if shared else [encoder() for _ in inputs]
    return inspect(keras.Model(inputs, [call(x) for call, x in zip(encoders, inputs, strict=True)]))


def test_suffixes_are_no_difference():
    assert differences(siamese(), siamese()) == []
    assert (
        differences(
            inspect(LOGS / "tf1.15/gan_ref_variables"), inspect(LOGS / "tf1.15/gan_resource_variables")
        )
        == []
    )


def test_another_call_is_one_line():
    (line,) = differences(siamese(), siamese(branches=3))
    assert line.startswith("~ ")
    assert line.endswith("called 3 times, was called twice")


def test_lost_sharing():
    changed, added = differences(siamese(), siamese(shared=False))
    assert changed.endswith("called once, was called twice")
    assert added.startswith("+ ")
    assert "sequential" in added


@pytest.mark.parametrize(("old", "new", "sign"), [((3, 2), (3, 3, 2), "+"), ((3, 3, 2), (3, 2), "-")])
def test_a_layer_in_the_middle_leaves_the_others_unchanged(old, new, sign):
    (line,) = differences(siamese(widths=old), siamese(widths=new))
    assert line.startswith(sign)
    assert line.endswith("2 variables, 12 parameters")


def test_a_changed_shape():
    (line,) = differences(siamese(), siamese(widths=(4, 5)))
    assert line.endswith("has 2 variables (4x5 and 5), had 2 variables (4x2 and 2)")


def test_a_second_module_in_place_of_a_second_call():
    twice, distinct = (
        inspect(LOGS / f"keras3/{run}_traced") for run in ("generator_twice", "generators_distinct")
    )
    changed, added = differences(twice, distinct)
    assert changed == "~ functional/generator: called once, was called twice"
    assert added.startswith("+ functional/generator_1: called once")
