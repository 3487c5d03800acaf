"""One-step temporal-difference learning."""

import tensorflow as tf


def check_shapes(**tensors: tf.Tensor) -> None:
    """Refuses tensors of unequal static shapes, which would broadcast silently."""
    shapes = {name: tf.convert_to_tensor(tensor).shape for name, tensor in tensors.items()}
    first = next(iter(shapes.values()))
    if not all(shape.is_compatible_with(first) for shape in shapes.values()):
        listed = ", ".join(f"{name} {shape}" for name, shape in shapes.items())
        raise ValueError(f"These tensors must have the same shape: {listed}.")


def td_target(
    reward: tf.Tensor, terminal: tf.Tensor, next_value: tf.Tensor, gamma: float
) -> tf.Tensor:
    """r_t + gamma (1 - terminal_t) V_{t+1}, with no gradient. All are [B].

    `terminal` is false at a time limit, where the next state still has a value.
    """
    check_shapes(reward=reward, terminal=terminal, next_value=next_value)
    return tf.stop_gradient(reward + gamma * (1 - tf.cast(terminal, tf.float32)) * next_value)


def huber(error: tf.Tensor) -> tf.Tensor:
    """x^2 / 2 within 1 of zero, and |x| - 1/2 beyond."""
    size = tf.abs(error)
    return tf.where(size < 1, 0.5 * tf.square(error), size - 0.5)


def weighted_mean(values: tf.Tensor, weight: tf.Tensor) -> tf.Tensor:
    """The mean over rows of weight times value. Both are [B]."""
    check_shapes(values=values, weight=weight)
    return tf.reduce_mean(weight * values)


def chosen_values(values: tf.Tensor, choice: tf.Tensor) -> tf.Tensor:
    """The value at each index in `choice`: [..., n] to [...]."""
    # Not a gather, whose gradient is a slow scatter.
    chosen = tf.range(values.shape[-1]) == tf.cast(choice, tf.int32)[..., None]
    return tf.reduce_sum(tf.where(chosen, values, 0.0), -1)
