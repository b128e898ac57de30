import pytest

import demo_models
from tb_varhide import VarhideError, inspect, restore, rewrite
from tests.support.graphs import EXPECTED, arrows, built, by_name, logged, new_names, sketch, texts


def scopes_now(rewritten, scope):
    """Where the computing ops of an original scope went, each as the part of its name that changed."""
    names, nodes = new_names(rewritten), by_name(rewritten)
    computing = ("MatMul", "Conv2D", "Mul", "GatherV2", "ResourceGather", "Mean", "Softmax")
    inside = {
        old: new for old, new in names.items() if old.startswith(scope + "/") and nodes[new].op in computing
    }
    return {new.removesuffix(old[len(scope) :]) for old, new in inside.items() if "/Initializer/" not in old}


@pytest.mark.parametrize("run", EXPECTED)
def test_logged_models(run):
    rewritten = rewrite(logged(run).graph_def)
    variables = inspect(rewritten).to_json()["variables"]
    assert sum(variable["shared"] for variable in variables) == EXPECTED[run]["shared"]
    for home, calls in EXPECTED[run].get("modules", {}).items():
        for number, call in enumerate(calls, 1):
            assert scopes_now(rewritten, call) == {f"{home}/call_{number}" if len(calls) > 1 else home}
    for scope in EXPECTED[run].get("apart", []):
        assert scopes_now(rewritten, scope) == {scope}


def test_a_cell_that_two_loops_call_in_one_scope_keeps_its_names_and_is_marked():
    rewritten = rewrite(logged("tf1.15/rnn_while_loop").graph_def)
    products = [node for node in rewritten.node if node.op == "MatMul"]
    cell = "encoder/rnn/while/lstm_cell"
    assert [node.name for node in products] == [f"{cell}/MatMul", f"{cell}/MatMul_1"]
    assert all("_varhide_sharing" in node.attr for node in products)


@pytest.mark.parametrize("name", demo_models.MODELS)
def test_demo_models(name):
    demo = demo_models.MODELS[name]
    rewritten = rewrite(demo.build().graph_def)
    names = {node.name for node in rewritten.node}
    for scope in demo.sharing.apart:
        assert scopes_now(rewritten, scope) == {scope}
    for module, calls in demo.sharing.calls.items() if not demo.sharing.apart else ():
        inner = {
            name[len(module) + 1 :].split("/")[0] for name in names if name.startswith(f"{module}/call_")
        }
        assert inner == {f"call_{number}" for number in range(1, calls + 1)}


def layer(v1, name, x, weights=("w",)):
    with v1.variable_scope(name, reuse=v1.AUTO_REUSE):
        for weight in weights:
            x = v1.matmul(x, v1.get_variable(weight, [2, 2]))
    return x


def matmuls(graph):
    return [node.name for node in graph.node if node.op == "MatMul"]


def test_folds_nest_and_variables_keep_their_names():
    def build(v1):
        x = v1.placeholder("float32", [1, 2])
        for _ in range(2):
            with v1.variable_scope("outer"):
                x = layer(v1, "inner", layer(v1, "inner", x))

    rewritten = rewrite(built(build))
    assert matmuls(rewritten) == [f"outer/call_{i}/inner/call_{j}/MatMul" for i in (1, 2) for j in (1, 2)]
    assert "outer/inner/w" in by_name(rewritten)


def test_calls_are_numbered_in_order_of_creation():
    def build(v1):
        x = v1.placeholder("float32", [1, 2])
        for _ in range(12):
            x = layer(v1, "cell", x)

    steps = {(f"cell/call_{step}", f"cell/call_{step + 1}") for step in range(1, 12)}
    graph = built(build)
    graph.node.reverse()
    assert arrows(rewrite(graph), 2) >= steps


def test_scopes_that_share_only_some_weights_stay_apart_and_are_marked():
    def build(v1):
        x = v1.placeholder("float32", [1, 2])
        layer(v1, "m", layer(v1, "m", x, ["w", "a"]), ["w", "b"])

    rewritten = rewrite(built(build))
    assert matmuls(rewritten) == ["m/MatMul", "m/MatMul_1", "m_1/MatMul", "m_1/MatMul_1"]
    assert texts(by_name(rewritten)["m_1/MatMul"], "_varhide_sharing") == ["shares weights with m"]


