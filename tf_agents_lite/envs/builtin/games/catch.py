"""Catch, from pixels: a ball falls straight down, and a paddle three cells wide must meet it."""

import numpy as np
import tensorflow as tf
from gymnasium import spaces

from tf_agents_lite.envs.arguments import require_count
from tf_agents_lite.envs.compiled import CompiledEnvironment, enlarged
from tf_agents_lite.envs.world import Advance, State
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.spaces import ACTION, OBSERVATION, Leaves
from tf_agents_lite.interface.specs import SOLE_AGENT, AgentSpec, EnvSpec
from tf_agents_lite.interface.steps import ByAgent


class Catch(CompiledEnvironment):
    """The actions are left, stay and right. A catch earns 1 and a miss -1."""

    def __init__(self, cells: int = 11, cell_pixels: int = 4) -> None:
        """Unpadded convolutions cover all of 44 pixels. Of 42 they would miss the paddle."""
        self._cells = require_count("cells", cells, 4, 100)
        side = cells * require_count("cell_pixels", cell_pixels, 1, 20)
        self._cell_of_pixel = np.arange(side, dtype=np.int32) // cell_pixels
        image = {OBSERVATION: spaces.Box(0, 255, (side, side, 1), np.uint8)}
        agent = AgentSpec(SOLE_AGENT, image, {ACTION: spaces.Discrete(3)})
        self.spec = EnvSpec((agent,), max_episode_steps=cells - 1)

    def start(self, random: Random) -> State:
        return {name: random.integers([self.copies], self._cells) for name in ("ball", "paddle")}

    def observe(self, state: State) -> ByAgent:
        rows, columns = self._cell_of_pixel[:, None], self._cell_of_pixel
        step, ball, paddle = (state[name][:, None, None] for name in ("step", "ball", "paddle"))
        lit = tf.equal(step, rows) & tf.equal(ball, columns)
        lit |= (tf.abs(paddle - columns) <= 1) & (rows == self._cells - 1)
        return {SOLE_AGENT: {OBSERVATION: tf.cast(lit, tf.uint8)[..., None] * 255}}

    def advance(self, state: State, action: ByAgent, random: Random) -> Advance:
        moved = state["paddle"] + tf.cast(action[SOLE_AGENT][ACTION], tf.int32) - 1
        state = state | {"paddle": tf.clip_by_value(moved, 0, self._cells - 1)}
        landed = state["step"] >= self._cells - 2
        reward = tf.where(landed, tf.where(self.final_measures(state)["caught"], 1.0, -1.0), 0.0)
        return Advance(state, reward[:, None], terminal=landed)

    def final_measures(self, state: State) -> Leaves:
        return {"caught": tf.abs(state["ball"] - state["paddle"]) <= 1}

    def draw(self, state: dict[str, np.ndarray]) -> np.ndarray:
        seen = self.observe({name: tf.constant(value[None]) for name, value in state.items()})
        return enlarged(np.repeat(seen[SOLE_AGENT][OBSERVATION][0], 3, -1))
