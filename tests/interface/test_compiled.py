"""Compiled calls, and the noise inside them."""

import numpy as np
import pytest
import tensorflow as tf

from tf_agents_lite.interface.compiled import Compiled
from tf_agents_lite.interface.randomness import Random

MODES = pytest.mark.parametrize("mode", ["eager", "graph", "xla"])


@MODES
def test_arguments_of_one_shape_keep_their_own_types(mode):
    function = Compiled(tf.identity, mode)
    # float32 cannot hold the two large numbers, so neither may pass through its trace.
    arguments = np.float32([0.5]), np.array([True]), np.int64([2**40 + 1]), np.float64([1 + 1e-12])
    for argument in arguments * 2:
        np.testing.assert_array_equal(function(argument), argument, strict=True)
    assert len(function.traces) == (0 if mode == "eager" else len(arguments))


@MODES
def test_each_iteration_of_a_loop_draws_other_numbers(mode):
    def draws(step):
        random = Random(7, step)

        def repeated(draw):
            def body(index, rows):
                return index + 1, rows.write(index, draw())

            start = 0, tf.TensorArray(tf.float32, 3)
            return tf.while_loop(lambda index, _: index < 3, body, start)[1].stack()

        def uniform():
            return random.uniform([2])

        return uniform(), repeated(uniform), repeated(lambda: repeated(uniform)), uniform()

    function = Compiled(draws, mode)
    first, again, later = (np.concatenate(function(np.array(x)), axis=None) for x in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert len({*first, *later}) == 2 * (2 + 6 + 18 + 2)


@pytest.mark.parametrize("mode", ["graph", "xla"])
def test_a_permutation_is_the_order_of_uniform_draws(mode):
    def draws(step):
        return Random(7, step).permutations(2, 300), Random(7, step).uniform([2, 300])

    order, uniform = Compiled(draws, mode)(np.array(1))
    np.testing.assert_equal(order, np.argsort(uniform, kind="stable"))
