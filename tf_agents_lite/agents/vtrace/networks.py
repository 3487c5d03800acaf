"""The network of a V-trace learner: a torso, an optional LSTM, and two linear heads."""

import functools
from typing import Any, NamedTuple

import keras
import optree
import tensorflow as tf

from tf_agents_lite.agents.vtrace.config import ATARI_NETWORKS, VTraceConfig, uses_cpc
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.compiled import merged
from tf_agents_lite.interface.policy import LAST_REWARD
from tf_agents_lite.interface.spaces import ACTION, Leaves
from tf_agents_lite.interface.specs import AgentSpec
from tf_agents_lite.interface.unroll import Unroll
from tf_agents_lite.interface.variables import Stateful
from tf_agents_lite.networks import layers
from tf_agents_lite.networks.actions import SampledActions
from tf_agents_lite.networks.distributions import ActionDistribution
from tf_agents_lite.networks.inputs import Inputs
from tf_agents_lite.networks.recurrence import CELL, HIDDEN, lstm_step, lstm_unroll
from tf_agents_lite.networks.source import Networks
from tf_agents_lite.networks.user_models import blank_inputs

LAST_ACTION = "last_action"

_SEEING = {
    "shallow": lambda image: layers.convolutions(image, [(16, 8, 4), (32, 4, 2)]),
    "small": lambda image: layers.convolutions(image, [(16, 4, 2), (32, 4, 2)], "same"),
    "deep": lambda image: layers.residual_stages(image, (16, 32, 32)),
    "pointwise": lambda image: layers.convolutions(image, [(6, 1, 1)]),
}


class Pass(NamedTuple):
    """What the network computes, [B, ...] for a step and [T, B, ...] for an unroll."""

    output: tf.Tensor  # Logits, then a Gaussian's means and log-deviations.
    value: tf.Tensor
    features: tf.Tensor  # The torso's.
    core: tf.Tensor  # What the heads read.
    state: Leaves  # The LSTM's, after the step.


