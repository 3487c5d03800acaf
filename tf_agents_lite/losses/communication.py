"""The biases of Eccles et al. 2019, and contrastive predictive coding.

Cells are [T, B], and `weight` is 0 on padding. Without it every cell counts, as in the source.
"""

import numpy as np
import tensorflow as tf

from tf_agents_lite.losses.policy_gradient import entropy, masked_sum

_NEVER, _ROUNDING = -1e9, 1e-6


def mean_entropy(probabilities: tf.Tensor, weight: tf.Tensor) -> tf.Tensor:
    """The entropy of the average of these distributions, [T, B, symbols]."""
    total = tf.reduce_sum(weight[..., None] * probabilities, [0, 1])
    return entropy(total / tf.maximum(tf.reduce_sum(weight), 1e-30))


def signalling_loss(
    message_logits: tf.Tensor, target: float, lambda_: float, weight: tf.Tensor | None = None
) -> tuple[tf.Tensor, tf.Tensor]:
    """Asks for varied messages overall, each with about the target entropy.

    `message_logits` is [T, B, symbols]. Returns the loss, and its term for the mean message.
    """
    probabilities = tf.nn.softmax(message_logits)
    weight = _or_ones(weight, probabilities)
    variety = tf.reduce_sum(weight) * mean_entropy(probabilities, weight)
    miss = masked_sum(tf.square(entropy(probabilities) - target), weight)
    return lambda_ * miss - variety, variety


def listening_losses(
    logits: tf.Tensor, no_message_logits: tf.Tensor, weight: tf.Tensor | None = None
) -> tuple[tf.Tensor, tf.Tensor]:
    """The no-message policy's fit to the policy, and the policy's L1 distance from it.

    Both logits are [T, B, actions], or [T, B, heads, actions].
    """
    policy, log_deaf = tf.nn.softmax(logits), tf.nn.log_softmax(no_message_logits)
    weight, inner = _or_ones(weight, policy), list(range(2, policy.shape.rank))
    fit = -tf.reduce_sum(tf.stop_gradient(policy) * log_deaf, inner)
    gap = tf.abs(policy - tf.stop_gradient(tf.exp(log_deaf)))
    # In silence the two are equal but for rounding, whose sign must not become a gradient.
    distance = tf.reduce_sum(tf.where(gap > _ROUNDING, gap, tf.stop_gradient(gap)), inner)
    return masked_sum(fit, weight), masked_sum(distance, weight)


def cpc_loss(
    codes: tf.Tensor,
    predictions: tf.Tensor,
    weight: tf.Tensor | None = None,
    last: tf.Tensor | None = None,
) -> tf.Tensor:
    """Each rollout must pick out its own future embedding among those of the other rollouts.

    Args:
        codes: [T, B, D].
        predictions: [T, B, K, D], where [t, b, k - 1] predicts the code at t + k.
        weight: [T, B]. Padding is neither predicted nor offered as a negative.
        last: [T, B], the step ended its episode. No prediction reaches past it.
    """
    steps, unrolls, horizon, _ = predictions.shape
    if horizon >= steps:
        raise ValueError(f"A CPC horizon of {horizon} needs a rollout of more than {steps} steps.")
    if unrolls < 2:
        raise ValueError(
            "CPC needs a batch of two or more rollouts, since the others are its negative samples."
        )
    ahead = np.arange(steps)[:, None] + np.arange(1, horizon + 1)  # [T, K]
    within = ahead < steps
    shares = (within / np.maximum(within.sum(1, keepdims=True), 1)).astype(np.float32)
    ahead = np.minimum(ahead, steps - 1).astype(np.int32)

    weight = _or_ones(weight, codes)
    present = tf.gather(weight > 0, ahead)  # [T, K, B]
    counted = present
    if last is not None:
        episode = tf.cumsum(tf.cast(last, tf.int32), exclusive=True)
        counted &= tf.gather(episode, ahead) == episode[:, None]
    scores = tf.einsum("tbkd,tkjd->tkbj", predictions, tf.gather(codes, ahead))
    own = tf.reduce_sum(scores * tf.eye(unrolls), -1)
    losses = tf.reduce_logsumexp(tf.where(present[:, :, None], scores, _NEVER), -1) - own
    return tf.reduce_sum(shares[..., None] * weight[:, None] * tf.where(counted, losses, 0.0))


def _or_ones(weight: tf.Tensor | None, cells: tf.Tensor) -> tf.Tensor:
    return tf.ones(cells.shape[:2]) if weight is None else tf.cast(weight, tf.float32)
