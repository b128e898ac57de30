"""The names and flags that a `.keras` file's numbered weights get, against each layer that Keras has."""

import contextlib
import inspect
import io
import zipfile

import h5py
import pytest

import tb_varhide

VECTOR, SEQUENCE, IMAGE, IDS = [(4,)], [(3, 4)], [(5, 5, 4)], [(3,)]
RANKS = {"1D": SEQUENCE, "2D": IMAGE, "3D": [(5, 5, 5, 4)]}
CONVOLUTIONS = ("Conv{}", "Conv{}Transpose", "SeparableConv{}", "LocallyConnected{}")

# Each is a class, its arguments and options, and the shapes of its inputs.
QUANTIZABLE = [
    ("Dense", (4,), {}, VECTOR),
    ("Dense", (4,), {"use_bias": False}, VECTOR),
    ("EinsumDense", ("ab,bc->ac", 4), {}, VECTOR),
    ("EinsumDense", ("ab,bc->ac", 4), {"bias_axes": "c"}, VECTOR),
    ("TernaryDense", (4,), {}, VECTOR),
    ("Embedding", (10, 4), {}, IDS),
    ("ReversibleEmbedding", (10, 4), {}, IDS),
    ("ReversibleEmbedding", (10, 4), {"tie_weights": False}, IDS),
    ("MultiHeadAttention", (2, 2), {}, SEQUENCE * 2),
    ("MultiHeadAttention", (2, 2), {"use_bias": False}, SEQUENCE * 2),
    ("GroupQueryAttention", (2, 2, 1), {}, SEQUENCE * 2),
]
LAYERS = [
    *QUANTIZABLE,
    *((name.format(rank), (2, 2), {}, shapes) for name in CONVOLUTIONS for rank, shapes in RANKS.items()),
    *((f"DepthwiseConv{rank}", (2,), {}, shapes) for rank, shapes in RANKS.items()),
    *((f"ConvLSTM{rank}", (2, 2), {}, [(2, *shapes[0])]) for rank, shapes in RANKS.items()),
    *((name, (2,), {}, SEQUENCE) for name in ("LSTM", "GRU", "SimpleRNN")),
    ("PReLU", (), {}, VECTOR),
    ("Attention", (), {"use_scale": True, "score_mode": "concat"}, SEQUENCE * 2),
    ("Attention", (), {"score_mode": "concat"}, SEQUENCE * 2),
    ("AdditiveAttention", (), {}, SEQUENCE * 2),
    ("BatchNormalization", (), {"center": False}, VECTOR),
    ("BatchNormalization", (), {"renorm": True}, VECTOR),
    ("LayerNormalization", (), {"scale": False}, VECTOR),
    ("LayerNormalization", (), {"rms_scaling": True, "scale": False}, VECTOR),
    ("GroupNormalization", (2,), {}, VECTOR),
    ("RMSNormalization", (), {}, VECTOR),
    ("Normalization", (), {}, VECTOR),
    ("STFTSpectrogram", (), {"frame_length": 4, "frame_step": 2, "window": None}, [(16, 1)]),
    ("STFTSpectrogram", (), {"frame_length": 4, "frame_step": 2, "window": None, "mode": "imag"}, [(16, 1)]),
]
# Keras's variables do not always have the name of the attribute that holds them.
ALSO_CALLED = {"zero_point": "kernel_zero", "depthwise_kernel": "kernel"}


def model_of(keras, cases):
    """Without the layers and options that this release lacks, or does not save."""
    inputs, outputs = [], []
    for number, (name, arguments, options, shapes) in enumerate(cases):
        kind = getattr(keras.layers, name, None)
        if kind and options.keys() <= set(
            inspect.getsource(kind).replace("=", " ").replace('"', " ").split()
        ):
            given = [keras.Input(shape, dtype="int32" if shapes is IDS else "float32") for shape in shapes]
            layer = kind(*arguments, **options, name=f"case{number}")
            if not options.keys() <= layer.get_config().keys():
                continue
            outputs.append(layer(given) if len(given) > 1 and not arguments else layer(*given))
            inputs += given
    return keras.Model(inputs, outputs)


def described(layer, name, shape, is_trainable):
    name = name.rpartition("/")[2].removesuffix(":0")
    return layer, ALSO_CALLED.get(name, name), list(shape), is_trainable


def assert_same_weights(model, path):
    model.save(str(path))
    trained = set(map(id, model.trainable_weights))
    live = [
        described(one.name, w.name, w.shape, id(w) in trained) for one in model.layers for w in one.weights
    ]
    read = [
        described(v["name"].partition("/")[0], v["name"].replace(".", "/"), v["shape"], v["trainable"])
        for v in tb_varhide.inspect(path).to_json()["variables"]
    ]
    assert sorted(read) == sorted(live)


@pytest.mark.filterwarnings("ignore")
def test_each_layer_with_weights(keras, tmp_path):
    assert_same_weights(model_of(keras, LAYERS), tmp_path / "model.keras")


def test_no_layer_that_makes_weights_is_left_out():
    keras = pytest.importorskip("keras", minversion="3.16")
    tried = {getattr(keras.layers, case[0], None) for case in LAYERS}
    classes = {kind for kind in vars(keras.layers).values() if inspect.isclass(kind)}
    making = {kind for kind in classes - tried if "self.add_weight(" in inspect.getsource(kind)}
    # Cells are tried within their layers, and the others hold foreign code or are tried with what they wrap.
    assert {kind.__name__.removesuffix("Cell") for kind in making} <= {
        *("RNN", "LSTM", "GRU", "SimpleRNN", "SpectralNormalization", "Layer", "JaxLayer", "Discretization")
    }


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("mode", ["int8", "int4", "float8", "ternary"])
def test_quantized_layers(tmp_path, mode):
    keras = pytest.importorskip("keras", minversion="3.16")
    model = model_of(keras, QUANTIZABLE)
    with contextlib.redirect_stdout(io.StringIO()):
        model.quantize(mode)
    assert_same_weights(model, tmp_path / "model.keras")


def test_weights_that_a_class_is_not_known_to_have_are_unknown(keras, tmp_path):
    keras.Sequential([keras.Input((4,)), keras.layers.Dense(2, name="fc")]).save(
        str(tmp_path / "model.keras")
    )
    with zipfile.ZipFile(tmp_path / "model.keras") as archive:
        archive.extractall(tmp_path / "model")
    with h5py.File(tmp_path / "model/model.weights.h5", "a") as file:
        names = []
        file.visit(names.append)
        file[next(name for name in names if name.endswith("vars/1"))].parent["2"] = [1.0, 2.0]
    facts = tb_varhide.inspect(tmp_path / "model").to_json()
    assert [(v["name"], v["trainable"]) for v in facts["variables"]] == [
        (f"fc/weight_{n}", None) for n in range(3)
    ]
    assert facts["totals"]["trainable_parameters"] is None