class PolicyValueNetwork(Stateful):
    """The Keras layers are `torso`, `value_torso`, `lstm`, `policy_head` and `value_head`."""

    def __init__(self, config: VTraceConfig, spec: AgentSpec, networks: Networks) -> None:
        self.actions = SampledActions(spec)
        self.inputs = Inputs(
            spec.features,
            config.normalize_observations,
            config.network != "dense",
            config.normalize_images,
        )
        if config.normalize_images and not self.inputs.has_images:
            raise UserError(
                f"--normalize_images needs an image and a convolutional network, and {spec.name!r} "
                "lacks one of them. For a dense network, use --normalize_observations."
            )
        if config.network in _SEEING and not self.inputs.has_images:
            raise UserError(f"--network={config.network} needs an image; {spec.name!r} sees none.")
        kind = config.network.replace("auto", "shallow") if self.inputs.has_images else "dense"
        sizes = config.hidden_sizes or ((256,) if kind in ATARI_NETWORKS else (64, 64))
        shapes = self.inputs.shapes
        default = functools.partial(
            layers.torso, shapes, _SEEING.get(kind), sizes, config.activation
        )

        def torso(role: str) -> tuple[keras.Model, int]:
            model = networks.build(role, spec.name, default, shapes, None)
            return model, model(blank_inputs(shapes)).shape[-1]

        self.torso, self.feature_size = torso("torso")
        self.core_size = config.lstm_size or self.feature_size
        self.value_torso: keras.Model | None
        self.value_torso, value_size = (
            torso("value_torso") if config.separate_value else (None, self.core_size)
        )
        self.lstm, self.state_sizes = None, dict[str, int]()
        if config.lstm_size:
            action_size = self.actions.heads.total + self.actions.size
            feedback = {LAST_ACTION: action_size, LAST_REWARD: 1} if config.lstm_feedback else {}
            self.state_sizes = dict.fromkeys((HIDDEN, CELL), config.lstm_size) | feedback
            self.lstm = keras.layers.LSTMCell(config.lstm_size)
            self.lstm.build((None, self.feature_size + sum(feedback.values())))
        # Small, so that the first policy is nearly uniform.
        self.policy_head = layers.built_linear(self.core_size, self.actions.output_size, 3e-3)
        self.value_head = layers.built_linear(value_size, 1)

    @property
    def layers(self) -> list[keras.Layer]:
        every = self.torso, self.value_torso, self.lstm, self.policy_head, self.value_head
        return [layer for layer in every if layer is not None]

    def step(self, observation: Leaves, state: Leaves, with_value: bool = True) -> Pass:
        inputs = self.inputs(observation)
        features = self.torso(inputs, training=False)
        after = (
            lstm_step(self.lstm, self._with_feedback(features, state), state) if self.lstm else {}
        )
        core = after.get(HIDDEN, features)
        # Even unused, the value's weights would be passed to each call of the policy.
        value = self._value(inputs, core, training=False) if with_value else None
        return Pass(self.policy_head(core), value, features, core, after)

    def unroll(self, unroll: Unroll, training: bool = False) -> Pass:
        """The torso and the heads take all T B steps as one batch. Only the LSTM goes by steps."""
        inputs, shape = self.inputs(unroll.observation), unroll.weight.shape
        features, after = self.torso(inputs, training=training), {}
        if self.lstm:
            state, kept = unroll.initial_state, 1 - tf.cast(unroll.first, tf.float32)[..., None]
            fed = {
                name: kept * tf.concat([state[name][None], value[:-1]], 0)
                for name, value in self._feedback(unroll).items()
            }
            steps = self._with_feedback(_split_time(features, shape), fed)
            after = lstm_unroll(self.lstm, steps, state, unroll.first)
        core = merged(after[HIDDEN]) if self.lstm else features
        rows = self.policy_head(core), self._value(inputs, core, training), features, core
        return Pass._make([*(_split_time(x, shape) for x in rows), after])

    def bootstrap_values(self, unroll: Unroll, result: Pass) -> tf.Tensor:
        """V(x_{t+1}), [T, B], where no later step holds it: at the last step and at time limits."""
        state = optree.tree_map(tf.stop_gradient, result.state) | self._feedback(unroll)
        steps, unrolls = unroll.weight.shape

        def from_step(start: int) -> tf.Tensor:
            seen = {name: x[start:] for name, x in unroll.next_observation.items()}
            carried = {name: merged(x[start:]) for name, x in state.items()}
            values = tf.reshape(self.step(seen, carried).value, [-1, unrolls])
            return tf.stop_gradient(tf.pad(values, [[start, 0], [0, 0]]))

        if steps == 1:
            return from_step(0)
        cut_earlier = tf.reduce_any((unroll.last & ~unroll.terminal)[:-1])
        return tf.cond(cut_earlier, lambda: from_step(0), lambda: from_step(steps - 1))

    def distribution(self, unroll: Unroll, output: tf.Tensor) -> ActionDistribution:
        """The policy that this output stands for, over the unroll's legal actions."""
        return ActionDistribution(self.actions, output, self.actions.mask(unroll.observation))

    def _value(self, inputs: Any, core: tf.Tensor, training: bool) -> tf.Tensor:
        if self.value_torso is not None:
            core = self.value_torso(inputs, training=training)
        return self.value_head(core)[:, 0]

    def _feedback(self, unroll: Unroll) -> Leaves:
        """What each step hands to the next, beside the LSTM's own state."""
        if LAST_ACTION not in self.state_sizes:
            return {}
        action = self.actions.encoded(unroll.extras[ACTION])
        return {LAST_ACTION: action, LAST_REWARD: unroll.reward[..., None]}

    def _with_feedback(self, features: tf.Tensor, state: Leaves) -> tf.Tensor:
        if LAST_ACTION not in self.state_sizes:
            return features
        reward = tf.clip_by_value(state[LAST_REWARD], -1.0, 1.0)
        return tf.concat([features, state[LAST_ACTION], reward], -1)


def cpc_layers(config: VTraceConfig, network: PolicyValueNetwork) -> list[keras.Layer]:
    """With --cpc, linear maps from the features to a code, and from the core to its predictions."""
    if not uses_cpc(config):
        return []
    return [
        layers.built_linear(network.feature_size, config.cpc_code_size),
        layers.built_linear(network.core_size, config.cpc_horizon * config.cpc_code_size),
    ]


def _split_time(rows: tf.Tensor, shape: tf.TensorShape) -> tf.Tensor:
    return tf.reshape(rows, [*shape, *rows.shape[1:]])
