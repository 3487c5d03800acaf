"""The compiled twins of Gymnasium's classic control, and when a run trains in one."""

import dataclasses

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.classic_control import acrobot, pendulum
from scipy import stats

import tf_agents_lite as tfal
from tests.support import assert_close, configs, learn, train, wrappers
from tf_agents_lite.envs.compiled import CompiledEnvironment
from tf_agents_lite.envs.factory import make_env
from tf_agents_lite.envs.twins import twin_of
from tf_agents_lite.envs.world_adapter import WorldAdapter
from tf_agents_lite.envs.world_rehearsal import play, random_actions
from tf_agents_lite.interface.compiled import Compiled
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.variables import read_arrays
from tf_agents_lite.runs import identity
from tf_agents_lite.runs.loading import training_request

CAR = [-1.2, -0.07], [0.6, 0.07]
# The states to try, which reach past every wall, limit and goal.
STATES = {
    "CartPole-v1": ([-2.5, -3, -0.22, -3], [2.5, 3, 0.22, 3]),
    "Pendulum-v1": ([-np.pi, -8], [np.pi, 8]),
    "Acrobot-v1": (-np.pi * np.array([1, 1, 4, 9]), np.pi * np.array([1, 1, 4, 9])),
    "MountainCar-v0": CAR,
    "MountainCarContinuous-v0": CAR,
}
PPO = "--algorithm=ppo --hidden_sizes=8 --num_envs=2 --unroll_length=16 --batch_size=32 --epochs=1"


def training_env(*flags, **settings):
    run, config = configs(PPO, *flags)
    return make_env(training_request(dataclasses.replace(run, **settings), config))


@pytest.mark.parametrize("name", STATES)
def test_a_twin_steps_as_gymnasium_does_from_random_states(name):
    twin, env = training_env(f"--env={name} --num_envs=2000"), gymnasium.make(name).unwrapped
    rng = np.random.default_rng(0)
    values = rng.uniform(*STATES[name], (2000, len(STATES[name][0]))).astype(np.float32)
    state = WorldAdapter.inward({"values": values}) | {"step": np.zeros(2000, np.int32)}
    actions = random_actions(twin.spec, Compiled(twin.time_step, "graph")(state), rng)
    outcome = Compiled(lambda *x: play(twin, *x), "xla")(state, actions, np.array(0))[1]
    expected = []
    for row, action in zip(values, actions["agent"]["action"], strict=True):
        env.reset()
        env.state = row.astype(float)
        expected.append(env.step(action)[:3])
    seen, reward, terminal = map(np.array, zip(*expected, strict=True))
    # One Runge-Kutta step at Acrobot's top speeds magnifies float32's rounding.
    tolerance = 5e-3 if name == "Acrobot-v1" else 1e-5
    actual = outcome.next_observation["agent"]["observation"]
    np.testing.assert_allclose(actual, seen, atol=tolerance)
    assert np.median(abs(actual - seen)) < 1e-6
    np.testing.assert_allclose(outcome.reward[:, 0], reward, 1e-6, 1e-5)
    np.testing.assert_equal(outcome.terminal[:, 0], terminal)
    assert terminal.any() == (name != "Pendulum-v1")


@pytest.mark.parametrize("name", STATES)
def test_a_twin_starts_and_ends_its_episodes_as_gymnasium_does(name):
    def state_of(bare):
        angle = np.angle(np.exp(1j * bare.state[0]))
        return {"values": [angle, bare.state[1]] if name == "Pendulum-v1" else bare.state}

    env = gymnasium.make(name, max_episode_steps=40)
    tfal.check_world(twin := twin_of(env), env, state_of, steps=90)
    twin.copies = 2000
    ours = twin.observe(twin.start(Random(0))).numpy()
    theirs = np.array([env.reset(seed=seed)[0] for seed in range(2000)])
    assert stats.ks_2samp(ours, theirs).pvalue.min() > 0.001


