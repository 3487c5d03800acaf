"""IMPACT (Luo et al. 2020, arXiv 1912.00167): IMPALA that learns from each batch several times.

A target network's policy pi_old holds still meanwhile. V-trace evaluates pi_old, and a clipped
surrogate keeps pi near it. Unlike IMPALA's, the losses are means over the batch.
"""

import math

import tensorflow as tf

from tf_agents_lite.agents.vtrace.config import ImpactConfig
from tf_agents_lite.agents.vtrace.impala import Impala, lag_metrics
from tf_agents_lite.agents.vtrace.networks import PolicyValueNetwork
from tf_agents_lite.interface.agent import Metrics
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.interface.unroll import OUTPUT, Unroll
from tf_agents_lite.losses.policy_gradient import clipped_surrogate, masked_mean
from tf_agents_lite.networks.source import Networks, regularization
from tf_agents_lite.networks.targets import move_target


class Impact(Impala):
    """`targets[agent]` is the target network."""

    config: ImpactConfig

    def __init__(self, config: ImpactConfig, spec: EnvSpec, networks: Networks) -> None:
        super().__init__(config, spec, networks)
        self.targets = {x: PolicyValueNetwork(config, spec[x], networks) for x in self._learners}
        self.kl_coeffs = {x: tf.Variable(config.kl_coeff, False) for x in self._learners}
        for name, target in self.targets.items():
            target.inputs = self.networks[name].inputs
            self._copy_target(name, True)

    def learn(self, name: str, unroll: Unroll) -> Metrics:
        config, network, weight = self.config, self.networks[name], unroll.weight
        mu = network.distribution(unroll, unroll.extras[OUTPUT])
        pi_old = network.distribution(unroll, self.targets[name].unroll(unroll).output)
        log_mu, log_old = unroll.log_prob(mu), unroll.log_prob(pi_old)

        with tf.GradientTape() as tape:
            result = network.unroll(unroll, training=True)
            penalty = regularization(network.torso, network.value_torso)
            pi = network.distribution(unroll, result.output)
            targets, advantages = self.vtrace(network, unroll, result, log_old - log_mu)

            # The surrogate's ratio is min(2, mu / pi_old) pi / mu: pi / pi_old, unless the target
            # finds the action far less likely than the actor did.
            log_cap = tf.minimum(math.log(2), log_mu - log_old)
            ratio = tf.exp(log_cap + unroll.log_prob(pi) - log_mu)
            surrogate = clipped_surrogate(ratio, advantages, config.clip_param)
            policy_loss = -masked_mean(surrogate, weight)

            value_loss = masked_mean(tf.square(targets - result.value), weight) / 2
            entropy = masked_mean(self.over_heads(pi.entropies()), weight)
            loss = policy_loss + config.value_coeff * value_loss - self.entropy_coeff() * entropy

            metrics = {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}
            metrics["kl"] = kl = masked_mean(self.over_heads(pi_old.divergences(pi)), weight)
            if config.kl_loss:
                metrics["kl_coeff"] = self.kl_coeffs[name].read_value()
                loss += metrics["kl_coeff"] * kl
            loss += penalty
        norm = self.optimizers[name].minimize(tape, loss)

        # Once N batches have each been used K times, copy the target and steer the KL's weight.
        due = self.every(config.ring_size * config.batch_uses)
        self._copy_target(name, due)
        if config.kl_loss:
            too_far, too_near = due & (kl > 2 * config.kl_target), due & (kl < config.kl_target / 2)
            steered = metrics["kl_coeff"] * tf.where(too_far, 1.5, tf.where(too_near, 0.5, 1.0))
            # The floor keeps the weight from underflowing to a 0 that it could never leave.
            self.kl_coeffs[name].assign(tf.maximum(steered, min(config.kl_coeff, 1e-30)))
        return metrics | {"total_loss": loss, "gradient_norm": norm} | lag_metrics(unroll, pi, mu)

    def _copy_target(self, name: str, due: tf.Tensor | bool) -> None:
        pairs = zip(self.targets[name].layers, self.networks[name].layers, strict=True)
        for target, online in pairs:
            move_target(target, online, 1.0, due)
