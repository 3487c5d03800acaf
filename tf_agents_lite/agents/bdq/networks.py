"""The branching network: a shared trunk, a branch for each part of the action, and a value."""

import itertools
import math
from collections.abc import Sequence

import keras
import tensorflow as tf

from tf_agents_lite.agents.bdq.config import BDQConfig
from tf_agents_lite.interface.spaces import Leaves
from tf_agents_lite.interface.specs import AgentSpec
from tf_agents_lite.networks import layers
from tf_agents_lite.networks.actions import ILLEGAL_LOGIT, Actions, Heads
from tf_agents_lite.networks.source import Networks
from tf_agents_lite.networks.user_models import Shape, blank_inputs


class BinnedActions(Actions):
    """The discrete heads are the first branches, and the Box's binned dimensions the rest."""

    def __init__(self, spec: AgentSpec, bins: int) -> None:
        super().__init__(spec)
        self.branches = Heads(spec.head_sizes + (bins,) * self.size)

    def legal_only(self, q: tf.Tensor, observation: Leaves) -> tf.Tensor:
        """Puts padding and illegal choices below every other."""
        mask = self.mask(observation)
        if mask is not None:
            binned = self.branches.total - self.heads.total
            mask = tf.pad(tf.cast(mask, tf.float32), [[0, 0], [0, binned]], constant_values=1)
        return tf.where(self.branches.legal(mask), q, ILLEGAL_LOGIT)


class BranchDense(keras.Layer):
    """N dense layers as one batched product, from [N or 1, B, inputs] to [N, B, outputs]."""

    def __init__(self, branches: int, inputs: int, outputs: int) -> None:
        super().__init__()
        limit = math.sqrt(6 / (inputs + outputs))  # Glorot's, for a single branch.
        uniform = keras.initializers.RandomUniform(-limit, limit)
        self.kernel = self.add_weight((branches, inputs, outputs), uniform)
        self.bias = self.add_weight((branches, 1, outputs), "zeros")

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        return tf.matmul(inputs, self.kernel) + self.bias


class BranchingQ(keras.Model):
    """Gives Q as [B, branches, largest size]. A shorter branch's padding is arbitrary."""

    def __init__(
        self,
        config: BDQConfig,
        spec: AgentSpec,
        heads: Heads,
        shapes: Sequence[Shape],
        networks: Networks,
    ) -> None:
        super().__init__()

        def default() -> keras.Model:
            return layers.torso(shapes, layers.dqn_convolutions, config.hidden_sizes, "relu")

        self.trunk = networks.build("trunk", spec.name, default, shapes, None)
        sizes = [self.trunk(blank_inputs(shapes)).shape[-1], *config.branch_sizes, heads.width]
        count = len(heads.sizes)
        self.branches = [BranchDense(count, *pair) for pair in itertools.pairwise(sizes)]
        self.value = layers.mlp(sizes[:1], config.branch_sizes, 1) if config.dueling else None
        self._trunk_share = 1 / (count + config.dueling) if config.scale_trunk_gradient else 1.0
        self._mean_weights = tf.constant(
            heads.exists / heads.exists.sum(1, keepdims=True), "float32"
        )
        self.built = True

    def call(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        shared = self.trunk(inputs, training=training)
        # Gradient rescaling: every stream's gradient reaches the trunk, which takes their mean.
        constant = tf.stop_gradient(shared)
        shared = constant + self._trunk_share * (shared - constant)
        hidden = shared[None]
        for layer in self.branches[:-1]:
            hidden = tf.nn.relu(layer(hidden))
        advantages = tf.transpose(self.branches[-1](hidden), [1, 0, 2])
        if self.value is None:
            return advantages
        # The dueling aggregation: Q_d = V + A_d - mean A_d.
        mean = tf.reduce_sum(advantages * self._mean_weights, -1, keepdims=True)
        return self.value(shared)[:, None] + advantages - mean


class SeparateQs(keras.Model):
    """The paper's IDQ baseline: a whole network for each branch. Q has the same shape."""

    def __init__(
        self,
        config: BDQConfig,
        spec: AgentSpec,
        heads: Heads,
        shapes: Sequence[Shape],
        networks: Networks,
    ) -> None:
        super().__init__()
        self.parts = [BranchingQ(config, spec, Heads((n,)), shapes, networks) for n in heads.sizes]
        self._heads, self.built = heads, True

    @property
    def branches(self) -> list[BranchDense]:
        return [layer for part in self.parts for layer in part.branches]

    def call(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        values = [part(inputs, training=training)[:, 0] for part in self.parts]
        return self._heads.pad(tf.concat(values, -1))
