"""A search of many names at once finds what a search of each alone finds."""

import random

import pytest
import regex

from tb_varhide.view.patterns import Query, Texts

PIECES = [*"aab_/1.|^$?+", ".*", ".*", ".+", ".*?", r"\d", r"\.", r"\|", "[.*]", "[a|]", "(a.*b|1)", "a{2}"]


def is_found(text, name):
    try:
        return text.lower() in name.lower() or regex.search(text, name, regex.IGNORECASE)
    except regex.error:
        return False


@pytest.mark.parametrize("seed", range(4))
def test_random_expressions(seed):
    dice = random.Random(seed)
    for _ in range(500):
        text = "".join(dice.choices(PIECES, k=dice.randint(1, 5)))
        names = ["".join(dice.choices("aAb_/1.|*", k=dice.randint(1, 6))) for _ in range(dice.randint(1, 8))]
        expected = [line for line, name in enumerate(names) if is_found(text, name)]
        assert list(Query(text).matches(Texts(names))) == expected, (text, names)


def test_chosen_names_are_found_in_every_block():
    names = [f"step_{number}/{'Tanh' if number % 3_000 == 0 else 'Tanh_grad'}" for number in range(10_000)]
    even = Texts(names, range(0, len(names), 2))
    found = [even[line] for line in Query("step.*/tanh$|_9998/").matches(even)]
    assert found == [*(f"step_{number}/Tanh" for number in (0, 3_000, 6_000, 9_000)), "step_9998/Tanh_grad"]
