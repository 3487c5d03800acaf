"""Where episodes end, and what is learned and reported there."""

import numpy as np
import pytest

from tests.agents.cases import CASES
from tests.support import Rig, toy, toy_for, train
from tf_agents_lite import NumericsError, UserError
from tf_agents_lite.envs.factory import EnvRequest
from tf_agents_lite.evaluation.baselines import RandomPolicy
from tf_agents_lite.evaluation.evaluator import Evaluator
from tf_agents_lite.interface.episodes import join
from tf_agents_lite.interface.spaces import HEARD, SILENCE, zeros

DDPG = "--hidden_sizes=8 --batch_size=8 --replay_capacity=999"


@pytest.mark.parametrize("mode", ["Disabled", "NextStep", "SameStep"])
def test_each_autoreset_mode_gives_the_same_transitions(mode):
    rig, finished = Rig(DDPG, toy("uneven_copies", mode=mode)), []
    while sum(np.count_nonzero(part.copy == 0) for part in finished) < 10:
        new, episodes = rig.runner.collect()
        finished += episodes
        assert not rig.store(new)
    episodes, rows = join(finished), rig.buffer.ring.get(np.arange(len(rig.buffer.ring)))["agent"]
    assert episodes.totals["return"][episodes.copy == 0].tolist() == [[3]] * 10
    assert set(episodes.totals["return"][episodes.copy == 1].ravel()) == {5}
    assert len(rows.reward) == new.after == int(rig.policy.env_steps)
    assert (rows.next_observation["observation"] == rows.observation["observation"] + 1).all()
    assert (rows.reward == 1).all() and not rows.terminal.any()


def test_neighbouring_seeds_share_no_episode():
    starts = [Rig(DDPG, f"--num_envs=3 --seed={seed}").collect().observation for seed in (0, 1)]
    assert len(np.unique([x["agent"]["observation"][..., 0] for x in starts])) == 6


def test_evaluation_does_not_favour_short_episodes():
    request = EnvRequest("tests.toy_envs:uneven_copies", {"lengths": [1, 9]})
    evaluator = Evaluator(request)
    assert evaluator.score(RandomPolicy(evaluator.env.spec), 0, 20)["return_mean"] == 5


TEAM = "--batch_size=32 --warmup_steps=32 --update_period_steps=1 --hidden_sizes=32 "
TEAM += "--nogaussian_actor --random_steps=999"
VALUE_LEARNERS = {
    "ddpg": "--critic_learning_rate=0.02 --tau=0.5 --batch_size=32 --warmup_steps=32",
    "maddpg": f"{TEAM} --tau=0.5",
    "matd3": f"{TEAM} --tau=0.9",
    "bdq": "--learning_rate=0.02 --target_update_period=3 --warmup_steps=32 --bins=2",
    "independent_q": "--learning_rate=0.02 --batch_size=32 --warmup_steps=32",
    "bilevel": "--leader_learning_rate=0.02 --batch_size=32 --warmup_steps=32 --tau=1 "
    "--target_update_period=3",
    **dict.fromkeys(
        ("impala", "appo", "impact", "comm_impala"),
        "--learning_rate=0.05 --num_envs=2 --unroll_length=3",
    ),
}
DISCRETE_ONLY = ("independent_q", "bilevel", "comm_impala", "masked_ac")


@pytest.mark.first_tier("*-ddpg", "*-impala")
@pytest.mark.parametrize("algorithm", VALUE_LEARNERS)
@pytest.mark.parametrize(("end", "length", "value"), [("truncated", 5, 10), ("both", 1, 1)])
def test_a_time_limit_is_no_terminal_and_termination_wins(algorithm, end, length, value):
    continuous = algorithm not in DISCRETE_ONLY
    env = toy_for(algorithm, "Counter", length=length, end=end, blind=True, continuous=continuous)
    rig = Rig(env, "--gamma=0.9 --hidden_sizes=8", VALUE_LEARNERS[algorithm])
    critic = rig.learn(updates=400).agent.exported_critic("agent")
    seen = {"observation": np.float32([[1]]), HEARD: np.array([[SILENCE]])}
    inputs = zeros(critic.inputs, 1) | seen
    assert np.max(critic.value(inputs)) == pytest.approx(value, rel=0.1)


