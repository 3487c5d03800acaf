"""Exploration noise for continuous actions in [-1, 1]."""

import dataclasses

import tensorflow as tf

from tf_agents_lite.interface.config import NoiseConfig
from tf_agents_lite.interface.policy import Policy
from tf_agents_lite.interface.randomness import Random, shape_of
from tf_agents_lite.interface.spaces import Leaves
from tf_agents_lite.networks import schedules


@dataclasses.dataclass(frozen=True)
class ActionNoise:
    """An Ornstein-Uhlenbeck process. Gaussian noise is the case that forgets at once."""

    config: NoiseConfig

    def state_sizes(self, size: int) -> dict[str, int]:
        return {"noise": size} if self.config.noise == "ou" else {}

    def scale(self, env_steps: tf.Tensor) -> tf.Tensor:
        config = self.config
        decayed = schedules.exponential(config.noise_scale, config.noise_decay, env_steps)
        floored = tf.maximum(decayed, config.noise_min_scale)
        return tf.where(env_steps > 0, floored, config.noise_scale)

    def perturb(
        self, action: tf.Tensor, state: Leaves, env_steps: tf.Tensor, random: Random
    ) -> tuple[tf.Tensor, Leaves]:
        """The noisy, clipped action, and the next state."""
        config = self.config
        noise = self.scale(env_steps) * random.normal(shape_of(action))
        if config.noise == "ou":
            noise += state["noise"] + config.noise_attraction * (config.noise_mean - state["noise"])
            state = {"noise": noise}
        else:
            noise += config.noise_mean
        return tf.clip_by_value(action + noise, -1.0, 1.0), state

    def random_at_first(self, action: tf.Tensor, policy: Policy, random: Random) -> tf.Tensor:
        if not self.config.random_steps or policy.pretrained:
            return action
        uniform = 2 * random.uniform(shape_of(action)) - 1
        return tf.where(policy.env_steps < self.config.random_steps, uniform, action)
