"""Names, optimizers and Python state of live Keras models."""

import collections
from xml.etree import ElementTree

import numpy as np
import pytest

import tb_varhide
from tb_varhide import VarhideError
from tb_varhide.capture import model_graph
from tests.support.answers import calls, report, verdict

X = np.ones((2, 4), "float32")


@pytest.mark.parametrize("names", [("编码器", "解码器"), ("décodeur", "tête"), ("my enc", "my_enc")])
def test_a_layer_keeps_its_name(keras, names):
    first, second = keras.layers.Dense(4, name=names[0]), keras.layers.SimpleRNN(4, name=names[1])
    x = keras.Input([3, 4], name="entrée")
    try:
        model = keras.Model(x, second(first(first(x))))
    except ValueError:
        pytest.skip("this Keras refuses the name")
    seen = tb_varhide.inspect(model)
    assert [calls(seen.to_json(), name) for name in names] == [2, 1]
    assert verdict("separate", seen, *names) == "holds" and verdict("shared", seen, names[1]) == "fails"
    drawn = "".join(ElementTree.fromstring(tb_varhide.draw(model).svg).itertext())
    assert all(name in drawn for name in (*names, "entrée"))


def test_a_failure_names_the_layer_and_its_input(keras):
    class Net(keras.Model):
        def __init__(self):
            super().__init__(name="net")
            self.widen, self.decide = (
                keras.layers.Dense(6, name="widen"),
                keras.layers.Dense(2, name="decide"),
            )
            self.decide(np.ones((1, 5), "float32"))

        def call(self, x):
            return self.decide(self.widen(x))

    with pytest.raises(VarhideError, match=r"in 'net/decide' \(Dense\), on an input of shape 2x6"):
        model_graph(Net(), X)
    with pytest.warns(UserWarning, match="drawn only up to where it fails.*decide"):
        drawn = tb_varhide.draw(Net(), None, X, partial=True).svg
    assert all(word in drawn for word in ("widen", "decide", "fails"))


def test_what_a_layer_counts_in_python_is_as_it_was(keras, tmp_path):
    class Counting(keras.layers.Layer):
        def __init__(self):
            super().__init__()
            self.steps, self.sizes, self.seen = 0, [], collections.Counter(b=3)

        def call(self, x):
            self.steps += 1
            self.sizes.append(4)
            self.seen["a"] = self.seen.get("a", 0) + 1
            return x * float(self.steps)

    layer = Counting()
    layer(X)
    before = layer.steps, list(layer.sizes), dict(layer.seen)
    model_graph(layer, X)
    assert (layer.steps, list(layer.sizes), dict(layer.seen)) == before
    if keras.__version__.startswith("2."):
        pytest.importorskip("tensorflow").train.Checkpoint(layer=layer).save(str(tmp_path / "saved"))


def test_a_dict_is_keywords_where_it_fits_no_other_way(keras):
    layer = keras.layers.Dense(2, name="fc")
    layer(X)
    assert calls(report(lambda left, right: layer(left) - layer(right), {"right": X, "left": X}), "fc") == 2
