from pathlib import Path

import pytest
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef

from tb_varhide.errors import VarhideError
from tb_varhide.event_files import framed
from tb_varhide.sources import open_bytes


@pytest.fixture(scope="session")
def logs():
    return Path(__file__).parent.parent / "fixtures" / "graphs"


@pytest.fixture
def meta_graph(logs):
    return MetaGraphDef.FromString((logs / "tf1.15" / "synchronization.meta").read_bytes())


@pytest.fixture
def small_graph(meta_graph):
    return meta_graph.graph_def


@pytest.fixture(scope="session")
def event_file(logs):
    """The one event file below a fixture folder."""

    def find(folder):
        (file,) = (logs / folder).rglob("*tfevents*")
        return file

    return find


@pytest.fixture(scope="session")
def event_record():
    return lambda **fields: framed(Event(**fields).SerializeToString())


@pytest.fixture(scope="session")
def summary_record(event_record):
    def record(plugin, tag, data, step=0, wall_time=0):
        value = {"tag": tag, "tensor": {"dtype": "DT_STRING", "string_val": [data]}}
        if plugin:
            value["metadata"] = {"plugin_data": {"plugin_name": plugin, "content": b"1"}}
        return event_record(step=step, wall_time=wall_time, summary={"value": [value]})

    return record


@pytest.fixture(scope="session")
def read():
    """The default graph of some bytes, which must open without a warning."""
    return lambda data, **options: open_bytes(data, "input", warn=pytest.fail, **options).select().load()


@pytest.fixture(scope="session")
def refusal(read):
    """The message with which some bytes are refused, which must be one short line that names them."""

    def message(data, **options):
        with pytest.raises(VarhideError) as caught:
            read(data, **options)
        text = str(caught.value)
        assert text.startswith("input") and text.isprintable() and len(text) < 300
        return text

    return message
