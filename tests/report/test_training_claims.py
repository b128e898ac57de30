"""Claims about what trains, names for many weights, and findings that are allowed."""

import warnings

import pytest
import tensorflow.compat.v1 as v1

import tb_varhide
from tb_varhide.alarms import warn_of_findings
from tb_varhide.api import load_graph
from tests.support.answers import verdict
from tests.support.graph_mode import layer, rows
from tests.support.graphs import LOGS

# Its one optimizer, Adam, is given only the discriminator's variables.
GAN = LOGS / "tf1.15/gan_ref_variables"


@pytest.mark.parametrize(
    ("names", "by", "expected"),
    [
        (["discriminator"], None, "holds"),
        (["discriminator"], "Adam", "holds"),
        (["discriminator/fc*"], None, "holds"),
        (["discriminator/fc0"], None, "fails"),
        (["discriminator", "generator"], None, "fails"),
        (["generator"], None, "fails"),
        ([], None, "fails"),
        (["discriminator"], "SGD", "cannot tell"),
        (["critic"], None, "cannot tell"),
        (["critic*"], None, "cannot tell"),
    ],
)
def test_just_those_weights_train(names, by, expected):
    assert verdict("trains", GAN, *names, by=by) == expected


def test_with_no_step_it_cannot_tell():
    with pytest.raises(tb_varhide.VarhideError, match="no training step"):
        tb_varhide.assert_trains(LOGS / "tf1.15/tied_weights")


def test_a_failure_gives_both_sides_and_the_cause():
    with pytest.raises(AssertionError) as failure:
        tb_varhide.assert_trains(GAN, "generator")
    assert str(failure.value).splitlines()[1:] == [
        "  generator does not train: no optimizer writes it",
        "  discriminator trains too",
    ]


def test_each_optimizer_is_held_to_its_own_weights(meta):
    loss = v1.reduce_mean(layer(layer(rows(), 3, "maker"), 1, "judge"))
    v1.train.AdamOptimizer(name="for_judge").minimize(loss, var_list=v1.trainable_variables("judge"))
    v1.train.AdamOptimizer(name="for_maker").minimize(loss)
    seen = tb_varhide.inspect(meta())
    assert verdict("trains", seen) == verdict("trains", seen, "judge", by="for_judge") == "holds"
    assert verdict("trains", seen, "maker", by="for_maker") == "fails"


@pytest.mark.parametrize(
    ("trained", "pattern"),
    [
        (r".*/[qv]_proj", "layers/*/{q,v}_proj: 96 (67%)"),
        (r".*/[123]/k_proj", "layers/{1..3}/k_proj: 36 (25%)"),
        (r".*/[02]/", "layers/{0,2}: 72 (50%)"),
        (r".*/b$", "layers/*/{k,q,v}_proj/b: 36 (25%)"),
    ],
)
def test_the_opening_names_what_trains_as_a_claim_can(meta, trained, pattern):
    x = rows()
    for block in range(4):
        x = sum(layer(x, 3, f"wrapper/model/layers/{block}/{part}_proj") for part in "qkv")
    weights = v1.trainable_variables(trained.replace("$", ":"))
    v1.train.GradientDescentOptimizer(0.1).minimize(v1.reduce_mean(x), var_list=weights)
    seen = tb_varhide.inspect(meta())
    assert seen.text().splitlines()[1] == f"  {pattern}, by GradientDescent"
    tb_varhide.assert_trains(seen, pattern.partition(":")[0])


@pytest.mark.parametrize(
    ("allow", "left"),
    [
        ("generator", 0),
        (["never_updated"], 0),
        (["never_updated:generator"], 0),
        (["unused:generator", "discriminator"], 1),
        (["generator/fc0"], 1),
    ],
)
def test_a_finding_is_allowed_by_its_kind_or_by_all_that_it_is_about(allow, left):
    seen = tb_varhide.inspect(GAN, allow=allow)
    assert len(seen.to_json()["findings"]) == left
    assert seen.text().endswith("No findings, beside 1 allowed.") == (not left)


def test_a_misspelt_name_allows_nothing():
    with pytest.raises(tb_varhide.VarhideError, match="did you mean 'generator'"):
        tb_varhide.inspect(GAN, allow=["generater"])


def test_a_recorder_warns_once_or_raises():
    graph = load_graph(GAN)
    with pytest.warns(UserWarning, match="no optimizer writes generator") as caught:
        warn_of_findings(graph, "watch")
    assert sum("finding" in str(warning.message) for warning in caught) == 1
    with pytest.raises(tb_varhide.VarhideError, match=r"allow=\['generator'\]"):
        warn_of_findings(graph, "watch", strict=True)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warn_of_findings(graph, "watch", ["generator"], strict=True)
