import pytest

from tests.oracle.trials import assert_true_answers


@pytest.mark.parametrize(
    ("builder", "seeds"),
    [
        ("reference", range(100, 200)),
        ("resource", range(200, 280)),
        ("keras", range(300, 350)),
        ("tf-keras", range(400, 440)),
        ("model", range(500, 520)),
        ("files", range(600, 640)),
        ("tf-keras-files", range(700, 720)),
    ],
)
def test_reports_match_the_truth(builder, seeds):
    assert_true_answers(builder, seeds)
