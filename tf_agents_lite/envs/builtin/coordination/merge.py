"""Two cars merge into one lane. The leader is on the road, and the follower on the ramp.

Speed and lane change at fixed rates, and the ramp narrows into the road, so its car cannot stay
out. highway.py has the road and the cars of the source.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from gymnasium import spaces

from tf_agents_lite.envs.compiled import CompiledEnvironment, enlarged, leader_and_follower
from tf_agents_lite.envs.world import Advance, State
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.spaces import ACTION, OBSERVATION
from tf_agents_lite.interface.steps import ByAgent

IDLE, LEFT, RIGHT, FASTER, SLOWER = range(5)

# Metres and seconds.
START, _FINISH, _TAPER = 215.0, 310.0, (260.0, 300.0)
_LANE, _CAR_LENGTH, _CAR_WIDTH = 4.0, 5.0, 2.0
_ACCELERATION, _SPEEDS = 5.0, (20.0, 50.0)
# Of the second between choices.
_MOMENTS = np.linspace(0.1, 1, 10, dtype=np.float32)[:, None, None]
_FIRST, _SECOND = 50.0, 10.0


class Merge(CompiledEnvironment):
    def __init__(self) -> None:
        self.spec = leader_and_follower(spaces.Box(-np.inf, np.inf, (5,)), (5, 5), 6)

    def start(self, random: Random) -> State:
        return {
            "x": tf.fill([self.copies, 2], START),
            "y": tf.tile([[0.0, _LANE]], [self.copies, 1]),
            "speed": 38 + 2 * random.uniform([self.copies, 2]),
        }

    def observe(self, state: State) -> ByAgent:
        """The step, the leader's lead in position and in speed, and both lanes."""
        gaps = [(state[name][:, :1] - state[name][:, 1:]) / 5 for name in ("x", "speed")]
        view = tf.concat(
            [tf.cast(state["step"][:, None], tf.float32), *gaps, state["y"] / _LANE], 1
        )
        return {name: {OBSERVATION: view} for name in self.spec.names}

    def advance(self, state: State, action: ByAgent, random: Random) -> Advance:
        chosen = tf.one_hot(tf.stack([action[name][ACTION] for name in self.spec.names], 1), 5)
        push = _ACCELERATION * (chosen[..., FASTER] - chosen[..., SLOWER])
        speed = tf.clip_by_value(state["speed"] + push, *_SPEEDS)
        x = state["x"] + _MOMENTS * (state["speed"] + _MOMENTS * (speed - state["speed"]) / 2)
        room = _LANE * tf.clip_by_value((_TAPER[1] - x) / (_TAPER[1] - _TAPER[0]), 0, 1)
        y = state["y"] + _MOMENTS * _LANE * (chosen[..., RIGHT] - chosen[..., LEFT])
        y = tf.clip_by_value(y, 0, room)

        gaps = tf.abs(x[..., 0] - x[..., 1]), tf.abs(y[..., 0] - y[..., 1])
        touching = (gaps[0] < _CAR_LENGTH) & (gaps[1] < _CAR_WIDTH)
        damage = 25 - 20 * tf.clip_by_value((tf.reduce_max(x, -1) - 260) / 15, 0, 1)
        return race_result({"x": x[-1], "y": y[-1], "speed": speed}, x, touching, damage)

    def draw(self, state: dict[str, np.ndarray]) -> np.ndarray:
        return draw_road(state, lambda x: np.interp(x, _TAPER, (_LANE, 0)))


def race_result(state: State, x: tf.Tensor, touching: tf.Tensor, damage: tf.Tensor) -> Advance:
    """Judges a step by its first moment that ends the race. `x` is [moments, B, 2]."""
    ending = touching | (tf.reduce_max(x, -1) >= _FINISH)
    moment = tf.argmax(tf.cast(ending, tf.int32), 0)
    crashed, lead, damage = (
        tf.gather(tf.transpose(value), moment, batch_dims=1)
        for value in (touching, x[..., 0] - x[..., 1], damage)
    )
    over = tf.reduce_any(ending, 0)
    first = tf.stack([lead > 0, lead <= 0], 1) & (over & ~crashed)[:, None]
    prize = tf.where(over[:, None], tf.where(first, _FIRST, _SECOND), 0.0)
    measures = {"leader_first": first[:, 0], "follower_first": first[:, 1], "crashed": crashed}
    return Advance(state, tf.where(crashed[:, None], -damage[:, None], prize), over, measures)


def draw_road(state: dict[str, np.ndarray], ramp: Callable[[np.ndarray], Any]) -> np.ndarray:
    """A pixel is a metre. `ramp` gives the ramp's distance from the road at each x."""
    x, y = np.arange(START - 5, _FINISH + 10), np.arange(-4.0, 16.0)[:, None]
    paved = (abs(y) <= _LANE / 2) | (abs(y - ramp(x)) <= _LANE / 2)
    image = np.where(paved[..., None], 90, (150, 200, 150))
    for car, colour in enumerate([(230, 60, 60), (60, 90, 230)]):
        along = abs(x - state["x"][car]) <= _CAR_LENGTH / 2
        image[along & (abs(y - state["y"][car]) <= _CAR_WIDTH / 2)] = colour
    return enlarged(image, 660)
