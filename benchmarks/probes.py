"""Programs that are each measured in a process of their own. The timed ones print their seconds.

Each imports only what it needs, as a lone script would.
"""

from __future__ import annotations

import sys
import time
from pathlib import Path


def walk(source: str, destination: str) -> None:
    """The least that any rewrite does: parse, find the node behind each input, and serialize."""
    from tensorboard.compat.proto.graph_pb2 import GraphDef

    graph = GraphDef.FromString(Path(source).read_bytes())
    positions = {node.name: position for position, node in enumerate(graph.node)}
    for node in graph.node:
        for text in node.input:
            if text.lstrip("^").partition(":")[0] not in positions:
                raise ValueError(f"{node.name} has the dangling input {text}")
    Path(destination).write_bytes(graph.SerializeToString())


def parse_text(source: str) -> None:
    from google.protobuf import text_format
    from tensorboard.compat.proto.graph_pb2 import GraphDef

    text = Path(source).read_text(encoding="utf-8")
    start = time.perf_counter()
    text_format.Parse(text, GraphDef())
    print(time.perf_counter() - start)


def diff(old: str, new: str) -> None:
    import tb_varhide

    compare = tb_varhide.diff  # imports it
    start = time.perf_counter()
    lines = str(compare(old, new)).splitlines()
    print(time.perf_counter() - start)
    if sorted(line[0] for line in lines if line[0] in "+-~") != ["+", "~"]:
        raise ValueError(f"not the two edits that were made: {lines}")


def load_plugin() -> None:
    """All that TensorBoard asks of the plugin while it starts, once its own modules are loaded."""
    from importlib.metadata import entry_points

    from tensorboard import default, program  # noqa: F401
    from tensorboard.plugins.base_plugin import TBContext

    (entry_point,) = entry_points(group="tensorboard_plugins", name="varhide")
    start = time.perf_counter()
    plugin = entry_point.load()().load(TBContext())
    plugin.get_plugin_apps()
    plugin.frontend_metadata()
    plugin.is_active()
    print(time.perf_counter() - start)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
