import pytest

from tests.oracle.trials import assert_true_answers


@pytest.mark.parametrize(
    ("builder", "seeds"),
    [
        ("keras", range(12)),
        ("model", range(12, 24)),
        ("files", range(24, 36)),
        ("keras-steps", range(100, 103)),
    ],
)
def test_reports_match_the_truth(builder, seeds):
    assert_true_answers(builder, seeds)
