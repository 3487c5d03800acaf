"""Target networks."""

import keras
import tensorflow as tf


def move_target(
    target: keras.Layer, online: keras.Layer, tau: float, due: tf.Tensor | bool = True
) -> None:
    """target = (1 - tau) target + tau online, if due. Whole numbers are copied."""
    rate = tau * tf.cast(due, tf.float32)
    for slow, fast in zip(target.weights, online.weights, strict=True):
        if slow is fast:  # A frozen layer that both share.
            continue
        if keras.backend.is_float_dtype(slow.dtype):
            wide = tf.float64 if slow.dtype == "float64" else tf.float32
            share, old, new = (tf.cast(x, wide) for x in (rate, slow.value, fast.value))
            slow.assign(tf.cast((1 - share) * old + share * new, slow.dtype))
        else:
            slow.assign(tf.where(due, fast.value, slow.value))
