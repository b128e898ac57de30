import re
import shutil
from pathlib import Path


def table(text):
    return [re.split(r"\s{2,}", line) for line in text.splitlines()]


def test_list_gives_runs_graphs_and_sizes(cli, graphs, logged_graph):
    heading, *rows = table(cli.ok("list", graphs / "tf1.15").out)
    assert heading == ["RUN", "GRAPH", "KIND", "NODES"]
    assert {row[0] for row in rows} == {path.name for path in (graphs / "tf1.15").iterdir() if path.is_dir()}
    nodes = len(logged_graph(graphs / "tf1.15/sonnet_once").node)
    assert ["sonnet_once", "graph *", "ops", str(nodes)] in rows


def test_list_goes_on_after_a_bad_run(cli, graphs):
    shutil.copytree(graphs / "tf1.15/sonnet_once", "logs/good")
    Path("logs/bad").mkdir()
    Path("logs/bad/events.out.tfevents.1").write_bytes(bytes(range(256)))
    result = cli("list", "logs")
    assert result.error.startswith("logs/bad/")
    assert table(result.out)[1][0] == "good"


def test_list_takes_the_selectors(cli, graphs):
    source = graphs / "keras2/saved_model"
    assert [row[1] for row in table(cli.ok("list", source, "--graph", "layers").out)] == ["GRAPH", "layers"]
    assert "serving_default" in cli("list", source, "--signature", "serving").error


def test_a_listed_name_selects_its_graph(cli, graphs, parse):
    source = graphs / "keras3/traced_twice"
    run, name, _, nodes, _ = table(cli.ok("list", source, "--run", "second").out)[-1]
    result = cli.ok("restore", source, "--run", run, "--graph", name)
    assert len(parse(result.out).node) == int(nodes)
    assert "using" not in result.err


def test_a_default_among_several_is_named(cli, graphs):
    source = graphs / "keras2/saved_model"
    assert "using graph 'serving_default'" in cli.ok("rewrite", source).err
    assert "using" not in cli.ok("rewrite", source, "--signature", "serving_default").err


def test_an_unknown_run_gets_near_matches(cli, graphs):
    for words in (["list"], ["rewrite"], ["rewrite", "-o", "simple"]):
        assert "did you mean 'towers'" in cli(*words, graphs / "tf1.15", "--run", "towres").error
