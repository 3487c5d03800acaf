"""The loss of branching Q-networks (Tavakoli et al. 2018): N branches of up to n choices."""

from typing import NamedTuple

import tensorflow as tf

from tf_agents_lite.losses.td import check_shapes, chosen_values, huber, td_target, weighted_mean


class BranchingLoss(NamedTuple):
    """The scalar loss, and the priorities for prioritised replay, [B]."""

    loss: tf.Tensor
    priorities: tf.Tensor


def branch_targets(
    choosing_q: tf.Tensor,
    target_q: tf.Tensor,
    reward: tf.Tensor,
    terminal: tf.Tensor,
    gamma: float,
    per_branch: bool,
) -> tf.Tensor:
    """The TD targets, [B, N].

    Both Q arguments are of the next state, [B, N, n]. `choosing_q` picks the next action, and
    `target_q` gives its value. Unless `per_branch`, the values are averaged over the branches.
    """
    check_shapes(choosing_q=choosing_q, target_q=target_q)
    value = chosen_values(target_q, tf.argmax(choosing_q, -1, tf.int32))
    ones = tf.ones_like(value)
    if not per_branch:
        value = tf.reduce_mean(value, 1, keepdims=True) * ones
    terminal = tf.cast(terminal, tf.float32)
    return td_target(reward[:, None] * ones, terminal[:, None] * ones, value, gamma)


def branching_loss(
    q: tf.Tensor, actions: tf.Tensor, targets: tf.Tensor, weight: tf.Tensor, kind: str
) -> BranchingLoss:
    """`q` is [B, N, n], `actions` and `targets` are [B, N], and `weight` is [B]."""
    check_shapes(actions=actions, targets=targets)
    error = chosen_values(q, actions) - targets
    losses = huber(error) if kind == "huber" else tf.square(error)
    priorities = tf.reduce_sum(tf.abs(error), 1)
    return BranchingLoss(weighted_mean(tf.reduce_mean(losses, 1), weight), priorities)
