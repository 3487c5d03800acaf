"""A user's Keras model trains as Keras trains it, in every role of every algorithm."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_agents_lite
from tests.agents.cases import CASES
from tests.support import Rig, train
from tf_agents_lite.interface.variables import assign_arrays, named_variables, read_arrays

pytestmark = pytest.mark.first_tier("ddpg-actor*", "impala-torso*")

COPIES = "--tau=1 --target_update_period=1"
TWO_TORSOS = "--separate_value --lstm_size=0 --nolstm_feedback"
IMPACT = "--ring_size=1 --batch_uses=1"

# The algorithm, the role, the model's outputs, whether it has a target, and flags. They make the
# first update train the model and copy it to its target. One row of each family runs under XLA.
ROLES = [
    ("ddpg", "actor", 1, True, f"{COPIES} --compile=xla"),
    ("ddpg", "critic", 1, True, COPIES),
    ("ddpg", "encoder", 3, True, f"{COPIES} --encoder=dense"),
    ("maddpg", "actor/first", 2, True, COPIES),
    ("maddpg", "critic/first", 1, True, COPIES),
    ("matd3", "actor/first", 2, True, f"{COPIES} --policy_delay=1 --compile=xla"),
    ("bilevel", "actor/second", 3, True, f"{COPIES} --compile=xla"),
    ("bilevel", "critic/first", 1, True, COPIES),
    ("bilevel", "reply", 3, False, ""),
    ("impala", "torso", 4, False, ""),
    ("impala", "value_torso", 4, False, TWO_TORSOS),
    ("appo", "torso", 4, False, ""),
    ("appo", "value_torso", 4, False, TWO_TORSOS),
    ("impact", "torso", 4, True, f"{IMPACT} --compile=xla"),
    ("impact", "value_torso", 4, True, f"{IMPACT} {TWO_TORSOS}"),
    ("comm_impala", "torso/first", 4, False, ""),
    ("comm_impala", "value_torso/first", 4, False, TWO_TORSOS),
    ("bdq", "trunk", 4, True, f"{COPIES} --compile=xla"),
    ("independent_q", "trunk/first", 4, True, COPIES),
    ("masked_ac", "actor", 2, True, f"{COPIES} --magnet_coeff=0.1 --compile=xla"),
    ("masked_ac", "critic", 2, True, f"{COPIES} --critic_tau=1"),
]


class UsersModel(keras.Model):
    """Its regularisers' strengths are variables, so that one trace serves every test."""

    def __init__(self, outputs):
        super().__init__()
        self.kernel_l2, self.activity_l2, self.training_passes = (
            self.add_weight((), "zeros", trainable=False) for _ in range(3)
        )
        self.hidden = keras.layers.Dense(
            8,
            "sigmoid",
            kernel_regularizer=lambda x: self.kernel_l2 * tf.reduce_sum(tf.square(x)),
            activity_regularizer=lambda x: self.activity_l2 * tf.reduce_sum(tf.square(x)),
        )
        self.normalization = keras.layers.BatchNormalization()
        self.dropout = keras.layers.Dropout(0.5)
        self.last = keras.layers.Dense(outputs)
        self.ever_trained = False

    def call(self, inputs, training=False):
        if training:
            self.ever_trained = True
            self.training_passes.assign_add(1.0)
        hidden = self.hidden(tf.concat(tf.nest.flatten(inputs), -1))
        return self.last(self.dropout(self.normalization(hidden)))

    def statistics(self):
        return np.stack([x.numpy() for x in self.normalization.non_trainable_weights])

    def dropout_state(self):
        return self.dropout.seed_generator.state.numpy()


class Prepared:
    """`model` is the first that the agent builds for the role, and `copies` are the others."""

    def __init__(self, algorithm, role, outputs, has_target, flags):
        built = []

        def build():
            built.append(UsersModel(outputs))
            return built[-1]

        self.rig = Rig(CASES[algorithm], flags, networks={role: build})
        self.agent, self.learner, self.has_target = self.rig.agent, self.rig.learner, has_target
        self.model, *self.copies = built
        self.batch, self.start = self.rig.batches(1)[0], read_arrays(self.agent)

    def reset(self):
        assign_arrays(named_variables(self.agent), self.start)

    def gradient_norms(self):
        self.learner(self.batch)
        return {k: v for k, v in self.learner.drain_metrics().items() if "gradient_norm" in k}


@pytest.fixture(scope="module", params=ROLES, ids=lambda row: f"{row[0]}-{row[1]}")
def prepared(request):
    return Prepared(*request.param)


@pytest.fixture
def case(prepared):
    prepared.reset()
    return prepared


def test_batch_statistics_move_once_and_reach_the_target(case):
    before = case.model.statistics()
    case.gradient_norms()
    after = case.model.statistics()
    assert (after != before).all() and case.model.training_passes.numpy() == 1
    assert any(np.array_equal(x.statistics(), after) for x in case.copies) == case.has_target
    assert not any(x.ever_trained for x in case.copies)


def test_dropout_is_on_in_the_loss_and_differs_between_updates(case):
    first, moved_on = case.gradient_norms(), case.model.dropout_state()
    case.reset()
    assert case.gradient_norms() == first
    case.reset()
    case.model.dropout.seed_generator.state.assign(moved_on)
    assert case.gradient_norms() != first


def test_acting_draws_no_dropout_and_moves_no_statistics(case):
    def state():
        return [(x.dropout_state(), x.statistics()) for x in (case.model, *case.copies)]

    before = state()
    case.rig.collect()
    np.testing.assert_equal(state(), before)


@pytest.mark.parametrize("strength", ["kernel_l2", "activity_l2"])
def test_a_regulariser_changes_the_gradient(case, strength):
    plain = case.gradient_norms()
    case.reset()
    getattr(case.model, strength).assign(1e4)
    assert max(norm / plain[name] for name, norm in case.gradient_norms().items()) > 1.1


def test_an_export_is_in_inference_mode(tmp_path):
    def torso():
        dense = keras.layers.Dense(8, activity_regularizer="l2")
        extras = keras.layers.BatchNormalization(), keras.layers.Dropout(0.5)
        return keras.Sequential([keras.Input((1,)), dense, *extras])

    networks, seen = {"torso": torso}, tf.constant([[1.0], [1.0], [-1.0]])
    result = train(tmp_path, CASES["appo"], "--num_env_steps=64", networks=networks)
    network = tf_agents_lite.load(tmp_path, networks=networks).networks["agent"]
    expected = tf.nn.softmax(network.policy_head(network.torso(seen, training=False)))
    served = tf.saved_model.load(str(result.saved_model)).signatures["serving_default"]
    np.testing.assert_allclose(served(observation=seen)["probabilities"], expected, 1e-5)
