import pytest

from tests.oracle.trials import assert_true_answers


@pytest.mark.parametrize(
    ("builder", "seeds"), [("model", range(60)), ("files", range(60, 80)), ("keras-steps", range(4, 10))]
)
def test_reports_match_the_truth(builder, seeds):
    assert_true_answers(builder, seeds)
