"""Adam and RMSProp in the forms that the original code ran.

Keras's own differ from them in where epsilon stands and where the accumulator starts. These also
keep one flat vector per moment, which halves the variables that a compiled update passes around.
"""

import abc
from collections.abc import Callable, Sequence

import keras
import tensorflow as tf

from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.config import AdamConfig
from tf_agents_lite.interface.variables import Stateful

Rate = float | Callable[[], tf.Tensor]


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
        self._sizes = [weight.shape.num_elements() for weight in self._weights]
        in_stacks = {id(weight.value) for layer in stacked for weight in layer.weights}
        self._tensors = [x.shape[0] if id(x) in in_stacks else 1 for x in self._weights]
        self._learning_rate = learning_rate
        self._clip_norm, self._clip_per_tensor = clip_norm, clip_per_tensor

    def minimize(self, tape: tf.GradientTape, loss: tf.Tensor) -> tf.Tensor:
        """Takes one step, and returns the gradient's norm before clipping."""
        gradients = tape.gradient(loss, self._weights, unconnected_gradients="zero")
        parts = list(map(_flat, gradients))
        if self._clip_norm is not None and self._clip_per_tensor:
            parts = [tf.reshape(x, [n, -1]) for x, n in zip(parts, self._tensors, strict=True)]
            squares = [tf.reduce_sum(tf.square(part), 1, keepdims=True) for part in parts]
            norm = tf.sqrt(tf.reduce_sum(tf.concat(squares, 0)))
            scales = [self._clip_norm / tf.maximum(self._clip_norm, tf.sqrt(x)) for x in squares]
            flat = tf.concat(
                [tf.reshape(x * s, [-1]) for x, s in zip(parts, scales, strict=True)], 0
            )
        else:
            flat = tf.concat(parts, 0)
            norm = tf.norm(flat)
            if self._clip_norm is not None:
                flat *= tf.minimum(1.0, self._clip_norm / (norm + 1e-6))
        rate = self._learning_rate() if callable(self._learning_rate) else self._learning_rate
        steps = tf.split(rate * self._direction(flat), self._sizes)
        for weight, step, constraint in zip(self._weights, steps, self._constraints, strict=True):
            weight.assign_sub(tf.cast(tf.reshape(step, weight.shape), weight.dtype))
            if constraint is not None:
                weight.assign(constraint(weight))
        return norm

    @abc.abstractmethod
    def _direction(self, gradient: tf.Tensor) -> tf.Tensor:
        """Updates the moments, and returns the step for a learning rate of 1."""

    def _moment(self, start: float) -> tf.Variable:
        return tf.Variable(tf.fill([sum(self._sizes)], start), trainable=False)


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

    def _direction(self, gradient: tf.Tensor) -> tf.Tensor:
        if self._weight_decay:
            gradient += self._weight_decay * tf.concat(list(map(_flat, self._weights)), 0)
        beta1, beta2 = self._betas
        mean = beta1 * self.mean + (1 - beta1) * gradient
        mean_square = beta2 * self.mean_square + (1 - beta2) * tf.square(gradient)
        self.mean.assign(mean)
        self.mean_square.assign(mean_square)
        steps = tf.cast(self.steps.assign_add(1), tf.float64)
        first, second = (
            tf.cast(1 - tf.constant(b, tf.float64) ** steps, tf.float32) for b in self._betas
        )
        epsilon = self._epsilon * tf.sqrt(second) if self._pytorch else self._epsilon
        return tf.sqrt(second) / first * mean / (tf.sqrt(mean_square) + epsilon)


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

    def _direction(self, gradient: tf.Tensor) -> tf.Tensor:
        mean_square = self._decay * self.mean_square + (1 - self._decay) * tf.square(gradient)
        self.mean_square.assign(mean_square)
        return gradient * tf.math.rsqrt(mean_square + self._epsilon)


def _flat(tensor: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.reshape(tensor, [-1]), tf.float32)
