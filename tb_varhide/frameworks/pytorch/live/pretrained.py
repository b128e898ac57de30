"""The model that a transformers config describes, built on `meta` by the installed transformers.

Only the library's own classes are used, the network is off, and no weight is loaded.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import huggingface_hub.constants
import torch
import transformers

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.checkpoints.graph import checkpoint_graph
from tb_varhide.frameworks.checkpoints.tensors import Checkpoint, differ
from tb_varhide.frameworks.live.patching import replaced
from tb_varhide.frameworks.live.subjects import Subject, explained
from tb_varhide.frameworks.pytorch.live.attempts import record
from tb_varhide.frameworks.pytorch.live.loading import Loading, as_loaded
from tb_varhide.frameworks.pytorch.live.state_dicts import checkpoint_of
from tb_varhide.model.recording import read_recording, state_recording
from tb_varhide.model.stored import ModelGraph

# These choose code or weights from elsewhere: a kernel from the hub, a backbone's checkpoint, a quantizer.
_FETCHING = ("auto_map", "attn_implementation", "experts_implementation", "quantization_config")
_BY_CONFIG = "The model was built from its config, with no weights loaded."


def pretrained_graph(config: dict[str, Any], checkpoint: Checkpoint | None) -> ModelGraph:
    """Raises VarhideError if the installed transformers cannot build the model."""
    with _quiet_and_offline(), torch.random.fork_rng(devices=[]):
        model = _built(config)
        loading = Loading() if checkpoint is None else _compared(model, config, checkpoint)
        try:
            graph = record([Subject(model)]).graph
        except VarhideError as error:
            note = f"Only the weights are shown, since the model does not run without values: {error}"
            graph = checkpoint_graph(Checkpoint(checkpoint_of(model.state_dict()).tensors, [note]))
    recording = read_recording(graph.graph_def)
    assert recording is not None
    notes = (*recording.notes, _BY_CONFIG, *loading.notes)
    state_recording(graph.graph_def, replace(recording, notes=notes, misfit=loading.misfit))
    return graph


def _built(given: dict[str, Any]) -> Any:
    model_type, release = given["model_type"], f"transformers {transformers.__version__}"
    named = [name for name in given.get("architectures") or () if isinstance(name, str)]
    kinds: list[Any] = [
        kind for kind in (getattr(transformers, name, None) for name in named) if _is_model_class(kind)
    ]
    if given.get("auto_map") and not (kinds and model_type in transformers.CONFIG_MAPPING):
        raise VarhideError("the model has code of its own, which is never run")
    if model_type not in transformers.CONFIG_MAPPING:
        raise VarhideError(f"{release} does not know the model type {model_type!r}")
    if named and not kinds:
        raise VarhideError(f"{release} has no class {named[0]!r}")
    with explained(f"{release} cannot build the model"), torch.device("meta"):
        config = transformers.CONFIG_MAPPING[model_type].from_dict(_without_fetching(given))
        build = (
            kinds[0]._from_config
            if kinds
            else partial(transformers.AutoModel.from_config, trust_remote_code=False)
        )
        model = build(config).eval()
        if given.get("tie_word_embeddings") is False and getattr(config, "tie_word_embeddings", False):
            # T5's config class overrules the file, and leaves it to the weights to part the two again.
            model.config.tie_word_embeddings = False
            if (head := model.get_output_embeddings()) is not None:
                _untie(head, "weight")
    return model


def _untie(module: torch.nn.Module, name: str) -> None:
    setattr(module, name, torch.nn.Parameter(torch.empty_like(getattr(module, name))))


def _is_model_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, transformers.PreTrainedModel)


def _without_fetching(config: dict[str, Any]) -> dict[str, Any]:
    """A key that starts with `_` would set one of the config's inner attributes."""
    kept = {key: value for key, value in config.items() if key not in _FETCHING and not key.startswith("_")}
    kept |= {key: False for key in ["use_pretrained_backbone"] if key in kept}
    return {
        key: _without_fetching(value) if isinstance(value, dict) else value for key, value in kept.items()
    }


def _compared(model: Any, config: dict[str, Any], checkpoint: Checkpoint) -> Loading:
    """Also parts the ties that the weights do not keep, as loading them would."""
    if "quantization_config" in config:
        return Loading(notes=["The weights are quantized, and so are not compared with it."])
    try:
        loading = as_loaded(model, checkpoint)
    except (ImportError, AttributeError, TypeError):  # it keeps no promise on how it renames what it loads
        return Loading(notes=[f"With transformers {transformers.__version__}, the weights are not compared."])
    first_stored: dict[int, str] = {}
    for name, weight in list(model.named_parameters(remove_duplicate=False)):
        if name in loading.tensors and differ(
            loading.tensors[name], loading.tensors[first_stored.setdefault(id(weight), name)]
        ):
            holder, _, attribute = name.rpartition(".")
            _untie(model.get_submodule(holder), attribute)
    return loading


@contextmanager
def _quiet_and_offline() -> Iterator[None]:
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        with warnings.catch_warnings(), replaced(huggingface_hub.constants, "HF_HUB_OFFLINE", True):
            warnings.simplefilter("ignore")
            yield
    finally:
        transformers.logging.set_verbosity(verbosity)
