"""What PPO and MAPPO add to the iteration that tests/parity checks."""

import numpy as np
import optree
import pytest
import tensorflow as tf

import tf_agents_lite as tfal
from tests.support import Rig, changed, toy, train
from tf_agents_lite.agents.ppo.ppo import Samples
from tf_agents_lite.buffers.turns import moves_of
from tf_agents_lite.interface.specs import HIDDEN
from tf_agents_lite.interface.steps import Steps
from tf_agents_lite.interface.unroll import Unroll
from tf_agents_lite.interface.variables import read_arrays

SMALL = "--algorithm=ppo --hidden_sizes=8 --num_envs=4 --unroll_length=6 --batch_size=none"
SPREAD = "--env=mpe2.simple_spread_v4:parallel_env --env_kwargs={}"


def test_a_players_step_runs_to_its_next_move():
    movers = np.array([[0, 1], [1, -1], [0, -1]])  # Two tables. The second ends after one move.
    reward = np.zeros((3, 2, 2), np.float32)
    reward[:, 0], reward[0, 1] = [[1, 2], [10, 20], [100, 200]], [5, 6]
    seen = {"agent": {"observation": np.array([[1, 4], [2, 0], [3, 0]])}}
    active = movers[..., None] == [0, 1]
    never = np.zeros_like(active)
    rows = moves_of(Steps(seen, active, None, {}, reward, never, never, None, {}, {}, {}))
    assert rows.observation["agent"]["observation"].tolist() == [1, 3, 2, 4]
    assert rows.next_observation["agent"]["observation"][0] == 3
    assert rows.reward[:, 0].tolist() == [11, 100, 220, 6]
    assert rows.first[:, 0].tolist() == [True, False, True, True]
    assert rows.terminal[:, 0].tolist() == [False, True, True, True]


def test_self_play_learns_and_resumes_exactly(tmp_path):
    flags = SMALL, toy("TurnGuess"), "--num_envs=5 --learning_rate=0.02 --lstm_size=2 --epochs=3"
    whole = train(tmp_path / "whole", *flags, "--num_env_steps=1000")
    train(tmp_path / "parts", *flags, "--num_env_steps=500")
    resumed = train(tmp_path / "parts", *flags, "--num_env_steps=1000")
    assert whole.summary["eval"]["return_mean"] == 1
    assert not changed(resumed.agent, read_arrays(whole.agent))


@pytest.mark.first_tier("*Strict*")
@pytest.mark.parametrize("env", [toy("Strict"), "--env=openspiel/tic_tac_toe"])
def test_an_lstms_chunks_replay_the_policy_that_acted(env):
    rig = Rig(SMALL, env, "--lstm_size=4 --chunk_length=3 --learning_rate=0 --compile=eager")
    head = rig.agent.models()["policy_head"].dense
    head.kernel.assign(300 * head.kernel)
    assert rig.learn(3).learner.drain_metrics()["approximate_kl"] < 1e-7


@pytest.mark.first_tier("--normalize_rewards")
@pytest.mark.parametrize("scaling", ["--normalize_rewards", "--normalize_values"])
def test_the_exported_value_is_in_the_environments_units(tmp_path, scaling):
    flags = '--env=tests.faulty_envs:Plain --env_kwargs={"legs":{"pay":500}} --gamma=0.5'
    flags += " --gae_lambda=1 --learning_rate=0.01 --final_learning_rate=0 --num_env_steps=1440"
    agent = train(tmp_path, SMALL, flags, scaling).agent
    served = tf.saved_model.load(str(tfal.export(tmp_path, with_critic=True))).signatures["value"]
    value = float(served(observation=tf.constant([[0.3]]))["value"][0])
    assert 490 < value < 760 and agent.value(np.float32([0.3])) == pytest.approx(value)


@pytest.mark.parametrize(
    ("flags", "losses"),
    [("", [1, 16]), ("--value_clip=0.5", [6.25, 16]), ("--huber_delta=2", [1, 12])],
)
def test_the_value_loss(flags, losses):
    rows = Samples(*[None] * 6, tf.zeros(2), tf.constant([3.0, 3.0]), None, tf.ones(2))
    loss = Rig(SMALL, toy("Strict"), flags).agent.value_loss(tf.constant([2.0, -1.0]), rows)
    assert float(loss) == pytest.approx(np.mean(losses))


@pytest.mark.parametrize(("algorithm", "bootstraps"), [("ppo", True), ("mappo", False)])
def test_at_a_time_limit_ppo_bootstraps_and_mappo_ends_the_return(algorithm, bootstraps):
    flags = "--env=mpe/simple_spread --unroll_length=25 --nonormalize_values --compile=graph"
    rig = Rig(SMALL, flags, f"--algorithm={algorithm}")
    steps, nets = optree.tree_map(tf.constant, rig.collect()), rig.agent.networks["agent_0"]
    assert np.all(steps.last[-1]) and not np.any(steps.terminal)
    seen = [
        rig.agent.critic_view("agent_0", x) for x in (steps.observation, steps.next_observation)
    ]
    rows = rig.agent.samples(nets, Unroll.of(steps, rig.env.spec, ["agent_0"]), *seen)
    beyond = nets.value({key: leaf[-1] for key, leaf in seen[1].items()}, {})
    expected = steps.reward[-1, :, 0] + bootstraps * 0.99 * beyond
    np.testing.assert_allclose(rows.target[0, 24::25], expected, rtol=1e-5)


@pytest.mark.parametrize(("flag", "width"), [("--use_state", 18 + 54), ("--nouse_state", 54)])
def test_mappos_critic_sees_the_state_or_everyone(flag, width):
    rig = Rig(SMALL, SPREAD, flag, "--algorithm=mappo --share_networks --epochs=1 --compile=eager")
    assert rig.agent.models()["value_torso"].input_shape == (None, width)
    assert rig.agent.models()["torso"].input_shape == (None, 18)
    for seen in (steps := rig.collect()).observation, steps.next_observation:
        everyone = np.concatenate([seen[name]["observation"] for name in rig.env.spec.names], -1)
        view = list(rig.agent.critic_view("agent_1", seen).values())
        np.testing.assert_array_equal(view[0], seen["agent_1"]["observation"])
        np.testing.assert_array_equal(seen["agent_0"].get(HIDDEN, everyone), everyone)
    assert rig.learn(1).learner.drain_metrics()["gradient_norm"] > 0


def test_pytorchs_start_is_uniform_within_the_root_of_each_layers_inputs():
    rig = Rig(SMALL, toy("Strict"), "--hidden_sizes=64,64 --noorthogonal_init")
    models = rig.agent.models()
    for layer in models["torso"].layers[-1], models["policy_head"].dense, models["value_head"]:
        assert 0.1 < np.abs(layer.kernel).max() <= 1 / 8
        assert 0 < np.abs(layer.bias).max() <= 1 / 8
