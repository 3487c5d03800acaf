"""PPO (Schulman et al. 2017, arXiv 1707.06347).

An update is one iteration of the paper's Algorithm 1: `PPO.learn` estimates the advantages of a
rollout, and then takes `PPO.gradient_step` on its shuffled minibatches for several epochs.
A rollout is [T, B]: T steps of B environments.
"""

from typing import Any, NamedTuple

import keras
import optree
import tensorflow as tf

from tf_agents_lite.agents.ppo.config import PPOConfig
from tf_agents_lite.agents.ppo.networks import ActorCritic
from tf_agents_lite.interface.agent import Agent, Critic, Metrics, Update
from tf_agents_lite.interface.compiled import merged, scan
from tf_agents_lite.interface.policy import LAST_REWARD, Decision, Mode, Policy
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.spaces import ACTION, LeafSpaces, Leaves
from tf_agents_lite.interface.specs import AgentSpec, EnvSpec
from tf_agents_lite.interface.steps import ByAgent, Steps
from tf_agents_lite.interface.unroll import OUTPUT, Unroll
from tf_agents_lite.losses.policy_gradient import (
    clipped_surrogate,
    generalized_advantages,
    masked_mean,
    standardized,
)
from tf_agents_lite.losses.td import huber
from tf_agents_lite.networks import schedules
from tf_agents_lite.networks.distributions import ActionDistribution
from tf_agents_lite.networks.optimizers import Adam
from tf_agents_lite.networks.source import Networks, regularization

_RETURN = "discounted_return"  # Of the episode so far, for --normalize_rewards.


class Samples(NamedTuple):
    """What the epochs learn from, [L, n]: n chunks of L steps. Without an LSTM, L is 1."""

    observation: Leaves
    seen: Leaves  # By the critic.
    state: Leaves  # The LSTM's, before each step.
    first: tf.Tensor
    action: tf.Tensor
    old_log_pi: tf.Tensor
    old_value: tf.Tensor
    target: tf.Tensor
    advantage: tf.Tensor
    weight: tf.Tensor  # 0 on padding.


class PPOPolicy(Policy):
    """Samples from the actor, and hands the learner the actor's output and the state before."""

    stochastic = True

    def __init__(self, config: PPOConfig, spec: EnvSpec, networks: dict[str, ActorCritic]) -> None:
        super().__init__(spec)
        self.networks, self.shared, self._config = networks, config.share_networks, config
        self.eval_mode = Mode.SAMPLE if config.sample_in_evaluation else Mode.GREEDY

    def state_sizes(self, agent: str, mode: Mode) -> dict[str, int]:
        scales = mode is Mode.EXPLORE and self._config.normalize_rewards
        return self.networks[agent].state_sizes | ({LAST_REWARD: 1, _RETURN: 1} if scales else {})

    def act(
        self, agent: str, inputs: Leaves, state: Leaves, random: Random, mode: Mode
    ) -> Decision:
        nets, actions = self.networks[agent], self.networks[agent].actions
        (output, after), mask = nets.step(inputs, state), actions.mask(inputs)
        action = actions.draw(output, mask, None if mode is Mode.GREEDY else random)
        extras = {ACTION: action}
        if mode is Mode.EXPLORE:
            extras |= {OUTPUT: output} | {name: state[name] for name in nets.state_sizes}
        elif count := actions.heads.total:
            extras["probabilities"] = actions.heads.probabilities(output[:, :count], mask)
        if _RETURN in state:
            extras[_RETURN] = self._config.gamma * state[_RETURN] + state[LAST_REWARD]
            after |= {_RETURN: extras[_RETURN], LAST_REWARD: state[LAST_REWARD]}
        chosen, continuous = actions.split(action)
        return Decision(actions.to_env(chosen, actions.from_unit(continuous)), after, extras)


