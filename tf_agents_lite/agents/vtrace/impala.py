"""IMPALA (Espeholt et al. 2018, arXiv 1802.01561).

Actors play by a policy mu, which lags behind the learner's policy pi. The learner is an
actor-critic whose targets, V-trace, correct for that lag. `Impala.learn` is the whole update.
Arrays are [T, B]: T steps of B unrolls.
"""

import keras
import tensorflow as tf

from tf_agents_lite.agents.vtrace.config import PredictiveConfig, VTraceConfig, uses_cpc
from tf_agents_lite.agents.vtrace.networks import LAST_ACTION, Pass, PolicyValueNetwork, cpc_layers
from tf_agents_lite.interface.agent import Agent, Critic, Metrics, Update
from tf_agents_lite.interface.policy import LAST_REWARD, Decision, Mode, Policy
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.spaces import ACTION, Leaves
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.interface.steps import Steps
from tf_agents_lite.interface.unroll import OUTPUT, Unroll
from tf_agents_lite.losses.communication import cpc_loss
from tf_agents_lite.losses.policy_gradient import masked_mean, masked_sum, normalized
from tf_agents_lite.losses.vtrace import from_importance_weights
from tf_agents_lite.networks import schedules
from tf_agents_lite.networks.distributions import ActionDistribution
from tf_agents_lite.networks.optimizers import Adam, Optimizer, RMSProp
from tf_agents_lite.networks.source import Networks, regularization


class SampledPolicy(Policy):
    """The actor. It samples from the network's output, and hands the learner that output as mu."""

    stochastic = True

    def __init__(
        self, config: VTraceConfig, spec: EnvSpec, networks: dict[str, PolicyValueNetwork]
    ) -> None:
        super().__init__(spec)
        self.networks, self.shared = networks, config.share_networks
        self.eval_mode = Mode.SAMPLE if config.sample_in_evaluation else Mode.GREEDY

    def state_sizes(self, agent: str, mode: Mode) -> dict[str, int]:
        return self.networks[agent].state_sizes

    def act(
        self, agent: str, inputs: Leaves, state: Leaves, random: Random, mode: Mode
    ) -> Decision:
        network = self.networks[agent]
        actions, result = network.actions, network.step(inputs, state, with_value=False)
        mask, after = actions.mask(inputs), result.state
        action = actions.draw(result.output, mask, None if mode is Mode.GREEDY else random)
        if LAST_ACTION in state:
            unknown_yet = tf.zeros_like(state[LAST_REWARD])
            after |= {LAST_ACTION: actions.encoded(action), LAST_REWARD: unknown_yet}

        extras = {ACTION: action}
        if mode is Mode.EXPLORE:
            extras[OUTPUT] = result.output
        elif actions.heads.total:
            logits = result.output[:, : actions.heads.total]
            extras["probabilities"] = actions.heads.probabilities(logits, mask)
        chosen, continuous = actions.split(action)
        return Decision(actions.to_env(chosen, actions.from_unit(continuous)), after, extras)


