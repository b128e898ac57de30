import errno
import os

import pytest
import tensorflow as tf

import tb_varhide
from tb_varhide import VarhideError
from tests.support.answers import report, verdict

SPEC = tf.TensorSpec((2, 4))


class Linear(tf.Module):
    def __init__(self):
        super().__init__()
        self.w = tf.Variable(tf.eye(4))

    def __call__(self, x):
        return x @ self.w


def test_a_full_disk_leaves_no_half_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(VarhideError, match="No space left"):
        tb_varhide.log_model(Linear(), tmp_path, SPEC)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("scheme", ["file", "ram"])
def test_what_was_written_to_a_url_is_read_from_it(scheme, tmp_path):
    model, url = Linear(), f"{scheme}://{tmp_path if scheme == 'file' else tmp_path.name}"
    tb_varhide.log_model(model, f"{url}/run", SPEC)
    assert report(url) == report(f"{url}/run") == report(model, SPEC)
    with pytest.raises(VarhideError, match="nowhere"):
        report(f"{url}/nowhere")


def test_a_module_under_two_attributes_goes_by_either():
    class Twins(tf.Module):
        def __init__(self):
            super().__init__()
            self.left = self.right = Linear()

        def __call__(self, x):
            return self.left(x) - self.right(-x)

    assert verdict("shared", Twins(), "twins/left", "twins/right", example_inputs=SPEC) == "holds"


def test_plain_jax_is_told_that_it_is_not_supported():
    jnp = pytest.importorskip("jax.numpy")
    with pytest.raises(VarhideError, match="plain JAX are not supported"):
        tb_varhide.inspect(lambda weights, x: jnp.dot(x, weights), (jnp.ones((4, 4)), jnp.ones(4)))
