"""V-trace (Espeholt et al. 2018). Arrays are time-major: T steps of B rollouts."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from tf_agents_lite.losses.td import check_shapes


class VTrace(NamedTuple):
    """[T, B] each, with no gradient, and 0 on padding."""

    value_targets: tf.Tensor
    pg_advantages: tf.Tensor
    log_rhos: tf.Tensor


def from_importance_weights(
    log_rhos: tf.Tensor,
    rewards: tf.Tensor,
    values: tf.Tensor,
    bootstrap_value: tf.Tensor,
    terminal: tf.Tensor,
    gamma: float,
    *,
    clip_rho: float | None = 1.0,
    clip_pg_rho: float | None = 1.0,
    lambda_: float = 1.0,
    truncated: tf.Tensor | None = None,
    final_values: tf.Tensor | None = None,
    valid: tf.Tensor | None = None,
) -> VTrace:
    """The targets v_t and the advantages for the policy gradient.

    Args:
        log_rhos: [T, B], log pi(a_t) - log mu(a_t).
        rewards: [T, B], for the step from t to t + 1.
        values: [T, B], V(s_t).
        bootstrap_value: [B], V(s_T).
        terminal: [T, B], step t ended its episode for good. It wins over `truncated`.
        gamma: The discount.
        clip_rho: The cap on the ratio in the targets; None is no cap.
        clip_pg_rho: The cap on the ratio in the advantages; None is no cap.
        lambda_: Scales the trace, as in TD(lambda).
        truncated: [T, B], a time limit ended the episode at step t.
        final_values: [T, B], the value of the state that a truncated step reached.
        valid: [T, B], false on padding, which is stepped over whatever it holds.
    """
    if (truncated is None) != (final_values is None):
        raise ValueError("Give both `truncated` and `final_values`, or neither.")
    numbers = [log_rhos, rewards, values, values if final_values is None else final_values]
    log_rhos, rewards, values, final_values, bootstrap_value = (
        tf.stop_gradient(tf.cast(x, tf.float32)) for x in (*numbers, bootstrap_value)
    )
    terminal = tf.cast(terminal, tf.bool)
    truncated = tf.zeros_like(terminal) if truncated is None else tf.cast(truncated, tf.bool)
    valid = tf.ones_like(terminal) if valid is None else tf.cast(valid, tf.bool)
    check_shapes(log_rhos=log_rhos, rewards=rewards, values=values, terminal=terminal)
    check_shapes(values=values, truncated=truncated, final_values=final_values, valid=valid)
    check_shapes(bootstrap_value=bootstrap_value, last_values=values[-1])

    ratio = tf.exp(log_rhos)
    rho, pg_rho = (
        ratio if cap is None else tf.minimum(ratio, cap) for cap in (clip_rho, clip_pg_rho)
    )
    trace = lambda_ * tf.minimum(ratio, 1.0)
    ended, end_values = terminal | truncated, tf.where(terminal, 0.0, final_values)

    def step_back(later: Any, now: Any) -> Any:
        value, reward, rho, trace, ended, end_value, valid = now
        next_value, next_target = (tf.where(ended, end_value, x) for x in later[:2])
        error = reward + gamma * next_value - value
        target = value + rho * error + gamma * trace * (next_target - next_value)
        return tf.where(valid, value, later[0]), tf.where(valid, target, later[1]), next_target

    steps = values, rewards, rho, trace, ended, end_values, valid
    _, targets, next_targets = tf.scan(step_back, steps, (bootstrap_value,) * 3, reverse=True)
    advantages = pg_rho * (rewards + gamma * next_targets - values)
    return VTrace(*(tf.where(valid, x, 0.0) for x in (targets, advantages, log_rhos)))


def from_logits(
    behaviour_logits: Sequence[tf.Tensor],
    target_logits: Sequence[tf.Tensor],
    actions: tf.Tensor,
    *arguments: Any,
    **options: Any,
) -> VTrace:
    """V-trace for categorical heads: a list of logits [T, B, size], and actions [T, B, heads].

    The other arguments are those of `from_importance_weights`, from `rewards` on.
    """

    def log_probability(heads: Sequence[tf.Tensor]) -> tf.Tensor:
        taken = zip(heads, tf.unstack(actions, axis=-1), strict=True)
        return tf.add_n([tf.gather(tf.nn.log_softmax(x), a, batch_dims=2) for x, a in taken])

    log_rhos = log_probability(target_logits) - log_probability(behaviour_logits)
    return from_importance_weights(log_rhos, *arguments, **options)
