"""Treasure Hunt: the sender can see where the treasure is, and only the receiver can reach it."""

import itertools

import numpy as np
import tensorflow as tf
from gymnasium import spaces

from tf_agents_lite.envs.arguments import require_choice, require_count
from tf_agents_lite.envs.compiled import CompiledEnvironment, enlarged, moved
from tf_agents_lite.envs.world import Advance, State
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.spaces import ACTION, OBSERVATION
from tf_agents_lite.interface.specs import AgentSpec, EnvSpec
from tf_agents_lite.interface.steps import SPEAKERS_INPUT, ByAgent

WALL, FLOOR, TREASURE, OTHER_AGENT = range(4)
_SHAFTS, _APART = 4, 3
_AROUND = np.arange(-2, 3, dtype=np.int32)
_COLOURS = np.array([(40, 40, 40), (225, 225, 225), (240, 190, 30), (60, 90, 230)])


class TreasureHunt(CompiledEnvironment):
    """The receiver's corridor is row 1, and four shafts hang from it. The sender's corridor is the
    last row but one, with a wall between it and the shafts' feet. Cells are (row, column).
    """

    channel_size = 5

    def __init__(
        self, width: int = 24, height: int = 18, max_steps: int = 500, two_way: bool = True
    ) -> None:
        """Without `two_way` only the sender speaks."""
        self._width = require_count("width", width, 12, 48)
        self._height = require_count("height", height, 6, 200)
        self._foot = height - 4
        self.speakers = () if require_choice("two_way", two_way, (False, True)) else ("sender",)
        # Every way to place the shafts: choose among fewer columns, and then spread them out.
        spread = (_APART - 1) * np.arange(_SHAFTS)
        packed = itertools.combinations(range(1, width - 1 - spread[-1]), _SHAFTS)
        self._layouts = tf.constant(np.array(list(packed)) + spread, tf.int32)
        seen = {OBSERVATION: spaces.Box(0, 1, (5, 5, 4), np.uint8)}
        agents = (
            AgentSpec(x, seen, {ACTION: spaces.Discrete(5)}, x) for x in ("sender", "receiver")
        )
        self.spec = EnvSpec(tuple(agents), max_episode_steps=require_count("max_steps", max_steps))

    def start(self, random: Random) -> State:
        limits = [len(self._layouts), _SHAFTS, self._width - 2, self._width - 2]
        draws = random.integers([self.copies, 4], limits)
        rows = tf.tile([[self._height - 2, 1]], [self.copies, 1])
        return {
            "shafts": tf.gather(self._layouts, draws[:, 0]),
            "treasure": draws[:, 1],  # Which shaft.
            "cells": tf.stack([rows, 1 + draws[:, 2:]], -1),
        }

    def observe(self, state: State) -> ByAgent:
        seen, cells = {}, state["cells"][..., None, None]
        for own, name in enumerate(self.spec.names):
            rows, columns = cells[:, own, 0] + _AROUND[:, None], cells[:, own, 1] + _AROUND
            contents = self._contents(state, rows, columns, [1 - own])
            seen[name] = {OBSERVATION: tf.cast(contents[..., None] == tf.range(4), tf.uint8)}
        return seen

    def advance(self, state: State, action: ByAgent, random: Random) -> Advance:
        moves = tf.stack([action[name][ACTION] for name in self.spec.names], 1)
        wanted = moved(state["cells"], moves)
        contents = self._contents(state, wanted[..., :1], wanted[..., 1:], [])
        found = contents[:, 1, 0] == TREASURE
        changed = {
            "cells": tf.where(contents == WALL, state["cells"], wanted),
            "treasure": tf.where(found, random.integers([self.copies], _SHAFTS), state["treasure"]),
        }
        reward = tf.stack([tf.cast(found, tf.float32)] * 2, 1)
        return Advance(changed, reward, measures={SPEAKERS_INPUT: state["treasure"]})

    def draw(self, state: dict[str, np.ndarray]) -> np.ndarray:
        batched = {name: tf.constant(value[None]) for name, value in state.items()}
        rows, columns = tf.range(self._height)[None, :, None], tf.range(self._width)[None, None]
        return enlarged(_COLOURS[self._contents(batched, rows, columns, [0, 1])[0].numpy()])

    def _contents(
        self, state: State, rows: tf.Tensor, columns: tf.Tensor, shown: list[int]
    ) -> tf.Tensor:
        """What is in these cells, [B, ., .], with the agents in `shown` drawn in."""
        shafts, cells = state["shafts"], state["cells"][..., None, None]
        corridor = ((rows == 1) | (rows == self._height - 2)) & (columns >= 1)
        in_shaft = tf.reduce_any(columns[..., None] == shafts[:, None, None], -1)
        floor = corridor & (columns <= self._width - 2) | in_shaft & (rows >= 1) & (
            rows <= self._foot
        )
        column = tf.gather(shafts, state["treasure"], batch_dims=1)[:, None, None]
        contents = tf.where(floor, FLOOR, WALL)
        for agent in shown:
            here = (rows == cells[:, agent, 0]) & (columns == cells[:, agent, 1])
            contents = tf.where(here, OTHER_AGENT, contents)
        return tf.where((rows == self._foot) & (columns == column), TREASURE, contents)
