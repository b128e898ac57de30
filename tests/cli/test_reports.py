import json
from pathlib import Path

import pytest


def test_inspect_json_is_all_of_stdout(cli, graphs):
    expected = json.loads((graphs / "expected.json").read_text())["tf2.1/generator_twice"]["shared"]
    result = cli.ok("inspect", graphs / "tf2.1/generator_twice", "--json")
    assert sum(variable["shared"] for variable in json.loads(result.out)["variables"]) == expected
    assert "using graph" in result.err


def test_inspect_variables_goes_deeper(cli, graphs):
    source = graphs / "tf2.1/sequential_shared"
    assert len(cli.ok("inspect", source).out.splitlines()) < 100
    assert len(cli.ok("inspect", source, "--variables").out.splitlines()) > 100  # it has 100 variables


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_inspect_scope(cli, graphs, flags):
    source = graphs / "tf1.15/sonnet_two_instances"
    assert "main_module_1" in cli.ok("inspect", source, *flags).out
    assert "main_module_1" not in cli.ok("inspect", source, "--scope", "main_module", *flags).out


def test_inspect_survives_a_narrow_encoding(cli, model):
    model.write_text(model.read_text().replace("layer", "层"), encoding="utf-8")
    assert r"\u5c42" in cli.ok("inspect", model, env={"PYTHONIOENCODING": "ascii"}).out


@pytest.mark.parametrize(
    ("claims", "status", "said"),
    [
        ("--shared discriminator discriminator_1 --separate generator discriminator", 0, "share"),
        (
            "--shared generator discriminator --shared discriminator discriminator_1",
            1,
            "generator/fc0/kernel",
        ),
        ("--separate discriminator discriminator_1", 1, "discriminator/fc0/kernel"),
        ("--shared generater discriminator --separate discriminator discriminator_1", 2, "'generator'"),
        ("--trains discriminator --by Adam", 0, "just discriminator trains"),
        ("--trains", 1, "generator does not train"),
        ("--trains discriminator --by SGD", 2, "it has Adam"),
        ("--by Adam", 2, "one --by for each --trains"),
        ("", 2, "nothing to check"),
    ],
)
def test_check(cli, graphs, claims, status, said):
    result = cli("check", graphs / "tf1.15/gan_ref_variables", *claims.split())
    assert result.status == status
    assert said in (result.error if status == 2 else result.out)


def test_a_bad_source_is_not_a_verdict(cli, model):
    assert "missing" in cli("check", "missing", "--shared", "a", "b").error
    assert "missing" in cli("diff", model, "missing").error


def test_a_graph_does_not_differ_from_its_rewrite(cli, model):
    cli.ok("rewrite", model, "-o", "simple.pb")
    assert cli.ok("diff", model, "simple.pb").out == ""


def test_diff_finds_lost_sharing(cli, model):
    own = 'node { name: "layer_1/w" op: "VariableV2" }'
    Path("new").write_text(
        model.read_text().replace('"b" input: "layer/w/read"', '"b" input: "layer_1/w"') + own
    )
    result = cli("diff", model, "new")
    assert result.status == 1
    assert "layer" in result.out


def test_diff_says_when_more_differs_than_it_compared(cli, model):
    Path("new").write_text(model.read_text().replace('op: "MatMul"', 'op: "BatchMatMul"'))
    usual = cli.ok("diff", model, "new")
    assert usual.out == ""
    assert "more differs, in wiring; --all" in usual.err
    everything = cli("diff", "--all", "--json", model, "new")
    assert everything.status == 1
    assert all("BatchMatMul in place of" in c["text"] for c in json.loads(everything.out)["changes"])


def test_diff_takes_a_selector_for_both_sides_or_for_each(cli, graphs):
    logs = graphs / "tf1.15"
    cli.ok("diff", logs, logs, "--run", "sonnet_once")
    each = cli("diff", logs, logs, "--run", "sonnet_once", "--run", "sonnet_chained")
    by_path = cli("diff", logs / "sonnet_once", logs, "--run", "", "--run", "sonnet_chained")
    assert (each.status, each.out) == (1, by_path.out)
    assert "3 times" in cli("diff", logs, logs, *["--run", "towers"] * 3).error
