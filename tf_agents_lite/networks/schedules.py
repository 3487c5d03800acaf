"""Values that change with the number of environment steps."""

import math

import tensorflow as tf


def linear(start: float, end: float | None, steps: int | None, env_steps: tf.Tensor) -> tf.Tensor:
    """From `start` to `end` over `steps`, then constant. With no end it stays at the start."""
    if end is None or steps is None:
        return tf.constant(start, tf.float32)
    progress = tf.minimum(tf.cast(env_steps, tf.float32) / steps, 1.0)
    return start + (end - start) * progress


def exponential(start: float, decay: float, env_steps: tf.Tensor) -> tf.Tensor:
    """Loses the share `decay` at each step."""
    return start * tf.exp(tf.cast(env_steps, tf.float32) * math.log(max(1 - decay, 1e-30)))
