"""The masked actor-critic of Morgan-Griffiths/PokerAI, with regularisers that make it converge.

A critic that may see the hidden cards learns what each action pays at the end of the hand. The
actor sees only the player's own view, and follows the critic over the legal actions.
"""

import functools

import keras
import tensorflow as tf

from tf_agents_lite.agents.masked_ac.config import MaskedACConfig
from tf_agents_lite.agents.masked_ac.networks import PokerNetworks
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.agent import Agent, Critic, Metrics, Update
from tf_agents_lite.interface.policy import Decision, Mode, Policy, TeamDecision
from tf_agents_lite.interface.randomness import Random, shape_of
from tf_agents_lite.interface.spaces import ACTION, Leaves
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.interface.steps import LEARNING, ByAgent, Decisions, TimeStep
from tf_agents_lite.losses import masked_policy as losses
from tf_agents_lite.losses.policy_gradient import masked_mean, masked_sum
from tf_agents_lite.networks import schedules
from tf_agents_lite.networks.actions import Actions
from tf_agents_lite.networks.optimizers import Adam
from tf_agents_lite.networks.source import Networks, regularization
from tf_agents_lite.networks.targets import move_target

_HISTORY = "history"


class PokerPolicy(Policy):
    """`actor` is evaluated and exported. In training the target actor plays."""

    eval_mode, stochastic, shared = Mode.SAMPLE, True, True

    def __init__(
        self, config: MaskedACConfig, spec: EnvSpec, networks: PokerNetworks, actor: keras.Model
    ) -> None:
        super().__init__(spec)
        self.networks, self._actor, self._config = networks, actor, config

    def state_sizes(self, agent: str, mode: Mode) -> dict[str, int]:
        config = self._config
        return {_HISTORY: config.history * self.networks.inputs.size} if config.lstm_size else {}

    def step(self, time_step: TimeStep, state: ByAgent, random: Random, mode: Mode) -> TeamDecision:
        if mode is Mode.EXPLORE:
            # Both are fixed for a whole hand, since all tables start theirs together.
            rounds = self.rounds.assign_add(tf.cast(tf.reduce_all(time_step.first), tf.int64))
            tables, seats = time_step.active.shape
            seat = (tf.range(tables, dtype=tf.int64) + rounds) % seats
            to_move = tf.gather(time_step.active, seat, batch_dims=1)
            time_step = time_step.also_seeing(
                {LEARNING: to_move | (self._config.opponent == "self")}
            )
        return super().step(time_step, state, random, mode)

    def act(
        self, agent: str, inputs: Leaves, state: Leaves, random: Random, mode: Mode
    ) -> Decision:
        view, actions = self.networks.inputs(inputs), Actions(self.spec[agent])
        if state:
            state = {_HISTORY: tf.concat([state[_HISTORY][:, view.shape[1] :], view], 1)}
            view = tf.reshape(state[_HISTORY], [-1, self._config.history, view.shape[1]])
        exploring, mask = mode is Mode.EXPLORE, actions.mask(inputs)
        if exploring:
            logits = self._training_logits(view, inputs[LEARNING], random)
        else:
            logits = self._actor(view, training=False)
        if mode is Mode.GREEDY:
            chosen = actions.heads.best(logits, mask)
        else:
            chosen = random.categorical(actions.heads.logits(logits, mask))
        extras = (
            {ACTION: chosen[:, 0], LEARNING: inputs[LEARNING]}
            if exploring
            else {"probabilities": actions.heads.probabilities(logits, mask)}
        )
        return Decision(actions.to_env(chosen), state, extras)

    def noisy(self, logits: tf.Tensor, random: Random) -> tf.Tensor:
        scale = self._config.logit_noise
        return logits * (1 + scale * random.normal(shape_of(logits))) if scale else logits

    def rivals(self) -> dict[str, Policy]:
        snapshots, taken = self.networks.snapshots, int(self.networks.snapshots_taken)
        return {
            f"snapshot_{age}": PokerPolicy(
                self._config, self.spec, self.networks, snapshots[(taken - age) % len(snapshots)]
            )
            for age in range(1, min(taken, len(snapshots)) + 1)
        }

    def _training_logits(self, view: tf.Tensor, learning: tf.Tensor, random: Random) -> tf.Tensor:
        networks = self.networks
        own = self.noisy(networks.target_actor(view, training=False), random)
        if self._config.opponent == "self":
            return own
        held = tf.minimum(networks.snapshots_taken, len(networks.snapshots))
        # Each opponent stays for as many rounds as there are seats.
        slot = self.rounds // len(self.spec.seats) % tf.maximum(held, 1)
        plays = [functools.partial(x, view, training=False) for x in networks.snapshots]
        return tf.where(learning[:, None], own, tf.switch_case(tf.cast(slot, tf.int32), plays))


