"""Adam and RMSProp in the forms that the original code ran.

Keras's own differ from them in where epsilon stands and where the accumulator starts. These also
step runs of small weights as one flat vector, since each variable and each kernel has a fixed cost.
"""

import abc
import itertools
from collections.abc import Callable, Iterator, Sequence

import keras
import tensorflow as tf

from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.config import AdamConfig
from tf_agents_lite.interface.variables import Joined, Stateful

Rate = float | Callable[[], tf.Tensor]
_LARGE = 16_384


class Optimizer(Stateful, abc.ABC):
    """Clips the gradient of some networks, and steps them."""

    def __init__(
        self,
        networks: Sequence[keras.Layer],
        learning_rate: Rate,
        clip_norm: float | None,
        clip_per_tensor: bool,
        stacked: Sequence[keras.Layer] = (),
    ) -> None:
        """A weight of a `stacked` layer counts as one tensor for each entry of its first axis."""
        # Each once, though two networks may share a layer.
        weights = {id(x): x for net in networks for x in net.trainable_weights}.values()
        self._weights = [weight.value for weight in weights]
        self._constraints = [weight.constraint for weight in weights]
        if not self._weights:
            raise UserError("An optimizer was given a network that has no trainable weights.")
        self._runs = _runs(self._weights)
        in_stacks = {id(weight.value) for layer in stacked for weight in layer.weights}
        self._tensors = [x.shape[0] if id(x) in in_stacks else 1 for x in self._weights]
        self._learning_rate = learning_rate
        self._clip_norm, self._clip_per_tensor = clip_norm, clip_per_tensor

    def minimize(self, tape: tf.GradientTape, loss: tf.Tensor) -> tf.Tensor:
        """Takes one step, and returns the gradient's norm before clipping."""
        gradients, norm = self._clipped(
            tape.gradient(loss, self._weights, unconnected_gradients="zero")
        )
        rate = self._learning_rate() if callable(self._learning_rate) else self._learning_rate
        # XLA copies a weight that it might change before every gradient has read it.
        rate = tf.where(tf.math.is_nan(norm), norm, rate)
        for run, direction in zip(self._runs, self._directions(gradients), strict=True):
            weights = self._weights[run]
            steps = tf.split(rate * direction, [x.shape.num_elements() for x in weights])
            for weight, step in zip(weights, steps, strict=True):
                weight.assign_sub(tf.cast(tf.reshape(step, weight.shape), weight.dtype))
        for weight, constraint in zip(self._weights, self._constraints, strict=True):
            if constraint is not None:
                weight.assign(constraint(weight))
        return norm

    @abc.abstractmethod
    def _directions(self, gradients: list[tf.Tensor]) -> Iterator[tf.Tensor]:
        """Updates the moments, and gives each run's step for a learning rate of 1."""

    def _clipped(self, gradients: list[tf.Tensor]) -> tuple[list[tf.Tensor], tf.Tensor]:
        """By runs, with the norm from before."""
        if (limit := self._clip_norm) is not None and self._clip_per_tensor:
            pairs = zip(map(_flat, gradients), self._tensors, strict=True)
            parts = [tf.reshape(gradient, [tensors, -1]) for gradient, tensors in pairs]
            squares = [tf.reduce_sum(tf.square(part), 1, keepdims=True) for part in parts]
            scales = [limit / tf.maximum(limit, tf.sqrt(x)) for x in squares]
            scaled = [part * scale for part, scale in zip(parts, scales, strict=True)]
            return self._by_runs(scaled), tf.sqrt(tf.reduce_sum(tf.concat(squares, 0)))
        runs = self._by_runs(gradients)
        norm = tf.sqrt(tf.add_n([tf.reduce_sum(tf.square(run)) for run in runs]))
        scale = 1.0 if limit is None else tf.minimum(1.0, limit / (norm + 1e-6))
        return [run * scale for run in runs], norm

    def _by_runs(self, tensors: Sequence[tf.Tensor]) -> list[tf.Tensor]:
        return [tf.concat(list(map(_flat, tensors[run])), 0) for run in self._runs]

    def _moment(self, start: float) -> Joined:
        sizes = [sum(x.shape.num_elements() for x in self._weights[run]) for run in self._runs]
        return Joined([tf.Variable(tf.fill([size], start), trainable=False) for size in sizes])


class Adam(Optimizer):
    """TensorFlow 1 adds epsilon before the bias correction, and PyTorch after it."""

    def __init__(
        self,
        networks: Sequence[keras.Layer],
        learning_rate: Rate,
        config: AdamConfig,
        clip_norm: float | None = None,
        clip_per_tensor: bool = False,
        pytorch: bool = False,
        weight_decay: float = 0.0,
        stacked: Sequence[keras.Layer] = (),
    ) -> None:
        super().__init__(networks, learning_rate, clip_norm, clip_per_tensor, stacked)
        self._betas, self._epsilon = (config.adam_beta1, config.adam_beta2), config.adam_epsilon
        self._pytorch, self._weight_decay = pytorch, weight_decay
        self.mean, self.mean_square = self._moment(0.0), self._moment(0.0)
        self.steps = tf.Variable(0, dtype=tf.int64, trainable=False)

    def _directions(self, gradients: list[tf.Tensor]) -> Iterator[tf.Tensor]:
        if self._weight_decay:
            pairs = zip(gradients, self._by_runs(self._weights), strict=True)
            gradients = [gradient + self._weight_decay * weights for gradient, weights in pairs]
        steps = tf.cast(self.steps.assign_add(1), tf.float64)
        first, second = (
            tf.cast(1 - tf.constant(b, tf.float64) ** steps, tf.float32) for b in self._betas
        )
        epsilon = self._epsilon * tf.sqrt(second) if self._pytorch else self._epsilon
        beta1, beta2 = self._betas
        for gradient, mean, mean_square in zip(gradients, self.mean, self.mean_square, strict=True):
            mean.assign(beta1 * mean + (1 - beta1) * gradient)
            mean_square.assign(beta2 * mean_square + (1 - beta2) * tf.square(gradient))
            yield tf.sqrt(second) / first * mean / (tf.sqrt(mean_square) + epsilon)


class RMSProp(Optimizer):
    """TensorFlow 1's: the mean square starts at 1, and epsilon is inside the root."""

    def __init__(
        self,
        networks: Sequence[keras.Layer],
        learning_rate: Rate,
        clip_norm: float | None = None,
        decay: float = 0.99,
        epsilon: float = 0.01,
    ) -> None:
        super().__init__(networks, learning_rate, clip_norm, clip_per_tensor=False)
        self._decay, self._epsilon = decay, epsilon
        self.mean_square = self._moment(1.0)

    def _directions(self, gradients: list[tf.Tensor]) -> Iterator[tf.Tensor]:
        for gradient, mean_square in zip(gradients, self.mean_square, strict=True):
            mean_square.assign(self._decay * mean_square + (1 - self._decay) * tf.square(gradient))
            yield gradient * tf.math.rsqrt(mean_square + self._epsilon)


def _runs(weights: Sequence[tf.Variable]) -> list[slice]:
    """A large weight stands alone, since joining and splitting would copy it."""
    large = [index for index, x in enumerate(weights) if x.shape.num_elements() >= _LARGE]
    edges = sorted({0, len(weights), *large, *(index + 1 for index in large)})
    return [slice(start, end) for start, end in itertools.pairwise(edges)]


def _flat(tensor: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.reshape(tensor, [-1]), tf.float32)
