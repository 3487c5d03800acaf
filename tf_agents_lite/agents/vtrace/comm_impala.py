"""IMPALA with the biases for emergent communication of Eccles et al. 2019, arXiv 1912.05676.

An agent that speaks has its message as the last head of its action. An agent that hears also has
a no-message policy: the same weights on silence, with an LSTM state of its own.
"""

import tensorflow as tf

from tf_agents_lite.agents.vtrace.config import CommImpalaConfig
from tf_agents_lite.agents.vtrace.impala import Impala, SampledPolicy, lag_metrics, predictive_loss
from tf_agents_lite.interface.agent import Metrics
from tf_agents_lite.interface.policy import Decision, Mode
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.spaces import HEARD, SILENCE, Leaves
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.interface.steps import Steps
from tf_agents_lite.interface.unroll import OUTPUT, Unroll
from tf_agents_lite.losses.communication import listening_losses, mean_entropy, signalling_loss
from tf_agents_lite.losses.policy_gradient import entropy as entropy_of
from tf_agents_lite.losses.policy_gradient import masked_mean, masked_sum
from tf_agents_lite.networks.recurrence import CELL, HIDDEN
from tf_agents_lite.networks.source import Networks, regularization

DEAF = "deaf_"  # Prefixes the LSTM state of the no-message policy.


class ListeningPolicy(SampledPolicy):
    """In training, an agent that hears also carries the state of its no-message policy."""

    def state_sizes(self, agent: str, mode: Mode) -> dict[str, int]:
        sizes = super().state_sizes(agent, mode)
        if sizes and mode is Mode.EXPLORE and self.spec[agent].hears:
            return sizes | {DEAF + name: sizes[name] for name in (HIDDEN, CELL)}
        return sizes

    def act(
        self, agent: str, inputs: Leaves, state: Leaves, random: Random, mode: Mode
    ) -> Decision:
        decision = super().act(agent, inputs, state, random, mode)
        if DEAF + HIDDEN in state:
            deaf = self.networks[agent].step(*_unheard(inputs, state), with_value=False)
            decision.state.update({DEAF + name: value for name, value in deaf.state.items()})
        return decision


class CommImpala(Impala):
    config: CommImpalaConfig

    def __init__(self, config: CommImpalaConfig, spec: EnvSpec, networks: Networks) -> None:
        super().__init__(config, spec, networks)
        if config.receiver_bias:
            self.policy = ListeningPolicy(config, spec, self.networks)

    def learn(self, name: str, unroll: Unroll) -> Metrics:
        config, network, weight = self.config, self.networks[name], unroll.weight
        agent, bias_weight = self.spec[name], weight if config.mask_extra_terms else None
        mu = network.distribution(unroll, unroll.extras[OUTPUT])

        with tf.GradientTape() as tape:
            # IMPALA's loss on action and message together, but the entropy is the action's alone.
            result = network.unroll(unroll, training=True)
            penalty = regularization(network.torso, network.value_torso)
            pi = network.distribution(unroll, result.output)
            log_pi, entropies = unroll.log_prob(pi), pi.entropies()
            targets, advantages = self.vtrace(network, unroll, result, log_pi - unroll.log_prob(mu))
            value_loss = masked_sum(tf.square(targets - result.value), weight) / 2
            policy_loss = -masked_sum(advantages * log_pi, weight)
            entropy = masked_sum(self.over_heads(self._acting(name, entropies)), weight)
            loss = policy_loss + config.value_coeff * value_loss - self.entropy_coeff() * entropy
            metrics = {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}

            if agent.speaks:
                metrics["message_entropy"] = masked_sum(entropies[..., -1], weight)
                loss -= config.message_entropy_coeff * metrics["message_entropy"]

            # Positive signalling: messages vary over the batch, and each is fairly certain.
            if agent.speaks and config.sender_bias:
                target, message = config.message_entropy_target, pi.logits[:, :, -1]
                bias, variety = signalling_loss(message, target, config.sender_lambda, bias_weight)
                metrics |= {"sender_bias_loss": bias, "scaled_mean_message_entropy": variety}
                loss += config.sender_bias_coeff * bias

            # Positive listening: the no-message policy imitates pi, and pi moves away from it.
            if agent.hears and config.receiver_bias:
                silence, state = _unheard(unroll.observation, unroll.initial_state)
                deaf = self._logits(name, unroll._replace(observation=silence, initial_state=state))
                fit, distance = listening_losses(
                    self._acting(name, pi.logits), self._acting(name, deaf), bias_weight
                )
                metrics |= {"no_message_fit_loss": fit, "listening_distance": distance}
                loss += config.no_message_fit_coeff * fit - config.listening_coeff * distance

            if config.cpc:
                metrics["cpc_loss"] = predictive_loss(
                    config, self.extra_layers[name], unroll, result
                )
                loss += config.cpc_coeff * metrics["cpc_loss"]
            loss += penalty
        norm = self.optimizers[name].minimize(tape, loss)
        return metrics | {"total_loss": loss, "gradient_norm": norm} | lag_metrics(unroll, pi, mu)

    def probe(self, steps: Steps) -> Metrics:
        """Whether the agents really communicate, from an unroll of evaluation."""
        measures = {}
        for agent in self.spec:
            name, unroll = agent.name, Unroll.of(steps, self.spec, [agent.name])
            policy = tf.nn.softmax(self._logits(name, unroll))
            if agent.speaks:
                spoken, weight = policy[:, :, -1], unroll.weight
                measures[f"message_entropy/{name}"] = masked_mean(entropy_of(spoken), weight)
                measures[f"mean_message_entropy/{name}"] = mean_entropy(spoken, weight)
            if agent.hears:
                # Each copy hears what was said in its neighbour.
                misheard = unroll.observation | {HEARD: tf.roll(unroll.observation[HEARD], 1, 1)}
                other = tf.nn.softmax(self._logits(name, unroll._replace(observation=misheard)))
                change = tf.reduce_sum(self._acting(name, tf.abs(policy - other)), -1) / 2
                hearing = unroll.weight * tf.cast(~unroll.first, tf.float32)
                measures[f"sensitivity/{name}"] = masked_mean(tf.reduce_mean(change, -1), hearing)
        return measures

    def _logits(self, name: str, unroll: Unroll) -> tf.Tensor:
        """Not in training mode: a model's statistics are those of what the agent really heard."""
        network = self.networks[name]
        return network.distribution(unroll, network.unroll(unroll).output).logits

    def _acting(self, name: str, heads: tf.Tensor) -> tf.Tensor:
        """[T, B, heads, ...] without the message's head."""
        return heads[:, :, :-1] if self.spec[name].speaks else heads


def _unheard(observation: Leaves, state: Leaves) -> tuple[Leaves, Leaves]:
    """The observation and the state of the no-message policy."""
    silence = {HEARD: tf.zeros_like(observation[HEARD]) + SILENCE}
    own = {name.removeprefix(DEAF): value for name, value in state.items() if DEAF in name}
    return observation | silence, state | own
