"""The oracle must notice a wrong report, and reach what it claims to cover."""

from dataclasses import replace

import pytest

from tests.oracle import description
from tests.oracle.builders.graph_mode import with_reference_variables
from tests.oracle.description import (
    ROLES,
    Call,
    Choice,
    Follower,
    Input,
    Layer,
    Loop,
    Network,
    Objective,
    Optimizer,
    Phase,
    Program,
    Value,
    Var,
)
from tests.oracle.generator import generate
from tests.oracle.judge import Judge
from tests.oracle.shrinking import shrunk, written
from tests.oracle.truth import Truth

LAYERS = tuple(Layer(key, 3, 3) for key in "abc")
NETWORKS = Network("online", ("a",)), Network("target", ("b",)), Network("both", ("a", "c", "c"))
FOLLOWERS = (Follower("target", "online"),)


def program_of(*terms, trains=("online",), followers=()):
    return Program(LAYERS, NETWORKS, (Phase((Objective(terms, Optimizer("solver", trains)),)),), followers)


def test_a_loop_counts_once_and_a_choice_as_its_busier_branch():
    truth = Truth(program_of(Loop("online", Input()), Choice("online", Input(), "both")))
    assert [truth.uses[Var(key, "kernel")] for key in "abc"] == [2, 0, 2]


@pytest.mark.parametrize(
    ("told", "checks"),
    [
        ({}, set()),
        ({"followers": ()}, {"copies"}),
        ({"trains": ("online", "target")}, {"updated_by"}),
        ({"more": [Call("online", Input(1))]}, {"sharing", "calls", "claims"}),
        ({"more": [Call("both", Input())]}, {"variables", "sharing", "calls"}),
    ],
)
def test_a_report_on_another_program_is_found_wrong(told, checks, tmp_path):
    def dqn(more=(), followers=FOLLOWERS, **settings):
        return program_of(
            Call("online", Input()), Call("target", Input(2)), *more, followers=followers, **settings
        )

    view = next(with_reference_variables(dqn(), tmp_path))
    assert {fault.check for fault in Judge(replace(view, program=dqn(**told))).faults()} == checks


def test_the_seeds_of_ci_reach_every_kind_of_layer_and_value():
    programs = [generate(seed) for seed in range(100, 200)]
    assert {layer.kind for program in programs for layer in Truth(program).layers} == set(ROLES)
    assert {type(value) for program in programs for value in program.values} == set(Value.__args__)
    assert any(program.followers for program in programs)
    assert any(len(writers) > 1 for program in programs for writers in Truth(program).updated_by.values())


def test_a_program_shrinks_to_its_cause_and_prints_as_python():
    def has_loop(program):
        return any(isinstance(value, Loop) for value in program.values)

    small = shrunk(next(filter(has_loop, map(generate, range(100)))), has_loop)
    assert [type(value) for value in small.values] == [Input, Loop] and len(small.layers) <= 2
    assert eval(written(small), vars(description)) == small
