"""SAC with a learned temperature (Haarnoja et al. 2018, arXiv 1812.05905).

The actor pi maximises the return plus alpha times its own entropy. `SAC.learn` is the gradient step
of the paper's Algorithm 1. A prime marks the next step, or a target network.
"""

import keras
import tensorflow as tf
import tensorflow_probability as tfp

from tf_agents_lite.agents.sac.config import SACConfig
from tf_agents_lite.agents.sac.networks import SoftActorCritic, least
from tf_agents_lite.interface.agent import Agent, Critic, Metrics, Update
from tf_agents_lite.interface.policy import Decision, Mode, Policy
from tf_agents_lite.interface.randomness import Random, shape_of
from tf_agents_lite.interface.spaces import ACTION, Leaves
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.interface.steps import Transition
from tf_agents_lite.losses.td import td_target, weighted_mean
from tf_agents_lite.networks.actions import Actions
from tf_agents_lite.networks.source import Networks, regularization
from tf_agents_lite.networks.targets import move_target


class SquashedGaussianPolicy(Policy):
    stochastic = True

    def __init__(
        self, config: SACConfig, spec: EnvSpec, networks: dict[str, SoftActorCritic]
    ) -> None:
        super().__init__(spec)
        self.networks, self.shared = networks, config.share_networks
        self._warmup_steps = config.warmup_steps

    def act(
        self, agent: str, inputs: Leaves, state: Leaves, random: Random, mode: Mode
    ) -> Decision:
        nets, actions = self.networks[agent], Actions(self.spec[agent])
        mean, deviation = nets.gaussian(nets.inputs(inputs))
        noise = 0.0 if mode is Mode.GREEDY else deviation * random.normal(shape_of(mean))
        action = tf.tanh(mean + noise)
        if mode is Mode.EXPLORE and not self.pretrained:
            uniform = 2 * random.uniform(shape_of(mean)) - 1
            action = tf.where(self.env_steps < self._warmup_steps, uniform, action)
        for_env = actions.to_env(continuous=actions.from_unit(action))
        return Decision(for_env, state, {ACTION: action})


class SAC(Agent):
    """`networks[agent]` holds each agent's `actor`, `critics`, their targets and `temperature`."""

    config: SACConfig

    def __init__(self, config: SACConfig, spec: EnvSpec, networks: Networks) -> None:
        super().__init__(config, spec)
        self.networks = self.per_agent(
            lambda agent: SoftActorCritic(config, agent, networks), config.share_networks
        )
        self.policy = SquashedGaussianPolicy(config, spec, self.networks)

    def update(self, batch: dict[str, Transition], random: Random) -> Update:
        """Each agent learns from its own transitions, or shared networks from everyone's."""
        metrics = Metrics()
        for agent, rows in batch.items():
            own = self.learn(self.networks[agent], rows, random)
            metrics |= self.labelled(agent if len(batch) > 1 else "", **own)
        return Update(metrics)

    def learn(self, nets: SoftActorCritic, rows: Transition, random: Random) -> Metrics:
        config, weight = self.config, rows.weight
        nets.inputs.observe(rows.observation, weight)
        s, alpha = nets.inputs(rows.observation), tf.exp(nets.temperature.log.value)

        # Equation 5: each critic descends (Q(s, a) - y)^2 / 2.
        y = self.td_targets(nets, rows, alpha, random)
        with tf.GradientTape() as tape:
            errors = [critic([s, rows.action], training=True)[:, 0] - y for critic in nets.critics]
            critic_loss = tf.add_n([self.critic_loss(error, rows) for error in errors])
            critic_loss += regularization(*nets.critics)
        critic_norm = nets.critic_optimizer.minimize(tape, critic_loss)

        # Equation 9: the actor descends alpha log pi(a | s) - min Q(s, a), through its sample a.
        with tf.GradientTape() as tape:
            action, log_pi = self.sample(nets, s, random, training=True)
            actor_loss = weighted_mean(alpha * log_pi - least(nets.critics, s, action), weight)
            actor_loss += regularization(nets.actor)
        actor_norm = nets.actor_optimizer.minimize(tape, actor_loss)

        metrics = {"critic_loss": critic_loss, "critic_gradient_norm": critic_norm}
        metrics |= {"actor_loss": actor_loss, "actor_gradient_norm": actor_norm}
        # Equation 18, in log alpha: the temperature rises while the entropy is below its target.
        if config.learn_temperature:
            with tf.GradientTape() as tape:
                shortfall = log_pi + nets.target_entropy
                metrics["temperature_loss"] = weighted_mean(
                    -nets.temperature.log * shortfall, weight
                )
            nets.temperature_optimizer.minimize(tape, metrics["temperature_loss"])

        for target, online in zip(nets.target_critics, nets.critics, strict=True):
            move_target(target, online, config.tau, self.every(config.target_update_period))
        return metrics | {"temperature": alpha, "entropy": weighted_mean(-log_pi, weight)}

    def td_targets(
        self, nets: SoftActorCritic, rows: Transition, alpha: tf.Tensor, random: Random
    ) -> tf.Tensor:
        """Equation 3: y = r + gamma (min Q'(s', a') - alpha log pi(a' | s')), with a' from pi."""
        s_next = nets.inputs(rows.next_observation)
        a_next, log_pi = self.sample(nets, s_next, random)
        value = least(nets.target_critics, s_next, a_next) - alpha * log_pi
        return td_target(rows.reward, rows.terminal, value, self.config.gamma)

    def critic_loss(self, error: tf.Tensor, rows: Transition) -> tf.Tensor:
        return weighted_mean(tf.square(error), rows.weight) / 2

    def sample(
        self, nets: SoftActorCritic, s: tf.Tensor, random: Random, training: bool = False
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Appendix C: a = tanh(u) for a Gaussian u, and log pi(a | s) by a change of variable."""
        mean, deviation = nets.gaussian(s, training)
        u = mean + deviation * random.normal(shape_of(mean))
        log_density = tf.reduce_sum(tfp.distributions.Normal(mean, deviation).log_prob(u), -1)
        return tf.tanh(u), log_density - tfp.bijectors.Tanh().forward_log_det_jacobian(u, 1)

    def given_weights(self) -> list[keras.Variable]:
        given = self.config.temperature is not None
        return [nets.temperature.log for nets in self.networks.values() if given]

    def exported_critic(self, agent: str) -> Critic:
        nets, spec = self.networks[agent], self.spec[agent]
        actions = Actions(spec)

        def value(inputs: Leaves) -> tf.Tensor:
            action = actions.to_unit(actions.from_env(inputs)[1])
            return least(nets.critics, nets.inputs(inputs), action)

        return Critic(spec.observation | spec.action, value)
