"""A program as TensorFlow 1 has it: variable scopes, templates, and one graph for all."""

from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import tensorflow as tf
import tensorflow.compat.v1 as v1

from tests.oracle.builders import tf_math
from tests.oracle.description import CLOCK, METER, Layer, Var
from tests.oracle.forward import forward, inputs_of
from tests.oracle.truth import is_trainable, trained
from tests.oracle.views import View, by_node

_RULES = {
    "sgd": v1.train.GradientDescentOptimizer,
    "momentum": partial(v1.train.MomentumOptimizer, momentum=0.9),
    "adam": v1.train.AdamOptimizer,
    "rmsprop": v1.train.RMSPropOptimizer,
}


def with_reference_variables(program, folder):
    return _views(program, folder, use_resource=False)


def with_resource_variables(program, folder):
    return _views(program, folder, use_resource=True)


def _views(program, folder, use_resource):
    with tf.Graph().as_default() as graph, _control_flow(as_functions=use_resource and program.idiom & 2):
        v1.get_variable_scope().set_use_resource(use_resource)
        builder = _Builder(program)
        builder.build()
        graph_def = graph.as_graph_def(add_shapes=bool(program.idiom & 1))
        meta_graph = v1.train.export_meta_graph(
            graph_def=graph_def, collection_list=["variables", "trainable_variables"]
        )
    identify = by_node({variable.op.name: var for var, variable in builder.variables.items()})
    yield View("GraphDef", program, (graph_def,), identify)
    (folder / "model.meta").write_bytes(meta_graph.SerializeToString())
    yield View("MetaGraph", program, (folder / "model.meta",), identify, states_flags=True)


@contextmanager
def _control_flow(as_functions):
    switches = {True: v1.enable_control_flow_v2, False: v1.disable_control_flow_v2}
    before = v1.control_flow_v2_enabled()
    switches[bool(as_functions)]()
    try:
        yield
    finally:
        switches[before]()


def _reusing(name, function):
    """The first call opens the variable scope, and later ones enter it again."""
    scopes = []

    def call(x):
        with v1.variable_scope(scopes[0] if scopes else name, reuse=bool(scopes)) as scope:
            scopes.append(scope)
            return function(x)

    return call