class MaskedActorCritic(Agent):
    config: MaskedACConfig
    policy: PokerPolicy

    def __init__(self, config: MaskedACConfig, spec: EnvSpec, networks: Networks) -> None:
        super().__init__(config, spec)
        self.table_period = config.print_tables_period
        nets = self.networks = PokerNetworks(config, spec.agents[0], networks)
        self.policy = PokerPolicy(config, spec, nets, nets.actor)
        decay = config.actor_weight_decay
        self.actor_optimizer = self._adam(nets.actor, config.actor_learning_rate, decay)
        self.critic_optimizer = self._adam(nets.critic, config.critic_learning_rate, 0.0)

    def update(self, batch: Decisions, random: Random) -> Update:
        """The critic's step and then the actor's. Both losses are sums over the decisions."""
        config, nets, weight, metrics = self.config, self.networks, batch.weight, Metrics()
        periodic = config.snapshot_period and (self.train_steps - 1) % config.snapshot_period == 0
        nets.take_snapshot(tf.logical_or(self.train_steps == 1, tf.cast(periodic, tf.bool)))
        nets.observe(batch)
        (own_view, full_view), legal = nets.views(batch), self.legal(batch)

        if config.update != "actor":
            # Q(s, a) regresses on the hand's payoff. Nothing is bootstrapped.
            with tf.GradientTape() as tape:
                q = nets.critic(full_view, training=True)
                errors = losses.critic_loss(q, batch.action, batch.reward, config.critic_loss)
                loss = masked_sum(errors, weight) + regularization(nets.critic)
            metrics["critic_loss"] = loss
            metrics["critic_gradient_norm"] = self.critic_optimizer.minimize(tape, loss)
            self._move(nets.target_critic, nets.critic, config.critic_tau, batch)

        if config.update != "critic":
            # The advantage is A = Q' - sum_a pi(a) Q'(a), by the target critic.
            q = nets.target_critic(full_view, training=False)
            with tf.GradientTape() as tape:
                logits = nets.actor(own_view, training=True)
                log_pi = losses.log_policy(self.policy.noisy(logits, random), legal)
                if config.policy_gradient == "exact":  # -sum_a pi(a) A(a)
                    rows = losses.exact_policy_loss(log_pi, q)
                else:  # -log pi(a) A(a), for one fresh a
                    rows = losses.sampled_policy_loss(log_pi, q, random.categorical(log_pi))
                metrics["policy_loss"] = masked_sum(rows, weight)
                loss = metrics["policy_loss"] + regularization(nets.actor)
                loss += masked_sum(self.divergences(log_pi, own_view, legal), weight)
            metrics["actor_loss"] = loss
            metrics["actor_gradient_norm"] = self.actor_optimizer.minimize(tape, loss)
            metrics["entropy"] = -masked_mean(losses.divergence(log_pi, 0.0, legal), weight)
            self._move(nets.target_actor, nets.actor, config.tau, batch)
            move_target(nets.magnet, nets.actor, config.magnet_rate)
        return Update(metrics)

    def divergences(self, log_pi: tf.Tensor, own_view: tf.Tensor, legal: tf.Tensor) -> tf.Tensor:
        """The weighted sum of -H(pi), KL(uniform, pi) and KL(pi, magnet), for each decision.

        Plain self-play cycles. The magnet, a moving average of the actor, damps that as in
        magnetic mirror descent (Sokota et al. 2023, arXiv 2206.05825).
        """
        config = self.config
        entropy_coeff = self._scheduled(config.entropy_coeff, config.final_entropy_coeff)
        uniform_coeff = self._scheduled(config.uniform_coeff, config.final_uniform_coeff)
        log_uniform = losses.log_policy(tf.zeros_like(log_pi), legal)
        penalty = entropy_coeff * losses.divergence(log_pi, 0.0, legal)
        penalty += uniform_coeff * losses.divergence(log_uniform, log_pi, legal)
        if config.magnet_coeff:
            log_magnet = losses.log_policy(self.networks.magnet(own_view, training=False), legal)
            penalty += config.magnet_coeff * losses.divergence(log_pi, log_magnet, legal)
        return penalty

    def legal(self, batch: Decisions) -> tf.Tensor:
        plain = self.spec.agents[0].head_sizes[0] - batch.betsize_mask.shape[1]
        return losses.legal_mask(batch.action_mask, batch.betsize_mask, plain)

    def tables(self, batch: Decisions) -> dict[str, tf.Tensor]:
        nets, played = self.networks, batch.weight > 0
        own_view, full_view = nets.views(batch)
        log_pi = losses.log_policy(nets.actor(own_view, training=False), self.legal(batch))
        q = nets.critic(full_view, training=False)
        return {"Q-values": q[played], "Probabilities": tf.exp(log_pi)[played]}

    def state_value(
        self, name: str, observation: ByAgent, action: ByAgent, state: Leaves
    ) -> tf.Tensor:
        """sum_a pi(a) Q(s, a)"""
        q = self.exported_critic(name).value(observation[name])
        decision = self.policy.act(name, observation[name], state, Random(0), Mode.GREEDY)
        return tf.reduce_sum(decision.extras["probabilities"] * q, -1)

    def exported_critic(self, agent: str) -> Critic:
        nets = self.networks
        if nets.hidden_inputs:
            raise UserError(
                "This critic needs the hidden cards, so it cannot be exported or used by "
                "agent.value(). Train with --nocritic_sees_hidden for a critic that can."
            )
        features = self.spec[agent].features
        return Critic(features, lambda inputs: nets.critic(nets.inputs(inputs), training=False))

    def _adam(self, network: keras.Model, first_rate: float, decay: float) -> Adam:
        config = self.config

        def rate() -> tf.Tensor:
            return first_rate * self._scheduled(1.0, config.final_learning_rate_share)

        return Adam([network], rate, config, config.clip_norm, pytorch=True, weight_decay=decay)

    def _move(self, target: keras.Model, online: keras.Model, tau: float, batch: Decisions) -> None:
        move_target(target, online, tau, self.every(self.config.target_update_period))
        if self.config.move_targets_after_pass:
            move_target(target, online, tau, batch.ends_pass)

    def _scheduled(self, start: float, end: float | None) -> tf.Tensor:
        return schedules.linear(start, end, self.config.schedule_steps, self.policy.env_steps)
