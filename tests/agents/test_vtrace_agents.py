import numpy as np
import optree
import pytest
import tensorflow as tf

import tf_agents_lite
from tests.support import Rig, changed, toy, train
from tf_agents_lite.agents.vtrace.comm_impala import DEAF
from tf_agents_lite.interface.unroll import Unroll
from tf_agents_lite.interface.variables import read_arrays
from tf_agents_lite.networks.layers import built_linear
from tf_agents_lite.networks.optimizers import RMSProp

SMALL = "--algorithm=impala --env=CartPole-v1 --hidden_sizes=8 --num_envs=4 --unroll_length=7"
RECURRENT = "--lstm_size=8 --lstm_feedback"


def unroll_of(rig, name="agent"):
    return Unroll.of(optree.tree_map(tf.constant, rig.collect()), rig.env.spec, [name])


@pytest.mark.parametrize(
    "env",
    [
        "--env=CartPole-v1 --vectorization=native",
        "--env=games/catch --network=deep",
        toy("Strict", action="dict"),
    ],
)
def test_the_learner_recomputes_what_the_recurrent_actor_did(env):
    rig = Rig(SMALL, RECURRENT, env)
    for _ in range(5):
        unroll = unroll_of(rig)
        output, acted = rig.agent.networks["agent"].unroll(unroll).output, unroll.weight > 0
        np.testing.assert_allclose(output[acted], unroll.extras["output"][acted], 1e-4, 1e-8)


def test_a_time_limit_bootstraps_from_the_episodes_own_state_and_observation():
    short, long = (Rig(SMALL, RECURRENT, toy("Counter", length=n)) for n in (3, 99))
    network, unroll = short.agent.networks["agent"], unroll_of(short)
    cut, whole = network.unroll(unroll), network.unroll(unroll_of(long))
    np.testing.assert_allclose(network.bootstrap_values(unroll, cut)[2], whole.value[3], 1e-5)
    np.testing.assert_allclose(cut.value[3], whole.value[0], 1e-5)


@pytest.mark.parametrize("lag", [0, 3])
def test_policy_lag_makes_the_actor_that_many_updates_stale(lag):
    rig = Rig(SMALL, f"--policy_lag={lag} --learning_rate=0.01").learn(5)
    rig.buffer.metrics(), rig.learner.drain_metrics()
    metrics = rig.learn(9).learner.drain_metrics()
    assert rig.buffer.metrics() == {"policy_lag": lag}
    assert (metrics["ratio_max"] > 1.001) == (metrics["behaviour_kl"] > 1e-6) == bool(lag)


def test_impacts_ring_target_and_kl_weight():
    flags = "--algorithm=impact --ring_size=2 --batch_uses=3 --kl_loss --learning_rate=0.01"
    for kl_target, factor in ((1e-9, 1.5), (9, 0.5)):
        rig, copies = Rig(SMALL, flags, f"--kl_target={kl_target}"), []
        batches = rig.batches(12)
        seen = [batch.observation["agent"]["observation"].tobytes() for batch in batches]
        order = list(dict.fromkeys(seen))
        assert [order.index(unroll) for unroll in seen] == [0, 1] * 3 + [2, 3] * 3
        for update, batch in enumerate(batches, 1):
            before = read_arrays(rig.agent)
            rig.learner(batch)
            copies += [update] * any("targets" in name for name in changed(rig.agent, before))
        assert copies == [6, 12] and float(rig.agent.kl_coeffs["agent"]) == factor**2
        torsos = rig.agent.targets["agent"].torso, rig.agent.networks["agent"].torso
        np.testing.assert_equal(*(torso.get_weights() for torso in torsos))


def test_rmsprop_is_tensorflow_1s():
    layer = built_linear(1, 1)
    theirs, ours = tf.Variable(layer.bias.numpy()), RMSProp([layer], 0.1, None, 0.9, 0.01)
    original = tf.compat.v1.train.RMSPropOptimizer(0.1, 0.9, epsilon=0.01)
    for gradient in (3.0, -0.2, 1e-3):
        with tf.GradientTape() as tape:
            loss = gradient * layer.bias[0]
        ours.minimize(tape, loss)
        original.apply_gradients([(tf.constant([gradient]), theirs)])
        np.testing.assert_allclose(layer.bias.numpy(), theirs.numpy(), 1e-5)


