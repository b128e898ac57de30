"""Trace models, and state in the graph what their objects know."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.builder import safe_name
from tb_varhide.frameworks.live.calls import Calls
from tb_varhide.frameworks.live.holders import numbered
from tb_varhide.frameworks.live.modules import aliases, module_facts
from tb_varhide.frameworks.live.session import Session
from tb_varhide.frameworks.live.stack import Stack
from tb_varhide.frameworks.live.subjects import Recorded, Subject, explained
from tb_varhide.frameworks.live.tracer import Trace
from tb_varhide.frameworks.live.unread import other_reader, unread_weights
from tb_varhide.frameworks.live.variables import Known, Variables, unique_names
from tb_varhide.model.facts import VARIABLE_ATTR, encode_facts
from tb_varhide.model.graph import index_graph
from tb_varhide.model.recording import (
    BlindSpot,
    Failure,
    NamedOutput,
    Recording,
    marked_calls,
    state_recording,
)
from tb_varhide.model.stored import ModelGraph, VariableFacts
from tb_varhide.wording import listed


def record_with(stack: Stack, subjects: Sequence[Subject]) -> Recorded:
    titles = listed([subject.title for subject in subjects])
    with explained(f"cannot trace {titles}"):
        session = Session(subjects, stack)
        if session.has_built:  # which leaves traces of its own in the graph, and may have made more layers
            session = Session(subjects, stack)
    if not session.trace.graph_def.node:
        raise VarhideError(f"tracing {titles} gave no op; it computes nothing from a tensor or a variable")
    return stated(session.calls, session.trace, session)


def state_variables(graph_def: GraphDef, nodes: Mapping[str, VariableFacts]) -> None:
    for node in graph_def.node:
        if node.name in nodes:
            node.attr[VARIABLE_ATTR].s = encode_facts(nodes[node.name])


def stated(calls: Calls, trace: Trace, session: Session | None = None) -> Recorded:
    """Without a `session` the code was the user's own, which cannot be run again."""
    holders, subjects = calls.holders, calls.holders.subjects
    models = [holders.get(s.step_of if s.is_stock_step else s.model) for s in subjects]
    variables = Variables(holders, complete=session is not None and all(models))
    nodes = {variables.find(variable): own for variable, own in trace.variables}
    unread = unread_weights(variables, nodes, calls.run_whole)
    readers = _other_readers(session, variables, [k for k in unread if not k.is_buffer]) if session else {}
    every = [*nodes, *unread]
    for known, name in zip(every, unique_names(every), strict=True):
        known.facts = replace(known.facts, name=name, **calls.tracer.flags(known.variable))
    for known in unread:
        is_excused = known.is_buffer or known in readers
        known.facts = replace(known.facts, kind="weight", read_elsewhere=is_excused or None)
    nodes |= _add_nodes(trace.graph_def, unread, calls.tracer.variable_op)

    facts = {
        node: known.facts if node == own[0] else replace(known.facts, copy_of=own[0])
        for known, own in nodes.items()
        for node in own
    }
    state_variables(trace.graph_def, facts)
    modules = [*calls.numbers, *(h for h in holders if h.role == "module" and h not in calls.numbers)]
    notes = [*trace.notes, *_reader_notes(readers)]
    if len(models) == 1 and models[0]:
        notes += models[0].library.notes(models[0].value, [known.facts for known in every])
    optimized = {key: [variables.find(own) for own in given] for key, given in trace.optimized.items()}
    recording = Recording(
        framework=calls.tracer.framework,
        modules=module_facts(modules, every, optimized),
        mode=_mode(calls, trace, session),
        outputs=tuple(map(NamedOutput, trace.outputs, calls.output_names)),
        blind_spots=tuple(trace.blind_spots),
        notes=tuple(notes),
        aliases=tuple(aliases(modules, every)),
        has_step=bool(optimized) or any(subject.is_step for subject in subjects) or None,
        stand_in_batch=trace.stand_in_batch,
        has_stand_in_sizes=trace.has_stand_in_sizes or None,
        states_cuts=trace.states_cuts or None,
    )
    if session and session.error and calls.failure:
        recording = _with_failure(recording, trace.graph_def, calls.failure.holder.path, str(session.error))
    state_recording(trace.graph_def, recording)
    return Recorded(ModelGraph(trace.graph_def, variables=facts), {h.path: h.value for h in modules})


def _with_failure(recording: Recording, graph_def: GraphDef, module: str, message: str) -> Recording:
    """What did not run may have read any weight."""
    scopes = [
        scope for scope, facts in marked_calls(index_graph(graph_def), recording) if facts.path == module
    ]
    failure = Failure(scopes[-1] if scopes else "", message)
    spot = BlindSpot(failure.scope, "it fails, and nothing after it has run", may_use_any_weight=True)
    return replace(recording, failure=failure, blind_spots=(*recording.blind_spots, spot))


def _mode(calls: Calls, trace: Trace, session: Session | None) -> str | None:
    if trace.mode is not None:
        return trace.mode or None
    has_mode = session and any("training" in signature.keywords for signature in session.signatures)
    return "training" if calls.is_training else "inference" if has_mode else None


def _other_readers(session: Session, variables: Variables, unread: list[Known]) -> dict[Known, str]:
    """Says, of the weights that are not simply unused, what reads them."""
    readers = {
        known: f"{method}() may read"
        for known in unread
        if (method := other_reader(known, session.calls.run_whole))
    }
    if len(readers) < len(unread) and any("training" in own.keywords for own in session.signatures):
        try:
            with explained("cannot trace the training mode"):
                trace = Session(session.subjects, session.stack, training=True).trace
        except VarhideError:
            return dict.fromkeys(unread, "training, which cannot be traced, may read") | readers
        read = {variables.find(variable) for variable, _ in trace.variables}
        readers |= {known: "training reads" for known in unread if known in read}
    return readers


def _reader_notes(readers: Mapping[Known, str]) -> list[str]:
    places: dict[str, dict[str, None]] = defaultdict(dict)
    for known, reader in readers.items():
        assert known.owner is not None
        places[reader][known.owner.path] = None
    return [
        f"This graph does not use weights of {listed(list(own))} that {why}." for why, own in places.items()
    ]


def _add_nodes(graph_def: GraphDef, unread: Sequence[Known], op: str) -> dict[Known, Sequence[str]]:
    taken = {node.name for node in graph_def.node} if unread else set()
    nodes: dict[Known, Sequence[str]] = {}
    for known in unread:
        wanted = "/".join(map(safe_name, known.object_path.split("/")))
        name = next(name for name in numbered(wanted) if name not in taken)
        taken.add(name)
        graph_def.node.add(name=name, op=op)
        nodes[known] = [name]
    return nodes
