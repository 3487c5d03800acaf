"""Wrappers, teams in Tuples, info keys, and how evaluation uses an environment."""

import json

import gymnasium
import pytest
from PIL import Image

import tf_agents_lite as tfal
from tests.faulty_envs import Plain
from tests.support import Rig, metrics_of, toy, train, wrappers
from tf_agents_lite import UserError
from tf_agents_lite.envs.factory import EnvRequest, make_env
from tf_agents_lite.evaluation.baselines import RandomPolicy
from tf_agents_lite.evaluation.evaluator import Evaluator

SMALL = "--hidden_sizes=4 --batch_size=4 --warmup_steps=8 --replay_capacity=99 --num_env_steps=24"
PLAIN = f"--env=tests.faulty_envs:Plain {SMALL}"
UNROLL = "--algorithm=impala --num_envs=2 --unroll_length=4 --hidden_sizes=4 --compile=eager"


def test_wrappers_apply_in_order_in_training_evaluation_and_the_export(tmp_path):
    listed = [
        "minigrid.wrappers:ImgObsWrapper",
        {"gymnasium.wrappers:TimeLimit": {"max_episode_steps": 3}},
    ]
    flags = UNROLL, "--env=minigrid:MiniGrid-Empty-5x5-v0 --num_env_steps=16"
    with pytest.raises(UserError, match=r"--wrappers=.*minigrid\.wrappers:ImgObsWrapper"):
        train(tmp_path, *flags)
    result = train(tmp_path, *flags, wrappers(*listed))
    assert metrics_of(tmp_path)[0]["train/episode_length"] == 3
    assert tfal.evaluate(result.saved_model, episodes=2)["episode_length"] == 3
    about = json.loads((result.saved_model / "assets.extra/policy.json").read_text())
    assert about["wrappers"] == listed


def test_a_pettingzoo_wrapper():
    request = EnvRequest("tests.toy_envs:Pair", {"each": "Guess"}, 2)
    wrapped = EnvRequest(**vars(request) | {"wrappers": ["pettingzoo.utils:parallel_to_aec"]})
    assert (make_env(request).spec.seats, make_env(wrapped).spec.seats) == ((), ("agent", "other"))


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (wrappers("gymnasium.wrappers:NormalizeObservation"), "give --normalize_observations"),
        (wrappers("tests.contract_envs:Whitened"), "Whitened keeps running statistics"),
        (wrappers("gymnasium.wrappers:TimeLimt"), "Did you mean TimeLimit"),
        (wrappers("gymnasium.wrappers:TimeLimit"), "missing .* 'max_episode_steps'"),
        (wrappers({"os:system": {}}), "part of Python itself"),
        (wrappers(["a"]), "Each item of --wrappers"),
        (wrappers("gymnasium.wrappers:ClipAction") + " --env=games/paddles", "is built in"),
        ("--info_keys=costs", "names costs, and the info at an episode's end has cost"),
        ("--info_keys=return_mean", "metric has that name"),
        ("--info_keys=hits --env=games/paddles", "needs a Gymnasium or PettingZoo"),
    ],
)
def test_refusals(tmp_path, flags, said):
    with pytest.raises(UserError, match=said):
        train(tmp_path, PLAIN, flags)


def test_a_score_is_not_scaled_by_a_reward_wrapper(tmp_path):
    flags = '--env_kwargs={"legs":{"pay":7}}', wrappers("gymnasium.wrappers:NormalizeReward")
    assert train(tmp_path, PLAIN, *flags).summary["eval"]["return_mean"] == pytest.approx(14)
    assert metrics_of(tmp_path)[0]["train/return_mean"] == 14


@pytest.mark.parametrize("env", ["lbforaging:Foraging-8x8-2p-1f-v3", "rware:rware-tiny-2ag-v2"])
def test_tuple_spaces_with_a_list_of_rewards_are_a_team(env):
    rig = Rig(UNROLL, f"--env={env}").learn(1)
    assert rig.env.spec.names == ("agent_0", "agent_1")
    real = gymnasium.make(env, disable_env_checker=True)
    assert real.action_space.contains(rig.agent.act(real.reset(seed=0)[0]))


