"""Fuzz the readers and `restore` with atheris.

    python fuzz/readers.py files|events|text|restore [CORPUS_FOLDER] -max_total_time=60

files    any bytes open or give a one-line VarhideError, and a graph that opens survives being printed
events   the same for one event record, which is framed here so that its checksums hold
text     the fast text parser and text_format give the same message, or refuse the same line
restore  a damaged rewritten graph is restored or gives a VarhideError
"""

import contextlib
import gzip
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["tb_varhide"]):
    from tb_varhide import restore, rewrite
    from tb_varhide.errors import VarhideError
    from tb_varhide.event_files import framed
    from tb_varhide.frameworks.keras import files  # noqa: F401 (it is imported late)
    from tb_varhide.sources import open_bytes, open_source, text
    from tb_varhide.sources.records import read_records
    from tb_varhide.sources.writing import graph_text

from google.protobuf import text_format
from google.protobuf.message import DecodeError
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef

FIXTURES = Path(__file__).parent.parent / "tests" / "fixtures" / "graphs"
MAX_SEED_BYTES = 50_000


def ignore(message: str) -> None:
    assert message.isprintable(), message


def check_file(data: bytes) -> None:
    try:
        graphs = [entry.load().graph_def for entry in open_bytes(data, "input", warn=ignore).graphs(".")]
    except VarhideError as error:
        assert str(error).startswith("input") and str(error).isprintable(), error
        return
    for graph in graphs[:1]:
        losses: list[str] = []
        printed = graph_text(graph, warn=losses.append).decode()
        parsed = text.parse(printed, GraphDef, ignore)
        assert losses or graph_text(parsed).decode() == printed


def check_event(data: bytes) -> None:
    check_file(framed(data))


def check_text(data: bytes) -> None:
    content = data.decode(errors="ignore")
    warnings: list[str] = []
    try:
        ours = text.parse(content, GraphDef, warnings.append).SerializeToString(deterministic=True)
    except VarhideError as error:
        ours = str(error)
    theirs = reference(content, allow_unknown_field=False)
    drops_fields = isinstance(theirs, Exception) and "has no field named" in str(theirs)
    if drops_fields:
        theirs = reference(content, allow_unknown_field=True)
    if isinstance(theirs, bytes):
        assert (ours == theirs and bool(warnings) == drops_fields) or "nested" in str(ours), (ours, theirs)
    else:
        line = theirs.GetLine() if isinstance(theirs, text_format.ParseError) else None
        assert isinstance(ours, str), theirs
        assert line is None or ours.startswith((f"line {line},", f"line {line}:")) or "nested" in ours, ours


def check_restore(data: bytes) -> None:
    with contextlib.suppress(DecodeError, VarhideError):
        restore(GraphDef.FromString(data))


def reference(content: str, allow_unknown_field: bool) -> bytes | Exception:
    try:
        graph = text_format.Parse(content, GraphDef(), allow_unknown_field=allow_unknown_field)
    except Exception as error:
        return error
    return bytes(graph.SerializeToString(deterministic=True))


def text_seeds() -> Iterator[bytes]:
    graph = open_source(FIXTURES / "tf1.15" / "synchronization.meta").select().load().graph_def
    for start in range(0, len(graph.node), 2):
        yield graph_text(GraphDef(node=graph.node[start : start + 2], versions=graph.versions))


def rewritten_seeds() -> Iterator[bytes]:
    logs = open_source(FIXTURES)
    for run in logs.runs():
        yield rewrite(logs.select(run).load().graph_def).SerializeToString()


def event_seeds() -> Iterator[bytes]:
    for file in FIXTURES.rglob("*tfevents*"):
        with file.open("rb") as stream:
            yield from (record for _, record in read_records(stream, ignore))


def file_seeds() -> Iterator[bytes]:
    yield from (file.read_bytes() for file in FIXTURES.rglob("*") if file.is_file())
    meta_graph = MetaGraphDef.FromString((FIXTURES / "tf1.15" / "synchronization.meta").read_bytes())
    yield text_format.MessageToBytes(meta_graph)
    yield meta_graph.graph_def.SerializeToString()
    for seed in text_seeds():
        yield from (seed, gzip.compress(seed), seed.decode().encode("utf-16"))


TARGETS = {
    "files": (check_file, file_seeds),
    "events": (check_event, event_seeds),
    "text": (check_text, text_seeds),
    "restore": (check_restore, rewritten_seeds),
}


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(__doc__)
    check, seeds = TARGETS[sys.argv[1]]
    folder = Path(tempfile.mkdtemp(prefix="tb-varhide-fuzz-"))
    for index, seed in enumerate(seeds()):
        if len(seed) <= MAX_SEED_BYTES:
            (folder / str(index)).write_bytes(seed)
    atheris.Setup([sys.argv[0], *sys.argv[2:], str(folder)], check)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
