"""MADDPG (Lowe et al. 2017, arXiv 1706.02275).

Agent i acts by an actor mu_i that sees only its own observation o_i. It learns through a critic
Q_i(x, a_1 ... a_N) that sees everyone's observations, x, and everyone's actions.
`MADDPG.update` is the inner loop of the paper's Algorithm 1. A prime marks the next step, or a
target network.
"""

import operator
import re
from collections.abc import Sequence
from typing import Any

import optree
import tensorflow as tf
from gymnasium import spaces

from tf_agents_lite.agents.maddpg.config import TeamConfig
from tf_agents_lite.agents.maddpg.ensembles import CHOICE, CHOSEN, choose, with_choice_seen
from tf_agents_lite.agents.maddpg.networks import Team
from tf_agents_lite.interface.agent import Agent, Critic, Metrics, Update
from tf_agents_lite.interface.compiled import merged
from tf_agents_lite.interface.policy import Decision, Mode, Policy
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.spaces import ACTION, LeafSpaces, Leaves
from tf_agents_lite.interface.specs import AgentSpec, EnvSpec
from tf_agents_lite.interface.steps import ByAgent, Steps, Transition
from tf_agents_lite.losses.td import td_target, weighted_mean
from tf_agents_lite.networks.noise import ActionNoise
from tf_agents_lite.networks.source import Networks, regularization
from tf_agents_lite.networks.targets import move_target


class TeamPolicy(Policy):
    """a_i = mu_i(o_i), with noise: a Gumbel-softmax's, a Gaussian's, or else DDPG's."""

    def __init__(self, config: TeamConfig, spec: EnvSpec, team: Team) -> None:
        super().__init__(spec)
        self.inputs, self._team, self._noise = team.inputs, team, ActionNoise(config)
        self.actors = {name: member.actor for name, member in team.members.items()}
        self.shared = len({id(actor) for actor in self.actors.values()}) == 1
        discrete = any(agent.head_sizes for agent in spec)
        self.stochastic = config.gaussian_actor or discrete or config.ensemble_size > 1
        if self.stochastic and config.sample_in_evaluation:
            self.eval_mode = Mode.SAMPLE

    def state_sizes(self, agent: str, mode: Mode) -> dict[str, int]:
        actions, count = self._team.actions[agent], self._team.sub_policies[agent]
        noisy = mode is Mode.EXPLORE and actions.squashed
        sizes = self._noise.state_sizes(actions.size) if noisy else {}
        return sizes | ({CHOICE: count} if count > 1 else {})

    def act(
        self, agent: str, inputs: Leaves, state: Leaves, random: Random, mode: Mode
    ) -> Decision:
        actions, chosen = self._team.actions[agent], {}
        if CHOICE in state:  # The agents of a side draw from one stream, and so choose alike.
            side = [x.side for x in self.spec].index(self.spec[agent].side)
            choice = choose(state[CHOICE], None if mode is Mode.GREEDY else random.stream(side))
            inputs, chosen = inputs | {CHOSEN: choice}, {CHOICE: choice}
        output = self.actors[agent](self._team.actor_input(agent, inputs))
        mask = actions.mask(inputs)
        vector = actions.draw(output, mask, None if mode is Mode.GREEDY else random)
        if mode is Mode.EXPLORE and actions.size:
            soft, continuous = actions.split(vector)
            if actions.squashed:
                continuous, state = self._noise.perturb(continuous, state, self.env_steps, random)
            continuous = self._noise.random_at_first(continuous, self, random)
            vector = tf.concat([soft, continuous], -1)
        stored = tf.concat([vector, *chosen.values()], -1) if mode is Mode.EXPLORE else vector
        extras: dict[str, Any] = {ACTION: stored}
        if actions.heads.total and mode is not Mode.EXPLORE:
            extras["probabilities"] = actions.heads.probabilities(actions.split(output)[0], mask)
        return Decision(actions.vector_to_env(vector), state | chosen, extras)


