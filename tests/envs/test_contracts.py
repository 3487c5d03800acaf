"""Teams, turns and vectors are read by PettingZoo's and Gymnasium's contracts, at every step."""

import dataclasses

import gymnasium
import numpy as np
import pytest

import tf_agents_lite as tfal
from tests.contract_envs import Chatty
from tests.support import Rig, configs, corner, learn, metrics_of, train, wrappers
from tf_agents_lite import UserError
from tf_agents_lite.buffers.turns import moves_of
from tf_agents_lite.envs.factory import EnvRequest, make_env
from tf_agents_lite.evaluation.baselines import RandomPolicy
from tf_agents_lite.evaluation.evaluator import Evaluator, merit
from tf_agents_lite.interface.variables import read_arrays
from tf_agents_lite.reports.report import build_report

PPO = "--algorithm=ppo --hidden_sizes=8 --num_envs=2 --unroll_length=10 --epochs=1"
DQN = "--algorithm=dqn --hidden_sizes=4 --batch_size=4 --warmup_steps=4 --replay_capacity=99"
MAPPO = f"{PPO} --algorithm=mappo --compile=eager"
SCALED = "gymnasium.wrappers:NormalizeReward"
CLIPPED = {"gymnasium.wrappers:ClipReward": {"min_reward": -0.1, "max_reward": 0.1}}


def random_score(name, episodes=4, seed=0, longest=None, **request):
    evaluator = Evaluator(EnvRequest(name, **request), copies=2, longest=longest)
    return evaluator.score(RandomPolicy(evaluator.env.spec), seed, episodes)


@pytest.mark.parametrize(("breach", "of_b"), [("keeps_all", 5), ("keeps_b", 2)])
def test_agents_that_are_done_but_stay_listed(breach, of_b):
    steps = Rig(PPO, corner("Crew", breach=breach), "--compile=eager").collect()
    assert np.flatnonzero(steps.episode_over[:, 0]).tolist() == [4, 9]
    assert steps.active[:5, 0].sum(0).tolist() == steps.reward[:5, 0].sum(0).tolist() == [5, of_b]


@pytest.mark.parametrize(
    ("breach", "said"),
    [
        ("nobody", "`agents` is empty after a reset"),
        ("revives", "'b' was done, stayed in `agents`, and is no longer done"),
        ("vanishes", "'b' left `agents`, and is neither terminated nor truncated"),
        ("unseen", "'b' is in `agents`, and the environment gave it no observation"),
        ("unseen_cut", "'b' was truncated, and got no last observation"),
        ("unpaid", "'b' acted, and is not in the step's rewards"),
        ("stranger", "'c' in its `agents`, and not in `possible_agents`"),
        ("all_key", "'__all__' in its terminations"),
        ("one_flag", "gave False as its truncations"),
        ("no_infos", "None in the place of the info dict"),
        ("odd_info", "The info of agent 'a' is 3"),
    ],
)
def test_any_other_breach_is_named(breach, said):
    with pytest.raises(UserError, match=said):
        Rig(PPO, corner("Crew", breach=breach), "--compile=eager").collect()


