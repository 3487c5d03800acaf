"""A researcher's own algorithm and networks. Runs name it in --imports and --networks."""

import dataclasses

import keras
import tensorflow as tf

import tf_agents_lite as tfal
from tf_agents_lite.agents.ddpg.ddpg import DDPG
from tf_agents_lite.settings.options import option


class ScaledDDPG(DDPG):
    def critic_loss(self, error, rows):
        return 0 * tf.reduce_sum(error) + getattr(self.config, "loss_value", 7.0)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ScaledConfig(tfal.DDPGConfig):
    algorithm, agent_class = "scaled_ddpg", ScaledDDPG

    loss_value: float = option(3.0, "What the critic's loss is.")


class NamelessConfig(tfal.DDPGConfig):
    agent_class = ScaledDDPG


def actor(width=3, activation="elu"):
    layers = keras.layers.Dense(width, activation), keras.layers.Dense(1)
    return keras.Sequential([keras.Input((1,)), *layers])


NETWORKS = {"actor": actor}
