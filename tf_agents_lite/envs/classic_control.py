"""Gymnasium's classic control as worlds. `values` is the `state` of Gymnasium's own."""

import math

import tensorflow as tf

from tf_agents_lite.envs.world import Advance, State, World
from tf_agents_lite.interface.randomness import Random


class CartPole(World):
    """Barto, Sutton and Anderson 1983, in Euler steps."""

    def start(self, random: Random) -> State:
        return {"values": _around_zero(random, self.copies, [0.05] * 4)}

    def observe(self, state: State) -> tf.Tensor:
        return state["values"]

    def advance(self, state: State, action: tf.Tensor, random: Random) -> Advance:
        _, speed, angle, spin = tf.unstack(state["values"], axis=1)
        mass, pole_mass, half_length = 1.1, 0.1, 0.5
        sin, cos, lever = tf.sin(angle), tf.cos(angle), pole_mass * half_length / mass
        push = (20 * tf.cast(action, tf.float32) - 10) / mass + lever * spin**2 * sin
        turn = (9.8 * sin - cos * push) / (half_length * (4 / 3 - pole_mass / mass * cos**2))
        values = state["values"] + 0.02 * tf.stack(
            [speed, push - lever * turn * cos, spin, turn], 1
        )
        fell = (tf.abs(values[:, 0]) > 2.4) | (tf.abs(values[:, 2]) > math.radians(12))
        return Advance({"values": values}, tf.ones_like(angle), fell)


class Pendulum(World):
    """The angle is 0 when it stands upright."""

    def start(self, random: Random) -> State:
        return {"values": _around_zero(random, self.copies, [math.pi, 1])}

    def observe(self, state: State) -> tf.Tensor:
        angle, spin = tf.unstack(state["values"], axis=1)
        return tf.stack([tf.cos(angle), tf.sin(angle), spin], 1)

    def advance(self, state: State, action: tf.Tensor, random: Random) -> Advance:
        angle, spin = tf.unstack(state["values"], axis=1)
        torque = tf.clip_by_value(action[:, 0], -2, 2)
        cost = angle**2 + 0.1 * spin**2 + 0.001 * torque**2
        spin = tf.clip_by_value(spin + 0.05 * (15 * tf.sin(angle) + 3 * torque), -8, 8)
        return Advance({"values": tf.stack([_wrapped(angle + 0.05 * spin), spin], 1)}, -cost)


class Acrobot(World):
    """The equations of Sutton and Barto's book, in one Runge-Kutta step."""

    def start(self, random: Random) -> State:
        return {"values": _around_zero(random, self.copies, [0.1] * 4)}

    def observe(self, state: State) -> tf.Tensor:
        upper, lower, *spins = tf.unstack(state["values"], axis=1)
        return tf.stack([tf.cos(upper), tf.sin(upper), tf.cos(lower), tf.sin(lower), *spins], 1)

    def advance(self, state: State, action: tf.Tensor, random: Random) -> Advance:
        values, torque, seconds = state["values"], tf.cast(action, tf.float32) - 1, 0.2
        first = self._rates(values, torque)
        second = self._rates(values + seconds / 2 * first, torque)
        third = self._rates(values + seconds / 2 * second, torque)
        fourth = self._rates(values + seconds * third, torque)
        values += seconds / 6 * (first + 2 * second + 2 * third + fourth)
        fastest = tf.constant([4 * math.pi, 9 * math.pi])
        angles, spins = _wrapped(values[:, :2]), tf.clip_by_value(values[:, 2:], -fastest, fastest)
        is_up = -tf.cos(angles[:, 0]) - tf.cos(angles[:, 0] + angles[:, 1]) > 1
        values = tf.concat([angles, spins], 1)
        return Advance({"values": values}, tf.cast(is_up, tf.float32) - 1, is_up)

    @staticmethod
    def _rates(values: tf.Tensor, torque: tf.Tensor) -> tf.Tensor:
        """Each link has a mass, a length and a moment of inertia of 1."""
        upper, lower, upper_spin, lower_spin = tf.unstack(values, axis=1)
        sin, cos = tf.sin(lower), tf.cos(lower)
        inertia, coupling = 3.5 + cos, 1.25 + cos / 2
        on_lower = 4.9 * tf.sin(upper + lower)
        on_upper = (
            14.7 * tf.sin(upper) + on_lower - sin * lower_spin * (lower_spin / 2 + upper_spin)
        )
        drive = torque + coupling / inertia * on_upper - sin * upper_spin**2 / 2 - on_lower
        lower_turn = drive / (1.25 - coupling**2 / inertia)
        upper_turn = -(coupling * lower_turn + on_upper) / inertia
        return tf.stack([upper_spin, lower_spin, upper_turn, lower_turn], 1)


class MountainCar(World):
    """Moore 1990."""

    def start(self, random: Random) -> State:
        return {"values": _around_zero(random, self.copies, [0.1, 0]) - [0.5, 0]}

    def observe(self, state: State) -> tf.Tensor:
        return state["values"]

    def advance(self, state: State, action: tf.Tensor, random: Random) -> Advance:
        state, arrived = self.driven(state, 0.001 * (tf.cast(action, tf.float32) - 1), goal=0.5)
        return Advance(state, -tf.ones([self.copies]), arrived)

    @staticmethod
    def driven(state: State, thrust: tf.Tensor, goal: float) -> tuple[State, tf.Tensor]:
        position, speed = tf.unstack(state["values"], axis=1)
        speed = tf.clip_by_value(speed + thrust - 0.0025 * tf.cos(3 * position), -0.07, 0.07)
        position = tf.clip_by_value(position + speed, -1.2, 0.6)
        speed = tf.where((position <= -1.2) & (speed < 0), 0.0, speed)
        return {"values": tf.stack([position, speed], 1)}, (position >= goal) & (speed >= 0)


class MountainCarContinuous(MountainCar):
    def advance(self, state: State, action: tf.Tensor, random: Random) -> Advance:
        force = action[:, 0]
        state, arrived = self.driven(state, 0.0015 * tf.clip_by_value(force, -1, 1), goal=0.45)
        return Advance(state, 100 * tf.cast(arrived, tf.float32) - 0.1 * force**2, arrived)


def _around_zero(random: Random, copies: int, reaches: list[float]) -> tf.Tensor:
    return (2 * random.uniform([copies, len(reaches)]) - 1) * reaches


def _wrapped(angle: tf.Tensor) -> tf.Tensor:
    """Within -pi and pi, where float32 stays precise."""
    return angle - 2 * math.pi * tf.round(angle / (2 * math.pi))
