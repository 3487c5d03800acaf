"""The merge on the source's road, whose cars follow highway-env's bicycle model.

The leader keeps to the road. The follower comes down a curved ramp into a lane beside it, which it
may leave by steering left, and must leave at that lane's end. Distances across are from the road.
"""

import itertools
from typing import Any

import numpy as np
import tensorflow as tf
from gymnasium import spaces

from tf_agents_lite.envs.builtin.coordination.merge import (
    FASTER,
    LEFT,
    SLOWER,
    START,
    draw_road,
    race_result,
)
from tf_agents_lite.envs.compiled import CompiledEnvironment, leader_and_follower
from tf_agents_lite.envs.world import Advance, State
from tf_agents_lite.interface.compiled import scan
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.spaces import ACTION, OBSERVATION
from tf_agents_lite.interface.steps import ByAgent

# Metres and seconds.
_MOMENTS, _MOST_STEPS = 15, 6
_CURVE_START, _SIDE_LANE_START, _SIDE_LANE_END = 200.0, 250.0, 280.0
_SIDE_LANE, _AMPLITUDE, _WAVE = 4.0, 3.25, np.pi / 50
_HALF_CAR = 2.5  # A car takes the next lane when its nose gets there.
_SPEEDS, _SPEED_STEP = (20.0, 70.0), 10.0
_SPEED_LAG, _LATERAL_LAG, _HEADING_LAG, _LOOK_AHEAD = 0.6, 0.5, 0.2, 0.3
_HALF_BODY = np.array([2.25, 0.9], np.float32)
_BODY_POINTS = _HALF_BODY * np.array(list(itertools.product((-1, 0, 1), repeat=2)), np.float32)


class Highway(CompiledEnvironment):
    def __init__(self) -> None:
        seen = spaces.Box(-np.inf, np.inf, (_MOST_STEPS + 2,))
        self.spec = leader_and_follower(seen, (5, 5), _MOST_STEPS)

    def start(self, random: Random) -> State:
        return {
            "x": tf.fill([self.copies, 2], START),
            "y": tf.tile([[0.0, _SIDE_LANE + 2 * _AMPLITUDE]], [self.copies, 1]),
            "speed": 38 + 2 * random.uniform([self.copies, 2]),
            "wanted_speed": tf.fill([self.copies, 2], 40.0),
            "heading": tf.zeros([self.copies]),  # The follower's, as is `joining`.
            "joining": tf.zeros([self.copies], tf.bool),
        }

    def observe(self, state: State) -> ByAgent:
        """The step, one-hot, and the follower's lead in position and in speed."""
        gaps = [(state[k][:, 1:] - state[k][:, :1]) / n for k, n in (("x", 40), ("speed", 80))]
        view = tf.concat([tf.one_hot(state["step"], _MOST_STEPS), *gaps], 1)
        return {name: {OBSERVATION: view} for name in self.spec.names}

    def advance(self, state: State, action: ByAgent, random: Random) -> Advance:
        chosen = tf.one_hot(tf.stack([action[name][ACTION] for name in self.spec.names], 1), 5)
        change = chosen[..., FASTER] - chosen[..., SLOWER]
        stepped = _SPEED_STEP * (tf.round(state["speed"] / _SPEED_STEP) + change)
        wanted = tf.where(change == 0, state["wanted_speed"], tf.clip_by_value(stepped, *_SPEEDS))
        turns_in = (chosen[:, 1, LEFT] > 0) & (state["x"][:, 1] >= _SIDE_LANE_START)
        cars = state | {"wanted_speed": wanted, "joining": state["joining"] | turns_in}
        cars, (x, touching) = scan(_drive, cars, _MOMENTS)
        damage = 25 - 5 * tf.clip_by_value(tf.floor((x[..., 0] - 255) / 5), 0, 4)
        return race_result(cars, x, touching, damage)

    def draw(self, state: dict[str, np.ndarray]) -> np.ndarray:
        return draw_road(state, lambda x: _lane(x.astype(np.float32), False)[0].numpy())


def _lane(x: tf.Tensor, joining: Any) -> tuple[tf.Tensor, tf.Tensor]:
    """Where the follower's lane is at x, and whether it curves there."""
    curving = tf.less_equal(x, _SIDE_LANE_START - _HALF_CAR)
    curve = _SIDE_LANE + _AMPLITUDE * (1 + tf.cos(_WAVE * (x - _CURVE_START)))
    straight = tf.where(joining | (x > _SIDE_LANE_END - _HALF_CAR), 0.0, _SIDE_LANE)
    return tf.where(curving, curve, straight), curving


def _drive(cars: State) -> tuple[State, tuple[tf.Tensor, tf.Tensor]]:
    """One moment, in which proportional controllers steer to the lane and to the wanted speed."""
    x, y, speed = (cars[name][:, 1] for name in ("x", "y", "speed"))
    centre, curving = _lane(x, cars["joining"])
    slope = -_AMPLITUDE * _WAVE * tf.sin(_WAVE * (x + _LOOK_AHEAD * speed - _CURVE_START))
    aim = tf.where(curving, tf.atan(slope), 0.0) + tf.asin((centre - y) / _LATERAL_LAG / speed)
    headings = tf.stack([tf.zeros_like(x), cars["heading"]], 1)
    rates = {
        "x": cars["speed"] * tf.cos(headings),
        "y": cars["speed"] * tf.sin(headings),
        "heading": (aim - cars["heading"]) / _HEADING_LAG,
        "speed": (cars["wanted_speed"] - cars["speed"]) / _SPEED_LAG,
    }
    cars = cars | {name: cars[name] + rate / _MOMENTS for name, rate in rates.items()}
    return cars, (cars["x"], _touching(cars))


def _touching(cars: State) -> tf.Tensor:
    """Whether a corner, the middle of a side or the centre of one car is within the other."""
    offset = tf.stack([cars[name][:, 1:] - cars[name][:, :1] for name in ("x", "y")], -1)
    cos, sin = tf.cos(cars["heading"])[:, None], tf.sin(cars["heading"])[:, None]

    def turned(points: tf.Tensor) -> tf.Tensor:
        along, across = points[..., 0], points[..., 1]
        return tf.stack([cos * along - sin * across, sin * along + cos * across], -1)

    # The source turns the leader's points the same way, where geometry would turn them back.
    points = tf.concat([offset + turned(_BODY_POINTS), turned(_BODY_POINTS - offset)], 1)
    return tf.reduce_any(tf.reduce_all(tf.abs(points) <= _HALF_BODY, -1), -1)
