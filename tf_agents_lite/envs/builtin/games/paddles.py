"""Two paddles and a ball, on a court from -1 to 1 each way. An action is a paddle's speed."""

import numpy as np
import tensorflow as tf
from gymnasium import spaces

from tf_agents_lite.envs.arguments import require_choice, require_count
from tf_agents_lite.envs.compiled import CompiledEnvironment, enlarged, select_rows
from tf_agents_lite.envs.world import Advance, State
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.spaces import ACTION, OBSERVATION
from tf_agents_lite.interface.specs import AgentSpec, EnvSpec
from tf_agents_lite.interface.steps import ByAgent

_BALL_SPEED, _BALL_DRIFT, _BALL_RADIUS = 0.125, 0.08, 0.09
_PADDLE_SPEED, _SCRIPTED_SPEED, _REACH = 0.2, 0.04, 0.25
_HIT_REWARD = {"rally": 1.0, "match": 0.1, "scripted": 0.1}
_FACING = np.array([1, -1], np.float32)


class Paddles(CompiledEnvironment):
    """A miss ends the episode and costs 1.

    In a `rally` each hit earns its player 1. In a `match` it earns 0.1, and the other player gains
    what a miss costs. `scripted` is a match in which the right paddle slowly follows the ball.
    Each player sees the court with itself on the left: as numbers, or as the last two frames.
    """

    def __init__(
        self, mode: str = "rally", pixels: bool = False, size: int = 44, max_steps: int = 200
    ) -> None:
        self._mode = require_choice("mode", mode, _HIT_REWARD)
        self._pixels = require_choice("pixels", pixels, (False, True))
        self._size = require_count("size", size, 12, 512)
        seen = spaces.Box(0, 255, (2, size, size), np.uint8) if pixels else spaces.Box(-2, 2, (6,))
        names = ("left",) if mode == "scripted" else ("left", "right")
        agents = (AgentSpec(x, {OBSERVATION: seen}, {ACTION: spaces.Box(-1, 1)}, x) for x in names)
        self.spec = EnvSpec(tuple(agents), max_episode_steps=require_count("max_steps", max_steps))

    def start(self, random: Random) -> State:
        side, height, drift, left, right = tf.unstack(
            2 * random.uniform([self.copies, 5]) - 1, axis=1
        )
        ball, paddles = tf.stack([0 * height, 0.8 * height], 1), tf.stack([left, right], 1) / 2
        velocity = tf.stack([tf.where(side < 0, -_BALL_SPEED, _BALL_SPEED), _BALL_DRIFT * drift], 1)
        scene = tf.concat([ball, paddles], 1)  # The ball's x and y, and each paddle's y.
        return {"scene": scene, "last_scene": scene, "velocity": velocity}

    def observe(self, state: State) -> ByAgent:
        seen = {}
        for name, facing in zip(self.spec.names, _FACING, strict=False):
            before, now = (_as_seen(state[key], facing) for key in ("last_scene", "scene"))
            if self._pixels:
                view = tf.stack([self._frame(before, self._size), self._frame(now, self._size)], 1)
            else:
                view = tf.concat([now, state["velocity"] * [facing, 1] / _BALL_SPEED], 1)
            seen[name] = {OBSERVATION: view}
        return seen

    def advance(self, state: State, action: ByAgent, random: Random) -> Advance:
        ball, paddles = tf.split(state["scene"], 2, 1)
        moves = [
            _PADDLE_SPEED * tf.clip_by_value(action[x][ACTION], -1, 1) for x in self.spec.names
        ]
        if self._mode == "scripted":
            gap = ball[:, 1:] - paddles[:, 1:]
            moves.append(tf.clip_by_value(gap, -_SCRIPTED_SPEED, _SCRIPTED_SPEED))
        paddles = tf.clip_by_value(paddles + tf.concat(moves, 1), _REACH - 1, 1 - _REACH)

        (x, y), (speed, drift) = (
            tf.unstack(v, axis=1) for v in (ball + state["velocity"], state["velocity"])
        )
        off_wall = tf.abs(y) > 1
        y, drift = tf.where(off_wall, 2 * tf.sign(y) - y, y), tf.where(off_wall, -drift, drift)
        arrived = -x[:, None] * _FACING >= 1
        hit = tf.cast(arrived & (tf.abs(y[:, None] - paddles) <= _REACH), tf.float32)
        miss, hits = tf.cast(arrived, tf.float32) - hit, tf.reduce_sum(hit, 1)
        returned = tf.stack([-speed, _BALL_DRIFT * (2 * random.uniform([self.copies]) - 1)], 1)

        reward = _HIT_REWARD[self._mode] * hit - miss
        if self._mode != "rally":
            reward += miss[:, ::-1]
        changed = {
            "scene": tf.concat([tf.stack([x, y], 1), paddles], 1),
            "last_scene": state["scene"],
            "velocity": select_rows(hits > 0, returned, tf.stack([speed, drift], 1)),
        }
        reward = reward[:, : len(self.spec.agents)]
        return Advance(changed, reward, tf.reduce_any(miss > 0, 1), {"hits": hits})

    def draw(self, state: dict[str, np.ndarray]) -> np.ndarray:
        frame = self._frame(tf.constant(state["scene"][None]), 160)[0]
        return enlarged(np.stack([frame] * 3, -1))

    def _frame(self, scene: tf.Tensor, size: int) -> tf.Tensor:
        """A margin around the court holds the paddles, and keeps the ball in view."""
        columns = np.linspace(-1.3, 1.3, size, dtype=np.float32)
        rows = -columns[:, None]
        x, y, left, right = tf.unstack(scene[:, :, None, None], axis=1)
        lit = (tf.abs(columns - x) < _BALL_RADIUS) & (tf.abs(rows - y) < _BALL_RADIUS)
        for paddle, facing in zip((left, right), _FACING, strict=True):
            lit |= (tf.abs(rows - paddle) < _REACH) & (np.abs(columns + 1.1 * facing) < 0.11)
        return tf.cast(lit, tf.uint8) * 255


def _as_seen(scene: tf.Tensor, facing: float) -> tf.Tensor:
    return scene if facing > 0 else tf.gather(scene, [0, 1, 3, 2], axis=1) * [-1, 1, 1, 1]
