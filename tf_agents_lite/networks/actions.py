"""Converts between the actions of networks and those of environments."""

import math
from typing import Any

import numpy as np
import tensorflow as tf
from gymnasium import spaces

from tf_agents_lite.interface.policy import batch_size
from tf_agents_lite.interface.randomness import Random, shape_of
from tf_agents_lite.interface.spaces import ACTION, ACTION_MASK, EarlyBox, Leaves, choices
from tf_agents_lite.interface.specs import AgentSpec

# Not -inf, which makes entropy and KL NaN.
ILLEGAL_LOGIT = -1e20
_LOG_DEVIATIONS = (-10.0, 2.0)


class Heads:
    """Categorical heads of unequal sizes, as one padded array [..., heads, largest size]."""

    def __init__(self, sizes: tuple[int, ...]) -> None:
        self.sizes, self.total, self.width = sizes, sum(sizes), max(sizes, default=0)
        self.exists = np.arange(self.width) < np.array(sizes, int)[:, None]
        self._sources = np.where(
            self.exists, self.exists.cumsum().reshape(self.exists.shape) - 1, 0
        )

    def pad(self, flat: tf.Tensor) -> tf.Tensor:
        """[..., total] to [..., heads, width]. Padding holds arbitrary entries."""
        if not self.exists.all():
            return tf.gather(flat, self._sources.astype(np.int32), axis=-1)
        return tf.reshape(flat, [*shape_of(flat)[:-1], *self.exists.shape])

    def unpad(self, padded: tf.Tensor) -> tf.Tensor:
        flat = tf.reshape(padded, [*shape_of(padded)[:-2], self.exists.size])
        if self.exists.all():
            return flat
        return tf.gather(flat, np.flatnonzero(self.exists).astype(np.int32), axis=-1)

    def legal(self, mask: tf.Tensor | None) -> tf.Tensor:
        """Which padded choices exist and are allowed by the flat mask."""
        if mask is None:
            return tf.constant(self.exists)
        return tf.logical_and(self.pad(tf.cast(mask, tf.float32)) > 0, self.exists)

    def logits(self, flat: tf.Tensor, mask: tf.Tensor | None = None) -> tf.Tensor:
        """Padded logits that give probability zero to padding and to illegal choices."""
        if mask is None and self.exists.all():
            return self.pad(flat)
        return tf.where(self.legal(mask), self.pad(flat), ILLEGAL_LOGIT)

    def best(self, flat: tf.Tensor, mask: tf.Tensor | None = None) -> tf.Tensor:
        """Each head's highest legal choice, [..., heads]."""
        return tf.argmax(self.logits(flat, mask), -1, output_type=tf.int32)

    def probabilities(self, flat: tf.Tensor, mask: tf.Tensor | None = None) -> tf.Tensor:
        """Each head's softmax over its legal choices, [..., total]."""
        return self.unpad(tf.nn.softmax(self.logits(flat, mask)))

    def one_hot(self, chosen: tf.Tensor) -> tf.Tensor:
        """[..., heads] to [..., total]."""
        return self.unpad(tf.one_hot(chosen, self.width))


