"""Hypothesis strategies: graphs from a small vocabulary, so that names collide and scopes share."""

from hypothesis import settings
from hypothesis import strategies as st
from tensorboard.compat.proto import types_pb2
from tensorboard.compat.proto.graph_pb2 import GraphDef

QUICK = settings(max_examples=300, derandomize=True, deadline=None, database=None)

_SCOPES = ["m", "m_1", "m_2", "m_1_1", "f", "f_1", "call_1", "gradient_tape", "w", "MatMul"]
_ODD_NAMES = ["a:1", "^b", "", "/", "m//x", "é <b>\n", "m/"]
_OPS = """VariableV2 VarHandleOp Placeholder _Arg ReadVariableOp Identity MatMul MatMul MatMul Mul Sum Const
NoOp Assign AssignAddVariableOp ResourceApplyAdam ReluGrad Switch Merge Enter Cast SaveV2 RestoreV2 Tile
ScalarSummary Unknown StatefulPartitionedCall While If body"""


@st.composite
def graphs(draw, odd=True):
    """With `odd`, also dangling inputs and names that TensorFlow would refuse."""
    paths = st.lists(st.sampled_from(_SCOPES), max_size=3)
    plain = st.builds(
        lambda path, leaf: "/".join([*path, leaf]), paths, st.sampled_from([*_SCOPES, "x", "y"])
    )
    names = st.one_of(plain, plain, plain, st.sampled_from(_ODD_NAMES)) if odd else plain
    graph = GraphDef()
    if draw(st.booleans()):
        _add_module(graph, draw(st.lists(st.sampled_from(["m", "m_1", "m_2"]), min_size=1, unique=True)))
    taken = [node.name for node in graph.node]
    fresh = [name for name in draw(st.lists(names, max_size=14, unique=True)) if name not in taken]
    sources = taken + fresh
    if odd:
        sources = [*sources, "m/call_1/MatMul", "nowhere"]
    for name in fresh:
        node = graph.node.add(name=name, op=draw(st.sampled_from(_OPS.split())))
        data = draw(
            st.lists(st.tuples(st.sampled_from(sources), st.sampled_from(["", "", ":0", ":1"])), max_size=3)
        )
        node.input.extend(source + port for source, port in data)
        node.input.extend("^" + source for source in draw(st.lists(st.sampled_from(sources), max_size=2)))
        _add_attrs(draw, node, sources)
    body = graph.library.function.add(signature={"name": "body", "input_arg": [{"name": "x"}, {"name": "w"}]})
    body.signature.output_arg.add(name="y")
    body.node_def.add(name="read", op="ReadVariableOp", input=["w"])
    body.node_def.add(name="m/MatMul", op="MatMul", input=["x", "read:value:0"])
    body.ret["y"] = draw(st.sampled_from(["m/MatMul:product:0", "x"]))
    return graph


def _add_module(graph, calls):
    graph.node.add(name="input", op="Placeholder")
    graph.node.add(name="m/w", op="VariableV2")
    graph.node.add(name="m/w/read", op="Identity", input=["m/w"])
    for call in calls:
        graph.node.add(name=f"{call}/MatMul", op="MatMul", input=["input", "m/w/read"])


def _add_attrs(draw, node, sources):
    if node.op in ("Placeholder", "_Arg") and draw(st.booleans()):
        node.attr["dtype"].type = types_pb2.DT_RESOURCE
    if draw(st.integers(0, 4)) == 0:
        node.attr["_class"].list.s.append(f"loc:@{draw(st.sampled_from(sources))}".encode())
    keys = {"StatefulPartitionedCall": ["f"], "While": ["body", "cond"], "If": ["then_branch", "else_branch"]}
    for key in keys.get(node.op, ()):
        node.attr[key].func.name = "body"
        node.attr["_read_only_resource_inputs"].list.i[:] = [1]


options = st.fixed_dictionaries(
    {},
    optional={
        "hide_variable_edges": st.booleans(),
        "hide_control": st.sampled_from(["variables", "all", "none"]),
        "fold": st.sampled_from(["auto", "always", "never"]),
        "inline": st.booleans(),
        "hide_training": st.booleans(),
        "hide_ops": st.lists(st.sampled_from(_OPS.split()), max_size=3),
    },
)