class Impala(Agent):
    """The learner. `networks[agent]` is that agent's `PolicyValueNetwork`."""

    config: VTraceConfig

    def __init__(self, config: VTraceConfig, spec: EnvSpec, networks: Networks) -> None:
        super().__init__(config, spec)
        self.networks = self.per_agent(
            lambda agent: PolicyValueNetwork(config, agent, networks), config.share_networks
        )
        self.policy = SampledPolicy(config, spec, self.networks)
        self._learners = spec.names[:1] if config.share_networks else spec.names
        self.extra_layers = {x: cpc_layers(config, self.networks[x]) for x in self._learners}
        self.optimizers = {name: self._optimizer(name) for name in self._learners}

    def update(self, batch: Steps, random: Random) -> Update:
        """Each agent learns from its own steps, or a shared network from everyone's."""
        metrics = Metrics()
        for name in self._learners:
            players = self.spec.names if self.config.share_networks else [name]
            unroll = Unroll.of(batch, self.spec, players)
            metrics |= self.labelled(name if self._learners[1:] else "", **self.learn(name, unroll))
            self.networks[name].inputs.observe(unroll.observation, unroll.weight)
        return Update(metrics)

    def learn(self, name: str, unroll: Unroll) -> Metrics:
        """The paper's V-trace actor-critic. Its losses are sums over the batch."""
        config, network, weight = self.config, self.networks[name], unroll.weight
        mu = network.distribution(unroll, unroll.extras[OUTPUT])

        with tf.GradientTape() as tape:
            # pi(. | x_t) and V(x_t), by today's weights.
            result = network.unroll(unroll, training=True)
            penalty = regularization(network.torso, network.value_torso)
            pi = network.distribution(unroll, result.output)
            log_pi = unroll.log_prob(pi)

            # The importance ratio pi(a_t | x_t) / mu(a_t | x_t) gives the targets v_t.
            log_ratio = log_pi - unroll.log_prob(mu)
            targets, advantages = self.vtrace(network, unroll, result, log_ratio)

            # The critic descends the l2 loss to v_t, the actor follows the policy gradient
            # A_t grad log pi(a_t | x_t), and an entropy bonus keeps it from settling early.
            value_loss = masked_sum(tf.square(targets - result.value), weight) / 2
            policy_loss = -masked_sum(advantages * log_pi, weight)
            entropy = masked_sum(self.over_heads(pi.entropies()), weight)
            loss = policy_loss + config.value_coeff * value_loss - self.entropy_coeff() * entropy

            metrics = {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}
            if uses_cpc(config):
                metrics["cpc_loss"] = predictive_loss(
                    config, self.extra_layers[name], unroll, result
                )
                loss += config.cpc_coeff * metrics["cpc_loss"]
            loss += penalty
        norm = self.optimizers[name].minimize(tape, loss)
        return metrics | {"total_loss": loss, "gradient_norm": norm} | lag_metrics(unroll, pi, mu)

    def vtrace(
        self, network: PolicyValueNetwork, unroll: Unroll, result: Pass, log_ratio: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The V-trace targets v_t and the advantages A_t. Neither carries a gradient.

        rho_t = min(clip_rho, ratio_t)          c_t = lambda min(1, ratio_t)
        delta_t = rho_t (r_t + gamma V(x_{t+1}) - V(x_t))
        v_t = V(x_t) + delta_t + gamma c_t (v_{t+1} - V(x_{t+1}))
        A_t = min(clip_pg_rho, ratio_t) (r_t + gamma v_{t+1} - V(x_t))
        """
        config = self.config
        reward = tf.clip_by_value(unroll.reward, -1, 1) if config.clip_rewards else unroll.reward
        next_values = network.bootstrap_values(unroll, result)
        targets, advantages, _ = from_importance_weights(
            log_rhos=log_ratio if config.vtrace else tf.zeros_like(log_ratio),
            rewards=config.reward_scale * reward,
            values=result.value,
            bootstrap_value=next_values[-1],
            terminal=unroll.terminal,
            gamma=config.gamma,
            clip_rho=config.clip_rho,
            clip_pg_rho=config.clip_pg_rho,
            lambda_=config.trace_lambda,
            truncated=unroll.last,
            final_values=next_values,
            valid=unroll.weight > 0,
        )
        if config.normalize_advantages:
            advantages = normalized(advantages, unroll.weight)
        return targets, advantages

    def over_heads(self, values: tf.Tensor) -> tf.Tensor:
        """[T, B, heads] to [T, B], for an action of several parts."""
        return (tf.reduce_mean if self.config.average_heads else tf.reduce_sum)(values, -1)

    def entropy_coeff(self) -> tf.Tensor:
        return self._scheduled(self.config.entropy_coeff, self.config.final_entropy_coeff)

    def exported_critic(self, agent: str) -> Critic:
        network = self.networks[agent]

        def value(inputs: Leaves) -> tf.Tensor:
            state = {name: inputs[f"state_{name}"] for name in network.state_sizes}
            return network.step(inputs, state).value / self.config.reward_scale

        return Critic(self.spec[agent].observation, value, network.state_sizes)

    def _optimizer(self, name: str) -> Optimizer:
        config, trained = self.config, [*self.networks[name].layers, *self.extra_layers[name]]

        def rate() -> tf.Tensor:
            millions = tf.cast(self.policy.env_steps, tf.float32) / 1e6
            scheduled = self._scheduled(config.learning_rate, config.final_learning_rate)
            return scheduled * config.learning_rate_decay**millions

        if config.optimizer == "adam":
            return Adam(trained, rate, config, config.clip_norm)
        return RMSProp(
            trained, rate, config.clip_norm, config.rmsprop_decay, config.rmsprop_epsilon
        )

    def _scheduled(self, start: float, end: float | None) -> tf.Tensor:
        return schedules.linear(start, end, self.config.schedule_steps, self.policy.env_steps)


def predictive_loss(
    config: PredictiveConfig, layers: list[keras.Layer], unroll: Unroll, result: Pass
) -> tf.Tensor:
    """Contrastive predictive coding, an optional extra: the LSTM's output predicts its inputs."""
    encode, predict = layers
    predictions = tf.reshape(predict(result.core), [*unroll.weight.shape, config.cpc_horizon, -1])
    masks = (unroll.weight, unroll.last) if config.mask_extra_terms else ()
    return cpc_loss(encode(result.features), predictions, *masks)


def lag_metrics(unroll: Unroll, pi: ActionDistribution, mu: ActionDistribution) -> Metrics:
    """How far the learner's policy is from the one that acted."""
    valid = tf.sign(unroll.weight)
    ratio = tf.exp(tf.minimum(unroll.log_prob(pi) - unroll.log_prob(mu), 20))
    return {
        "ratio_mean": masked_mean(ratio, valid),
        "ratio_max": tf.reduce_max(ratio * valid),
        "behaviour_kl": masked_mean(tf.reduce_sum(mu.divergences(pi), -1), valid),
        "entropy_per_step": masked_mean(tf.reduce_sum(pi.entropies(), -1), valid),
    }