class MADDPG(Agent):
    """`networks[agent]` is that agent's `Member`."""

    config: TeamConfig

    def __init__(self, config: TeamConfig, spec: EnvSpec, networks: Networks) -> None:
        super().__init__(config, spec)
        self._team = Team(config, spec, networks)
        self.inputs, self.networks = self._team.inputs, self._team.members
        self.policy = TeamPolicy(config, spec, self._team)

    def update(self, batch: dict[str, Transition], random: Random) -> Update:
        """`batch[j]` is agent j's part of N draws from replay, [N, B, ...]. Agent i uses draw i."""
        names, count, metrics = self.spec.names, len(self.spec.names), Metrics()
        # Gumbel noise for the target actions that each critic sees, and for its own agent's action.
        heads = [self.spec[j].head_sizes for i in names for j in (i, *self._team.seen[i])]
        random = random.in_bulk(sum(map(sum, heads)) * batch[names[0]].reward.shape[1])
        batch = self.observed(batch)
        o = {j: tf.split(self.inputs[j](batch[j].observation), count) for j in names}
        o_next = {j: tf.split(self.inputs[j](batch[j].next_observation), count) for j in names}
        a = {j: tf.unstack(batch[j].action) for j in names}

        # a'_j = mu'_j(o'_j). As in the original code, mu'_j moves at the end of j's own turn. So
        # one pass now serves the draws up to j's, and one pass after j's turn the later draws.
        a_next = {
            j: self.target_actions(j, batch[j], names[: i + 1], random) for i, j in enumerate(names)
        }
        for i, name in enumerate(names):
            own = optree.tree_map(operator.itemgetter(i), batch[name])
            seen = self._team.seen[name]
            x_and_a = tf.concat([o[j][i] for j in seen] + [a[j][i] for j in seen], 1)
            after = tf.concat([o_next[j][i] for j in seen] + [a_next[j][name] for j in seen], 1)
            metrics |= self.labelled(name, **self.learn(name, own, x_and_a, after, random))
            a_next[name] |= self.target_actions(name, batch[name], names[i + 1 :], random)
        return Update(metrics)

    def learn(
        self, name: str, own: Transition, x_and_a: tf.Tensor, after: tf.Tensor, random: Random
    ) -> Metrics:
        """One agent's turn. `after` is (x', a'_1 ... a'_N)."""
        config, member = self.config, self.networks[name]

        # Equation 6: y = r_i + gamma Q'_i(x', a'_1 ... a'_N), and the critic regresses on it.
        y = td_target(own.reward, own.terminal, member.target_critics[0](after)[:, 0], config.gamma)
        critic_loss, critic_norm = self.critic_step(name, 0, own, x_and_a, y)

        # Equation 5: the actor climbs the critic that has just learned.
        actor_loss, actor_norm = self.actor_step(name, own, x_and_a, random)

        # theta'_i = tau theta_i + (1 - tau) theta'_i
        for target, online in member.targets():
            move_target(target, online, config.tau, self.every(config.target_update_period))
        return {
            "critic_loss": critic_loss,
            "critic_gradient_norm": critic_norm,
            "actor_loss": actor_loss,
            "actor_gradient_norm": actor_norm,
        }

    def critic_step(
        self, name: str, index: int, own: Transition, x_and_a: tf.Tensor, y: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Descends (Q_i(x, a_1 ... a_N) - y)^2. Returns the loss and its gradient's norm."""
        member = self.networks[name]
        critic = member.critics[index]
        with tf.GradientTape() as tape:
            q = critic(x_and_a, training=True)[:, 0]
            loss = weighted_mean(tf.square(q - y), own.weight) + regularization(critic)
        return loss, member.critic_optimizers[index].minimize(tape, loss)

    def actor_step(
        self, name: str, own: Transition, x_and_a: tf.Tensor, random: Random
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Climbs Q_i with a_i = mu_i(o_i), and the other agents' actions as they were stored."""
        member, actions = self.networks[name], self._team.actions[name]
        with tf.GradientTape() as tape:
            output = member.actor(self._team.actor_input(name, own.observation), training=True)
            action = actions.draw(output, actions.mask(own.observation), random)
            q = member.critics[0](self._team.with_action(name, x_and_a, action))[:, 0]
            # The original code adds this penalty, which the paper does not have.
            penalty = self.config.output_penalty * tf.reduce_mean(tf.square(output), -1)
            loss = weighted_mean(penalty - q, own.weight) + regularization(member.actor)
        return loss, member.actor_optimizer.minimize(tape, loss)

    def observed(self, batch: dict[str, Transition]) -> dict[str, Transition]:
        """Updates any statistics of the observations, and shows each actor its sub-policy."""
        for j, rows in batch.items():
            self.inputs[j].observe(rows.observation, rows.weight)
        return {j: with_choice_seen(rows, self._team.sub_policies[j]) for j, rows in batch.items()}

    def target_actions(
        self, name: str, rows: Transition, judges: Sequence[str], random: Random
    ) -> dict[str, tf.Tensor]:
        """This agent's a' in the draw of each of these agents whose critic sees it."""
        judges = [judge for judge in judges if name in self._team.seen[judge]]
        if not judges:
            return {}
        draws = [self.spec.names.index(judge) for judge in judges]
        o_next = {key: merged(tf.gather(x, draws)) for key, x in rows.next_observation.items()}
        a_next = self.target_action(name, o_next, random)
        return dict(zip(judges, tf.split(a_next, len(judges)), strict=True))

    def target_action(self, name: str, o_next: Leaves, random: Random) -> tf.Tensor:
        actions = self._team.actions[name]
        output = self.networks[name].target_actor(self._team.actor_input(name, o_next))
        return actions.draw(output, actions.mask(o_next), random)

    def estimate_returns(self, steps: Steps) -> tf.Tensor:
        actions = {
            name: tf.reshape(extras[ACTION], [-1, self._team.actions[name].width])
            for name, extras in steps.extras.items()
        }
        values = [self._value(name, steps.observation, actions) for name in self.spec.names]
        return tf.reshape(tf.stack(values, -1), steps.reward.shape)

    def state_value(
        self, name: str, observation: ByAgent, action: ByAgent, state: Leaves
    ) -> tf.Tensor:
        vectors = {j: self._team.actions[j].vector_from_env(x) for j, x in action.items()}
        return self._value(name, observation, vectors)

    def exported_critic(self, agent: str) -> Critic:
        """Takes each seen agent's observation and action, as AGENT_LEAF in a team."""

        def key(name: str, leaf: str) -> str:
            return re.sub(r"\W", "_", f"{name}_{leaf}") if self.spec.names[1:] else leaf

        def value(inputs: Leaves) -> tf.Tensor:
            given = {n: {leaf: inputs[key(n, leaf)] for leaf in own} for n, own in leaves.items()}
            actions = {n: self._team.actions[n].vector_from_env(x) for n, x in given.items()}
            return self._value(agent, given, actions)

        leaves = {name: _given_leaves(self.spec[name]) for name in self._team.seen[agent]}
        inputs = {key(name, leaf): x for name, own in leaves.items() for leaf, x in own.items()}
        return Critic(inputs, value)

    def _value(self, name: str, observation: ByAgent, actions: dict[str, tf.Tensor]) -> tf.Tensor:
        seen = self._team.seen[name]
        parts = [self.inputs[j](observation[j]) for j in seen] + [actions[j] for j in seen]
        return self.networks[name].critics[0](tf.concat(parts, 1))[:, 0]


def _given_leaves(spec: AgentSpec) -> LeafSpaces:
    soft = {ACTION: spaces.Box(0, 1, (sum(spec.head_sizes),))} if spec.soft_actions else {}
    return spec.observation | spec.action | soft
