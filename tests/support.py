"""Builds runs and their parts from flags, as the binaries do."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import optree
import pytest

import tf_agents_lite
from tf_agents_lite.agents.registry import configure
from tf_agents_lite.buffers.factory import make_buffer
from tf_agents_lite.envs.factory import make_env
from tf_agents_lite.interface.config import with_schedule
from tf_agents_lite.interface.policy import Mode
from tf_agents_lite.interface.variables import read_arrays
from tf_agents_lite.runners.collector import blank_steps, make_collector
from tf_agents_lite.runners.host import HostRunner
from tf_agents_lite.runners.learner import Learner
from tf_agents_lite.runs.loading import build_agent, training_request
from tf_agents_lite.settings.flagfile import read_arguments

CHECKOUT = Path(__file__).parent.parent
QUICK = "--compile=graph --noprogress --eval_period_steps=0 --final_eval_episodes=10"


def compact(value):
    return json.dumps(value, separators=(",", ":"))


def toy(name, **kwargs):
    return f"--env=tests.toy_envs:{name} --env_kwargs={compact(kwargs)}"


def corner(name, **kwargs):
    return f"--env=tests.contract_envs:{name} --env_kwargs={compact(kwargs)}"


def wrappers(*listed):
    return f"--wrappers={compact(listed)}"


def toy_for(algorithm, name, **kwargs):
    """A toy for one agent, doubled for the algorithms that need two."""
    form = {"bilevel": "Pair", "comm_impala": "Pair", "masked_ac": "in_turns"}.get(algorithm)
    channel = "--channel_size=2" if algorithm == "comm_impala" else ""
    env = toy(form, each=name, **kwargs) if form else toy(name, **kwargs)
    return f"--algorithm={algorithm} {env} {channel}"


def words(*flags):
    return " ".join(map(str, flags)).split()


def configs(*flags):
    return configure(read_arguments(words(QUICK, *flags)))


def train(root, *flags, networks=None):
    return tf_agents_lite.train(*configs(*flags, f"--root_dir={root}"), networks)


def learn(root, *flags):
    """Trains to a checkpoint, and saves the time of the export and the final evaluation."""
    with tf_agents_lite.Trainer(*configs(*flags, f"--root_dir={root}")) as trainer:
        return trainer.learn(finish=False)


class Rig:
    """The parts of a run, to be stepped by hand."""

    def __init__(self, *flags, networks=None):
        run, config = configs(*flags)
        self.run, self.config = run, config = run, with_schedule(config, run.num_env_steps)
        self.env = make_env(training_request(run, config))
        self.agent = build_agent(config, self.env.spec, run.seed, networks)
        self.policy, length = self.agent.policy, config.steps_per_collect()
        example = blank_steps(self.policy, self.env.copies, length)
        self._scratch = tempfile.TemporaryDirectory()
        self.buffer = make_buffer(config, self.env.spec, example, 0, Path(self._scratch.name))
        self.learner = Learner(self.agent, run.compile, 0)
        collector = make_collector(
            self.env, self.policy, Mode.EXPLORE, length, run.compile, config.discount
        )
        self.runner = HostRunner(self.learner, self.buffer, collector)
        self.runner.start(run.seed)

    def collect(self):
        return self.runner.collect()[0].steps

    def store(self, rollout=None):
        """Adds a rollout, by default the next, and gives the batches that are then due."""
        due = self.buffer.add(rollout or self.runner.collect()[0])
        return [optree.tree_map(lambda x: x[0, ...], self.buffer.sample(1)) for _ in range(due)]

    def batches(self, count):
        batches = []
        while len(batches) < count:
            batches += self.store()
        return batches[:count]

    def learn(self, updates):
        if not self.learner.most_at_once:
            self.learner.prepare(self.buffer.example)
        while int(self.agent.train_steps) < updates:
            self.runner.advance(0)
        return self


def changed(owner, before):
    return {k for k, now in read_arrays(owner).items() if not np.array_equal(now, before[k])}


def assert_close(actual, expected):
    """Two dicts of arrays, up to the rounding by which compiled programs differ."""
    assert actual.keys() == expected.keys()
    for name, value in expected.items():
        if np.asarray(value).dtype.kind == "f":
            np.testing.assert_allclose(actual[name], value, 1e-4, 1e-5, False, str(name))
        else:
            np.testing.assert_equal(actual[name], value, str(name))


def held_rounds(store, below=50):
    """Each round and rank that a trajectory store gives back, in order."""
    return [key for key in np.ndindex(below, 3) if store.read_rank(*key) is not None]


def metrics_of(root):
    return [json.loads(line) for line in (root / "metrics.jsonl").read_text().splitlines()]


def start(binary, *flags, env=None, **options):
    return subprocess.Popen(
        [sys.executable, "-m", f"tf_agents_lite.cli.{binary}", *words(*flags)],
        cwd=CHECKOUT,
        env=os.environ | (env or {}),
        text=True,
        **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        **options,
    )


def run(binary, *flags, typed="", **options):
    process = start(binary, *flags, **options)
    try:
        out, err = process.communicate(typed, timeout=600)
    finally:
        process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def wait_for(condition, process=None, pause=0.02):
    deadline = time.monotonic() + 300
    while not condition():
        if process is not None and process.poll() is not None:
            pytest.fail(f"The process ended early: {process.stderr and process.stderr.read()}")
        assert time.monotonic() < deadline
        time.sleep(pause)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
