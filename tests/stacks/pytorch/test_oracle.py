import pytest

from tests.oracle.trials import assert_true_answers


@pytest.mark.parametrize("builder", ["torch", "add-graph", "model"])
def test_generated_programs(builder):
    assert_true_answers(builder, [*range(40), 4225])
