"""No illegal move is played, whatever form a mask has and whenever it first shows up."""

import json

import hypothesis
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import strategies

import tf_agents_lite as tfal
from tests.contract_envs import LOCKS, Lock, only
from tests.support import Rig, corner, metrics_of, train
from tf_agents_lite import UserError
from tf_agents_lite.interface.masks import joined_mask
from tf_agents_lite.interface.observations import ObservationReader, agent_spec
from tf_agents_lite.interface.specs import Reading
from tf_agents_lite.networks.actions import Actions

PPO = "--algorithm=ppo --hidden_sizes=4 --num_envs=2 --unroll_length=12 --epochs=1"
DQN = "--algorithm=dqn --hidden_sizes=4 --batch_size=4 --warmup_steps=4 --replay_capacity=99"
FORMS = [(action, where) for action in LOCKS for where in ("info", "list")]
FORMS += [(action, "observation") for action in LOCKS if action != "tuple"]
FORMS += [("discrete", "method")]


def illegal_moves(rig):
    steps = rig.collect()
    assert steps.active.sum() >= 8
    return steps.reward.sum()


@pytest.mark.parametrize(("action", "where"), FORMS)
def test_every_form_that_gymnasium_takes(action, where):
    rig = Rig(PPO, corner("Lock", action=action, where=where), "--compile=eager")
    assert illegal_moves(rig) == 0
    assert list(rig.env.spec["agent"].observation) in (
        ["observation", "action_mask"],
        ["action_mask", "observation"],
    )
    env = Lock(action, where)
    seen, info = env.reset(seed=3)
    info = {"action_mask": env.action_masks()} if where == "method" else info
    assert env.step(rig.agent.act(seen, info))[1] == 0


@hypothesis.given(strategies.sampled_from(sorted(LOCKS)), strategies.integers(0, 999))
def test_a_joined_mask_allows_one_choice_of_each_head(action, seed):
    space = LOCKS[action]()
    space.seed(seed)
    row = joined_mask(space, only(space, space.sample()), "agent")
    heads = agent_spec("agent", spaces.Discrete(1), space, {}, Reading()).head_sizes
    assert [part.sum() for part in np.split(row, np.cumsum(heads)[:-1])] == [1] * len(heads)
    np.testing.assert_equal(joined_mask(space, row, "agent"), row)


def test_free_bits_absent_parts_and_a_part_that_is_allowed_nothing():
    assert joined_mask(spaces.MultiBinary(3), [0, 1, 2], "a").tolist() == [1, 0, 0, 1, 1, 1]
    mask = {"turn": [0, 0, 1, 0], "push": None}
    assert joined_mask(LOCKS["dict"](), mask, "a").tolist() == [1, 1, 0, 0, 1, 0]
    info = {"action_mask": ([0, 1], [0, 0, 0])}
    spec = agent_spec("a", spaces.Discrete(1), spaces.MultiDiscrete([2, 3]), info, Reading())
    assert ObservationReader(spec).read(0, info)["action_mask"].tolist() == [0, 1, 1, 0, 0]


@pytest.mark.parametrize(
    ("action", "mask", "said"),
    [
        ("discrete", [1, 0], "a list of 2 values for Discrete.*4 choices"),
        ("discrete", [0, -np.inf, 0, 0], "has -inf. It must have 1 for a legal choice"),
        ("dict", {"turns": [1, 1, 1, 1]}, "the key 'turns'"),
        ("multi_binary", [0, 1, 3], "MultiBinary"),
    ],
)
def test_a_mask_that_does_not_fit_is_named(action, mask, said):
    with pytest.raises(UserError, match=f"action_mask of agent 'a' .*{said}|{said}"):
        joined_mask(LOCKS[action](), mask, "a")


def test_a_mask_that_stops_in_mid_episode_is_not_guessed():
    with pytest.raises(UserError, match="its info now has none"):
        Rig(PPO, corner("Lock", where="at_reset")).collect()


