"""Gives each matrix product the form that XLA computes fastest on a CPU."""

import contextlib
import functools
import operator

import tensorflow as tf

from tf_agents_lite.interface.internals import kept_apart, replacing

_THIN, _WIDE = 8, 16


def quick_products() -> contextlib.AbstractContextManager[None]:
    """For tracing. It reaches every dense layer and its gradient, in a user's networks too."""
    if tf.config.get_visible_devices("GPU"):
        return contextlib.nullcontext()
    return replacing("MatMul", _product)


def _product(op: tf.Operation) -> tf.Tensor | None:
    (a, b), flips = op.inputs, (op.get_attr("transpose_a"), op.get_attr("transpose_b"))
    if a.dtype != tf.float32 or not (a.shape.is_fully_defined() and b.shape.is_fully_defined()):
        return None
    (rows, columns), inner = op.outputs[0].shape, a.shape[0 if flips[0] else 1]
    if 1 < inner <= _THIN and columns >= _WIDE:
        # So few terms cost less than a call of the library, and fuse with the bias.
        a, b = tf.transpose(a) if flips[0] else a, _transposed(b) if flips[1] else b
        terms = map(operator.mul, tf.split(a, inner, 1), tf.split(b, inner, 0))
        return functools.reduce(operator.add, terms)
    if flips == (True, False) and min(rows, columns) > 1:
        # A weight's gradient. The quickest library takes no transposed left side.
        if columns > _THIN:
            return _transposed(a) @ b
        return tf.transpose(kept_apart(_transposed(b) @ a))
    return None


def _transposed(matrix: tf.Tensor) -> tf.Tensor:
    return kept_apart(tf.transpose(matrix))
