import pytest

from tests.oracle.trials import assert_true_answers


@pytest.mark.parametrize(
    ("builder", "seeds"),
    [
        ("reference", range(100, 200)),
        ("resource", range(200, 280)),
        ("keras", range(300, 325)),
        ("tf-keras", range(400, 420)),
        ("fit", range(440, 450)),
        ("tf-keras-fit", range(450, 456)),
        ("model", range(500, 520)),
        ("files", range(600, 625)),
        ("tf-keras-files", [*range(700, 712), 3941]),
        ("keras-steps", [*range(103, 108), 50044]),
        ("tf-keras-steps", range(114, 119)),
    ],
)
def test_reports_match_the_truth(builder, seeds):
    assert_true_answers(builder, seeds)
