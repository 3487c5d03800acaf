"""Stateless random draws, since XLA ignores the seeds of stateful ones."""

import copy
import itertools
import math
import random
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf_agents_lite.interface.internals import (
    global_seed_kept,
    kept_apart,
    loop_counters,
    set_global_seed,
    sorted_rows,
)

_PHILOX = 1
_DRAW_SPACING = 1 << 40  # More Philox blocks than one draw can use.
_STREAM_SPACING = 1 << 12  # More draws than one step makes.
_LOOP_SPACING = 0x5851F42D4C957F2D  # Odd, so that no two iterations of a loop share a key.


class Random:
    """The noise of one step: a function of the seed, the step's number and the draw's order.

    Policies and updates take it as an argument, so a test can pass recorded noise in its place.
    Inside a tf.while_loop, each iteration draws other numbers.
    """

    def __init__(self, seed: Any, step: Any = 0) -> None:
        self._key = tf.cast(tf.reshape(seed, [1]), tf.int64)
        self._step = tf.cast(step, tf.int64)
        self._draws = itertools.count()
        self._graph = tf.compat.v1.get_default_graph()

    def uniform(self, shape: Sequence[Any]) -> tf.Tensor:
        """Uniform on [0, 1). The first axis is the batch."""
        return self._draw(tf.raw_ops.StatelessRandomUniformV2, shape)

    def normal(self, shape: Sequence[Any]) -> tf.Tensor:
        """Normal, with mean 0 and standard deviation 1."""
        return self._draw(tf.raw_ops.StatelessRandomNormalV2, shape)

    def gumbel(self, shape: Sequence[Any]) -> tf.Tensor:
        # Fused with their neighbours, the logarithms would be taken one number at a time.
        uniform = kept_apart(tf.reshape(self.uniform(shape), [-1]))
        positive = tf.maximum(uniform, np.finfo(np.float32).tiny)
        return tf.reshape(kept_apart(-tf.math.log(-tf.math.log(positive))), shape)

    def integers(self, shape: Sequence[Any], limit: Any) -> tf.Tensor:
        """Uniform on 0 to limit - 1."""
        scaled = tf.cast(self.uniform(shape) * tf.cast(limit, tf.float32), tf.int32)
        return tf.minimum(scaled, tf.cast(limit, tf.int32) - 1)

    def categorical(self, logits: tf.Tensor) -> tf.Tensor:
        """An index of the last axis, drawn by the softmax of the logits."""
        return tf.argmax(logits + self.gumbel(shape_of(logits)), -1, output_type=tf.int32)

    def permutations(self, count: int, size: int) -> tf.Tensor:
        """[count, size]. Each row has 0 to size - 1 in a random order."""
        # Each index goes in its key's last digit, since XLA sorts one array faster than two.
        keys = tf.cast(self.uniform([count, size]) * 2**24, tf.int64) * size
        return tf.cast(sorted_rows(keys + tf.range(size, dtype=tf.int64)) % size, tf.int32)

    def stream(self, number: int) -> "Random":
        """Other numbers than this gives. Everyone who asks for one stream gets the same."""
        stream = copy.copy(self)
        stream._draws = itertools.count((1 + number) * _STREAM_SPACING)
        return stream

    def in_bulk(self, count: int) -> "Random":
        """Draws so many uniform numbers at once, since XLA takes long to compile each draw."""
        return _Bulk(self, count)

    def _draw(self, op: Any, shape: Sequence[Any]) -> tf.Tensor:
        return op(shape=shape, key=self._current_key(), counter=self._next_counter(), alg=_PHILOX)

    def _current_key(self) -> tf.Tensor:
        key = self._key
        for iteration in loop_counters(self._graph):
            key = key * _LOOP_SPACING + tf.cast(iteration, tf.int64)
        return tf.cast(key, tf.uint64)

    def _next_counter(self) -> tf.Tensor:
        block = tf.constant(next(self._draws) * _DRAW_SPACING, tf.int64)
        return tf.cast(tf.stack([block, self._step]), tf.uint64)


class _Bulk(Random):
    """What does not fit into the numbers, such as an override's own draw, is drawn as usual."""

    def __init__(self, source: Random, count: int) -> None:
        self.__dict__.update(vars(source))
        self._numbers, self._used = source.uniform([count]), 0

    def uniform(self, shape: Sequence[Any]) -> tf.Tensor:
        is_static = not tf.is_tensor(shape) and not any(map(tf.is_tensor, shape))
        end = self._used + math.prod(shape) if is_static else math.inf
        if end > self._numbers.shape[0] or any(True for _ in loop_counters(self._graph)):
            return super().uniform(shape)
        start, self._used = self._used, int(end)
        return tf.reshape(self._numbers[start : self._used], shape)

    def stream(self, number: int) -> Random:
        stream: Any = super().stream(number)
        stream._used = self._numbers.shape[0]
        return stream


class RowRandom(Random):
    """Noise in which each row follows its own seed, whatever else is in the batch."""

    def __init__(self, seeds: tf.Tensor) -> None:
        super().__init__(0)
        self._key = tf.cast(seeds, tf.int64)[:, None]

    def _draw(self, op: Any, shape: Sequence[Any]) -> tf.Tensor:
        counter = self._next_counter()
        row_shape = tf.constant(shape[1:], tf.int32)
        return tf.map_fn(
            lambda key: op(shape=row_shape, key=key, counter=counter, alg=_PHILOX),
            self._current_key(),
            fn_output_signature=tf.TensorSpec(shape[1:]),
        )


def seed_global_generators(seed: int) -> None:
    """Keras's initialisers draw from these, as may a user's networks and environments."""
    random.seed(seed)
    np.random.seed(seed)
    set_global_seed(seed)


class OwnGenerators:
    """Within it, the global generators go on from where its last use left them.

    The caller's own random numbers go on as if the block had never run.
    """

    def __init__(self) -> None:
        self._other: Any = None

    def __enter__(self) -> None:
        self._tensorflow = global_seed_kept()
        self._tensorflow.__enter__()
        self._swap()

    def __exit__(self, *error: Any) -> None:
        self._swap()
        self._tensorflow.__exit__(*error)

    def _swap(self) -> None:
        other, self._other = self._other, (random.getstate(), np.random.get_state(legacy=False))
        if other:
            random.setstate(other[0])
            np.random.set_state(other[1])


def shape_of(tensor: tf.Tensor) -> list[Any]:
    """The shape, as Python integers where it is known."""
    return [tf.shape(tensor)[i] if size is None else size for i, size in enumerate(tensor.shape)]
