"""The base class of an environment that a user writes in TensorFlow operations."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import tensorflow as tf
from gymnasium import Space

from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.randomness import Random

State = dict[str, tf.Tensor]  # [B, ...] each. `step` counts the episode's steps so far.


class Advance(NamedTuple):
    """What came of one step, for each copy.

    Attributes:
        state: The entries of the state that changed.
        reward: `[copies]`. In a team, a dict of those by agent, or one that every agent gets.
        terminal: Booleans, `[copies]`. The episode has ended, with nothing to bootstrap from.
        measures: Numbers to log, `[copies]` each. They are summed over the episode.
    """

    state: State
    reward: Any
    terminal: tf.Tensor | None = None
    measures: dict[str, tf.Tensor] = {}  # noqa: RUF012


class World:
    """An environment in TensorFlow operations, which compiles together with the policy.

    A subclass sets the spaces, and writes `start`, `observe` and `advance`. Every tensor has a row
    for each of `self.copies`. The time limit and the restart of finished copies are added.

    Attributes:
        observation_space: A Gymnasium space. In a team it may be a dict of them by agent.
        action_space: Likewise.
        agents: The names of a team's agents, who all act at every step. Empty for one agent.
        max_episode_steps: The steps after which an episode is truncated, or None.
        frames_per_second: The speed of its video.
        copies: The number of rows. It is set after the constructor has run.
    """

    observation_space: Space | Mapping[str, Space]
    action_space: Space | Mapping[str, Space]
    agents: Sequence[str] = ()
    max_episode_steps: int | None = None
    frames_per_second: float = 25
    copies: int = 1

    def start(self, random: Random) -> State:
        """The first state of an episode: a dict of tensors, with all that will ever change."""
        raise self._lacks("start")

    def observe(self, state: State) -> Any:
        """The observation, nested as its space is. In a team, a dict of those by agent."""
        raise self._lacks("observe")

    def advance(self, state: State, action: Any, random: Random) -> Advance:
        """One step. Choices in `action` are int32, and real numbers float32."""
        raise self._lacks("advance")

    def action_mask(self, state: State) -> Any:
        """Optional. Booleans, `[copies, choices]`, true where legal. In a team, a dict by agent."""

    def global_state(self, state: State) -> Any:
        """Optional. One tensor that MAPPO's critic sees in place of the others' observations."""

    def final_measures(self, state: State) -> dict[str, tf.Tensor]:
        """Optional. Numbers to log of an episode's last state, `[copies]` each."""
        return {}

    def draw(self, state: dict[str, np.ndarray]) -> np.ndarray:
        """Optional. A video's frame as RGB bytes, from one copy's state as NumPy arrays."""
        raise self._lacks("draw")

    def __call__(self) -> Self:
        # A world holds no episode, so an object serves wherever a function that makes one does.
        return copy.copy(self)

    def _lacks(self, method: str) -> UserError:
        return UserError(f"{type(self).__name__} needs a method named {method}.")
