"""The networks of one DDPG learner."""

import functools
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from tf_agents_lite.agents.ddpg.config import DDPGConfig
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.spaces import Leaves
from tf_agents_lite.interface.specs import AgentSpec
from tf_agents_lite.interface.variables import Stateful
from tf_agents_lite.networks import layers
from tf_agents_lite.networks.inputs import Inputs
from tf_agents_lite.networks.optimizers import Adam
from tf_agents_lite.networks.source import Networks
from tf_agents_lite.networks.user_models import blank_inputs

_LAST_LAYER_LIMIT = 3e-3


class ActorCritic(Stateful):
    """An actor and a critic over a code: the encoder's output, or else the observation itself.

    The actor's output is the action before its tanh. The critic takes [code, action], with the
    action in [-1, 1].
    """

    def __init__(
        self,
        config: DDPGConfig,
        spec: AgentSpec,
        networks: Networks,
        rate_share: Callable[[], tf.Tensor],
    ) -> None:
        keep_images = config.encoder in ("auto", "learned", "conv")
        self.inputs = Inputs(spec.features, config.normalize_observations, keep_images)
        if config.encoder == "conv" and not self.inputs.has_images:
            raise UserError(f"--encoder=conv needs an image, and agent {spec.name!r} sees none.")
        self.encoder = self.target_encoder = None
        if self.inputs.has_images or config.encoder in ("learned", "dense"):
            sizes = self.inputs.shapes, config.encoder_filters, config.encoder_sizes
            default = functools.partial(layers.encoder, *sizes)
            self.encoder = networks.build("encoder", spec.name, default, self.inputs.shapes, None)
            self.target_encoder = networks.copy(self.encoder)
            code = self.encoder(blank_inputs(self.inputs.shapes)).shape[-1]
        else:
            code = self.inputs.size

        action = spec.continuous_size
        outputs = 2 * action if config.gaussian_actor else action
        self.actor = networks.build(
            "actor",
            spec.name,
            lambda: layers.mlp([code], config.hidden_sizes, outputs, _LAST_LAYER_LIMIT),
            [(code,)],
            outputs,
        )
        self.critic = networks.build(
            "critic", spec.name, lambda: _critic(config, code, action), [(code,), (action,)], 1
        )
        self.target_actor = networks.copy(self.actor)
        self.target_critic = networks.copy(self.critic)

        adam = functools.partial(
            Adam,
            config=config,
            clip_norm=config.clip_norm,
            clip_per_tensor=config.clip_per_tensor,
            pytorch=True,
        )
        trained = [] if self.encoder is None or config.freeze_encoder else [self.encoder]
        self.actor_optimizer = adam([self.actor], lambda: config.actor_learning_rate * rate_share())
        self.critic_optimizer = adam(
            [self.critic, *trained], lambda: config.critic_learning_rate * rate_share()
        )

    def code(self, observation: Leaves, target: bool = False, training: bool = False) -> tf.Tensor:
        encoder = self.target_encoder if target else self.encoder
        features = self.inputs(observation)
        return features if encoder is None else encoder(features, training=training)

    def targets(self) -> list[tuple[keras.Model, keras.Model]]:
        """Each target network with the network that it follows."""
        pairs = [(self.target_actor, self.actor), (self.target_critic, self.critic)]
        return pairs if self.encoder is None else [*pairs, (self.target_encoder, self.encoder)]


def _critic(config: DDPGConfig, code_size: int, action_size: int) -> keras.Model:
    code, action = keras.Input((code_size,)), keras.Input((action_size,))
    join = config.critic_action_layer
    x: Any = layers.dense_stack(code, config.hidden_sizes[:join])
    x = layers.dense_stack(layers.joined([x, action]), config.hidden_sizes[join:])
    return keras.Model([code, action], layers.linear_output(1, _LAST_LAYER_LIMIT)(x))
