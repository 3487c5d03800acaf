"""Turns observations, as an environment gives them, into the float inputs of a network."""

import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from gymnasium import spaces

from tf_agents_lite.interface.spaces import (
    HEARD,
    SILENCE,
    EarlyBox,
    LeafSpaces,
    Leaves,
    channels_first,
    choices,
    is_image,
)
from tf_agents_lite.interface.variables import Stateful
from tf_agents_lite.networks.user_models import Shape, one_or_list


class RunningMoments(keras.Layer):
    """Standardises by the mean and variance of all the batches that it was shown."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.mean = self.add_weight(shape=(size,), initializer="zeros", trainable=False)
        self.variance = self.add_weight(shape=(size,), initializer="ones", trainable=False)
        self.batches = self.add_weight(
            shape=(), initializer="zeros", dtype="int64", trainable=False
        )

    def call(self, values: tf.Tensor) -> tf.Tensor:
        standard = (values - self.mean) * tf.math.rsqrt(self.variance + 1e-8)
        return tf.clip_by_value(standard, -10.0, 10.0)

    def observe(self, values: tf.Tensor, present: tf.Tensor) -> None:
        shares = tf.math.divide_no_nan(present, tf.reduce_sum(present))[:, None]
        mean = tf.reduce_sum(shares * values, 0)
        variance = tf.reduce_sum(shares * tf.square(values - mean), 0)
        counted = tf.reduce_max(present)
        self.batches.assign_add(tf.cast(counted, tf.int64))
        rate = tf.math.divide_no_nan(counted, tf.cast(self.batches, tf.float32))
        shift = mean - self.mean
        self.variance.assign((1 - rate) * (self.variance + rate * shift**2) + rate * variance)
        self.mean.assign_add(rate * shift)


class Inputs(Stateful):
    """Gives each image as [B, height, width, channels], then one vector of everything else.

    The vector holds the Box leaves, flattened, and then the discrete leaves, one-hot. Bytes are
    scaled to [0, 1]. Without `keep_images` an image is flattened into the vector too.
    """

    def __init__(
        self,
        leaves: LeafSpaces,
        normalize: bool,
        keep_images: bool = False,
        normalize_images: bool = False,
    ) -> None:
        self._leaves = leaves
        self._images = [name for name, leaf in leaves.items() if keep_images and is_image(leaf)]
        others = [name for name in leaves if name not in self._images]
        self._boxes = [name for name in others if isinstance(leaves[name], spaces.Box)]
        self._discrete = [name for name in others if name not in self._boxes]
        box_size = sum(math.prod(leaves[name].shape) for name in self._boxes)
        self.moments = RunningMoments(box_size) if normalize and box_size else None
        self.pixel_moments = {
            name: RunningMoments(math.prod(leaves[name].shape))
            for name in self._images
            if normalize_images or (normalize and not isinstance(leaves[name], EarlyBox))
        }
        blank = {name: tf.zeros([1, *leaf.shape], leaf.dtype) for name, leaf in leaves.items()}
        self.shapes: list[Shape] = [tuple(part.shape[1:]) for part in self._parts(blank)]

    @property
    def size(self) -> int:
        """The vector's width."""
        return self.shapes[-1][0]

    @property
    def has_images(self) -> bool:
        return bool(self._images)

    def __call__(self, observation: Leaves) -> Any:
        """One tensor, or a list if there are several `shapes`. Leading axes merge into one."""
        return one_or_list(self._parts(observation))

    def observe(self, observation: Leaves, weight: tf.Tensor) -> None:
        """Updates the normalising statistics from the rows that have a weight."""
        present = tf.cast(tf.reshape(weight, [-1]) > 0, tf.float32)
        if self.moments is not None:
            self.moments.observe(self._box_vector(observation), present)
        for name, moments in self.pixel_moments.items():
            leaf = self._leaves[name]
            moments.observe(_flat(_real(observation[name], leaf), leaf), present)

    def _parts(self, observation: Leaves) -> list[tf.Tensor]:
        parts = [self._image(observation[name], name) for name in self._images]
        vector = [_one_hot(observation[name], self._leaves[name], name) for name in self._discrete]
        if self._boxes:
            boxes = self._box_vector(observation)
            vector.insert(0, boxes if self.moments is None else self.moments(boxes))
        return [*parts, tf.concat(vector, -1)] if vector else parts

    def _image(self, value: tf.Tensor, name: str) -> tf.Tensor:
        leaf = self._leaves[name]
        if name not in self.pixel_moments:
            return _real(_channels_last(value, leaf), leaf)
        return _channels_last(self.pixel_moments[name](_flat(_real(value, leaf), leaf)), leaf)

    def _box_vector(self, observation: Leaves) -> tf.Tensor:
        leaves = ((observation[name], self._leaves[name]) for name in self._boxes)
        return tf.concat([_flat(_real(value, leaf), leaf) for value, leaf in leaves], -1)


def _real(value: tf.Tensor, leaf: spaces.Box) -> tf.Tensor:
    value = tf.cast(value, tf.float32)
    return value * (1 / 255) if leaf.dtype == np.uint8 and leaf.high.max() == 255 else value


def _flat(value: tf.Tensor, leaf: Any) -> tf.Tensor:
    return tf.reshape(value, [-1, math.prod(leaf.shape)])


def _one_hot(value: tf.Tensor, leaf: Any, name: str) -> tf.Tensor:
    if isinstance(leaf, spaces.MultiBinary):
        return _flat(tf.cast(value, tf.float32), leaf)
    sizes, starts = choices(leaf)
    owners = np.repeat(np.arange(len(sizes)), sizes).astype(np.int32)
    meanings = np.concatenate([np.arange(size) for size in sizes]) + starts[owners]
    if name == HEARD:  # Silence is all zeros.
        owners, meanings = owners[meanings != SILENCE], meanings[meanings != SILENCE]
    repeated = tf.gather(_flat(tf.cast(value, tf.int32), leaf), owners, axis=1)
    return tf.cast(tf.equal(repeated, meanings.astype(np.int32)), tf.float32)


def _channels_last(value: tf.Tensor, leaf: spaces.Box) -> tf.Tensor:
    value, axes = tf.reshape(value, [-1, *leaf.shape]), len(leaf.shape)
    if axes == 2:
        return value[..., None]
    if axes == 3:
        return tf.transpose(value, [0, 2, 3, 1]) if channels_first(leaf) else value
    # A stack of frames, whose channels are joined.
    value = tf.transpose(value, [0, 3, 4, 1, 2] if channels_first(leaf) else [0, 2, 3, 1, 4])
    return tf.reshape(value, [-1, *value.shape[1:3], value.shape[3] * value.shape[4]])
