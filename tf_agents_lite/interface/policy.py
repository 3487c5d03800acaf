"""The policy: one object for collection, evaluation, remote actors and export."""

import abc
import enum
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import optree
import tensorflow as tf

from tf_agents_lite.interface.randomness import Random, shape_of
from tf_agents_lite.interface.spaces import ACTION, Leaves
from tf_agents_lite.interface.specs import HIDDEN, EnvSpec
from tf_agents_lite.interface.steps import ByAgent, TimeStep
from tf_agents_lite.interface.variables import Stateful

# A policy that carries a state of this name gets each step's reward written into it.
LAST_REWARD = "last_reward"


class Mode(enum.StrEnum):
    """How to act: EXPLORE as in training, SAMPLE from the policy without added noise, or GREEDY."""

    EXPLORE = "explore"
    SAMPLE = "sample"
    GREEDY = "greedy"


class Decision(NamedTuple):
    """What a policy returns for one agent. Each field is a dict of tensors, [B, ...].

    Attributes:
        action: The action as the environment takes it.
        state: The recurrent state for the next step.
        extras: What the update needs later. The key `probabilities` is also exported.
    """

    action: Leaves
    state: Leaves
    extras: Leaves


class TeamDecision(NamedTuple):
    action: ByAgent
    state: ByAgent
    extras: ByAgent


class Policy(Stateful, abc.ABC):
    """A function of weights, inputs, recurrent state and noise, for all the agents."""

    eval_mode = Mode.GREEDY
    stochastic = False  # Whether SAMPLE differs from GREEDY.
    shared = False  # Whether all agents act by the same weights.
    pretrained = False  # It starts from another run's weights, so needs no random warm-up.

    def __init__(self, spec: EnvSpec) -> None:
        self.spec = spec
        # Turn-based rounds that have been dealt, by which seats and opponents rotate.
        self.rounds = tf.Variable(0, dtype=tf.int64, trainable=False)
        # Advanced by the training loop. Warm-up and schedules read it.
        self.env_steps = tf.Variable(0, dtype=tf.int64, trainable=False)

    @abc.abstractmethod
    def act(
        self, agent: str, inputs: Leaves, state: Leaves, random: Random, mode: Mode
    ) -> Decision:
        """Decides for one agent from its own inputs alone. No row may depend on another."""

    def state_sizes(self, agent: str, mode: Mode) -> dict[str, int]:
        """The width of each float vector that the agent carries. Each starts an episode at 0."""
        return {}

    def seen_actions(self, agent: str) -> Mapping[str, str]:
        """Inputs that hold another agent's action of this step: input name to that agent."""
        return {}

    def rivals(self) -> dict[str, "Policy"]:
        """Earlier selves, which a turn-based evaluation plays against."""
        return {}

    def initial_state(self, copies: int, mode: Mode) -> ByAgent:
        seats = [len(self.spec.seats)] if self.spec.seats else []
        return {
            agent: {
                name: tf.zeros([copies, *seats, size])
                for name, size in self.state_sizes(agent, mode).items()
            }
            for agent in self.spec.names
        }

    def step(self, time_step: TimeStep, state: ByAgent, random: Random, mode: Mode) -> TeamDecision:
        """Decides for every agent, those that see another's action last."""
        team = TeamDecision({}, {}, {})
        for agent in sorted(self.spec.names, key=lambda name: len(self.seen_actions(name))):
            inputs = {k: v for k, v in time_step.observation[agent].items() if k != HIDDEN}
            for name, other in self.seen_actions(agent).items():
                inputs[name] = team.action[other][ACTION]
            carried = _Carried(self.spec, agent, time_step, state[agent])
            decision = self.act(agent, inputs, carried.read(), random, mode)
            team.action[agent], team.extras[agent] = decision.action, decision.extras
            team.state[agent] = carried.updated(decision.state)
        return team

    def carried(self, time_step: TimeStep, state: ByAgent) -> ByAgent:
        """The state that each agent's `act` gets in this step."""
        return {x: _Carried(self.spec, x, time_step, state[x]).read() for x in self.spec.names}

    def ask(self, agent: str, inputs: Leaves, state: Leaves | None = None) -> Decision:
        """The greedy decision on arrays. No state means the start of an episode."""
        if state is None:
            sizes = self.state_sizes(agent, Mode.GREEDY)
            state = {name: tf.zeros([batch_size(inputs), size]) for name, size in sizes.items()}
        inputs, state = optree.tree_map(tf.convert_to_tensor, (inputs, state))
        return optree.tree_map(np.asarray, self.act(agent, inputs, state, Random(0), Mode.GREEDY))

    def rewarded(self, state: ByAgent, reward: tf.Tensor) -> ByAgent:
        """The state after the environment has answered with this reward, [B, N]."""
        return {
            agent: own | {LAST_REWARD: reward[:, self.spec.names.index(agent), None]}
            if LAST_REWARD in own
            else own
            for agent, own in state.items()
        }


class _Carried:
    """An agent's state: reset when its episode starts, and kept while it does not act."""

    def __init__(self, spec: EnvSpec, agent: str, time_step: TimeStep, state: Leaves) -> None:
        self._by_seat = bool(spec.seats)
        players = slice(None) if self._by_seat else spec.names.index(agent)
        self._active = time_step.active[:, players, None]
        first = time_step.first[:, players, None]
        self._state = {name: tf.where(first, 0.0, value) for name, value in state.items()}

    def read(self) -> Leaves:
        if not self._by_seat:
            return self._state
        return {
            name: tf.reduce_sum(tf.where(self._active, value, 0.0), axis=1)
            for name, value in self._state.items()
        }

    def updated(self, new: Leaves) -> Leaves:
        return {
            name: tf.where(self._active, new[name][:, None] if self._by_seat else new[name], old)
            for name, old in self._state.items()
        }


def batch_size(inputs: Leaves) -> int | tf.Tensor:
    return shape_of(next(iter(inputs.values())))[0]
