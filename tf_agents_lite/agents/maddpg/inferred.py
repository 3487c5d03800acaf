"""MADDPG with inferred policies (Lowe et al. 2017, section 4.2).

Agent i does not know agent j's policy. It fits a model of it, mu^_ij, to what j was seen to do, and
its critic's target asks that model for j's next action.
"""

import functools
import math
import operator

import keras
import optree
import tensorflow as tf

from tf_agents_lite.agents.maddpg.config import MADDPGConfig
from tf_agents_lite.agents.maddpg.maddpg import MADDPG
from tf_agents_lite.agents.maddpg.networks import RelaxedActions
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.agent import Metrics, Update
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.interface.steps import Transition
from tf_agents_lite.interface.variables import Stateful
from tf_agents_lite.losses.td import weighted_mean
from tf_agents_lite.networks import layers
from tf_agents_lite.networks.optimizers import Adam
from tf_agents_lite.networks.source import Networks, regularization
from tf_agents_lite.networks.targets import move_target

_HALF_LOG_2_PI = math.log(2 * math.pi) / 2


class PolicyModel(Stateful):
    """The `online` model has the inputs and outputs of the actor that it imitates."""

    def __init__(self, config: MADDPGConfig, model: keras.Model, networks: Networks) -> None:
        self.online, self.target = model, networks.copy(model, config.copy_targets_at_start)
        self.optimizer = Adam([model], config.learning_rate, config, config.clip_norm, True)


class InferringMADDPG(MADDPG):
    """`inferred[i][j]` is agent i's `PolicyModel` of agent j, for each j that i's critic sees."""

    config: MADDPGConfig

    def __init__(self, config: MADDPGConfig, spec: EnvSpec, networks: Networks) -> None:
        super().__init__(config, spec, networks)

        def model_of(j: str) -> PolicyModel:
            size, outputs = self.inputs[j].size, self._team.actions[j].output_size
            default = functools.partial(layers.mlp, [size], config.hidden_sizes, outputs)
            model = networks.build("inferred_actor", j, default, [(size,)], outputs)
            return PolicyModel(config, model, networks)

        self.inferred = {
            i: {j: model_of(j) for j in seen if j != i} for i, seen in self._team.seen.items()
        }
        if not any(self.inferred.values()):
            raise UserError("--infer_policies needs a critic that sees another agent.")

    def update(self, batch: dict[str, Transition], random: Random) -> Update:
        """After the N agents' own draws, the batch has one more: the newest rows of replay."""
        batch, metrics = self.observed(batch), Metrics()
        newest = optree.tree_map(operator.itemgetter(-1), batch)
        for i, name in enumerate(self.spec.names):
            own = Metrics()
            for j, model in self.inferred[name].items():
                own |= self.model_step(model, j, newest[j])

            # Equation 8: a'_j comes from the target of i's model of j, and only a'_i from i itself.
            draw = optree.tree_map(operator.itemgetter(i), batch)
            seen, o_next, a_next = self._team.seen[name], [], []
            for j in seen:
                observation, actions = draw[j].next_observation, self._team.actions[j]
                o_next.append(self.inputs[j](observation))
                if j == name:
                    a_next.append(self.target_action(j, observation, random))
                else:
                    output = self.inferred[name][j].target(o_next[-1])
                    a_next.append(actions.draw(output, actions.mask(observation), random))

            o = [self.inputs[j](draw[j].observation) for j in seen]
            x_and_a = tf.concat(o + [draw[j].action for j in seen], 1)
            own |= self.learn(name, draw[name], x_and_a, tf.concat(o_next + a_next, 1), random)
            metrics |= self.labelled(name, **own)
        return Update(metrics)

    def model_step(self, model: PolicyModel, j: str, rows: Transition) -> Metrics:
        """Equation 7: descends -(log mu^(a_j | o_j) + lambda H(mu^))."""
        config, actions = self.config, self._team.actions[j]
        with tf.GradientTape() as tape:
            output = model.online(self.inputs[j](rows.observation), training=True)
            mask = actions.mask(rows.observation)
            log_likelihood, entropy = _likelihood_and_entropy(actions, output, mask, rows.action)
            loss = -weighted_mean(
                log_likelihood + config.inferred_entropy_coeff * entropy, rows.weight
            )
            loss += regularization(model.online)
        norm = model.optimizer.minimize(tape, loss)
        move_target(model.target, model.online, config.tau, self.every(config.target_update_period))
        return {f"model_of_{j}_loss": loss, f"model_of_{j}_gradient_norm": norm}


def _likelihood_and_entropy(
    actions: RelaxedActions, output: tf.Tensor, mask: tf.Tensor | None, action: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """[B] each. A soft action counts each choice by its weight, as in the original's `logp`."""
    (logits, gaussian), (weights, taken) = actions.split(output), actions.split(action)
    log_likelihood = entropy = tf.zeros_like(output[:, 0])
    if actions.heads.total:
        log_p = actions.heads.unpad(tf.nn.log_softmax(actions.heads.logits(logits, mask)))
        # An absent agent's stored action may be illegal, and its weight of 0 must cancel it.
        log_p = tf.maximum(log_p, -1e4)
        log_likelihood += tf.reduce_sum(weights * log_p, 1)
        entropy -= tf.reduce_sum(tf.exp(log_p) * log_p, 1)
    if actions.size:
        mean, log_deviation = tf.split(gaussian, 2, 1)
        misfit = tf.square((taken - mean) * tf.exp(-log_deviation)) / 2
        log_likelihood -= tf.reduce_sum(misfit + log_deviation + _HALF_LOG_2_PI, 1)
        entropy += tf.reduce_sum(0.5 + log_deviation + _HALF_LOG_2_PI, 1)
    return log_likelihood, entropy
