"""How a variable's values moved over the steps, from the histograms that its run has."""

from __future__ import annotations

import posixpath
import re
from typing import Any

import numpy as np
from tensorboard.data.provider import RunTagFilter
from tensorboard.plugins.distribution.compressor import compress_histogram

_MOST_STEPS = 60
_MOST_TAGS = 3
# The least, the median with one standard deviation of a normal distribution around it, and the most.
_BASIS_POINTS = (0, 1587, 5000, 8413, 10_000)
_ADDED_BY_KERAS = re.compile(r"([:_]0)?(/histogram)?$")


def histograms_of(provider: Any, context: Any, experiment: str, run: str, variable: str) -> list[Any]:
    """Keras's TensorBoard callback writes to `train` below the folder that it is given."""
    where = {"experiment_id": experiment, "plugin_name": "histograms"}
    runs = [run, posixpath.normpath(f"{run}/train")]
    listed = provider.list_tensors(context, **where, run_tag_filter=RunTagFilter(runs=runs))
    found = next(
        ((run, tags) for run in runs if (tags := tags_of(variable, list(listed.get(run, ()))))), None
    )
    if found is None:
        return []
    run, tags = found
    chosen = RunTagFilter(runs=[run], tags=tags)
    series = provider.read_tensors(context, **where, downsample=_MOST_STEPS, run_tag_filter=chosen)
    return [
        {"run": run, "tag": tag, "steps": [step for step in map(_spread, data) if step]}
        for tag, data in sorted(series.get(run, {}).items())
    ]


def tags_of(variable: str, tags: list[str]) -> list[str]:
    """`fc.weight` has the tag `fc/weight_0/histogram`, or failing that `weights/fc.weight` and its like."""
    name = _plain(variable)
    own = [tag for tag in tags if _plain(tag) == name]
    return (own or sorted(tag for tag in tags if _plain(tag).endswith(f"/{name}") and "/" in name))[
        :_MOST_TAGS
    ]


def _plain(name: str) -> str:
    return _ADDED_BY_KERAS.sub("", name).replace(".", "/")


def _spread(datum: Any) -> dict[str, Any] | None:
    """None for a histogram that is empty, or has values that JSON cannot hold."""
    if not (datum.numpy.size and np.isfinite(datum.numpy).all() and datum.numpy[:, 2].any()):
        return None
    values = [float(value) for _, value in compress_histogram(datum.numpy, _BASIS_POINTS)]
    return {"step": datum.step, "values": values}
