"""The graphs of live models. TensorFlow is imported only for a model that runs on it."""

from tb_varhide.capture.callback import GraphLogger
from tb_varhide.capture.graphs import log_model, model_graph

__all__ = ["GraphLogger", "log_model", "model_graph"]
