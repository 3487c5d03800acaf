"""BDQ, the branching dueling Q-network (Tavakoli et al. 2018, arXiv 1711.08946).

An action has N parts, and each part d has a branch of Q-values of its own, Q_d(s, a_d). So the
outputs grow with the sum of the parts' sizes, and not with their product.
"""

import keras
import tensorflow as tf

from tf_agents_lite.agents.bdq.config import BDQConfig
from tf_agents_lite.agents.bdq.networks import BinnedActions, BranchingQ, SeparateQs
from tf_agents_lite.interface.agent import Agent, Critic, Metrics, Update
from tf_agents_lite.interface.policy import Decision, Mode, Policy
from tf_agents_lite.interface.randomness import Random, shape_of
from tf_agents_lite.interface.spaces import ACTION, Leaves
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.interface.steps import ByAgent, Transition
from tf_agents_lite.losses.branching import branch_targets, branching_loss
from tf_agents_lite.networks import schedules
from tf_agents_lite.networks.inputs import Inputs
from tf_agents_lite.networks.optimizers import Adam
from tf_agents_lite.networks.source import Networks, regularization
from tf_agents_lite.networks.targets import move_target


class BDQPolicy(Policy):
    """Each branch takes its own best choice."""

    def __init__(
        self, config: BDQConfig, spec: EnvSpec, inputs: dict[str, Inputs], q: dict[str, keras.Model]
    ) -> None:
        super().__init__(spec)
        self.inputs, self.q, self._config = inputs, q, config

    def act(
        self, agent: str, inputs: Leaves, state: Leaves, random: Random, mode: Mode
    ) -> Decision:
        config, actions = self._config, BinnedActions(self.spec[agent], self._config.bins)
        q = self.q[agent](self.inputs[agent](inputs), training=False)
        choice = tf.argmax(actions.legal_only(q, inputs), -1, tf.int32)
        heads, gaussian = len(actions.heads.sizes), config.exploration == "gaussian"
        if mode is Mode.EXPLORE and (heads or not gaussian):
            epsilon = self._epsilon()
            takes_epsilon = (tf.range(q.shape[1]) < heads) | (not gaussian)
            explores = takes_epsilon & (random.uniform(shape_of(choice)) < epsilon)
            anything = random.categorical(actions.legal_only(tf.zeros_like(q), inputs))
            choice = tf.where(explores, anything, choice)

        chosen, half = choice[:, :heads], (config.bins - 1) / 2
        unit = tf.cast(choice[:, heads:], tf.float32) / half - 1
        # The environment gets the noisy action, and replay the nearest bin.
        if mode is Mode.EXPLORE and actions.size and gaussian:
            unit = tf.clip_by_value(
                unit + config.noise_scale * random.normal(shape_of(unit)), -1, 1
            )
        stored = tf.concat([tf.cast(chosen, tf.float32), tf.round((unit + 1) * half)], 1)
        return Decision(actions.to_env(chosen, actions.from_unit(unit)), state, {ACTION: stored})

    def _epsilon(self) -> tf.Tensor:
        config = self._config
        at_its_end = self.pretrained and config.epsilon is None
        start = config.final_epsilon if at_its_end else config.value_of("epsilon")
        return schedules.linear(start, config.final_epsilon, config.epsilon_steps, self.env_steps)


class BDQ(Agent):
    """`q[agent]` and `target_q[agent]` are Keras models over `inputs[agent](observation)`."""

    config: BDQConfig

    def __init__(self, config: BDQConfig, spec: EnvSpec, networks: Networks) -> None:
        super().__init__(config, spec)
        self._actions = {agent.name: BinnedActions(agent, config.bins) for agent in spec}
        self.inputs, self.q, self.target_q, self.optimizers = {}, {}, {}, {}
        for agent in spec:
            name, branches = agent.name, self._actions[agent.name].branches
            inputs = Inputs(agent.features, config.normalize_observations, keep_images=True)
            model = BranchingQ if config.share_trunk else SeparateQs
            q, target_q = (
                model(config, agent, branches, inputs.shapes, networks) for _ in range(2)
            )
            target_q.set_weights(q.get_weights())
            self.inputs[name], self.q[name], self.target_q[name] = inputs, q, target_q
            self.optimizers[name] = Adam(
                [q],
                self._learning_rate,
                config,
                config.clip_norm,
                clip_per_tensor=not config.from_pytorch,
                pytorch=config.from_pytorch,
                stacked=q.branches,
            )
        self.policy = BDQPolicy(config, spec, self.inputs, self.q)

    def update(self, batch: dict[str, Transition], random: Random) -> Update:
        """Several agents learn side by side, each on its own."""
        config, metrics, priorities = self.config, Metrics(), []
        for name, rows in batch.items():
            inputs, q, target_q = self.inputs[name], self.q[name], self.target_q[name]
            inputs.observe(rows.observation, rows.weight)

            # The TD target: y = r + gamma mean_d Q'_d(s', argmax Q_d(s', .)).
            after = inputs(rows.next_observation)
            y = self.targets(name, q(after, training=False), target_q(after, training=False), rows)

            # The loss is mean_d (y - Q_d(s, a_d))^2, times the row's importance weight.
            with tf.GradientTape() as tape:
                values = q(inputs(rows.observation), training=True)
                loss, error = self.td_loss(values, y, rows)
                loss += regularization(q)
            norm = self.optimizers[name].minimize(tape, loss)

            # A row's new priority is sum_d |y - Q_d(s, a_d)|, over the agents that were there.
            priorities.append(error * tf.sign(rows.weight))
            move_target(target_q, q, config.tau, self.every(config.target_update_period))
            metrics |= self.labelled(name, loss=loss, gradient_norm=norm)
        return Update(metrics, tf.add_n(priorities) if config.priority_alpha else None)

    def targets(
        self, name: str, online: tf.Tensor, target: tf.Tensor, rows: Transition
    ) -> tf.Tensor:
        """Double Q-learning: `online` picks the next legal choices, and `target` values them."""
        config, choosing = self.config, online if self.config.double_q else target
        choosing = self._actions[name].legal_only(choosing, rows.next_observation)
        per_branch = config.target == "per_branch"
        return branch_targets(
            choosing, target, rows.reward, rows.terminal, config.gamma, per_branch
        )

    def td_loss(self, q: tf.Tensor, y: tf.Tensor, rows: Transition) -> tuple[tf.Tensor, tf.Tensor]:
        """The loss, and each row's error. `q` is [B, branches, choices], and `y` [B, branches]."""
        loss, error = branching_loss(q, rows.action, y, rows.weight, self.config.loss)
        # Without a shared trunk, each network descends its own branch's whole loss.
        return loss if self.config.share_trunk else loss * q.shape[1], error

    def _learning_rate(self) -> tf.Tensor:
        config = self.config
        return schedules.linear(
            config.learning_rate,
            config.final_learning_rate,
            config.schedule_steps,
            self.policy.env_steps,
        )

    def state_value(
        self, name: str, observation: ByAgent, action: ByAgent, state: Leaves
    ) -> tf.Tensor:
        q = self.q[name](self.inputs[name](observation[name]), training=False)
        best = tf.reduce_max(self._actions[name].legal_only(q, observation[name]), -1)
        return tf.reduce_mean(best, -1)

    def exported_critic(self, agent: str) -> Critic:
        """Every choice's Q, one branch after the other."""

        def value(inputs: Leaves) -> tf.Tensor:
            q = self.q[agent](self.inputs[agent](inputs), training=False)
            return self._actions[agent].branches.unpad(q)

        return Critic(self.spec[agent].features, value)
