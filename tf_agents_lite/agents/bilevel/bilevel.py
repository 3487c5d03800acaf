"""Bi-level actor-critic (Zhang et al. 2020, arXiv 1909.03510).

A leader takes the action a_1, and a follower replies with a_2 by its actor pi_2(s, a_1). Each has
a critic Q_i(s, a_1, a_2). `Bilevel.update` is the whole update. A prime marks the next step, or a
target network. A counts the leader's actions and F the follower's.
"""

import functools
from collections.abc import Mapping

import keras
import tensorflow as tf

from tf_agents_lite.agents.bilevel.config import BilevelConfig
from tf_agents_lite.agents.bilevel.networks import Models, Player, as_play, for_each
from tf_agents_lite.interface.agent import Agent, Critic, Metrics, Update
from tf_agents_lite.interface.policy import Decision, Mode, Policy, TeamDecision
from tf_agents_lite.interface.randomness import Random, shape_of
from tf_agents_lite.interface.spaces import ACTION, Leaves
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.interface.steps import ByAgent, TimeStep, Transition
from tf_agents_lite.losses.policy_gradient import entropy
from tf_agents_lite.losses.td import chosen_values, huber, td_target, weighted_mean
from tf_agents_lite.networks import layers, schedules
from tf_agents_lite.networks.actions import Actions
from tf_agents_lite.networks.optimizers import Adam
from tf_agents_lite.networks.source import Networks, regularization
from tf_agents_lite.networks.targets import move_target

LEADER_ACTION = "leader_action"
_AT_RANDOM = "_at_random"


class BilevelPolicy(Policy):
    """The leader acts, and then the follower, who sees the leader's action."""

    def __init__(
        self,
        config: BilevelConfig,
        spec: EnvSpec,
        leader: Player,
        follower: Player,
        reply_model: keras.Model | None,
    ) -> None:
        super().__init__(spec)
        self.leader, self.follower, self.reply_model = leader, follower, reply_model
        self._config = config

    def seen_actions(self, agent: str) -> Mapping[str, str]:
        return {LEADER_ACTION: self.leader.name} if agent == self.follower.name else {}

    def step(self, time_step: TimeStep, state: ByAgent, random: Random, mode: Mode) -> TeamDecision:
        if mode is Mode.EXPLORE:
            config, steps = self._config, self.env_steps - self._config.warmup_steps
            epsilon = schedules.exponential(config.epsilon, config.epsilon_decay, tf.nn.relu(steps))
            unlucky = random.uniform(time_step.active.shape[:1]) < epsilon
            warming_up = (steps < 0) & (not self.pretrained)
            time_step = time_step.also_seeing({_AT_RANDOM: unlucky | warming_up})
        return super().step(time_step, state, random, mode)

    def act(
        self, agent: str, inputs: Leaves, state: Leaves, random: Random, mode: Mode
    ) -> Decision:
        player = self.leader if agent == self.leader.name else self.follower
        if player is self.leader:
            scores = self._leader_scores(inputs, random, mode)
        else:
            led, _ = Actions(self.spec[self.leader.name]).from_env({ACTION: inputs[LEADER_ACTION]})
            assert led is not None
            replies = player.reply_scores(player.online, inputs)
            scores = tf.reduce_sum(
                replies * tf.one_hot(led[:, 0], player.other_moves)[..., None], 1
            )
        has_actor, actions = player.online.actor is not None, Actions(self.spec[agent])
        choice = tf.argmax(scores, -1, tf.int32)
        if mode is Mode.EXPLORE:
            choice = random.categorical(scores) if has_actor else choice
            anything = random.categorical(actions.uniform_logits(inputs))[:, 0]
            choice = tf.where(inputs[_AT_RANDOM], anything, choice)
        extras = {ACTION: tf.cast(choice, tf.float32)}
        if has_actor and mode is not Mode.EXPLORE:
            extras["probabilities"] = tf.nn.softmax(scores)
        return Decision(actions.to_env(choice[:, None]), state, extras)

    def _leader_scores(self, inputs: Leaves, random: Random, mode: Mode) -> tf.Tensor:
        leader, follower, kind = self.leader, self.follower, self._config.reply
        if leader.online.actor is not None:
            return leader.legal_only(leader.online.actor(leader.inputs(inputs)), inputs)
        if self.reply_model is None:
            replies = follower.reply_scores(follower.online, inputs)
        else:
            replies = for_each(self.reply_model, leader.inputs(inputs), tf.eye(leader.moves))
        if follower.online.actor is None or (kind == "sampled" and mode is Mode.GREEDY):
            kind = "greedy"
        values = leader.q_table(leader.online, inputs) * as_play(replies, kind, random)
        return leader.legal_only(tf.reduce_sum(values, -1), inputs)


