"""Several agents that act at once."""

import numpy as np
import pytest
import tensorflow as tf
from pettingzoo.test import parallel_api_test

import tf_agents_lite
from tests.support import Rig, changed, metrics_of, toy, train
from tf_agents_lite import UserError
from tf_agents_lite.envs.builtin.mpe import WORLDS
from tf_agents_lite.envs.pettingzoo_view import parallel_env
from tf_agents_lite.interface.policy import Mode
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.spaces import zeros
from tf_agents_lite.interface.variables import read_arrays
from tf_agents_lite.networks.actions import Actions

GREEDY = "--nosample_in_evaluation"
TEAM = "--algorithm=maddpg --hidden_sizes=8 --batch_size=8 --warmup_steps=20 --replay_capacity=999"
OTHER_WORLDS = ["games/paddles", "games/catch", "coordination/grid", "coordination/merge"]
OTHER_WORLDS += ["coordination/highway"]


def test_agents_that_leave_and_join():
    rig = Rig(TEAM, toy("ComingAndGoing"), "--update_period_steps=5")
    new, (episodes,) = rig.runner.collect()
    rig.store(new)
    rows = rig.buffer.ring.get(np.arange(5))
    assert [rows[name].weight.tolist() for name in "ABC"] == [
        [1, 1, 0, 0, 0],
        [1, 1, 1, 1, 1],
        [0, 0, 1, 1, 1],
    ]
    assert rows["A"].reward[1] == 2 and rows["A"].terminal[1]
    assert not rows["B"].terminal.any() and rows["B"].next_observation["observation"][4] == 5
    assert new.steps.first[:, 0, 2].tolist() == [False, False, True, False, False]
    assert episodes.totals["return"].tolist() == [[3, 15, 12]]


@pytest.mark.first_tier("flags3", "*=impala *")
@pytest.mark.parametrize(
    "flags",
    [
        *(f"{TEAM} --algorithm={name}" for name in ("maddpg", "matd3", "bdq", "independent_q")),
        *(
            f"--algorithm={name} --num_envs=2 --unroll_length=7 --lstm_size=4"
            for name in ("impala", "appo", "impact")
        ),
    ],
)
def test_they_train_on_agents_that_leave_and_join(flags):
    rig = Rig(flags, toy("ComingAndGoing"), "--compile=eager").learn(1)
    assert {name.partition("/")[2] for name in rig.learner.drain_metrics()} == set("ABC")


@pytest.mark.parametrize("continuous", ["false", "true"])
def test_mpe2(continuous):
    env = "--env=mpe2.simple_speaker_listener_v4:parallel_env "
    env += f'--env_kwargs={{"continuous_actions":{continuous}}}'
    rig = Rig(TEAM, env, "--update_period_steps=25").learn(2)
    assert rig.env.spec.names == ("speaker_0", "listener_0")


def test_a_pettingzoo_game_that_is_no_particle_world():
    rig = Rig(TEAM, "--env=pettingzoo.classic.rps.rps:parallel_env --update_period_steps=25").learn(
        2
    )
    assert rig.collect().reward.any() and not rig.collect().reward.sum(-1).any()


@pytest.mark.first_tier("mpe/simple_tag", "comm/*")
@pytest.mark.parametrize(
    "name", [*(f"mpe/{x}" for x in WORLDS), *OTHER_WORLDS, "comm/treasure_hunt"]
)
def test_a_world_is_a_pettingzoo_environment_and_can_be_drawn(name):
    env = parallel_env(name, render_mode="rgb_array")
    parallel_api_test(env, num_cycles=30)
    seen, _ = env.reset(seed=1)
    assert all(env.observation_space(agent).contains(value) for agent, value in seen.items())
    np.testing.assert_equal(env.reset(seed=1)[0], seen)
    frame = env.render()
    assert frame.dtype == np.uint8 and frame.shape[2] == 3 and len(np.unique(frame)) > 1


def test_local_critics_are_chosen_by_side():
    agent = Rig(TEAM, "--env=mpe/simple_tag --local_critic=agent").agent
    widths = [member.critics[0].inputs[0].shape[1] for member in agent.networks.values()]
    assert widths == [3 * 16 + 14 + 4 * 5] * 3 + [14 + 5]
    with pytest.raises(UserError, match=r"--local_critic names 'prey'.*choices are adversary"):
        Rig(TEAM, "--env=mpe/simple_tag --local_critic=prey")


