"""What a layer's class tells of it, where only a description of the layer is at hand."""

from __future__ import annotations

import re
from enum import Enum, auto

from tb_varhide.model.names import stem

INPUT_LAYER = "InputLayer"


class Nature(Enum):
    WEIGHTLESS = auto()
    WEIGHTED = auto()  # Keras's own: it uses the weights that it holds, and no others
    FUNCTION = auto()  # holds no weights, but its code may call any layer
    SUBCLASSED = auto()

    @property
    def may_hold_weights(self) -> bool:
        return self in (Nature.WEIGHTED, Nature.SUBCLASSED)

    @property
    def why_blind(self) -> str | None:
        return _WHY_BLIND.get(self)


_WHY_BLIND = {
    Nature.FUNCTION: "it runs a Python function, and a layer graph does not show what that calls",
    Nature.SUBCLASSED: "it is subclassed, and a layer graph does not show which layers and weights it uses",
}

_WEIGHTED = re.compile(
    r"(Einsum)?Dense|(Reversible)?Embedding|(Separable|Depthwise)?Conv(olution)?[123]D(Transpose)?"
    r"|LocallyConnected[12]D|(CuDNN)?(LSTM|GRU|SimpleRNN)(Cell)?|ConvLSTM[123]D(Cell)?|PReLU"
    r"|(Batch|SyncBatch|Layer|Group|RMS|Spectral|)Normalization(V[12])?"
    r"|(MultiHead|GroupQuery|GroupedQuery|Additive|)Attention|TimeDistributed|Bidirectional|RNN"
    r"|StackedRNNCells|Pipeline"
)
_WEIGHTLESS = re.compile(
    r"InputLayer|Activation|(Leaky|Thresholded)?ReLU|ELU|Softmax|ActivityRegularization|Identity|Masking"
    r"|Flatten|Reshape|Permute|RepeatVector|(Cropping|UpSampling|ZeroPadding)[123]D|UnitNormalization"
    r"|(Global|Adaptive)?(Max|Average|Avg)Pool(ing)?[123]D|(Alpha|Gaussian)?Dropout|SpatialDropout[123]D"
    r"|GaussianNoise|Add|Subtract|Multiply|Average|Maximum|Minimum|Concatenate|Dot|Merge"
    r"|Rescaling|Resizing|CenterCrop|CategoryEncoding|Discretization|Hashing|HashedCrossing"
    r"|(String|Integer)Lookup|TextVectorization"
    r"|Random(Brightness|Contrast|Crop|Flip|Height|Rotation|Translation|Width|Zoom)"
    r"|TFOpLambda|SlicingOpLambda|TensorFlowOpLayer|InstanceMethod|InstanceProperty|ClassMethod"
    r"|AddLoss|AddMetric"
)
_OWN_MODULE = re.compile(r"(tf_)?keras(_core)?(\.|$)")
_WEIGHTLESS_MODULE = re.compile(r"\.(ops|preprocessing)(\.|$)")
_FOREIGN_CODE = frozenset(
    {"TorchModuleWrapper", "JaxLayer", "FlaxLayer", "TFSMLayer", "Layer", "Model", "Wrapper", "FeatureSpace"}
)


def nature_of(class_name: str, module: str | None, name: str, *, has_trainable: bool) -> Nature:
    """`module` is the class's, which Keras states from 2.13 on. `has_trainable`: the config has that key."""
    if class_name in _FOREIGN_CODE or (module is not None and not _OWN_MODULE.match(module)):
        return Nature.SUBCLASSED
    if class_name == "Lambda":
        return Nature.FUNCTION
    if _WEIGHTED.fullmatch(class_name):
        return Nature.WEIGHTED
    if _WEIGHTLESS.fullmatch(class_name):
        return Nature.WEIGHTLESS
    if module is not None:
        return Nature.WEIGHTLESS if _WEIGHTLESS_MODULE.search(module) else Nature.WEIGHTED
    # An operation of Keras 3 cannot be frozen, and is always named after its class.
    is_operation = not has_trainable and stem(name).replace("_", "") == class_name.lower()
    return Nature.WEIGHTLESS if is_operation else Nature.SUBCLASSED


def maybe_same_as(other: str) -> str:
    """Why a layer is a blind spot if another has its name and config."""
    return f"it has the name and config of {other}, and the file does not say whether they are one or a copy"
