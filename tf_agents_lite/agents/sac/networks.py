"""The networks of one SAC learner."""

import functools
import math

import keras
import tensorflow as tf

from tf_agents_lite.agents.sac.config import SACConfig
from tf_agents_lite.interface.specs import AgentSpec
from tf_agents_lite.interface.variables import Stateful
from tf_agents_lite.networks import layers
from tf_agents_lite.networks.inputs import Inputs
from tf_agents_lite.networks.optimizers import Adam
from tf_agents_lite.networks.source import Networks

_LOG_DEVIATIONS = (-20.0, 2.0)


class Temperature(keras.Layer):
    def __init__(self, start: float) -> None:
        super().__init__()
        self.log = self.add_weight((), keras.initializers.Constant(math.log(start)))


class SoftActorCritic(Stateful):
    """The actor gives means and then log standard deviations. A critic takes [features, action]."""

    def __init__(self, config: SACConfig, spec: AgentSpec, networks: Networks) -> None:
        self.inputs = Inputs(spec.features, config.normalize_observations)

        def build(role: str, inputs: list[int], outputs: int) -> keras.Model:
            default = functools.partial(layers.pytorch_mlp, inputs, config.hidden_sizes, outputs)
            return networks.build(role, spec.name, default, [(x,) for x in inputs], outputs)

        size = spec.continuous_size
        self.actor = build("actor", [self.inputs.size], 2 * size)
        self.critics = [build("critic", [self.inputs.size, size], 1) for _ in range(2)]
        self.target_critics = [networks.copy(critic) for critic in self.critics]
        self.temperature = Temperature(config.value_of("temperature"))
        self.target_entropy = -size if config.target_entropy is None else config.target_entropy

        adam = functools.partial(
            Adam, learning_rate=config.learning_rate, config=config, pytorch=True
        )
        self.actor_optimizer, self.critic_optimizer = adam([self.actor]), adam(self.critics)
        self.temperature_optimizer = adam([self.temperature])

    def gaussian(self, features: tf.Tensor, training: bool = False) -> tuple[tf.Tensor, tf.Tensor]:
        """The mean and the standard deviation of the action before its tanh."""
        mean, log_deviation = tf.split(self.actor(features, training=training), 2, -1)
        return mean, tf.exp(tf.clip_by_value(log_deviation, *_LOG_DEVIATIONS))


def least(critics: list[keras.Model], features: tf.Tensor, action: tf.Tensor) -> tf.Tensor:
    return tf.minimum(*(critic([features, action])[:, 0] for critic in critics))
