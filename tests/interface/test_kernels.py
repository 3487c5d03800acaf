"""Operations that are rewritten for speed keep their values and their gradients."""

import keras
import numpy as np
import optree
import pytest
import tensorflow as tf

from tf_agents_lite.interface.compiled import Compiled
from tf_agents_lite.interface.variables import assign_arrays, named_variables, read_arrays
from tf_agents_lite.networks import layers, optimizers
from tf_agents_lite.networks.recurrence import CELL, HIDDEN, lstm_step, lstm_unroll

# A function of two matrices, and their shapes.
CASES = {
    "thin": (tf.matmul, (70, 3), (3, 20)),
    "wide": (tf.matmul, (70, 20), (20, 30)),
    "few_outputs": (tf.matmul, (70, 20), (20, 2)),
    "left_flipped": (lambda a, b: tf.matmul(a, b, transpose_a=True), (70, 20), (70, 5)),
    "right_flipped": (lambda a, b: tf.matmul(a, b, transpose_b=True), (70, 3), (20, 3)),
    "both_flipped": (lambda a, b: tf.matmul(a, b, True, True), (3, 70), (20, 3)),
    "softmax": (lambda a, b: tf.nn.softmax(tf.where(b > 1, -1e20, 50 + a)), (70, 2, 5), (5,)),
    "log_softmax": (lambda a, b: tf.nn.log_softmax(100 + a + b), (70, 5), (5,)),
    "short_sum": (lambda a, b: tf.reduce_sum(a * b, -1), (70, 2, 5), (5,)),
    "long_mean": (lambda a, b: tf.reduce_mean(a * b, 1, keepdims=True), (70, 40), (40,)),
    "other_axis": (lambda a, b: tf.reduce_mean(a * b, 0), (70, 5), (5,)),
}


def assert_same_compiled(function, *arguments, mode="xla"):
    expected, actual = (Compiled(function, x)(*arguments) for x in ("eager", mode))
    optree.tree_map(lambda a, b: np.testing.assert_allclose(a, b, 2e-4, 2e-4), actual, expected)


@pytest.mark.parametrize("in_a_loop", [False, True])
def test_values_and_gradients_are_those_of_the_plain_operations(in_a_loop):
    def differentiated(function, a, b):
        def looped():
            start = 0, tf.zeros_like(function(a, b))
            add = lambda index, total: (index + 1, total + function(a, b))  # noqa: E731
            return tf.while_loop(lambda i, _: i < 2, add, start, maximum_iterations=2)[1]

        with tf.GradientTape() as tape:
            tape.watch([a, b])
            value = looped() if in_a_loop else function(a, b)
            loss = tf.reduce_sum(tf.sin(value / 10))
        return value, tape.gradient(loss, [a, b], unconnected_gradients="zero")

    rng = np.random.default_rng(0)
    given = {k: [rng.standard_normal(x, np.float32) for x in case[1:]] for k, case in CASES.items()}
    assert_same_compiled(
        lambda given: {name: differentiated(CASES[name][0], *x) for name, x in given.items()}, given
    )


def test_a_lone_image_is_convolved_as_any_other():
    layer = keras.layers.Conv2D(4, 3, 2, "same")
    image = np.random.default_rng(0).random((1, 9, 7, 2), np.float32)
    assert_same_compiled(layer, image, mode="graph")


@pytest.mark.parametrize("mode", ["eager", "graph", "xla"])
def test_an_unrolled_lstm_equals_its_steps(mode):
    (lstm := keras.layers.LSTMCell(4)).build((None, 3))
    rng = np.random.default_rng(0)
    state = {name: rng.standard_normal((2, 4), np.float32) for name in (HIDDEN, CELL)}
    given = rng.standard_normal((5, 2, 3), np.float32), state, rng.random((5, 2)) < 0.3

    def by_steps(lstm, features, state, first):
        states = []
        for now, fresh in zip(features, first, strict=True):
            state = {name: tf.where(fresh[:, None], 0.0, x) for name, x in state.items()}
            states.append(state := lstm_step(lstm, now, state))
        return optree.tree_map(lambda *rows: tf.stack(rows), *states)

    def differentiated(unroll, features, *rest):
        with tf.GradientTape() as tape:
            tape.watch(features)
            states = unroll(lstm, features, *rest)
            loss = tf.reduce_sum(states[HIDDEN] ** 2)
        return states, tape.gradient(loss, [features, *(x.value for x in lstm.weights)])

    expected = Compiled(lambda *x: differentiated(by_steps, *x), "eager")(*given)
    actual = Compiled(lambda *x: differentiated(lstm_unroll, *x), mode)(*given)
    optree.tree_map(lambda a, b: np.testing.assert_allclose(a, b, 1e-4, 1e-6), actual, expected)


def test_moments_are_stored_alike_however_the_weights_are_grouped(monkeypatch):
    def stepped(large, saved=None):
        monkeypatch.setattr(optimizers, "_LARGE", large)
        keras.utils.set_random_seed(0)
        network = layers.mlp([3], [6, 6], 2)
        owner = network, optimizers.RMSProp([network], 0.1, clip_norm=0.5)
        if saved:
            assign_arrays(named_variables(owner), saved)
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(network(tf.ones([1, 3])) ** 2)
        owner[1].minimize(tape, loss)
        return read_arrays(owner), len(list(owner[1].mean_square))

    saved = stepped(1000)[0]
    (flat, one), (apart, three) = stepped(1000, saved), stepped(36, saved)
    assert (one, three) == (1, 3)
    optree.tree_map(lambda a, b: np.testing.assert_allclose(a, b, 1e-5), apart, flat)
