"""The terms of actor-critic objectives. Cells are [T, B], and `weight` is 0 on padding."""

import tensorflow as tf

from tf_agents_lite.losses.td import check_shapes


def masked_sum(cells: tf.Tensor, weight: tf.Tensor) -> tf.Tensor:
    """The weighted sum over the cells that are not padding."""
    check_shapes(cells=cells, weight=weight)
    return tf.reduce_sum(weight * tf.where(weight > 0, cells, 0.0))


def masked_mean(cells: tf.Tensor, weight: tf.Tensor) -> tf.Tensor:
    """The mean over the cells that are not padding; 0 if there are none."""
    count = tf.reduce_sum(tf.cast(weight > 0, tf.float32))
    return masked_sum(cells, weight) / tf.maximum(count, 1.0)


def entropy(probabilities: tf.Tensor) -> tf.Tensor:
    """The entropy over the last axis, with a finite gradient where a probability is 0."""
    return -tf.reduce_sum(probabilities * tf.math.log(tf.maximum(probabilities, 1e-30)), -1)


def normalized(advantages: tf.Tensor, weight: tf.Tensor) -> tf.Tensor:
    """(A - mean) / max(1e-4, standard deviation), with padding left out of both."""
    valid = tf.sign(weight)
    centred = advantages - masked_mean(advantages, valid)
    return centred / tf.maximum(1e-4, tf.sqrt(masked_mean(tf.square(centred), valid)))


def standardized(advantages: tf.Tensor, weight: tf.Tensor) -> tf.Tensor:
    """PPO's form of `normalized`, by the sample standard deviation. A lone cell stays as it is."""
    valid = tf.sign(weight)
    count, centred = tf.reduce_sum(valid), advantages - masked_mean(advantages, valid)
    variance = masked_sum(tf.square(centred), valid) / tf.maximum(count - 1, 1.0)
    return tf.where(count > 1, centred / (tf.sqrt(variance) + 1e-8), advantages)


def generalized_advantages(
    rewards: tf.Tensor,
    values: tf.Tensor,
    next_values: tf.Tensor,
    terminal: tf.Tensor,
    last: tf.Tensor,
    gamma: float,
    lambda_: float,
) -> tf.Tensor:
    """A_t = delta_t + gamma lambda A_{t+1}, within an episode (Schulman et al. 2016).

    `next_values` are V(s_{t+1}), from before any reset. `last` is true wherever an episode ended,
    and `terminal` only where nothing follows, so not at a time limit.
    """
    check_shapes(rewards=rewards, values=values, next_values=next_values, terminal=terminal)
    deltas = rewards + gamma * tf.where(terminal, 0.0, next_values) - values
    carried = tf.where(last, 0.0, gamma * lambda_)
    start = tf.zeros_like(deltas[0])
    sums = tf.scan(lambda later, x: x[0] + x[1] * later, (deltas, carried), start, reverse=True)
    return tf.stop_gradient(sums)


def clipped_surrogate(
    ratio: tf.Tensor, advantages: tf.Tensor, clip: float | tf.Tensor
) -> tf.Tensor:
    """PPO's min(q A, clip(q, 1 - clip, 1 + clip) A), for each cell."""
    check_shapes(ratio=ratio, advantages=advantages)
    return tf.minimum(ratio * advantages, tf.clip_by_value(ratio, 1 - clip, 1 + clip) * advantages)
