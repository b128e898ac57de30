import pytest

from tests.oracle.trials import assert_true_answers


@pytest.mark.parametrize(
    ("builder", "seeds"),
    [("model", range(60)), ("files", range(60, 80)), ("keras-steps", [7, 12, 14, 50017])],
)
def test_reports_match_the_truth(builder, seeds):
    assert_true_answers(builder, seeds)
