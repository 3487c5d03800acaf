"""A mistake in an environment or in a size gets a message that names it."""

import psutil
import pytest

from tests.support import Rig, toy, train
from tf_agents_lite import UserError, machine

SMALL = "--hidden_sizes=4 --batch_size=4 --replay_capacity=99 --compile=eager"
MISTAKES = {
    "four_values": r"step returned .*4.*must return \(observation, reward, terminated, truncated",
    "one_value": r"reset returned an array of shape \(2,\).*must return \(observation, info\)",
    "wrong_shape": r"is an array of shape \(3,\).*needs numbers of shape \(2,\)",
    "missing_key": r"has the keys \['a'\], and its space also needs 'b'",
    "no_reward": "gave None as its reward",
    "reward_array": r"gave an array of shape \(2,\) .* as its reward",
    "no_info": "None in the place of the info dict",
    "no_space": "The observation_space of .* is None",
    "outside": r"gave 3 in the observation .* at step 3\. That is outside its space, Discrete\(3\)",
}


@pytest.mark.parametrize("env", ["Mistaken", "Mistaken-v0"])
@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_usual_mistakes(env, mistake):
    flags = f'--env=tests.faulty_envs:{env} --env_kwargs={{"mistake":"{mistake}"}}'
    with pytest.raises(UserError, match=MISTAKES[mistake]):
        Rig(SMALL, flags, "--update_period_steps=4").collect()


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--hidden_sizes=1000000,1000000", "--hidden_sizes may be at most 65,536"),
        ("--hidden_sizes=60000,60000,60000,60000,60000", "GiB of memory is free"),
        ("--num_envs=10000000", "--num_envs may be at most 65,536"),
        ("--algorithm=impala --num_envs=60000 --unroll_length=9000", "between updates"),
        (
            '--algorithm=maddpg --env=mpe/simple_spread --env_kwargs={"num_agents":100}',
            "at most 64",
        ),
        (f"{toy('Strict')} --replay_capacity=1e12", "--replay_capacity=1000000000000 needs"),
    ],
)
def test_absurd_sizes_are_refused_and_leave_nothing(tmp_path, flags, said):
    with pytest.raises(UserError, match=said):
        train(tmp_path / "run", flags)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "limits",
    [
        {
            "0::/job/step": {
                "job/memory.max": "{}",
                "job/step/memory.max": "max",
                "cpu.max": "50 100",
            }
        },
        {
            "4:memory:/job": {"memory/job/memory.limit_in_bytes": "{}"},
            "3:cpu,cpuacct:/": {"cpu/cpu.cfs_quota_us": "50", "cpu/cpu.cfs_period_us": "100"},
        },
    ],
)
def test_a_containers_limits_count(tmp_path, monkeypatch, limits):
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_CGROUPS", tmp_path / "own")
    machine.OWN_CGROUPS.write_text("\n".join(limits))
    allowed = psutil.Process().memory_info().rss + 2**28
    for name, text in (item for group in limits.values() for item in group.items()):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text.format(allowed))
    assert machine.usable_cores() == 1
    assert machine.free_memory() == pytest.approx(2**28, rel=0.2)
    usage = tmp_path / ("job" if len(limits) == 1 else "memory/job")
    names = ("current", "") if len(limits) == 1 else ("usage_in_bytes", "total_")
    # Another process has taken half of what was free, and the cache of files the rest.
    (usage / f"memory.{names[0]}").write_text(str(allowed))
    (usage / "memory.stat").write_text(f"anon 5\n{names[1]}inactive_file {2**27}\n")
    assert machine.free_memory() == 2**27


def test_parallel_runs_have_a_share_of_the_memory_each(monkeypatch):
    monkeypatch.setenv(machine.MEMORY_SHARE, str(psutil.Process().memory_info().rss + 2**20))
    with pytest.raises(UserError, match=r"free for each run\. Lower it, or --jobs"):
        machine.require_memory(2**28, "--replay_capacity")
