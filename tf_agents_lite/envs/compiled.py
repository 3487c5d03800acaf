"""Environments written in TensorFlow ops, which compile together with the policy."""

import abc
from collections.abc import Sequence

import numpy as np
import tensorflow as tf
from gymnasium import spaces

from tf_agents_lite.envs.base import Environment
from tf_agents_lite.envs.world import Advance, State
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.spaces import ACTION, OBSERVATION, Leaves
from tf_agents_lite.interface.specs import AgentSpec, EnvSpec
from tf_agents_lite.interface.steps import STANDING, ByAgent, Outcome, TimeStep


class CompiledEnvironment(Environment, abc.ABC):
    """A subclass gives the rules. This adds the time limit and the restart of finished copies.

    Observations and actions are leaves by agent, and rewards are [B, N].
    """

    copies = 1

    @abc.abstractmethod
    def start(self, random: Random) -> State:
        """The first state of an episode, for each of `self.copies`."""

    @abc.abstractmethod
    def observe(self, state: State) -> ByAgent: ...

    @abc.abstractmethod
    def advance(self, state: State, action: ByAgent, random: Random) -> Advance: ...

    def final_measures(self, state: State) -> Leaves:
        """Measures of an episode's last state, [B] each."""
        return {}

    def draw(self, state: dict[str, np.ndarray]) -> np.ndarray:
        """One copy's state, as RGB."""
        raise UserError("This environment cannot be rendered, so no video can be recorded.")

    def require_xla(self) -> None:
        """Refuses rules that XLA cannot compile."""

    def reset(self, random: Random) -> State:
        return self.start(random) | {"step": tf.zeros([self.copies], tf.int32)}

    def time_step(self, state: State) -> TimeStep:
        first = self._for_everyone(tf.equal(state["step"], 0))
        return TimeStep(self.observe(state), tf.ones_like(first), first)

    def step(self, state: State, action: ByAgent, random: Random) -> tuple[State, Outcome]:
        result = self.advance(state, action, random)
        state = state | result.state | {"step": state["step"] + 1}
        terminal = tf.zeros([self.copies], tf.bool) if result.terminal is None else result.terminal
        limit = self.spec.max_episode_steps
        over = terminal if limit is None else terminal | (state["step"] >= limit)
        measures = {name: tf.cast(value, tf.float32) for name, value in result.measures.items()}
        for name, value in self.final_measures(state).items():
            measures[name] = tf.where(over, tf.cast(value, tf.float32), 0.0)
            measures |= {STANDING + name: tf.cast(value, tf.float32)} if self.standing else {}
        outcome = Outcome(
            next_observation=self.observe(state),
            reward=result.reward,
            last=self._for_everyone(over),
            terminal=self._for_everyone(terminal),
            episode_over=over,
            measures=measures,
        )
        fresh = self.reset(random)
        return {name: select_rows(over, fresh[name], state[name]) for name in fresh}, outcome

    def _for_everyone(self, flags: tf.Tensor) -> tf.Tensor:
        return tf.tile(flags[:, None], [1, len(self.spec.agents)])


def select_rows(condition: tf.Tensor, chosen: tf.Tensor, otherwise: tf.Tensor) -> tf.Tensor:
    """`tf.where` with a condition of shape [B]."""
    return tf.where(tf.reshape(condition, [-1] + [1] * (chosen.shape.rank - 1)), chosen, otherwise)


def enlarged(image: np.ndarray, width: int = 320) -> np.ndarray:
    """A small RGB image, with each pixel repeated until it can be watched."""
    scale = max(1, width // image.shape[1])
    return np.asarray(image, np.uint8).repeat(scale, 0).repeat(scale, 1)


def leader_and_follower(state: spaces.Space, moves: Sequence[int], steps: int) -> EnvSpec:
    """Two agents who both observe the whole state."""
    agents = (
        AgentSpec(name, {OBSERVATION: state}, {ACTION: spaces.Discrete(count)}, name)
        for name, count in zip(("leader", "follower"), moves, strict=True)
    )
    return EnvSpec(tuple(agents), max_episode_steps=steps, common_state=True)


def moved(cell: tf.Tensor, move: tf.Tensor) -> tf.Tensor:
    """(row, column) after one of five moves: stay, up, down, left and right."""
    return cell + tf.gather(tf.constant([[0, 0], [-1, 0], [1, 0], [0, -1], [0, 1]]), move)