class _Builder(tf_math.TfOperations):
    def __init__(self, program):
        self.program = program
        self.variables = {}
        self.is_training = program.trains
        self.fed_mode = v1.placeholder_with_default(False, []) if "fed_mode" in program.habits else None
        self.functions = {part.key: self._scoped(part) for part in program.called}

    def _scoped(self, part):
        name = self.program.name(part.key)
        if isinstance(part, Layer):
            return _reusing(name, partial(self._layer, part))

        def network(x):
            for key in part.parts:
                x = self.functions[key](x)
            return x

        # The last idiom is Sonnet 1's: the scope is taken at once, so even the first call has a suffix.
        return (
            v1.make_template(name, network, create_scope_now_=part.idiom == 2)
            if part.idiom
            else _reusing(name, network)
        )

    def _layer(self, layer, x):
        own = {}
        for var in layer.variables:
            trainable = is_trainable(self.program, var)
            variable = v1.get_variable(
                var.role, layer.shape(var.role), initializer=_initializer(var), trainable=trainable
            )
            own[var.role] = self.variables[var] = variable
        y = getattr(self, f"_{layer.kind}")(layer, x, **own)
        return getattr(tf.nn, layer.activation)(y) if layer.activation else y

    def _dense(self, layer, x, kernel, bias):
        return tf.nn.bias_add(tf.matmul(x, kernel), bias)

    def _normed(self, layer, x, kernel, gain, bias):
        return tf.matmul(x, gain * tf.nn.l2_normalize(kernel, 0)) + bias

    def _spectral(self, layer, x, kernel, u, bias):
        v = tf.nn.l2_normalize(tf.matmul(u, kernel, transpose_b=True))
        image = tf.matmul(v, kernel)
        is_refined = self.is_training and not layer.frozen
        with tf.control_dependencies([u.assign(tf.nn.l2_normalize(image))] if is_refined else []):
            return tf.matmul(x, kernel / tf.norm(image)) + bias

    def _gated(self, layer, x, kernel, bias):
        values, gates = tf.split(kernel, 2, 1)
        return tf.matmul(x, values) * tf.sigmoid(tf.matmul(x, gates)) + bias

    def _tied(self, layer, x, bias):
        return tf.matmul(x, self.variables[self.program.parts[layer.source].matrix], transpose_b=True) + bias

    def _embedding(self, layer, x, embeddings):
        return tf.nn.embedding_lookup(embeddings, x)

    def _dropout(self, layer, x):
        return self._by_mode(lambda: tf.nn.dropout(x, 0.5), lambda: tf.identity(x))

    def _layer_norm(self, layer, x, gamma, beta):
        return tf.nn.batch_normalization(x, *tf.nn.moments(x, [1], keepdims=True), beta, gamma, 1e-3)

    def _batch_norm(self, layer, x, gamma, beta, moving_mean, moving_variance):
        def normalized(mean=None, variance=None):
            if "fused" in self.program.habits:
                y, *moments = v1.nn.fused_batch_norm(
                    x[:, None, None], gamma, beta, mean, variance, is_training=mean is None
                )
                return y[:, 0, 0], *moments
            moments = tf.nn.moments(x, [0]) if mean is None else (mean, variance)
            return tf.nn.batch_normalization(x, *moments, beta, gamma, 1e-3), *moments

        def in_training():
            y, *moments = normalized()
            pairs = zip((moving_mean, moving_variance), moments, strict=True)
            with tf.control_dependencies([v1.assign_sub(old, 0.01 * (old - new)) for old, new in pairs]):
                return tf.identity(y)

        def in_inference():
            return normalized(moving_mean, moving_variance)[0]

        return in_inference() if layer.frozen else self._by_mode(in_training, in_inference)

    def _by_mode(self, in_training, in_inference):
        if not self.is_training:
            return in_inference()
        if self.fed_mode is None:
            return in_training()
        if "both_modes" in self.program.habits:
            trained = in_training()
            return tf.cond(self.fed_mode, lambda: trained, in_inference)
        return tf.cond(self.fed_mode, in_training, in_inference)

    def evaluated(self, network, x):
        self.is_training = False
        y = network(x)
        self.is_training = self.program.trains
        return y

    def _input(self, spec):
        if "dataset" not in self.program.habits:
            return v1.placeholder(spec.dtype, spec.shape)
        return v1.data.Iterator.from_structure(spec.dtype, spec.shape).get_next()

    def build(self):
        program, clock = self.program, None
        inputs = {value: self._input(tf_math.spec(value)) for value in inputs_of(program)}
        if program.warms_up:
            clock = self.variables[Var(CLOCK, "ticks")] = v1.get_variable(
                "ticks", initializer=0, trainable=False
            )
            clock.assign_add(1)
        losses = []
        for phase in program.phases:
            tensors = forward(phase, inputs, self.functions, self)
            for objective in (objective for objective in phase.objectives if objective.optimizer):
                weights = [self.variables[var] for var in trained(program, objective)]
                is_split = "towers" in program.habits
                towers = (
                    [replace(objective, terms=(term,)) for term in objective.terms]
                    if is_split
                    else [objective]
                )
                losses += [tf_math.loss_of(tower, tensors, weights, clock) for tower in towers]
                gradients = [tf.gradients(loss, weights) for loss in losses[-len(towers) :]]
                self._apply(
                    objective.optimizer, tf_math.averaged(gradients) if is_split else gradients[0], weights
                )
        tf_math.follow(program, self.variables)
        if program.has_meter:
            v1.metrics.mean(losses[0])
            self.variables |= zip(
                [Var(METER, "total"), Var(METER, "count")], v1.local_variables(), strict=True
            )
        if program.has_housekeeping:
            for number, tensor in enumerate([*losses, *list(self.variables.values())[:2]]):
                v1.summary.histogram(f"watched{number}", tensor)
            v1.summary.merge_all()
            v1.global_variables_initializer()
            v1.train.Saver()

    def _apply(self, optimizer, gradients, weights):
        name, rate, step = self.program.name(optimizer.key), 0.1, None
        if optimizer.scheduled:
            step = v1.train.get_or_create_global_step()
            rate = v1.train.exponential_decay(0.1, step, 100, 0.9)
        elif self.program.idiom == 3:
            rate = v1.Variable(0.1, name="rate")  # marked trainable, as it often is by mistake
            rate.assign(v1.placeholder(tf.float32, []))
        gradients = tf_math.clipped(optimizer, gradients)
        if optimizer.accumulates:
            sums = [v1.Variable(tf.zeros(weight.shape), trainable=False) for weight in weights]
            for total, gradient in zip(sums, gradients, strict=True):
                total.assign_add(tf.convert_to_tensor(gradient))
                total.assign(tf.zeros_like(total))
            gradients = [total / 4 for total in sums]
        if optimizer.rule == "by_hand":
            with v1.variable_scope(None, name):
                zeros = partial(v1.get_variable, initializer=v1.zeros_initializer(), trainable=False)
                velocities = [zeros(f"velocity{number}", w.shape) for number, w in enumerate(weights)]
                done = tf.group(tf_math.step_by_hand(weights, gradients, velocities, rate))
        else:
            # Most optimizers go by their class's name, so that two of one class differ only by a suffix.
            solver = _RULES[optimizer.rule](rate, **({} if name == optimizer.key else {"name": name}))
            done = solver.apply_gradients(zip(gradients, weights, strict=True), step)
        with tf.control_dependencies([done]):
            for weight in weights if optimizer.decays_weights else ():
                weight.assign_sub(0.01 * rate * weight)
            if optimizer.clips_weights:
                tf_math.clip_weights(weights)
            if optimizer.averages_weights:
                v1.train.ExponentialMovingAverage(0.99, name=f"average_{optimizer.key}").apply(weights)


def _initializer(var):
    return v1.random_normal_initializer() if var.role in ("kernel", "embeddings") else v1.ones_initializer()
