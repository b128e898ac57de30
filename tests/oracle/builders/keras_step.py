"""A program as a step of TensorFlow 2 over Keras layers: live, and as its bare trace."""

import importlib
from functools import partial

import tensorflow as tf

from tests.oracle.builders import tf_math
from tests.oracle.builders.keras_networks import Networks, keras_2
from tests.oracle.description import BATCH, CLOCK, METER, WIDTH, Var, networks_of
from tests.oracle.forward import forward, inputs_of
from tests.oracle.truth import trained
from tests.oracle.views import View, by_layer_name, by_node


def in_keras_2(program, folder):
    return _views(keras_2(), program)


def in_keras_3(program, folder):
    return _views(importlib.import_module("keras"), program)


def _views(keras, program):
    step = _Step(keras, program)
    specs = tuple(map(tf_math.spec, inputs_of(program)))
    function = step.as_function()
    yield from step_views(keras, program, function, specs, step.variables)


def step_views(keras, program, function, specs, variables, **settings):
    graph = tf.function(function, autograph=False).get_concrete_function(*specs).graph
    placeholders = {id(outer): inner.op.name for outer, inner in graph.captures}
    nodes = {placeholders[id(variable.handle)]: var for var, variable in variables.items()}
    graph_def = graph.as_graph_def(add_shapes=bool(program.idiom & 1))
    yield View(
        "trace", program, (graph_def,), by_node(nodes), merges_calls=not hasattr(keras, "ops"), **settings
    )
    settings |= {"states_flags": True, "states_modules": True}
    yield View("live", program, (function, specs), by_layer_name(program), **settings)


def built_optimizer(keras, program, optimizer, weights):
    optimizers, name = keras.optimizers, program.name(optimizer.key)
    rules = {
        "sgd": optimizers.SGD,
        "momentum": partial(optimizers.SGD, momentum=0.9),
        "adam": optimizers.Adam,
        "rmsprop": optimizers.RMSprop,
    }
    settings = {
        "use_ema": optimizer.averages_weights,
        "weight_decay": 0.01 if optimizer.decays_weights else None,
    }
    if name != optimizer.key:
        settings["name"] = name
    if optimizer.accumulates and hasattr(keras, "ops"):
        settings["gradient_accumulation_steps"] = 4
    rate = optimizers.schedules.ExponentialDecay(0.1, 100, 0.9) if optimizer.scheduled else 0.1
    solver = rules[optimizer.rule](rate, **settings)
    solver.build(weights)
    return solver


class _Step(tf_math.TfOperations):
    def __init__(self, keras, program):
        self.keras, self.program = keras, program
        networks = Networks(keras, program)
        self.networks = {key: networks.built[key] for value in program.values for key in networks_of(value)}
        self.variables = networks.variables
        self.clock = self.meter = self.seed = None
        if program.warms_up:
            self.clock = self.variables[Var(CLOCK, "ticks")] = tf.Variable(0, trainable=False, name="ticks")
        if program.has_meter:
            self.meter = keras.metrics.Mean(name=METER)
            self.variables |= {Var(METER, "total"): self.meter.total, Var(METER, "count"): self.meter.count}
        if program.idiom & 2:
            self.seed = (
                keras.random.SeedGenerator(1) if hasattr(keras, "ops") else tf.random.Generator.from_seed(1)
            )
        self.weights = {
            o: [self.variables[var] for var in trained(program, o)] for o in program.objectives if o.optimizer
        }
        self.solvers = {o: self._solver(o.optimizer, weights) for o, weights in self.weights.items()}

    def _solver(self, optimizer, weights):
        """A Keras optimizer, or the velocities of one that is written by hand."""
        if optimizer.rule == "by_hand":
            return [tf.Variable(tf.zeros(weight.shape), trainable=False) for weight in weights]
        return built_optimizer(self.keras, self.program, optimizer, weights)

    def evaluated(self, network, x):
        return network(x, training=False)

    def noise(self):
        if self.seed is None:
            return super().noise()
        if isinstance(self.seed, tf.random.Generator):
            return self.seed.normal([BATCH, WIDTH])
        return self.keras.random.normal([BATCH, WIDTH], seed=self.seed)

    def slope(self, network, x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = network(x)
        return tape.gradient(y, x)

    def as_function(self):
        """It closes over the networks, as a user's step does."""
        program, networks, solvers, meter = self.program, self.networks, self.solvers, self.meter

        def step(*tensors):
            inputs = dict(zip(inputs_of(program), tensors, strict=True))
            wrapped = partial(tf.function, autograph=False) if "functions" in program.habits else lambda f: f
            calls = {
                key: partial(wrapped(network), training=program.trains) for key, network in networks.items()
            }
            results = [
                result for phase in program.phases for result in self._phase(phase, inputs, calls, solvers)
            ]
            tf_math.follow(program, self.variables)
            if self.clock is not None:
                self.clock.assign_add(1)
            if meter is not None:
                meter.update_state(results[0])
            return results

        return step

    def _phase(self, phase, inputs, calls, solvers):
        outputs = [
            term for objective in phase.objectives if not objective.optimizer for term in objective.terms
        ]
        with tf.GradientTape(persistent=True) as tape:
            tensors = forward(phase, inputs, calls, self)
            objectives = [objective for objective in phase.objectives if objective.optimizer]
            losses = {o: tf_math.loss_of(o, tensors, self.weights[o], self.clock) for o in objectives}
        gradients = {o: tape.gradient(loss, self.weights[o]) for o, loss in losses.items()}
        for objective in objectives:
            optimizer, weights = objective.optimizer, self.weights[objective]
            slopes = tf_math.clipped(optimizer, gradients[objective])
            if optimizer.rule == "by_hand":
                with tf.name_scope(self.program.name(optimizer.key)):
                    tf_math.step_by_hand(weights, slopes, solvers[objective], 0.1)
            else:
                solvers[objective].apply_gradients(zip(slopes, weights, strict=True))
            if optimizer.clips_weights:
                tf_math.clip_weights(weights)
        return [*losses.values(), *(tensors[term] for term in outputs)]
