import pytest

from tb_varhide import VarhideError, assert_separate, assert_shared, inspect
from tests.support.graphs import LOGS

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
@pytest.mark.parametrize("claim", [assert_shared, assert_separate])
def test_what_the_graph_cannot_tell_is_neither_true_nor_false(claim, names, cause):
    with pytest.raises(VarhideError, match=cause):
        claim(GAN, *names)