def test_agents_with_equal_spaces_share_and_the_critic_tells_them_apart():
    rig = Rig(TEAM, "--env=mpe/simple_tag --share_networks --update_period_steps=25").learn(1)
    assert len({id(member) for member in rig.agent.networks.values()}) == 2
    estimates = rig.agent.estimate_returns(rig.collect()).numpy()
    assert not np.allclose(estimates[..., 0], estimates[..., 1])


def test_a_later_agent_sees_an_earlier_ones_moved_target():
    flags = "--update_period_steps=25 --compile=eager --tau=1 --learning_rate=0"
    rig = Rig(TEAM, "--env=mpe/simple_spread", flags)
    batch, seen = rig.batches(1)[0], []
    for member in rig.agent.networks.values():
        member.actor.weights[-1].assign([0, 0, 0, 0, 1e3])
        critic = member.target_critics[0]
        critic.call = lambda x, call=critic.call, **_: seen.append(x.numpy()) or call(x)
    rig.learner(batch)
    for turn, inputs in enumerate(seen[-3:]):
        next_actions = inputs[:, -15:].reshape(-1, 3, 5).argmax(-1)
        assert (next_actions == 4).all(0).tolist() == [j < turn for j in range(3)]


def test_target_smoothing_differs_by_row_and_scales_with_the_range():
    flags = "--algorithm=matd3 --nogaussian_actor --smoothing_std=0.2"
    agent = Rig(TEAM, flags, toy("Strict", action="uneven")).agent
    seen, actor = zeros(agent.spec["agent"].observation, 4000), agent.networks["agent"].target_actor
    unit = agent.target_action("agent", seen, Random(0))
    smoothed = Actions(agent.spec["agent"]).from_unit(unit)
    np.testing.assert_allclose(np.std(smoothed, 0), [0.2 * 0.5, 0.2 * 20], rtol=0.06)
    actor.weights[-1].assign([99, 99])
    assert np.max(agent.target_action("agent", seen, Random(0))) == 1


def test_evaluation_can_be_greedy():
    modes = [Rig(TEAM, "--env=mpe/simple", x).policy.eval_mode for x in ("", GREEDY)]
    assert modes == [Mode.SAMPLE, Mode.GREEDY]


@pytest.mark.slow
def test_thirty_agents_train():
    flags = '--env=mpe/simple_spread --env_kwargs={"num_agents":30} --update_period_steps=25'
    rig = Rig(TEAM, flags, "--compile=eager")
    before = read_arrays(rig.agent)
    moved = changed(rig.learn(1).agent, before)
    assert all(f"networks/agent_{index}/actor/0" in moved for index in range(30))


@pytest.mark.slow
def test_scores_exports_and_cross_play(tmp_path):
    flags = (
        TEAM,
        "--env=mpe/simple_adversary --num_envs=4 --num_env_steps=200 --log_period_steps=100",
    )
    home, guest = (train(tmp_path / str(seed), *flags, f"--seed={seed}") for seed in (0, 1))
    score, row = home.summary["eval"], metrics_of(home.root_dir)[-1]
    assert score["return_sum"] == pytest.approx(sum(score["return_by_agent"].values()))
    assert score["return_sum"] == pytest.approx(3 * score["return_mean"])
    assert {"q_estimate", "discounted_return", "agent_success"} <= score.keys()
    assert {"train/return_sum", "train/return_mean", "train/return_by_agent/agent_1"} <= row.keys()

    served = tf.saved_model.load(str(home.saved_model)).signatures
    for name, size in {"adversary_0": 8, "agent_0": 10, "agent_1": 10}.items():
        action = served[name](observation=tf.zeros([2, size]))["action"]
        np.testing.assert_allclose(np.sum(action, 1), 1, 1e-5)

    def played(root, **sides):
        return tf_agents_lite.evaluate(root, episodes=10, seed=5, sides=sides)["return_by_agent"]

    mixed = played(home.root_dir, adversary=guest.root_dir)
    assert mixed == played(guest.root_dir, agent=home.root_dir) != played(home.root_dir)


def test_two_ddpg_players_have_their_own_noise_and_may_share_the_rest():
    flags = "--env=games/paddles --hidden_sizes=4 --noise=ou --batch_size=4 --replay_capacity=99"
    own, shared = Rig(flags), Rig(flags, "--share_networks")
    assert own.agent.networks["left"] is not own.agent.networks["right"]
    assert shared.agent.networks["left"] is shared.agent.networks["right"]
    shared.store()
    noise = shared.collect().initial_state
    assert len(shared.buffer.ring) == 2 and noise["left"]["noise"] != noise["right"]["noise"]
