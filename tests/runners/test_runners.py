"""The ways of taking turns between acting and learning make the same run."""

import numpy as np
import pytest
import tensorflow as tf

from tests.support import Rig, assert_close, changed, metrics_of, toy, train
from tf_agents_lite import NumericsError, UserError
from tf_agents_lite.agents.ddpg.ddpg import DDPG
from tf_agents_lite.interface.agent import Update
from tf_agents_lite.interface.episodes import join
from tf_agents_lite.interface.variables import read_arrays
from tf_agents_lite.runners.collector import blank_steps
from tf_agents_lite.runners.factory import fastest_runner
from tf_agents_lite.runners.fused import FusedRunner, rounds_at_once
from tf_agents_lite.runners.host import HostRunner, StepwiseRunner

SMALL = "--hidden_sizes=4 --num_envs=2 --adam_epsilon=1e-3"
REPLAY = f"{SMALL} --batch_size=8 --warmup_steps=10"
PADDLES = '--env=games/paddles --env_kwargs={"max_steps":7}'
FUSED = {
    # Its ring wraps within a call, and each agent has a draw of its own.
    "maddpg": f"--algorithm=maddpg --env=mpe/simple_speaker_listener {REPLAY} "
    "--replay_capacity=22 --update_period_steps=6 --updates_per_round=2",
    # Both agents' rows go into one ring, which never fills, and a round pays for two updates.
    "ddpg": f"--algorithm=ddpg {PADDLES} {REPLAY} --replay_capacity=999 --share_networks "
    "--noise=ou",
    "impala": f"--algorithm=impala {PADDLES} {SMALL} --unroll_length=3 --lstm_size=2",
}
OVERLAPPING = {
    "ddpg": f"--algorithm=ddpg {toy('Strict')} {REPLAY} --replay_capacity=99 "
    "--update_period_steps=8 --updates_per_round=3",
    "impala": f"--algorithm=impala {toy('Strict')} {SMALL} --unroll_length=4 --compile=xla",
}


def fused(rig):
    collector = rig.runner.collector
    example = blank_steps(rig.policy, rig.env.copies, rig.config.steps_per_collect())
    room = rounds_at_once(rig.buffer, collector, example)
    runner = FusedRunner(rig.learner, rig.buffer, collector, room)
    runner.start(rig.run.seed)
    return runner


def outcome(rig, runner):
    """Everything that a checkpoint or a log would get, and the number of calls."""
    rig.learner.prepare(rig.buffer.example, rig.buffer.most_at_once)
    episodes, calls = [], 0
    for pause in (30, 120):
        while runner.env_steps < pause:
            episodes, calls = episodes + runner.advance(pause), calls + 1
        runner.settle()
    stored = {k: v for k, v in runner.arrays().items() if not k.endswith("records")}
    if ring := getattr(rig.buffer, "ring", None):
        stored |= dict(enumerate(tf.nest.flatten(ring.get(np.arange(len(ring))))))
    return read_arrays(rig.agent) | stored | runner.metrics() | join(episodes).totals, calls


@pytest.mark.first_tier("ddpg")
@pytest.mark.parametrize("name", FUSED)
def test_the_fused_runner_equals_the_host_runner(name):
    host, other = (Rig(FUSED[name], "--compile=xla") for _ in range(2))
    expected, rounds = outcome(host, host.runner)
    actual, calls = outcome(other, runner := fused(other))
    assert expected["train_steps"] >= 20 and calls < rounds / 2
    assert_close(actual, expected)
    assert tf.int32 not in {variable.dtype for variable in runner.compiled.traces[0].variables}


def test_acting_in_the_updates_call_changes_nothing():
    flags = f"--algorithm=ddpg {toy('Strict')} {REPLAY} --update_period_steps=2 --noise=ou"
    host, other = (Rig(flags, "--replay_capacity=99 --compile=xla") for _ in range(2))
    stepwise = StepwiseRunner(other.learner, other.buffer, other.runner.collector)
    expected, actual = outcome(host, host.runner)[0], outcome(other, stepwise)[0]
    assert expected["train_steps"] >= 50
    assert_close(actual, expected)


