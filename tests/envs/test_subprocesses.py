"""With --vectorization=async, every kind of Python environment plays as it does in this process."""

import contextlib

import numpy as np
import pytest

from tests.support import Rig, corner, learn, toy
from tf_agents_lite import UserError

PPO = "--algorithm=ppo --hidden_sizes=4 --num_envs=2 --unroll_length=12 --batch_size=24"
ENVS = {
    "gymnasium": toy("Strict"),
    "coming_and_going": toy("ComingAndGoing"),
    "tuple_team": corner("LockTeam"),
    "global_state": "--algorithm=mappo --env=mpe2.simple_spread_v4:parallel_env "
    '--env_kwargs={"max_cycles":5}',
    "turns": "--env=classic/tictactoe-v3",
    "turns_cut_off": corner("Duel", end="truncations"),
}


@pytest.mark.first_tier("gymnasium", "tuple_team", "turns")
@pytest.mark.parametrize("name", ENVS)
def test_copies_in_subprocesses_take_the_same_steps(name):
    here, there = (Rig(PPO, ENVS[name], f"--vectorization={x}") for x in ("sync", "async"))
    with contextlib.closing(there.env):
        for _ in range(2):
            np.testing.assert_equal(there.collect(), here.collect())
        np.testing.assert_equal(there.env.episodes, here.env.episodes)


@pytest.mark.slow
def test_a_mask_that_appears_in_a_subprocess_is_heeded(tmp_path):
    result = learn(tmp_path, PPO, corner("Latecomer"), "--vectorization=async --num_env_steps=48")
    assert "b" in result.agent.spec.masked and int(result.agent.train_steps) == 2


def test_a_breach_in_a_subprocess_is_named(tmp_path):
    with pytest.raises(UserError, match=r"^Agent 'b' acted, and is not in the step's rewards"):
        learn(tmp_path, PPO, corner("Crew", breach="unpaid"), "--vectorization=async")
