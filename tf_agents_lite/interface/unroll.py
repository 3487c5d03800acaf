"""Some agents' part of an unroll, as an on-policy learner takes it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import optree
import tensorflow as tf

from tf_agents_lite.interface.spaces import ACTION, Leaves
from tf_agents_lite.interface.specs import HIDDEN, EnvSpec
from tf_agents_lite.interface.steps import Steps

OUTPUT = "output"  # Among a step's extras: the output of the network that acted.


class Unroll(NamedTuple):
    """What one network learns from, [T, B, ...]."""

    observation: Leaves
    next_observation: Leaves
    extras: Leaves
    reward: tf.Tensor
    first: tf.Tensor
    last: tf.Tensor
    terminal: tf.Tensor
    weight: tf.Tensor  # 0 on padding.
    initial_state: Leaves  # [B, ...]

    @classmethod
    def of(cls, steps: Steps, spec: EnvSpec, names: Sequence[str]) -> "Unroll":
        """These agents' steps, side by side as further unrolls."""
        weight = tf.cast(steps.active, tf.float32)
        by_name = steps.observation, steps.next_observation, steps.extras
        by_column = steps.reward, steps.first, steps.last, steps.terminal, weight
        own = [
            [{key: leaf for key, leaf in x[name].items() if key != HIDDEN} for x in by_name]
            + [x[..., spec.names.index(name)] for x in by_column]
            for name in names
        ]
        state = optree.tree_map(lambda *x: tf.concat(x, 0), *map(steps.initial_state.get, names))
        return cls._make([*optree.tree_map(lambda *x: tf.concat(x, 1), *own), state])

    def log_prob(self, policy: Any) -> tf.Tensor:
        """Of the actions taken. It is 0 on padding, whose action the mask may forbid."""
        return tf.where(self.weight > 0, policy.log_prob(self.extras[ACTION]), 0.0)
