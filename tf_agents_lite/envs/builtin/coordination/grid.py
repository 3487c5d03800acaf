"""A 3x3 grid on which two agents must agree where to meet."""

import numpy as np
import tensorflow as tf
from gymnasium import spaces

from tf_agents_lite.envs.arguments import require_count
from tf_agents_lite.envs.compiled import CompiledEnvironment, enlarged, leader_and_follower, moved
from tf_agents_lite.envs.world import Advance, State
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.spaces import ACTION, OBSERVATION
from tf_agents_lite.interface.steps import ByAgent

_MEETING = np.array([[1, 1, 1], [1, 1, 1], [100, 1, 200]], np.float32)


class Grid(CompiledEnvironment):
    """They start in the top corners. Meeting pays both, and in a bottom corner ends the game."""

    def __init__(self, max_steps: int = 20) -> None:
        steps = require_count("max_steps", max_steps)
        self.spec = leader_and_follower(spaces.MultiDiscrete([9, 9]), (5, 5), steps)

    def start(self, random: Random) -> State:
        return {"cells": tf.tile([[[0, 0], [0, 2]]], [self.copies, 1, 1])}

    def observe(self, state: State) -> ByAgent:
        places = tf.cast(3 * state["cells"][..., 0] + state["cells"][..., 1], tf.int64)
        return {name: {OBSERVATION: places} for name in self.spec.names}

    def advance(self, state: State, action: ByAgent, random: Random) -> Advance:
        moves = tf.stack([action[name][ACTION] for name in self.spec.names], 1)
        cells = tf.clip_by_value(moved(state["cells"], moves), 0, 2)
        together = tf.reduce_all(cells[:, 0] == cells[:, 1], -1)
        reward = tf.where(together, tf.gather_nd(_MEETING, cells[:, 0]), 0.0)
        measures = {"met_in_best_corner": reward == _MEETING.max()}
        return Advance({"cells": cells}, tf.stack([reward] * 2, 1), reward > 1, measures)

    def draw(self, state: dict[str, np.ndarray]) -> np.ndarray:
        image = np.zeros((3, 3, 3))
        image[..., 1] = _MEETING
        for cell, channel in zip(state["cells"], (0, 2), strict=True):
            image[(*cell, channel)] = 255
        return enlarged(image)