class Bilevel(Agent):
    """`leader` and `follower` hold their `online` and `target` models.

    A leader that cannot see the follower's observation learns a `reply_model` to act by.
    """

    config: BilevelConfig

    def __init__(self, config: BilevelConfig, spec: EnvSpec, networks: Networks) -> None:
        super().__init__(config, spec)
        first, second = (spec[name] for name in config.roles(spec))
        leader = self.leader = Player(config, first, second, True, networks)
        follower = self.follower = Player(config, second, first, False, networks)
        self.reply_model = None
        if config.leader_kind == "q" and not spec.common_state:
            size = leader.inputs.size + leader.moves
            default = functools.partial(layers.mlp, [size], config.hidden_sizes, follower.moves)
            self.reply_model = networks.build(
                "reply", first.name, default, [(size,)], follower.moves
            )
        self.policy = BilevelPolicy(config, spec, leader, follower, self.reply_model)

        def actor_rate() -> tf.Tensor:
            return tf.where(self.train_steps > config.actor_delay, config.actor_learning_rate, 0.0)

        trained = {
            "leader_critic": (leader.online.critic, config.leader_learning_rate),
            "follower_critic": (follower.online.critic, config.follower_learning_rate),
            "leader_actor": (leader.online.actor, actor_rate),
            "follower_actor": (follower.online.actor, actor_rate),
            "reply_model": (self.reply_model, config.follower_learning_rate),
        }
        self.optimizers = {
            name: Adam([model], rate, config, config.clip_norm, True)  # type: ignore[arg-type]
            for name, (model, rate) in trained.items()
            if model is not None
        }

    def update(self, batch: dict[str, Transition], random: Random) -> Update:
        config, leader, follower = self.config, self.leader, self.follower
        lead, follow = batch[leader.name], batch[follower.name]
        leader.inputs.observe(lead.observation, lead.weight)
        follower.inputs.observe(follow.observation, follow.weight)
        a_1, a_2 = (tf.cast(rows.action, tf.int32) for rows in (lead, follow))

        # The next actions are chosen in the order of play, by the target networks:
        # a'_1 = argmax_a Q'_1(s', a, pi'_2(s', a)), and then a'_2 = pi'_2(s', a'_1).
        s_next = lead.next_observation
        replies = self.replies(follower.target, follow.next_observation, random)
        follower_table = follower.q_table(follower.target, follow.next_observation)
        q_1 = tf.reduce_sum(replies * leader.q_table(leader.target, s_next), -1)
        q_2 = tf.reduce_sum(replies * tf.transpose(follower_table, [0, 2, 1]), -1)
        if leader.target.actor is None:
            scores, kind = q_1, "greedy"
        else:
            scores, kind = leader.target.actor(leader.inputs(s_next)), config.reply
        a_next = as_play(leader.legal_only(scores, s_next), kind, random)

        # Each critic descends its TD error, r_i + gamma Q'_i(s', a'_1, a'_2) - Q_i(s, a_1, a_2).
        follower_gamma = config.gamma if config.follower_gamma is None else config.follower_gamma
        metrics = Metrics()
        for role, player, rows, pair, q_next, gamma in (
            ("leader", leader, lead, (a_1, a_2), q_1, config.gamma),
            ("follower", follower, follow, (a_2, a_1), q_2, follower_gamma),
        ):
            y = td_target(rows.reward, rows.terminal, tf.reduce_sum(a_next * q_next, 1), gamma)
            with tf.GradientTape() as tape:
                q = player.online.critic(player.joined(rows.observation, *pair), training=True)
                loss = weighted_mean(huber(q[:, 0] - y), rows.weight)
                loss += regularization(player.online.critic)
            metrics |= self._step(f"{role}_critic", tape, loss)

        # The follower's policy gradient, summed over its replies to the stored a_1.
        if follower.online.actor is not None:
            s, led = follower.inputs(follow.observation), tf.one_hot(a_1, leader.moves)
            values = for_each(follower.online.critic, s, tf.eye(follower.moves), led)[..., 0]
            metrics |= self.actor_step("follower", tf.concat([s, led], 1), values, follow, random)

        # The paper's leader has no actor. The source's learns against the stored a_2.
        if leader.online.actor is not None:
            table = leader.q_table(leader.online, lead.observation)
            if config.leader_kind == "anticipating":
                replies = self.replies(follower.online, follow.observation, random)
                values = tf.reduce_sum(table * replies, -1)
            else:
                values = chosen_values(table, a_2[:, None])
            seen = leader.inputs(lead.observation)
            metrics |= self.actor_step("leader", seen, values, lead, random)
        if self.reply_model is not None:
            metrics |= self.reply_model_step(self.reply_model, lead, follow, random)

        for player in (leader, follower):
            for target, online in zip(player.target, player.online, strict=True):
                if target is not online:
                    move_target(target, online, config.tau, self.every(config.target_update_period))
        return Update(metrics)

    def replies(self, models: Models, seen: Leaves, random: Random, kind: str = "") -> tf.Tensor:
        """The weight of each reply to each action of the leader, [B, A, F]."""
        kind = "greedy" if models.actor is None else kind or self.config.reply
        return as_play(self.follower.reply_scores(models, seen), kind, random)

    def actor_step(
        self, role: str, seen: tf.Tensor, values: tf.Tensor, rows: Transition, random: Random
    ) -> Metrics:
        """Raises the sum over the actor's actions of probability times `values`."""
        player = self.leader if role == "leader" else self.follower
        actor = player.online.actor
        assert actor is not None
        noise = random.gumbel(shape_of(values)) if self.config.gumbel_noise else 0.0
        with tf.GradientTape() as tape:
            logits = player.legal_only(actor(seen, training=True) + noise, rows.observation)
            policy = tf.nn.softmax(logits)
            gain = tf.reduce_sum(policy * values, 1) + self.config.entropy_coeff * entropy(policy)
            loss = -weighted_mean(gain, rows.weight) + regularization(actor)
        return self._step(f"{role}_actor", tape, loss)

    def reply_model_step(
        self, model: keras.Model, lead: Transition, follow: Transition, random: Random
    ) -> Metrics:
        truth = self.replies(self.follower.online, follow.observation, random, "expected")
        with tf.GradientTape() as tape:
            seen, actions = self.leader.inputs(lead.observation), tf.eye(self.leader.moves)
            logits = for_each(functools.partial(model, training=True), seen, actions)
            misfit = -tf.reduce_sum(truth * tf.nn.log_softmax(logits), [1, 2])
            loss = weighted_mean(misfit, lead.weight * tf.sign(follow.weight))
            loss += regularization(model)
        return self._step("reply_model", tape, loss)

    def state_value(
        self, name: str, observation: ByAgent, action: ByAgent, state: Leaves
    ) -> tf.Tensor:
        order = sorted(self.spec, key=lambda agent: agent.name != name)
        own, other = (Actions(x).from_env(action[x.name])[0] for x in order)
        table = self.exported_critic(name).value(observation[name])
        return tf.gather_nd(table, tf.concat([own, other], 1), batch_dims=1)

    def models(self, agent: str | None = None) -> dict[str, keras.Layer]:
        leads = self.spec[agent or self.spec.names[0]].name == self.leader.name
        player = self.leader if leads else self.follower
        targets = {f"target_{role}": x for role, x in player.target._asdict().items()}
        every = player.online._asdict() | targets | {"reply": self.reply_model if leads else None}
        return {role: model for role, model in every.items() if model is not None}

    def exported_critic(self, agent: str) -> Critic:
        """Q for every pair, as [B, own actions, the other's actions]."""
        player = self.leader if agent == self.leader.name else self.follower
        return Critic(self.spec[agent].features, functools.partial(player.q_table, player.online))

    def _step(self, name: str, tape: tf.GradientTape, loss: tf.Tensor) -> Metrics:
        norm = self.optimizers[name].minimize(tape, loss)
        return {f"{name}_loss": loss, f"{name}_gradient_norm": norm}