class PPO(Agent):
    """`networks[agent]` is that agent's `ActorCritic`."""

    config: PPOConfig

    def __init__(self, config: PPOConfig, spec: EnvSpec, networks: Networks) -> None:
        super().__init__(config, spec)
        self.networks = self.per_agent(
            lambda agent: ActorCritic(config, agent, networks, self.critic_spaces(agent)),
            config.share_networks,
        )
        self.policy = PPOPolicy(config, spec, self.networks)
        learners = spec.names[:1] if config.share_networks else spec.names
        self.optimizers = {
            name: Adam(
                self.networks[name].layers, self._rate, config, config.clip_norm, pytorch=True
            )
            for name in learners
        }

    def update(self, batch: Steps, random: Random) -> Update:
        """Each agent learns from its own steps, or shared networks from everyone's."""
        metrics, views = Metrics(), (batch.observation, batch.next_observation)
        for name in self.optimizers:
            players = self.spec.names if self.config.share_networks else [name]
            own = [[self.critic_view(player, view) for view in views] for player in players]
            seen, seen_next = optree.tree_map(lambda *x: tf.concat(x, 1), *own)
            learned = self.learn(
                name, Unroll.of(batch, self.spec, players), seen, seen_next, random
            )
            metrics |= self.labelled(name if len(self.optimizers) > 1 else "", **learned)
        return Update(metrics)

    def learn(
        self, name: str, rollout: Unroll, seen: Leaves, seen_next: Leaves, random: Random
    ) -> Metrics:
        config, nets = self.config, self.networks[name]
        samples = self.samples(nets, rollout, seen, seen_next)

        # Each epoch deals the chunks into minibatches anew. A remainder sits that epoch out.
        count = samples.weight.shape[1]
        size = min(count, (config.batch_size or count * config.chunk) // config.chunk)
        steps = config.epochs * (count // size)
        if size < count:
            order = random.permutations(config.epochs, count)
            order = tf.reshape(order[:, : count // size * size], [steps, size])

        def step(index: tf.Tensor) -> tuple[tf.Tensor, Metrics]:
            minibatch = samples
            if size < count:
                minibatch = optree.tree_map(lambda x: tf.gather(x, order[index], axis=1), samples)
            return index + 1, self.gradient_step(name, minibatch)

        _, metrics = scan(step, tf.constant(0), steps)

        # Last, so that the epochs saw the observations as the policy that acted did.
        nets.inputs.observe(rollout.observation, rollout.weight)
        if nets.value_inputs is not nets.inputs:
            nets.value_inputs.observe(seen, rollout.weight)
        return {key: tf.reduce_mean(values) for key, values in metrics.items()}

    def samples(
        self, nets: ActorCritic, rollout: Unroll, seen: Leaves, seen_next: Leaves
    ) -> Samples:
        """Adds each step's advantage and value target, and cuts the rollout into chunks."""
        config, reward, weight = self.config, rollout.reward, rollout.weight
        present = tf.reshape(tf.sign(weight), [-1])
        if nets.return_moments is not None:
            so_far = config.gamma * rollout.extras[_RETURN][..., 0] + reward
            nets.return_moments.observe(tf.reshape(so_far, [-1, 1]), present)
            reward /= nets.reward_unit()
            # Not clip_by_value, which under XLA would hide a NaN from the guard.
            reward = tf.where(tf.abs(reward) > 10, 10 * tf.sign(reward), reward)

        state = {key: rollout.extras[key] for key in nets.state_sizes}
        after = nets.step(rollout.observation, optree.tree_map(merged, state))[1]
        after_next = nets.step(rollout.next_observation, after)[1]
        value, next_value = (
            tf.reshape(nets.value(*inputs), weight.shape)
            for inputs in ((seen, after), (seen_next, after_next))
        )

        # Equations 11 and 12: A_t = sum_k (gamma lambda)^k (r + gamma V(s') - V(s))_{t+k}.
        terminal = rollout.terminal if config.bootstrap_at_time_limit else rollout.last
        ends, rates = (terminal, rollout.last), (config.gamma, config.gae_lambda)
        returns = nets.as_return(value), nets.as_return(next_value)
        advantage = generalized_advantages(reward, *returns, *ends, *rates)
        target = advantage + returns[0]
        if nets.value_moments is not None:
            nets.value_moments.observe(tf.reshape(target, [-1, 1]), present)

        acted = self._distribution(nets, rollout.observation, rollout.extras[OUTPUT])
        steps = rollout.observation, seen, state, rollout.first, rollout.extras[ACTION]
        estimates = rollout.log_prob(acted), value, nets.as_value(target), advantage
        return optree.tree_map(self._in_chunks, Samples(*steps, *estimates, weight))

    def gradient_step(self, name: str, rows: Samples) -> Metrics:
        """Equation 9: the clipped surrogate, a value loss and an entropy bonus."""
        config, nets, weight = self.config, self.networks[name], rows.weight
        state = {key: value[0] for key, value in rows.state.items()}
        with tf.GradientTape() as tape:
            output, after = nets.unroll(rows.observation, state, rows.first)
            value = tf.reshape(nets.value(rows.seen, after, training=True), weight.shape)
            pi = self._distribution(nets, rows.observation, tf.reshape(output, [*weight.shape, -1]))
            log_ratio = tf.where(weight > 0, pi.log_prob(rows.action) - rows.old_log_pi, 0.0)

            policy_loss, value_loss = (
                self.policy_loss(log_ratio, rows),
                self.value_loss(value, rows),
            )
            entropy = masked_mean(tf.reduce_sum(pi.entropies(), -1), weight)
            loss = policy_loss + config.value_coeff * value_loss - config.entropy_coeff * entropy
            loss += regularization(nets.torso, nets.value_torso)
        norm = self.optimizers[name].minimize(tape, loss)
        clipped = tf.abs(tf.exp(log_ratio) - 1) > self._clip()
        return {
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "entropy": entropy,
            "total_loss": loss,
            "gradient_norm": norm,
            "approximate_kl": masked_mean(tf.exp(log_ratio) - 1 - log_ratio, weight),
            "clipped_share": masked_mean(tf.cast(clipped, tf.float32), weight),
        }

    def policy_loss(self, log_ratio: tf.Tensor, rows: Samples) -> tf.Tensor:
        """Equation 7: -min(q A, clip(q, 1 - epsilon, 1 + epsilon) A), with q = pi / pi_old."""
        advantage = rows.advantage
        if self.config.normalize_advantages:
            advantage = standardized(advantage, rows.weight)
        return -masked_mean(
            clipped_surrogate(tf.exp(log_ratio), advantage, self._clip()), rows.weight
        )

    def value_loss(self, value: tf.Tensor, rows: Samples) -> tf.Tensor:
        """The squared error. With --value_clip, moving further than that gains nothing."""
        delta, limit, error = self.config.huber_delta, self.config.value_clip, value - rows.target
        if limit is not None:
            held = tf.clip_by_value(value, rows.old_value - limit, rows.old_value + limit)
            error = tf.maximum(tf.abs(error), tf.abs(held - rows.target))
        losses = tf.square(error) if delta is None else 2 * delta**2 * huber(error / delta)
        return masked_mean(losses, rows.weight)

    def critic_spaces(self, agent: AgentSpec) -> LeafSpaces | None:
        """Those of `critic_view`, if they are not the agent's own."""
        return None

    def critic_view(self, name: str, observation: ByAgent) -> Leaves:
        return {key: observation[name][key] for key in self.spec[name].features}

    def given_weights(self) -> list[keras.Variable]:
        every = (nets.policy_head.log_std for nets in self.networks.values())
        return [x for x in every if x is not None and self.config.initial_log_std is not None]

    def exported_critic(self, agent: str) -> Critic:
        def value(inputs: Leaves) -> tf.Tensor:
            state = {key: inputs[f"state_{key}"] for key in sizes}
            return self.estimate(agent, inputs, inputs, state)

        sizes = self.networks[agent].state_sizes
        return Critic(self.spec[agent].observation, value, sizes)

    def estimate(self, name: str, own: Leaves, seen: Leaves, state: Leaves) -> tf.Tensor:
        """V(s) in the environment's own units."""
        nets = self.networks[name]
        return nets.reward_unit() * nets.as_return(nets.value(seen, nets.step(own, state)[1]))

    def _distribution(self, nets: ActorCritic, seen: Leaves, output: Any) -> ActionDistribution:
        return ActionDistribution(nets.actions, output, nets.actions.mask(seen))

    def _in_chunks(self, steps: tf.Tensor) -> tf.Tensor:
        """[T, B, ...] to [L, B T / L, ...]."""
        swap = [1, 0, *range(2, steps.shape.rank)]
        chunks = tf.reshape(tf.transpose(steps, swap), [-1, self.config.chunk, *steps.shape[2:]])
        return tf.transpose(chunks, swap)

    def _rate(self) -> tf.Tensor:
        return self._scheduled(self.config.learning_rate, self.config.final_learning_rate)

    def _clip(self) -> tf.Tensor:
        return self._scheduled(self.config.clip_param, self.config.final_clip_param)

    def _scheduled(self, start: float, end: float | None) -> tf.Tensor:
        return schedules.linear(start, end, self.config.schedule_steps, self.policy.env_steps)
