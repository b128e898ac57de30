"""Runnable models whose sharing is known. `python -m demo_models OUTDIR` logs one run for each."""

from demo_models import graph_mode, keras_models
from demo_models.example import DemoModel, Sharing

__all__ = ["MODELS", "DemoModel", "Sharing"]

MODELS: dict[str, DemoModel] = {
    make.__name__: DemoModel(make.__doc__ or "", make)
    for make in (
        keras_models.sequential_shared,
        keras_models.generator_twice,
        keras_models.generators_distinct,
        keras_models.generator_subclassed,
        keras_models.gan,
        keras_models.tied_embeddings,
        keras_models.unrolled_rnn,
        keras_models.forgotten_reuse,
        keras_models.does_not_train,
        keras_models.mlp,
        keras_models.round_trip,
        graph_mode.main_module,
        graph_mode.towers,
        graph_mode.forgotten_variable,
    )
}
