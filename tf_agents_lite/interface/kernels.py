"""Rewrites a few operations, as they are traced, in the form that a CPU runs fastest.

The values are the same up to rounding. So an algorithm says `tf.nn.softmax`, and a user's own
networks gain too.
"""

import contextlib
import functools
import operator
from collections.abc import Callable
from typing import Any

import optree
import tensorflow as tf

from tf_agents_lite.interface.internals import is_traced_for_xla, kept_apart, replacing

_THIN, _SHORT, _MANY_ROWS = 8, 16, 64


def quick_kernels() -> contextlib.AbstractContextManager[None]:
    if tf.config.get_visible_devices("GPU"):
        return contextlib.nullcontext()
    return replacing(_rewritten)


def as_two_if_alone(function: Callable[[Any], Any], rows: Any) -> Any:
    """Outside XLA, oneDNN takes 50 times as long to convolve one image as to convolve two."""
    if optree.tree_leaves(rows)[0].shape[0] != 1:
        return function(rows)
    doubled = function(optree.tree_map(lambda x: tf.concat([x, x], 0), rows))
    return optree.tree_map(lambda x: x[:1], doubled)


def _rewritten(op: tf.Operation) -> tf.Tensor | None:
    rewrite = (_FOR_XLA if is_traced_for_xla() else _FOR_GRAPHS).get(op.type)
    if rewrite and op.outputs[0].dtype == tf.float32:
        return rewrite(op) if all(x.shape.is_fully_defined() for x in op.inputs) else None
    return None


def _product(op: tf.Operation) -> tf.Tensor | None:
    (a, b), flips = op.inputs, (op.get_attr("transpose_a"), op.get_attr("transpose_b"))
    (rows, columns), inner = op.outputs[0].shape, a.shape[0 if flips[0] else 1]
    if 1 < inner <= _THIN and columns >= _SHORT:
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


def _softmax(op: tf.Operation) -> tf.Tensor | None:
    if (logits := op.inputs[0]).shape[-1] > _SHORT:
        return None
    lowered = logits - _across_columns(tf.maximum, tf.stop_gradient(logits))
    total = _across_columns(tf.add, odds := tf.exp(lowered))
    return odds / total if op.type == "Softmax" else lowered - tf.math.log(total)


def _row_sums(op: tf.Operation) -> tf.Tensor | None:
    values, axes = op.inputs[0], tf.get_static_value(op.inputs[1])
    if axes is None or axes.size != 1 or axes.item() not in (-1, values.shape.rank - 1):
        return None
    if values.shape[:-1].num_elements() < _MANY_ROWS or (width := values.shape[-1]) < 2:
        return None
    if width <= _SHORT:
        sums = _across_columns(tf.add, values)
    else:
        sums = tf.reshape(values, [-1, width]) @ kept_apart(tf.ones([width, 1]))
    return tf.reshape(sums / width if op.type == "Mean" else sums, op.outputs[0].shape)


def _across_columns(combine: Callable[..., tf.Tensor], values: tf.Tensor) -> tf.Tensor:
    """XLA reduces a short axis one row at a time, and combines whole columns in bulk."""
    return functools.reduce(combine, tf.split(values, values.shape[-1], -1))


def _convolution(op: tf.Operation) -> tf.Tensor | None:
    images, filters = op.inputs
    if images.shape[0] != 1:
        return None
    names = "strides", "padding", "explicit_paddings", "data_format", "dilations"
    settings = {name: op.get_attr(name) for name in names}
    return as_two_if_alone(lambda x: tf.raw_ops.Conv2D(input=x, filter=filters, **settings), images)


_FOR_GRAPHS = {"Conv2D": _convolution}
_FOR_XLA = {
    "MatMul": _product,
    "Softmax": _softmax,
    "LogSoftmax": _softmax,
    "Sum": _row_sums,
    "Mean": _row_sums,
}