@pytest.mark.parametrize(
    ("flags", "runner"),
    [
        (f"{FUSED['maddpg']} --compile=xla", FusedRunner),
        (f"{FUSED['maddpg']} --compile=graph", HostRunner),
        (f"{FUSED['ddpg']} --compile=xla --priority_alpha=0.5", HostRunner),
        (f"{toy('Strict')} {REPLAY} --update_period_steps=2", StepwiseRunner),
        (OVERLAPPING["ddpg"], HostRunner),
    ],
)
def test_a_run_gets_the_runner_that_suits_it(flags, runner):
    rig = Rig(flags)
    example = blank_steps(rig.policy, rig.env.copies, rig.config.steps_per_collect())
    rig.learner.prepare(rig.buffer.example, rig.buffer.most_at_once)
    chosen = fastest_runner(rig.learner, rig.buffer, rig.runner.collector, example, 1000)
    assert type(chosen) is runner


@pytest.mark.parametrize(("pixels", "at_once"), [("false", 2), ("true", 1)])
def test_convolutions_stay_out_of_loops(pixels, at_once):
    rig = Rig(FUSED["ddpg"], f'--env_kwargs={{"pixels":{pixels}}} --encoder_filters=2')
    rig.learner.prepare(rig.buffer.example, 2)
    assert (rig.learner.most_at_once, rig.learner.may_loop) == (at_once, at_once > 1)


def test_a_fused_run_that_diverges_stops_at_that_update(monkeypatch):
    update = DDPG.update

    def diverging(agent, batch, random):
        metrics = update(agent, batch, random).metrics
        return Update(metrics | {"fuse": 1 / tf.cast(agent.train_steps - 14, tf.float32)})

    monkeypatch.setattr(DDPG, "update", diverging)
    host, rig = (Rig(FUSED["ddpg"], "--compile=xla") for _ in range(2))
    for each, runner in ((host, host.runner), (rig, fused(rig))):
        runner._pace = 20
        with pytest.raises(NumericsError, match="fuse is Inf at update 14"):
            outcome(each, runner)
        assert int(each.agent.train_steps) == 13
    assert_close(read_arrays(rig.agent.networks), read_arrays(host.agent.networks))


@pytest.mark.first_tier("ddpg")
@pytest.mark.parametrize("name", OVERLAPPING)
def test_an_overlapping_run_repeats_by_seed_and_resumes(name, tmp_path):
    flags = OVERLAPPING[name], "--overlap_updates --log_period_steps=32 --num_env_steps=96"
    whole = train(tmp_path / "whole", *flags)
    train(tmp_path / "parts", *flags, "--num_env_steps=48")
    resumed = train(tmp_path / "parts", *flags)
    assert resumed.summary["train_steps"] >= 12
    assert not changed(resumed.agent, read_arrays(whole.agent))
    assert [row["env_steps"] for row in metrics_of(whole.root_dir)] == [32, 64, 96]

    # Its policy is a round behind, so the same seed makes another run without the flag.
    in_turns = train(tmp_path / "in_turns", *flags, "--nooverlap_updates")
    assert in_turns.summary["train_steps"] == whole.summary["train_steps"]
    assert changed(in_turns.agent, read_arrays(whole.agent))


def test_an_error_in_an_overlapped_update_ends_the_run(tmp_path):
    with pytest.raises(NumericsError, match="at update"):
        train(tmp_path, OVERLAPPING["ddpg"], "--overlap_updates --critic_learning_rate=1e30")


def test_overlapping_does_not_go_with_actors(tmp_path):
    with pytest.raises(UserError, match="give --nooverlap_updates"):
        train(tmp_path, "--overlap_updates --num_actors=1")