def test_schedules_end_where_they_are_told():
    flags = "--final_learning_rate=0 --entropy_coeff=1 --final_entropy_coeff=0 --schedule_steps=56"
    rig = Rig(SMALL, flags).learn(1)
    half = rig.learner.drain_metrics()
    unbonused = half["policy_loss"] + half["value_loss"] / 2
    assert unbonused - half["total_loss"] == pytest.approx(half["entropy"] / 2, 1e-3)
    before = read_arrays(rig.policy.networks["agent"])
    assert not changed(rig.learn(3).policy.networks["agent"], before)


def test_a_shared_policy_learns_from_every_agent_and_is_the_default_signature(tmp_path):
    result = train(
        tmp_path, SMALL, RECURRENT, "--env=mpe/simple_spread --share_networks --num_env_steps=56"
    )
    served = tf.saved_model.load(str(result.saved_model)).signatures
    state = served["initial_state"](batch_size=tf.constant(2))
    outputs = served["serving_default"](observation=tf.ones([2, 18]), **state)
    assert outputs.keys() == {"action", "probabilities", *state}
    assert len(result.agent.optimizers) == 1 and np.any(outputs["state_hidden"])


def test_cpc_is_an_option_of_impala():
    rig = Rig(SMALL, RECURRENT, "--cpc --cpc_horizon=3 --learning_rate=0.01")
    first = rig.learn(5).learner.drain_metrics()["cpc_loss"]
    rig.learn(80).learner.drain_metrics()
    assert rig.learn(90).learner.drain_metrics()["cpc_loss"] < first


def test_the_no_message_policy_carries_a_state_of_its_own():
    flags = "--algorithm=comm_impala --env=comm/treasure_hunt --network=pointwise"
    rig = Rig(SMALL, RECURRENT, flags)
    first, second = (unroll_of(rig, "receiver") for _ in range(2))
    silent = first.observation | {"messages": -tf.ones_like(first.observation["messages"])}
    deaf = rig.agent.networks["receiver"].unroll(first._replace(observation=silent)).state
    np.testing.assert_allclose(second.initial_state[DEAF + "cell"], deaf["cell"][-1], 1e-4, 1e-6)
    assert not np.allclose(second.initial_state["cell"], deaf["cell"][-1], atol=1e-3)


def test_normalised_pixels_have_no_background_and_keep_their_places():
    rig = Rig(SMALL, "--env=games/catch --network=small --normalize_images --compile=eager")
    inputs, unroll = rig.agent.networks["agent"].inputs, unroll_of(rig)
    inputs.observe(unroll.observation, tf.ones_like(unroll.weight))
    pixels = np.concatenate(unroll.observation["observation"].numpy()) / 255
    expected = (pixels - pixels.mean(0)) / np.sqrt(pixels.var(0) + 1e-8)
    assert 0 < (pixels.var(0) > 0).mean() < 1
    np.testing.assert_allclose(inputs(unroll.observation), expected, atol=0.01)


def test_the_pixels_statistics_are_learned_saved_and_exported(tmp_path):
    flags = "--algorithm=impact --env=games/catch --network=small --normalize_images"
    result = train(tmp_path, SMALL, flags, "--num_env_steps=280 --final_eval_episodes=4")
    restored = tf_agents_lite.load(tmp_path)
    assert not changed(result.agent, read_arrays(restored))
    assert restored.networks["agent"].inputs.pixel_moments["observation"].mean.numpy().max() > 0
    seen = {"observation": np.random.default_rng(0).integers(0, 256, (32, 44, 44, 1), np.uint8)}
    served = tf.saved_model.load(str(result.saved_model)).signatures["serving_default"]
    actions = served(observation=tf.constant(seen["observation"]))["action"]
    np.testing.assert_array_equal(actions, restored.policy.ask("agent", seen).action["action"])


@pytest.mark.parametrize("flags", ["", "--env=games/catch --network=dense"])
def test_normalize_images_is_refused_where_no_image_is_convolved(flags):
    with pytest.raises(tf_agents_lite.UserError, match="use --normalize_observations"):
        Rig(SMALL, "--normalize_images", flags)