class Actions:
    """An agent's action as `chosen` [B, heads], from 0, and a `continuous` vector [B, size]."""

    def __init__(self, spec: AgentSpec) -> None:
        self.spec = spec
        self.heads = Heads(spec.head_sizes)
        self.size = spec.continuous_size
        # A dimension without both bounds spans 2, as near to 0 as its one bound allows.
        early = any(isinstance(leaf, EarlyBox) for leaf in spec.action.values())
        centre = 0.0 if early else np.clip(0.0, spec.bounds[0] + 1, spec.bounds[1] - 1)
        low, high = np.where(spec.bounded, spec.bounds, centre + np.array([[-1.0], [1.0]]))
        self._centre = ((high + low) / 2).astype(np.float32)
        self._radius = ((high - low) / 2).astype(np.float32)

    def mask(self, observation: Leaves) -> tf.Tensor | None:
        return observation[ACTION_MASK] if self.spec.masked else None

    def from_unit(self, unit: tf.Tensor) -> tf.Tensor:
        """Maps [-1, 1] onto the bounds. A dimension without bounds keeps its scale."""
        return self._centre + self._radius * unit

    def to_unit(self, continuous: tf.Tensor) -> tf.Tensor:
        return tf.math.divide_no_nan(continuous - self._centre, self._radius)

    def to_env(
        self, chosen: tf.Tensor | None = None, continuous: tf.Tensor | None = None
    ) -> Leaves:
        if self.spec.soft_actions:
            return {ACTION: self.heads.one_hot(chosen)}
        action, head, dimension = {}, 0, 0
        for name, leaf in self.spec.action.items():
            count, shape = math.prod(leaf.shape), [-1, *leaf.shape]
            if isinstance(leaf, spaces.Box):
                assert continuous is not None
                part = tf.reshape(continuous[:, dimension : dimension + count], shape)
                part = part if leaf.dtype.kind == "f" else tf.round(part)
                action[name] = _within(part, leaf)
                dimension += count
            else:
                assert chosen is not None
                part = chosen[:, head : head + count] + choices(leaf)[1].astype(np.int32)
                action[name] = tf.cast(tf.reshape(part, shape), leaf.dtype)
                head += count
        return action

    def from_env(self, action: Leaves) -> tuple[tf.Tensor | None, tf.Tensor | None]:
        """The inverse of `to_env`."""
        if self.spec.soft_actions:
            return self.heads.best(action[ACTION]), None
        chosen, continuous = [], []
        for name, leaf in self.spec.action.items():
            flat = tf.reshape(action[name], [-1, math.prod(leaf.shape)])
            if isinstance(leaf, spaces.Box):
                continuous.append(tf.cast(flat, tf.float32))
            else:
                chosen.append(tf.cast(flat, tf.int32) - choices(leaf)[1].astype(np.int32))
        return (
            tf.concat(chosen, -1) if chosen else None,
            tf.concat(continuous, -1) if continuous else None,
        )

    def uniform_logits(self, observation: Leaves) -> tf.Tensor:
        """Padded logits that make each head's legal choices equally likely."""
        flat = tf.zeros([batch_size(observation), self.heads.total])
        return self.heads.logits(flat, self.mask(observation))


class SampledActions(Actions):
    """For a network whose output is logits, then a Gaussian's means and log-deviations.

    An action is one float vector: each head's choice, then the unclipped Gaussian draw.
    """

    def __init__(self, spec: AgentSpec) -> None:
        super().__init__(spec)
        self.output_size = self.heads.total + 2 * self.size

    def parameters(self, output: tf.Tensor, mask: tf.Tensor | None) -> tuple[Any, Any, Any]:
        """Padded logits, means and deviations, or None for what the action lacks."""
        flat, mean, log_deviation = tf.split(output, [self.heads.total, self.size, self.size], -1)
        logits = self.heads.logits(flat, mask) if self.heads.total else None
        if not self.size:
            return logits, None, None
        return logits, mean, tf.exp(tf.clip_by_value(log_deviation, *_LOG_DEVIATIONS))

    def draw(self, output: tf.Tensor, mask: tf.Tensor | None, random: Random | None) -> tf.Tensor:
        """A sample; without `random`, the likeliest action."""
        logits, mean, deviation = self.parameters(output, mask)
        parts = []
        if logits is not None:
            chosen = random.categorical(logits) if random else tf.argmax(logits, -1)
            parts.append(tf.cast(chosen, tf.float32))
        if mean is not None:
            parts.append(mean + deviation * random.normal(shape_of(mean)) if random else mean)
        return tf.concat(parts, -1)

    def split(self, action: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        chosen, continuous = tf.split(action, [len(self.heads.sizes), self.size], -1)
        return tf.cast(chosen, tf.int32), continuous

    def encoded(self, action: tf.Tensor) -> tf.Tensor:
        """As a network's input: each head one-hot, then the continuous part."""
        chosen, continuous = self.split(action)
        if not self.heads.total:
            return continuous
        return tf.concat([self.heads.one_hot(chosen), continuous], -1)


def _within(action: tf.Tensor, box: spaces.Box) -> tf.Tensor:
    """Clips and casts. TensorFlow Lite cannot clip in float64, so that is the last resort."""
    largest = np.finfo(np.float32).max
    bounds = np.array([box.low, box.high], float)
    low, high = np.clip(bounds, -largest, largest).astype(np.float32)
    # Rounded inwards, since float32(0.1) is beyond float64(0.1).
    low = np.where(low < box.low, np.nextafter(low, 0 * low + largest), low)
    high = np.where(high > box.high, np.nextafter(high, 0 * high - largest), high)
    if (low > high).any():
        action, (low, high) = tf.cast(action, tf.float64), bounds
    return tf.cast(tf.minimum(tf.maximum(action, low), high), box.dtype)