@pytest.mark.first_tier("*Same*", "*Team*", "*Duel*", "*Next*dict*")
@pytest.mark.parametrize(
    "env",
    [
        corner("vector_of", each="Lock", mode="NextStep", action="dict"),
        corner("vector_of", each="Lock", mode="SameStep", where="method"),
        corner("vector_of", each="Lock", processes=True, where="method"),
        corner("Lock", action="multi_discrete") + " --vectorization=async",
        corner("Lock", where="method") + " --vectorization=async",
        corner("LockTeam"),
        corner("Duel"),
    ],
)
def test_vectors_teams_and_turns(env):
    rig = Rig(PPO, env, "--compile=eager")
    assert illegal_moves(rig) == 0
    rig.env.close()


@pytest.mark.first_tier("replay", "joins")
@pytest.mark.parametrize(
    "flags",
    [
        pytest.param(f"{DQN} {corner('Lock', free=13)}", id="replay"),
        pytest.param(f"{PPO} {corner('Latecomer')}", id="joins"),
        pytest.param(f"{PPO} {corner('Latecomer')} --share_networks", id="shared"),
        pytest.param(f"{PPO} {corner('Duel', free=2)}", id="turns"),
        pytest.param(f"{DQN} {corner('Lock', free=13)} --num_actors=1", id="remote"),
        pytest.param(
            f"--algorithm=impact --unroll_length=3 --num_envs=1 {corner('Lock', free=8)}", id="ring"
        ),
    ],
)
def test_a_mask_that_shows_up_later_is_honoured(tmp_path, flags, capsys):
    result = train(tmp_path, flags, "--num_env_steps=48 --log_period_steps=4 --num_eval_envs=1")
    returns = [row.get("train/return_sum", 0) for row in metrics_of(tmp_path)]
    assert returns and not any(returns) and result.summary["train_steps"]
    assert result.summary["eval"]["return_sum"] == result.summary["random"]["return_sum"] == 0
    assert tfal.evaluate(result.saved_model, episodes=9)["return_sum"] == 0
    assert not capsys.readouterr().err
    assert train(tmp_path, flags, "--num_env_steps=200").summary["eval"]["return_sum"] == 0


def test_a_mask_that_only_evaluation_meets(tmp_path):
    unmasked = train(tmp_path, DQN, corner("Lock", free=999), "--num_env_steps=8")
    assert tfal.evaluate(tmp_path, episodes=9, env_kwargs={"free": 1})["return_mean"] == 0
    with pytest.raises(UserError, match="an action mask, and this policy takes none"):
        tfal.evaluate(unmasked.saved_model, episodes=9, env_kwargs={"free": 1})
    with pytest.raises(UserError, match="an action mask, and this policy takes none"):
        unmasked.agent.act(*Lock().reset(seed=0))
    flags = corner("Lock", free=999), '--num_env_steps=8 --eval_env_kwargs={"free":1}'
    again = train(tmp_path, DQN, *flags)
    about = json.loads((again.saved_model / "assets.extra/policy.json").read_text())
    assert "action_mask" in about["signatures"]["serving_default"]["inputs"]
    assert again.summary["eval"]["return_mean"] == 0


def test_act_asks_for_a_mask_that_it_cannot_see():
    agent = Rig(PPO, corner("Lock", where="method")).agent
    with pytest.raises(UserError, match=r"env\.action_masks\(\)"):
        agent.act(*Lock(where="method").reset(seed=0))


@pytest.mark.parametrize("env", [corner("Lock", action="dict"), corner("Duel")])
def test_a_policy_that_overlooks_the_mask_is_stopped(env, monkeypatch):
    monkeypatch.setattr(Actions, "mask", lambda *_: None)
    with pytest.raises(UserError, match=r"made the illegal move .* heed the action_mask"):
        Rig(PPO, env, "--compile=eager").collect()