def test_one_agent_may_have_tuples_too():
    assert Rig(UNROLL, toy("Strict", observation="tuple", action="tuple")).env.spec.names == (
        "agent",
    )


@pytest.mark.parametrize("env", ["faulty_envs:Plain", "faulty_envs:Keyed"])
def test_info_keys_are_logged_at_each_episodes_end(tmp_path, env):
    result = train(tmp_path, SMALL, f"--env=tests.{env} --info_keys=cost --num_envs=2")
    assert metrics_of(tmp_path)[0]["train/cost"] == result.summary["eval"]["cost"] == 20


@pytest.mark.parametrize(("copies", "most_open"), [(0, 1), (3, 4)])
def test_evaluation_opens_as_many_copies_as_asked(tmp_path, copies, most_open):
    Plain.open_copies = Plain.most_open = 0
    flags = f"--num_eval_envs={copies} --eval_period_steps=5 --eval_episodes=2"
    summary = train(tmp_path, PLAIN, flags, "--log_period_steps=24").summary
    assert tfal.evaluate(tmp_path, episodes=10) == summary["eval"]
    assert (Plain.most_open, Plain.open_copies) == (most_open, 0)
    assert metrics_of(tmp_path)[-1]["train/episode_length"] == 2


def test_evaluation_may_have_its_own_arguments(tmp_path):
    flags = '--env_kwargs={"legs":{"a":1}} --eval_env_kwargs={"legs":{"a":5}}'
    result = train(tmp_path, PLAIN, flags)
    assert metrics_of(tmp_path)[0]["train/return_mean"] == 2
    assert result.summary["eval"]["return_mean"] == 10
    assert tfal.evaluate(result.saved_model, episodes=2)["return_mean"] == 10


def test_an_endless_episode_is_cut_and_training_goes_on(tmp_path):
    flags = "--algorithm=dqn --env=CliffWalking-v1 --max_eval_episode_steps=30"
    summary = train(
        tmp_path, SMALL, flags, "--eval_period_steps=12 --final_eval_episodes=12"
    ).summary
    assert summary["env_steps"] == 24
    assert (summary["eval"]["episodes_cut"], summary["eval"]["episode_length"]) == (12, 30)


def test_cutting_one_copy_does_not_disturb_the_others():
    evaluator = Evaluator(
        EnvRequest("tests.toy_envs:uneven_copies", {"lengths": [3, 99]}), longest=7
    )
    score = evaluator.score(RandomPolicy(evaluator.env.spec), 0, 8)
    assert (score["episodes"], score["episodes_cut"], score["return_mean"]) == (8, 4, 5)


def test_a_board_game_has_wins_draws_and_losses():
    evaluator = Evaluator(EnvRequest("openspiel/tic_tac_toe"), copies=100)
    match = evaluator.full_score(RandomPolicy(evaluator.env.spec), 0, 4000)["against"]["random"]
    # In random play the first player wins 58.5% of games, and the second 28.8%.
    assert list(match["wins_by_seat"].values()) == pytest.approx([0.585, 0.288], abs=0.03)
    assert match["draws"] == pytest.approx(0.127, abs=0.02)
    assert match["wins"] + match["draws"] + match["losses"] == pytest.approx(1)
    assert "big_blinds_per_hand" not in match


def test_a_video_has_the_environments_frame_rate(tmp_path):
    tfal.evaluate(train(tmp_path, PLAIN).root_dir, episodes=1, video=tmp_path / "play.gif")
    video = Image.open(tmp_path / "play.gif")
    assert (video.n_frames, video.info["duration"]) == (2, 250)


def test_awkward_keys_export(tmp_path):
    result = train(tmp_path, SMALL, "--env=tests.faulty_envs:Keyed")
    about = json.loads((result.saved_model / "assets.extra/policy.json").read_text())
    inputs = about["signatures"]["serving_default"]["inputs"]
    assert inputs.keys() == {"observation_self", "observation_class", "observation_Pos", "pos"}
    served = tfal.evaluate(result.saved_model, episodes=10)
    assert served["return_mean"] == pytest.approx(result.summary["eval"]["return_mean"])
