import pytest

from tb_varhide import VarhideError, assert_overlap, assert_separate, assert_shared, inspect
from tests.support.graphs import LOGS, sketch

GAN = LOGS / "tf1.15/gan_ref_variables"


def test_true_claims():
    report = inspect(GAN)
    assert_shared(report, "discriminator", "discriminator_1")
    assert_shared(report, "discriminator/call_1/fc0", "discriminator/call_2/fc0")
    assert_separate(report, "generator", "discriminator_1")
    assert_shared(LOGS / "tf1.15/towers", "tower_0", "tower_1", "tower_3")
    assert_shared(LOGS / "tf1.15/sonnet_chained", "main_module", "main_module_2")
    assert_shared(LOGS / "keras3/siamese_batchnorm_step", "encoder", "encoder_1")
    assert_shared(LOGS / "keras3/generator_twice_fit", "generator", "generator_1")
    assert_shared(LOGS / "keras2/siamese_lstm_traced", "encoder")


def test_false_claims_name_the_variables():
    with pytest.raises(AssertionError, match="generator/fc0/kernel is used only by generator"):
        assert_shared(GAN, "generator", "discriminator")
    with pytest.raises(AssertionError, match="embed/W is used by embed and softmax"):
        assert_separate(LOGS / "tf1.15/tied_weights", "embed", "hidden", "softmax")
    with pytest.raises(AssertionError, match="generator/fc0/kernel is used only once"):
        assert_shared(GAN, "generator")


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["discriminater", "generator"], "no scope 'discriminater'; did you mean 'discriminator'"),
        (["loss", "generator"], "'loss' uses no variables"),
        (["fc0", "generator"], "'fc0' could be"),
        (["generator", "generator"], "different scopes"),
    ],
)
@pytest.mark.parametrize("claim", [assert_shared, assert_separate, assert_overlap])
def test_what_the_graph_cannot_tell_is_neither_true_nor_false(claim, names, cause):
    with pytest.raises(VarhideError, match=cause):
        claim(GAN, *names)


def test_a_tie_overlaps_without_being_shared():
    tied = inspect(
        sketch("""
            x Placeholder
            embed/table VariableV2
            head/bias VariableV2
            other/w VariableV2
            embed/rows GatherV2 embed/table x
            head/scores MatMul embed/rows embed/table
            head/sum BiasAdd head/scores head/bias
            other/product MatMul head/sum other/w
        """)
    )
    assert_overlap(tied, "embed", "head")
    with pytest.raises(AssertionError, match="head/bias is used only by head"):
        assert_shared(tied, "embed", "head")
    with pytest.raises(AssertionError, match="embed and other have no weight in common"):
        assert_overlap(tied, "embed", "other")


@pytest.mark.parametrize(
    ("run", "names"),
    [
        ("tf1.15/sonnet_once", ["main_module", "main_module_1"]),
        ("tf1.15/gan_ref_variables", ["discriminator_1", "discriminator/call_2"]),
        ("keras3/siamese_batchnorm_traced", ["encoder", "functional_1/encoder"]),
        ("keras3/generators_distinct_traced", ["generator_1", "functional/generator_1"]),
    ],
)
@pytest.mark.parametrize("claim", [assert_shared, assert_overlap])
def test_two_names_of_one_thing_never_pass(claim, run, names):
    with pytest.raises(VarhideError, match="both name"):
        claim(LOGS / run, *names)


def test_a_name_of_two_things_lists_both():
    """The ops of `fc_1` run in the scope `fc_2`, and another layer's variables are named after that."""
    graph = sketch("""
        x Placeholder
        fc_1/kernel VariableV2
        fc_2/kernel VariableV2
        fc_2/MatMul MatMul x fc_1/kernel
        fc_3/MatMul MatMul fc_2/MatMul fc_2/kernel
    """)
    with pytest.raises(VarhideError, match="the module 'fc_2' and the scope 'fc_2'"):
        assert_separate(graph, "fc_1", "fc_2")
