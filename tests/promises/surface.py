"""All that a program can depend on, as a set of lines. A later release has every line of an earlier one.

This runs under every release, so it asks only what a program could ask.
"""

import inspect
import json
import shutil
import tempfile
from argparse import _SubParsersAction
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import urlopen

from tensorboard.compat.proto.graph_pb2 import GraphDef

import tb_varhide
from tb_varhide.capture import model_graph
from tb_varhide.cli.parser import build_parser
from tests.browser.server import tensorboard

# With these, every list in the answers has an item: there is a finding, a borrowing and a stack.
EXAMPLES = Path(__file__).parents[2] / "tb_varhide/examples"
RUNS = {"mistake": "forgotten_reuse", "series": "sequential_shared", "borrowing": "tied_embeddings"}


def surface(logs):
    with tempfile.TemporaryDirectory() as scratch:
        logdir = shutil.copytree(logs, Path(scratch, "logs"))
        for run, example in RUNS.items():
            shutil.copytree(EXAMPLES / example, logdir / run)
        return {*python_lines(logdir), *command_lines(), *report_lines(logdir), *route_lines(logdir)}


def python_lines(logdir):
    report = tb_varhide.inspect(logdir / "siamese")
    public = {name: getattr(tb_varhide, name) for name in tb_varhide.__all__}
    yield f"python VarhideError is a ValueError: {issubclass(public.pop('VarhideError'), ValueError)}"
    public |= {
        "capture.model_graph": model_graph,
        "report.text": report.text,
        "report.to_json": report.to_json,
    }
    for name, function in public.items():
        parameters = inspect.signature(function).parameters.values()
        required = sum(each.default is each.empty and each.kind < each.VAR_POSITIONAL for each in parameters)
        yield from (f"python {name} can be called with {count} arguments" for count in range(required, 3))
        for position, each in enumerate(parameters):
            if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
                yield f"python {name} takes the keyword {each.name}"
            if each.kind <= each.POSITIONAL_OR_KEYWORD:
                yield f"python {name} takes {each.name} at position {position}"
            if each.default is not each.empty:
                yield f"python {name} has the default {each.name}={each.default!r}"
    graph = GraphDef(node=[{"name": "x", "op": "Placeholder"}])
    yield f"python rewrite gives a {type(tb_varhide.rewrite(graph)).__name__}"


def command_lines(parser=None, command="tb-varhide"):
    for action in (parser or build_parser())._actions:
        if isinstance(action, _SubParsersAction):
            for name, inner in action.choices.items():
                yield from command_lines(inner, f"{command} {name}")
            continue
        for flag in action.option_strings or [f"<{action.dest}>"]:
            yield f"command {command} {flag}{'' if action.nargs == 0 else ' VALUE'}"
            yield from (f"command {command} {flag} {choice}" for choice in action.choices or ())


def report_lines(logdir):
    for run in logdir.iterdir():
        yield from fields("report ", tb_varhide.inspect(run).to_json())


def route_lines(logdir):
    flags = ("--load_fast", "false", "--reload_interval", "0", "--reload_task", "blocking")
    with tensorboard(logdir, *flags) as address:

        def fetch(route, body=None, **parameters):
            with urlopen(f"{address}data/plugin/varhide/{route}?{urlencode(parameters)}", body) as response:
                return response.read()

        def ask(route, body=None, **parameters):
            answer = json.loads(fetch(route, body, **parameters))
            yield from fields(f"route {route} ", answer)
            return answer

        yield from ask("runs")
        for run in ("siamese", *RUNS):
            yield from ask("graphs", run=run)
            yield from ask("sharing", run=run)
            for query in "MatMul", "kernel":
                hits = (yield from ask("search", run=run, query=query))["hits"]
                for hit in hits[:1]:
                    state = json.dumps({"selected": hit["key"], "hideVariables": False, "trace": "upstream"})
                    yield from ask("details", run=run, state=state)
                    yield from ask("view", run=run, state=state)
            for box in (yield from ask("view", run=run))["boxes"][:12]:
                yield from ask("details", run=run, state=json.dumps({"selected": box["key"]}))
        for format in "pbtxt", "pb":
            content = fetch("download", run="siamese", format=format)
            uploaded = yield from ask("upload", content, name=f"graph.{format}")
            yield from ask("view", run=uploaded["run"])
            yield f"route download gives {format}"
        try:
            fetch("view", run="absent")
        except HTTPError as failure:
            yield from fields(f"route failure {failure.code} ", json.load(failure))


def fields(path, value):
    """The path and type of each value. A null says nothing of either."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            yield from fields(f"{path}.{key}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from fields(f"{path}[]", inner)
    elif value is not None:
        yield f"{path} is {type(value).__name__}"