@pytest.mark.parametrize("length", [1, 2, 7])
def test_pay_after_leaving_reaches_the_last_step_across_rollouts(length):
    rig = Rig(PPO, corner("Volunteer"), f"--unroll_length={length} --gamma=0.5 --compile=eager")
    rollouts, episodes = zip(*(rig.runner.collect() for _ in range(42 // length)), strict=True)
    reward, active = (
        np.concatenate([getattr(x.steps, name)[..., 1] for x in rollouts]).reshape(14, 3, 2)
        for name in ("reward", "active")
    )
    left = ~active[:, 1]
    later = left & (left.any(1).cumsum() > 1)[:, None]  # The first such episode shows the need.
    assert later.sum() > 5 and set(reward[:, 0][later]) == {2.5}
    totals = np.concatenate([x.totals["return"] for ended in episodes for x in ended])
    assert totals[:, 1].tolist() == np.where(left, 10, 1).ravel().tolist()
    assert rig.runner.env_steps == 84


@pytest.mark.first_tier("*dqn*")
@pytest.mark.parametrize("flags", [f"{DQN} --batch_size=32 --target_update_period=20", PPO])
def test_an_agent_learns_to_leave_for_later_pay(tmp_path, flags):
    flags = flags, corner("Volunteer"), "--learning_rate=0.02 --num_env_steps=900"
    assert train(tmp_path, *flags).summary["eval"]["return_mean"] == 10


def test_an_attribute_that_hides_state_is_no_state():
    assert Rig(MAPPO, corner("Crew", state="attribute")).learn(1).env.spec["a"].hidden is None
    assert Rig(MAPPO, corner("Crew")).collect().observation["a"]["_hidden"].all()


@pytest.mark.parametrize("state", ["dict", "none", "ragged", "text", "growing"])
def test_a_state_that_is_not_one_fixed_array_is_named(state):
    with pytest.raises(UserError, match=r"state\(\) gave .*--nouse_state"):
        Rig(MAPPO, corner("Crew", state=state)).collect()


def test_a_supersuit_vector_is_named():
    with pytest.raises(UserError, match=r"SuperSuit.*--share_networks"):
        Rig(PPO, corner("supersuit_vector"))


@pytest.mark.parametrize("end", ["terminations", "truncations"])
def test_a_time_limit_between_turns_bootstraps_from_the_final_view(end):
    rig = Rig(PPO, corner("Duel", end=end, pay=1), "--num_envs=1 --compile=eager")
    rows = moves_of(rig.collect())
    assert rows.observation["agent"]["observation"].ravel().tolist() == [0, 2, 1, 3]
    assert rows.last.ravel().tolist() == [False, True] * 2 and rig.runner.env_steps == 4
    assert rows.terminal.ravel().tolist() == [False, end == "terminations"] * 2
    if end == "truncations":
        assert rows.next_observation["agent"]["observation"].ravel().tolist() == [2, 4, 3, 4]


@pytest.mark.parametrize("game", ["2048", "cliff_walking(horizon=4,width=3,height=2)"])
def test_openspiel_pays_as_the_game_does(game):
    reward = Rig(PPO, f"--env=openspiel/{game} --num_envs=8 --compile=eager").collect().reward
    assert np.count_nonzero(reward, 0).max() > 2
    assert (reward % 4 == 0).all() if game == "2048" else set(reward.ravel()) <= {0, -1, -100}


def test_a_game_with_its_own_generator_follows_the_seed():
    def deal(seed, **kwargs):
        env = make_env(EnvRequest("openspiel/negotiation", kwargs, copies=4))
        return env.reset(seed, np.zeros(4, int)).observation["agent"]["observation"].tolist()

    assert deal(0) == deal(0) != deal(1)
    assert deal(0, rng_seed=5) == deal(1, rng_seed=5)


def test_only_a_constant_sum_game_has_a_nash_conv():
    assert random_score("openspiel/kuhn_poker")["nash_conv"] == pytest.approx(11 / 12)
    assert "nash_conv" not in random_score("openspiel/lewis_signaling")
    score = {"return_mean": 0.9, "against": {"random": {"return_mean": 0.3}}}
    assert merit(score, make_env(EnvRequest("openspiel/lewis_signaling")).spec) == 0.9


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("openspiel/crossword", "no numbered actions"),
        ("atari/warlords", "for several players"),
        ("classic/tictactoe-v3", None),
        ("classic/rps_v2", None),
        ("ALE/UpNDown-v5", None),
        ("ALE/TicTacToe3D-v5", None),
    ],
)
def test_names_from_other_registries(name, said):
    if said:
        with pytest.raises(UserError, match=said):
            make_env(EnvRequest(name))
    else:
        assert make_env(EnvRequest(name)).reset(0, np.zeros(1, int)).active.any()


@pytest.mark.first_tier("*true*", "*Same*")
@pytest.mark.parametrize(
    "env",
    [
        corner("Chatty", nested=True),
        corner("Chatty") + " --vectorization=async",
        corner("vector_of", each="Chatty", mode="SameStep"),
        corner("vector_of", each="Chatty", mode="NextStep"),
    ],
)
def test_infos_whose_types_and_shapes_vary(env):
    rig = Rig(PPO, env, "--info_keys=share,lucky --unroll_length=40 --compile=eager")
    measures = rig.collect().measures
    rig.env.close()
    assert measures["lucky"].any()
    np.testing.assert_equal(measures["share"], 0.9 * measures["lucky"])


def test_a_metric_of_the_algorithm_is_no_info_key(tmp_path):
    flags = "--algorithm=sac --env=Pendulum-v1 --info_keys=temperature --hidden_sizes=4"
    with pytest.raises(UserError, match="both be logged as temperature"):
        train(tmp_path / "run", flags)
    assert not (tmp_path / "run").exists()


def test_a_wrappers_time_limit_is_evaluations_too():
    limit = [{"gymnasium.wrappers:TimeLimit": {"max_episode_steps": 10_050}}]
    score = random_score("tests.contract_envs:Chatty", 1, kwargs={"length": 0}, wrappers=limit)
    assert score["episode_length"] == 10_050 and "episodes_cut" not in score


def test_a_cut_episode_has_its_last_measures_and_a_note(tmp_path):
    flags = corner("Chatty", length=9), "--info_keys=steps --max_eval_episode_steps=6"
    assert train(tmp_path, DQN, *flags, "--num_env_steps=8").summary["eval"]["steps"] == 6
    assert "10 episodes of its final evaluations were cut" in str(
        build_report([tmp_path]).all_notes()
    )
    assert random_score("mpe/simple_speaker_listener", longest=3)["target_distance"] > 0.1


@pytest.mark.first_tier("clipped", "object")
@pytest.mark.parametrize(
    ("flags", "changes"),
    [
        pytest.param(wrappers(SCALED, CLIPPED), {}, id="clipped"),
        pytest.param(f"{wrappers(SCALED)} --vectorization=async", {}, id="async"),
        pytest.param(f"{wrappers(SCALED)} --num_eval_envs=0", {}, id="lent"),
        pytest.param(
            corner("vector_of", each="Chatty", wrapped="NormalizeReward"), {}, id="copies"
        ),
        pytest.param(
            f"{corner('vector_of', each='Chatty')} "
            + wrappers("gymnasium.wrappers.vector:NormalizeReward"),
            {},
            id="vector",
        ),
        pytest.param("", {"env": gymnasium.wrappers.NormalizeReward(Chatty())}, id="object"),
    ],
)
def test_every_return_is_of_raw_rewards(tmp_path, flags, changes):
    run, config = configs(DQN, corner("Chatty"), flags, f"--num_env_steps=20 --root_dir={tmp_path}")
    summary = tfal.train(dataclasses.replace(run, **changes), config).summary
    assert summary["eval"]["return_mean"] == metrics_of(tmp_path)[0]["train/return_mean"] == -2


def test_a_reward_scaler_goes_on_where_it_was(tmp_path):
    flags = DQN, corner("Chatty"), wrappers(SCALED), "--compile=eager --num_env_steps=24"
    learn(tmp_path / "parts", *flags, "--num_env_steps=12")
    parts, whole = (learn(tmp_path / name, *flags).agent for name in ("parts", "whole"))
    np.testing.assert_equal(read_arrays(parts), read_arrays(whole))


@pytest.mark.first_tier("False")
@pytest.mark.parametrize("processes", [False, True])
def test_statistics_within_a_vectors_copies_are_refused(tmp_path, processes):
    env = corner("vector_of", each="Chatty", wrapped="NormalizeObservation", processes=processes)
    with pytest.raises(UserError, match="NormalizeObservation"):
        train(tmp_path, DQN, env)
