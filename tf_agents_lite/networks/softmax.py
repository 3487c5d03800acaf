"""Softmax over the last axis. XLA reduces a short axis row by row, and adds columns in bulk."""

import functools
from collections.abc import Callable

import tensorflow as tf

_SHORT = 16


def softmax(logits: tf.Tensor) -> tf.Tensor:
    if logits.shape[-1] > _SHORT:
        return tf.nn.softmax(logits)
    odds = tf.exp(_from_the_top(logits))
    return odds / _across(tf.add, odds)


def log_softmax(logits: tf.Tensor) -> tf.Tensor:
    if logits.shape[-1] > _SHORT:
        return tf.nn.log_softmax(logits)
    lowered = _from_the_top(logits)
    return lowered - tf.math.log(_across(tf.add, tf.exp(lowered)))


def _from_the_top(logits: tf.Tensor) -> tf.Tensor:
    return logits - _across(tf.maximum, tf.stop_gradient(logits))


def _across(combine: Callable[..., tf.Tensor], values: tf.Tensor) -> tf.Tensor:
    return functools.reduce(combine, tf.split(values, values.shape[-1], -1))
