"""The actor and the critic of one PPO learner."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tf_agents_lite.agents.ppo.config import PPOConfig
from tf_agents_lite.interface.compiled import merged
from tf_agents_lite.interface.spaces import LeafSpaces, Leaves
from tf_agents_lite.interface.specs import AgentSpec
from tf_agents_lite.interface.variables import Stateful
from tf_agents_lite.networks import layers
from tf_agents_lite.networks.actions import SampledActions
from tf_agents_lite.networks.inputs import Inputs, RunningMoments
from tf_agents_lite.networks.recurrence import CELL, HIDDEN, lstm_step, lstm_unroll
from tf_agents_lite.networks.source import Networks
from tf_agents_lite.networks.user_models import Shape, blank_inputs, one_or_list


class PolicyHead(keras.Layer):
    """Gives logits, means, and log standard deviations that do not depend on the input."""

    def __init__(self, config: PPOConfig, inputs: int, actions: SampledActions) -> None:
        super().__init__()
        self.dense = _dense(config, inputs, actions.heads.total + actions.size, 0.01)
        start = keras.initializers.Constant(config.value_of("initial_log_std"))
        self.log_std = self.add_weight((actions.size,), start) if actions.size else None
        self.built = True

    def call(self, features: tf.Tensor) -> tf.Tensor:
        output = self.dense(features)
        if self.log_std is None:
            return output
        return tf.concat([output, tf.zeros_like(output[:, :1]) + self.log_std], -1)


class ActorCritic(Stateful):
    """The actor is `torso`, any `lstm` and `policy_head`. The critic is `value_torso` and
    `value_head`, which also reads the LSTM's output, without training it.
    """

    def __init__(
        self, config: PPOConfig, spec: AgentSpec, networks: Networks, seen: LeafSpaces | None
    ) -> None:
        """`seen` is what the critic sees, if not the actor's own inputs."""
        normalize, images = config.normalize_observations, config.network == "auto"
        self.actions, self.inputs = SampledActions(spec), Inputs(spec.features, normalize, images)
        self.value_inputs = self.inputs if seen is None else Inputs(seen, normalize, images)

        def torso(role: str, shapes: Sequence[Shape]) -> tuple[keras.Model, int]:
            default = functools.partial(_torso, config, shapes)
            model = networks.build(role, spec.name, default, shapes, None)
            return model, model(blank_inputs(shapes)).shape[-1]

        self.torso, width = torso("torso", self.inputs.shapes)
        self.value_torso, value_width = torso("value_torso", self.value_inputs.shapes)
        self.lstm, self.state_sizes = None, dict[str, int]()
        if config.lstm_size:
            self.state_sizes = dict.fromkeys((HIDDEN, CELL), config.lstm_size)
            self.lstm = keras.layers.LSTMCell(config.lstm_size)
            self.lstm.build((None, width))
        self.policy_head = PolicyHead(config, config.lstm_size or width, self.actions)
        self.value_head = _dense(config, value_width + config.lstm_size, 1, 1.0)
        self.return_moments = RunningMoments(1) if config.normalize_rewards else None
        self.value_moments = RunningMoments(1) if config.normalize_values else None

    @property
    def layers(self) -> list[keras.Layer]:
        every = self.torso, self.lstm, self.policy_head, self.value_torso, self.value_head
        return [layer for layer in every if layer is not None]

    def step(self, observation: Leaves, state: Leaves) -> tuple[tf.Tensor, Leaves]:
        """The actor's output, and the LSTM's next state."""
        features = self.torso(self.inputs(observation), training=False)
        after = lstm_step(self.lstm, features, state) if self.lstm else {}
        return self.policy_head(after.get(HIDDEN, features)), after

    def unroll(self, observation: Leaves, state: Leaves, first: tf.Tensor) -> tuple[Any, Leaves]:
        """`step` in training mode along [L, n] chunks, from their first states. Rows are [L n]."""
        features = self.torso(self.inputs(observation), training=True)
        if not self.lstm:
            return self.policy_head(features), {}
        after = lstm_unroll(self.lstm, tf.reshape(features, [*first.shape, -1]), state, first)
        after = {name: merged(value) for name, value in after.items()}
        return self.policy_head(after[HIDDEN]), after

    def value(self, seen: Leaves, after: Leaves, training: bool = False) -> tf.Tensor:
        """As the critic learns it: standardised, under --normalize_values."""
        features = self.value_torso(self.value_inputs(seen), training=training)
        memory = [tf.stop_gradient(after[HIDDEN])] if self.lstm else []
        return self.value_head(tf.concat([features, *memory], -1))[:, 0]

    def as_return(self, value: tf.Tensor) -> tf.Tensor:
        moments = self.value_moments
        return value if moments is None else value * _deviation(moments) + moments.mean[0]

    def as_value(self, returns: tf.Tensor) -> tf.Tensor:
        moments = self.value_moments
        return returns if moments is None else (returns - moments.mean[0]) / _deviation(moments)

    def reward_unit(self) -> tf.Tensor | float:
        """What rewards are divided by."""
        return 1.0 if self.return_moments is None else _deviation(self.return_moments)


def _deviation(moments: RunningMoments) -> tf.Tensor:
    """The constant keeps a rollout whose returns are all equal from blowing the next one up."""
    return tf.sqrt(moments.variance[0] + 1e-4)


def _dense(
    config: PPOConfig, inputs: int, size: int, gain: float, activation: str | None = None
) -> keras.layers.Dense:
    if config.orthogonal_init:
        dense = keras.layers.Dense(size, activation, True, keras.initializers.Orthogonal(gain))
    else:
        dense = layers.uniform_dense(size, inputs**-0.5, activation)
    dense.build((None, inputs))
    return dense


def _torso(config: PPOConfig, shapes: Sequence[Shape]) -> keras.Model:
    given = [keras.Input(shape) for shape in shapes]
    x = layers.joined([layers.dqn_convolutions(x) if len(x.shape) == 4 else x for x in given])
    for size in config.hidden_sizes:
        x = _dense(config, x.shape[-1], size, math.sqrt(2), config.activation)(x)
        x = keras.layers.LayerNormalization(epsilon=1e-5)(x) if config.layer_norm else x
    return keras.Model(one_or_list(given), x)