def test_calls_in_one_scope_are_marked():
    rewritten = by_name(rewrite(logged("keras2/siamese_batchnorm_traced").graph_def))
    remark = texts(rewritten["model/encoder/dense/MatMul_1"], "_varhide_sharing")
    assert remark == ["its weights are applied 2 times in this scope"]


def test_gradient_scopes_follow():
    tape = new_names(rewrite(logged("keras3/siamese_batchnorm_step").graph_def))
    old = "gradient_tape/functional_1/encoder_1/dense/MatMul/MatMul"
    assert tape[old] == "gradient_tape/functional_1/encoder/call_2/dense/MatMul/MatMul"
    classic = new_names(rewrite(logged("tf1.15/gan_ref_variables").graph_def))
    old = "gradients/discriminator_1/fc0/MatMul_grad/MatMul"
    assert classic[old] == "gradients/discriminator/call_2/fc0/MatMul_grad/MatMul"


def test_a_fold_that_would_draw_a_loop_is_skipped_unless_asked_for():
    graph = built(
        lambda v1: layer(v1, "G", layer(v1, "F", layer(v1, "G", v1.placeholder("float32", [1, 2], "x"))))
    )
    careful = rewrite(graph)
    assert arrows(careful) == {("x", "G"), ("G", "F"), ("F", "G_1")}
    (remark,) = texts(by_name(careful)["G_1/MatMul"], "_varhide_sharing")
    assert remark == "call 2 of 2 of G (not folded: it would draw a loop through F)"
    assert arrows(rewrite(graph, fold="always")) == {("x", "G"), ("G", "F"), ("F", "G")}


def test_two_folds_that_close_a_loop_only_together_give_one_fold():
    def build(v1):
        layer(v1, "F", layer(v1, "G", v1.placeholder("float32", [1, 2], "a")))
        layer(v1, "G", layer(v1, "F", v1.placeholder("float32", [1, 2], "b")))

    assert arrows(rewrite(built(build))) == {("a", "G"), ("G", "F"), ("b", "F_1"), ("F_1", "G")}


def test_two_layers_that_each_lost_their_name_to_the_other():
    graph = sketch("""
        x Placeholder
        a Handle
        b Handle
        dense/MatMul ResourceGather a x
        dense_1/MatMul ResourceGather a dense/MatMul
        dense_1_1/MatMul ResourceGather b dense_1/MatMul
        dense_1_2/MatMul ResourceGather b dense_1_1/MatMul
    """)
    names = [node.name for node in rewrite(graph).node[3:]]
    assert names == [f"{home}/call_{call}/MatMul" for home in ("dense", "dense_1_1") for call in (1, 2)]


POOLS = """
    x Placeholder
    pool/MaxPool MaxPool x
    other/pool_1/MaxPool MaxPool pool/MaxPool
    y Relu other/pool_1/MaxPool
"""


def test_the_user_can_name_a_fold_that_no_variable_proves():
    assert rewrite(sketch(POOLS)) == sketch(POOLS)
    rewritten = rewrite(sketch(POOLS), fold_scopes={"other/pool_1": "pool"})
    assert [node.name for node in rewritten.node] == ["x", "pool/call_1/MaxPool", "pool/call_2/MaxPool", "y"]
    assert restore(rewritten) == sketch(POOLS)


@pytest.mark.parametrize(
    ("folds", "cause"),
    [
        ({"pol": "other"}, "no scope 'pol'; did you mean 'pool'"),
        ({"other/pool_1": "other"}, "one holds the other"),
        ({"pool": "other", "other": "pool"}, "itself folded"),
    ],
)
def test_a_fold_that_cannot_be_is_refused(folds, cause):
    with pytest.raises(VarhideError, match=cause):
        rewrite(sketch(POOLS), fold_scopes=folds)
