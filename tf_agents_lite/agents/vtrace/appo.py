"""APPO: IMPALA with PPO's clipped surrogate in place of the policy gradient."""

import tensorflow as tf

from tf_agents_lite.agents.vtrace.config import APPOConfig
from tf_agents_lite.agents.vtrace.impala import Impala, lag_metrics
from tf_agents_lite.interface.agent import Metrics
from tf_agents_lite.interface.unroll import OUTPUT, Unroll
from tf_agents_lite.losses.policy_gradient import clipped_surrogate, masked_sum
from tf_agents_lite.networks.source import regularization


class APPO(Impala):
    config: APPOConfig

    def learn(self, name: str, unroll: Unroll) -> Metrics:
        config, network, weight = self.config, self.networks[name], unroll.weight
        mu = network.distribution(unroll, unroll.extras[OUTPUT])

        with tf.GradientTape() as tape:
            result = network.unroll(unroll, training=True)
            penalty = regularization(network.torso, network.value_torso)
            pi = network.distribution(unroll, result.output)
            log_ratio = unroll.log_prob(pi) - unroll.log_prob(mu)
            targets, advantages = self.vtrace(network, unroll, result, log_ratio)

            # The one difference: min(q A, clip(q, 1 - epsilon, 1 + epsilon) A), with q = pi / mu.
            surrogate = clipped_surrogate(tf.exp(log_ratio), advantages, config.clip_param)
            policy_loss = -masked_sum(surrogate, weight)

            value_loss = masked_sum(tf.square(targets - result.value), weight) / 2
            entropy = masked_sum(self.over_heads(pi.entropies()), weight)
            loss = policy_loss + config.value_coeff * value_loss - self.entropy_coeff() * entropy
            loss += penalty
        norm = self.optimizers[name].minimize(tape, loss)
        metrics = {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}
        return metrics | {"total_loss": loss, "gradient_norm": norm} | lag_metrics(unroll, pi, mu)
