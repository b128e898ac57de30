import pytest

from tests.oracle.trials import assert_true_answers


@pytest.mark.parametrize("builder", ["torch", "add-graph", "model"])
def test_generated_programs(builder):
    assert_true_answers(builder, [*range(40), 4225])


@pytest.mark.parametrize(("builder", "seeds"), [("torch-steps", range(50)), ("keras-steps", range(15))])
def test_generated_training_steps(builder, seeds):
    assert_true_answers(builder, seeds)
