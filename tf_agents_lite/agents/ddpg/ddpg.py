"""DDPG (Lillicrap et al. 2016, arXiv 1509.02971), for one agent or for several side by side.

A critic Q(s, a) learns from replay, and a deterministic actor mu(s) climbs it. `DDPG.learn` is the
update of the paper's Algorithm 1. A prime marks the next step, or a target network.
"""

import tensorflow as tf

from tf_agents_lite.agents.ddpg.config import DDPGConfig
from tf_agents_lite.agents.ddpg.networks import ActorCritic
from tf_agents_lite.interface.agent import Agent, Critic, Metrics, Update
from tf_agents_lite.interface.policy import Decision, Mode, Policy
from tf_agents_lite.interface.randomness import Random, shape_of
from tf_agents_lite.interface.spaces import ACTION, Leaves
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.interface.steps import Transition
from tf_agents_lite.losses.td import td_target, weighted_mean
from tf_agents_lite.networks import schedules
from tf_agents_lite.networks.actions import Actions
from tf_agents_lite.networks.noise import ActionNoise
from tf_agents_lite.networks.source import Networks, regularization
from tf_agents_lite.networks.targets import move_target


class DDPGPolicy(Policy):
    """Equation 7: the action is mu(s), plus noise while exploring."""

    def __init__(self, config: DDPGConfig, spec: EnvSpec, networks: dict[str, ActorCritic]) -> None:
        super().__init__(spec)
        self.networks = networks
        self.shared = config.share_networks
        self.stochastic = config.gaussian_actor
        self._noise = ActionNoise(config)

    def state_sizes(self, agent: str, mode: Mode) -> dict[str, int]:
        noisy = mode is Mode.EXPLORE and not self.stochastic
        return self._noise.state_sizes(self.spec[agent].continuous_size) if noisy else {}

    def act(
        self, agent: str, inputs: Leaves, state: Leaves, random: Random, mode: Mode
    ) -> Decision:
        networks, actions = self.networks[agent], Actions(self.spec[agent])
        output = networks.actor(networks.code(inputs))
        action = self.squash(output, None if mode is Mode.GREEDY else random)
        if mode is Mode.EXPLORE:
            if not self.stochastic:
                action, state = self._noise.perturb(action, state, self.env_steps, random)
            action = self._noise.random_at_first(action, self, random)
        for_env = actions.to_env(continuous=actions.from_unit(action))
        return Decision(for_env, state, {ACTION: action})

    def squash(self, output: tf.Tensor, random: Random | None) -> tf.Tensor:
        """The actor's output as an action in [-1, 1]. A Gaussian is sampled, given noise."""
        if not self.stochastic:
            return tf.tanh(output)
        mean, log_deviation = tf.split(output, 2, axis=-1)
        if random is None:
            return tf.tanh(mean)
        return tf.tanh(mean + tf.exp(log_deviation) * random.normal(shape_of(mean)))


class DDPG(Agent):
    """`networks[agent]` holds each agent's `actor`, `critic`, `encoder` and their targets."""

    config: DDPGConfig
    policy: DDPGPolicy

    def __init__(self, config: DDPGConfig, spec: EnvSpec, networks: Networks) -> None:
        super().__init__(config, spec)
        self.networks = self.per_agent(
            lambda agent: ActorCritic(config, agent, networks, self._rate_share),
            config.share_networks,
        )
        self.policy = DDPGPolicy(config, spec, self.networks)

    def update(self, batch: dict[str, Transition], random: Random) -> Update:
        """Each agent learns from its own transitions, or shared networks from everyone's."""
        metrics, errors = Metrics(), []
        for agent, rows in batch.items():
            own, error = self.learn(self.networks[agent], rows, random)
            metrics |= self.labelled(agent if len(batch) > 1 else "", **own)
            errors.append(tf.abs(error) * tf.sign(rows.weight))
        return Update(metrics, tf.add_n(errors) if self.config.priority_alpha else None)

    def learn(
        self, nets: ActorCritic, rows: Transition, random: Random
    ) -> tuple[Metrics, tf.Tensor]:
        """Returns the metrics, and each row's TD error."""
        config = self.config
        nets.inputs.observe(rows.observation, rows.weight)
        y = self.td_targets(nets, rows, random)

        with tf.GradientTape() as tape:  # This loss alone trains any encoder.
            s = nets.code(rows.observation, training=not config.freeze_encoder)
            error = nets.critic([s, rows.action], training=True)[:, 0] - y
            critic_loss = self.critic_loss(error, rows) + regularization(nets.critic, nets.encoder)
        critic_norm = nets.critic_optimizer.minimize(tape, critic_loss)

        with tf.GradientTape() as tape:  # By the critic that has just learned.
            actor_loss = self.actor_loss(nets, s, rows, random) + regularization(nets.actor)
        actor_norm = nets.actor_optimizer.minimize(tape, actor_loss)

        # theta' = tau theta + (1 - tau) theta'
        for target, online in nets.targets():
            move_target(target, online, config.tau, self.every(config.target_update_period))

        metrics = {"critic_loss": critic_loss, "critic_gradient_norm": critic_norm}
        return metrics | {"actor_loss": actor_loss, "actor_gradient_norm": actor_norm}, error

    def td_targets(self, nets: ActorCritic, rows: Transition, random: Random) -> tf.Tensor:
        """Equation 5, by the target networks: y = r + gamma Q'(s', mu'(s'))."""
        s_next = nets.code(rows.next_observation, target=True)
        a_next = self.policy.squash(nets.target_actor(s_next), random)
        q_next = nets.target_critic([s_next, a_next])[:, 0]
        return td_target(rows.reward, rows.terminal, q_next, self.config.gamma)

    def critic_loss(self, error: tf.Tensor, rows: Transition) -> tf.Tensor:
        """Equation 4: the critic descends (Q(s, a) - y)^2."""
        return weighted_mean(tf.square(error), rows.weight)

    def actor_loss(
        self, nets: ActorCritic, s: tf.Tensor, rows: Transition, random: Random
    ) -> tf.Tensor:
        """Equation 6: the actor climbs Q(s, mu(s))."""
        output = nets.actor(s, training=True)
        losses = -nets.critic([s, self.policy.squash(output, random)])[:, 0]
        if self.config.output_penalty:
            losses += self.config.output_penalty * tf.reduce_mean(tf.square(output), -1)
        return weighted_mean(losses, rows.weight)

    def exported_critic(self, agent: str) -> Critic:
        nets, spec = self.networks[agent], self.spec[agent]
        actions = Actions(spec)

        def value(inputs: Leaves) -> tf.Tensor:
            action = actions.to_unit(actions.from_env(inputs)[1])
            return nets.critic([nets.code(inputs), action])[:, 0]

        return Critic(spec.observation | spec.action, value)

    def _rate_share(self) -> tf.Tensor:
        end, steps = self.config.final_learning_rate_share, self.config.schedule_steps
        return schedules.linear(1.0, end, steps, self.policy.env_steps)