def test_a_run_trains_in_the_twin_and_is_scored_in_gymnasium(tmp_path, capsys, monkeypatch):
    steps, step = [], gymnasium.wrappers.TimeLimit.step
    monkeypatch.setattr(
        gymnasium.wrappers.TimeLimit, "step", lambda *x: steps.append(x) or step(*x)
    )
    flags = PPO, "--env=Pendulum-v1 --num_env_steps=64"
    learn(tmp_path, *flags)
    assert not steps and "in a compiled twin of Pendulum-v1" in capsys.readouterr().err
    result = train(tmp_path, *flags)
    assert len(steps) == 2 * 10 * 200  # The policy's episodes, and those of random play.
    tfal.evaluate(result.saved_model, episodes=10)
    assert len(steps) == 3 * 10 * 200


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ('--env_kwargs={"g":9.81}', "the keyword argument g"),
        (wrappers("gymnasium.wrappers:ClipAction"), "the wrapper ClipAction"),
        (wrappers("tests.envs.test_twins:on_the_moon"), "--wrappers"),
        ("--env=tests.envs.test_twins:on_the_moon", "your own way"),
        ("--info_keys=cost", "--info_keys"),
        ("--vectorization=sync", ""),
        ("--num_eval_envs=0", ""),
    ],
)
def test_what_a_twin_lacks_keeps_training_in_python(flags, cause):
    env = training_env("--env=Pendulum-v1", flags)
    assert not isinstance(env, CompiledEnvironment) and cause in env.twin_note


def on_the_moon(env=None):
    env = env or gymnasium.make("Pendulum-v1")
    env.unwrapped.g = 1.6
    return env


@pytest.mark.parametrize(
    ("name", "owner", "attribute", "value"),
    [
        ("Acrobot-v1", acrobot.AcrobotEnv, "torque_noise_max", 0.1),
        ("Pendulum-v1", pendulum, "DEFAULT_X", 0.1),
        ("Pendulum-v1", pendulum.PendulumEnv, "_get_obs", lambda self: np.zeros(3, np.float32)),
    ],
)
def test_a_patched_gymnasium_is_trained_in_as_patched(name, owner, attribute, value, monkeypatch):
    monkeypatch.setattr(owner, attribute, value)
    env = training_env(f"--env={name}")
    assert not isinstance(env, CompiledEnvironment) and attribute in env.twin_note


def test_a_twin_takes_the_time_limit_that_was_asked_for():
    env = training_env('--env=CartPole-v1 --env_kwargs={"max_episode_steps":7}')
    assert isinstance(env, CompiledEnvironment) and env.spec.max_episode_steps == 7


def test_a_run_that_began_in_python_resumes_there(tmp_path, capsys):
    flags = PPO, '--env=Pendulum-v1 --env_kwargs={"max_episode_steps":16}'
    whole = learn(tmp_path / "whole", *flags, "--vectorization=sync --num_env_steps=64")
    learn(tmp_path / "parts", *flags, "--vectorization=sync --num_env_steps=32")
    parts = learn(tmp_path / "parts", *flags, "--num_env_steps=64")
    assert_close(read_arrays(parts.agent), read_arrays(whole.agent))
    assert "twin" not in capsys.readouterr().err


def test_a_run_goes_on_when_a_scoring_flag_rules_the_twin_out_or_in(tmp_path):
    for rounds, flag in enumerate(("", "--num_eval_envs=0", ""), 1):
        result = learn(tmp_path, PPO, flag, f"--env=CartPole-v1 --num_env_steps={32 * rounds}")
        assert int(result.agent.train_steps) == rounds


def test_seeds_in_the_twin_and_in_python_are_of_one_method():
    auto, sync = (identity.of_command(*configs(PPO, x)) for x in ("", "--vectorization=sync"))
    assert auto != sync and identity.method_of(auto) == identity.method_of(sync)