@pytest.mark.first_tier("impala")
@pytest.mark.parametrize("algorithm", ["impala", "appo", "impact", "comm_impala"])
def test_the_last_step_of_an_unroll_is_learned(algorithm):
    env = toy_for(algorithm, "LateReward", length=3, end="terminated", continuous=False)
    flags = "--unroll_length=3 --num_envs=16 --learning_rate=0.02 --hidden_sizes=8"
    assert Rig(env, flags).learn(60).collect().reward[-1].mean() > 0.9


@pytest.mark.first_tier("ddpg-*")
@pytest.mark.parametrize("batch_size", [4, 16])
@pytest.mark.parametrize(
    ("algorithm", "flags", "target"),
    [
        ("ddpg", "", lambda agent: agent.networks["agent"].target_critic),
        ("maddpg", "", lambda agent: agent.networks["agent"].target_actor),
        ("matd3", "--policy_delay=1", lambda agent: agent.networks["agent"].target_actor),
        ("bdq", "--branch_sizes=", lambda agent: agent.target_q["agent"]),
        ("independent_q", "--env=matrix/escape", lambda agent: agent.target_q["leader"]),
        ("bilevel", "--env=matrix/escape", lambda agent: agent.leader.target.critic),
    ],
)
def test_a_target_period_counts_updates(algorithm, flags, target, batch_size):
    flags += (
        " --target_update_period=8 --warmup_steps=4 --update_period_steps=2 --updates_per_round=3"
    )
    rig, moves = Rig(f"--algorithm={algorithm}", DDPG, flags, f"--batch_size={batch_size}"), []
    for update, batch in enumerate(rig.batches(24), 1):
        before = target(rig.agent).get_weights()[-1]
        rig.learner(batch)
        moves += [update] * (not np.array_equal(before, target(rig.agent).get_weights()[-1]))
    assert moves == [8, 16, 24]


@pytest.mark.parametrize("field", ["observation", "reward"])
def test_a_nan_from_the_environment_never_reaches_replay(field):
    rig = Rig(DDPG, toy("Counter", fault=field))
    with pytest.raises(NumericsError, match=f"NaN in the {field} of agent 'agent' at step 37"):
        rig.batches(1)
    assert len(rig.buffer.ring) == 36


@pytest.mark.first_tier("*-ddpg", "*-ppo")
@pytest.mark.parametrize("algorithm", CASES)
@pytest.mark.parametrize("field", ["observation", "reward"])
def test_a_nan_from_the_environment_stops_every_algorithm(algorithm, field):
    continuous = algorithm in ("ddpg", "td3", "sac")
    env = toy_for(algorithm, "Counter", fault=field, at=2, continuous=continuous)
    with pytest.raises(NumericsError, match=r"NaN in the \w+ of agent 'agent' at step \d+"):
        Rig(env, "--num_envs=2 --hidden_sizes=4 --compile=eager").batches(1)


def test_the_environments_own_exception_comes_through(tmp_path):
    with pytest.raises(RuntimeError, match="the motor is on fire"):
        train(tmp_path, DDPG, toy("Counter", fault="raise"))


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--env=Pendulm-v1", "Did you mean.*Pendulum"),
        ("--env=absent.module:make", "no module 'absent'"),
        ("--env=numpy:get_include", "gave a str"),
        ("--env=mpe/simple_spred", "Did you mean simple_spread"),
        ('--env_kwargs={"gravity":1}', "--env_kwargs does not fit Pendulum-v1"),
        ('--env=mpe/simple_spread --env_kwargs={"num_agents":"3"}', "num_agents must be a whole"),
        ("--env=atari/ponk", "Did you mean atari/pong"),
        ("--env=openspiel/kuhn", "OpenSpiel has no game"),
        ('--env=openspiel/kuhn_poker --env_kwargs={"seats":3}', "Unknown parameter"),
        ("--env=openspiel/goofspiel", "do not take turns"),
        ("--env=CartPole-v1", "agent 'agent'.*Discrete.*Algorithms that do: .*bdq"),
        ("--env=openspiel/kuhn_poker", "take turns\\. Algorithms that do: masked_ac"),
        ("--channel_size=3", "two or more agents"),
    ],
)
def test_a_wrong_environment_is_refused_and_leaves_no_folder(tmp_path, flags, said):
    with pytest.raises(UserError, match=said):
        train(tmp_path / "run", flags)
    assert not (tmp_path / "run").exists()
