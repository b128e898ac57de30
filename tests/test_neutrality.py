"""The analysis, the report and the view decide by op kinds and stated facts, whatever wrote the graph."""

import ast
from pathlib import Path

import pytest

import tb_varhide

ROOT = Path(tb_varhide.__file__).parent
FILES = [file for name in ("analysis", "passes", "report", "view") for file in (ROOT / name).rglob("*.py")]
DECIDING_CALLS = {"with_op", "get", "startswith", "endswith", "split", "compile", "frozenset", "fullmatch"}
ORIGINS = {"layers", "ops", "tensorflow", "keras", "pytorch", "jax", "InputLayer"}


@pytest.fixture(scope="module")
def op_types():
    import tensorflow as tf

    return {name for name in dir(tf.raw_ops) if name[0].isupper()} | {"_Arg", "_Retval"}


def decisions(source, op_types):
    """The op types and origins that the code compares with, looks up or keeps in a table."""
    tree = ast.parse(source)
    deciders = [node.value for node in tree.body if isinstance(node, ast.Assign)]
    for node in ast.walk(tree):
        called = getattr(node, "func", None)
        if isinstance(node, ast.Compare | ast.Set | ast.MatchValue):
            deciders.append(node)
        elif getattr(called, "attr", getattr(called, "id", None)) in DECIDING_CALLS:
            deciders += node.args
    constants = (n.value for decider in deciders for n in ast.walk(decider) if isinstance(n, ast.Constant))
    texts = {value for value in constants if isinstance(value, str)}
    return {text for text in texts if text in op_types | ORIGINS or text.startswith(("aten::", "prim::"))}


def test_none_of_them_asks_for_an_op_type_or_an_origin(op_types):
    found = {str(file.relative_to(ROOT)): decisions(file.read_text("utf-8"), op_types) for file in FILES}
    assert len(found) > 30
    assert {name: words for name, words in found.items() if words} == {}


@pytest.mark.parametrize(
    "code", ['op == "MatMul"', 'graph.with_op(["Const"])', 'kind != "layers"', 'OPS = ("aten::add",)']
)
def test_the_check_sees_each_way_of_asking(op_types, code):
    assert decisions(code, op_types)
