"""The Python API leaves its caller's process as it found it."""

import os
import subprocess
import sys

import pytest

from tests.support import CHECKOUT

# Each runs in a new process, since conftest.py has taken this one over as a binary does.
WATCHED = """
import gc, os, random, signal, sys
import numpy as np
import tf_agents_lite as tfal

def state():
    numpy = np.random.get_state()
    return {
        "Python's generator": random.getstate(),
        "NumPy's generator": (numpy[1].tolist(), numpy[2]),
        "collector": (gc.isenabled(), gc.get_freeze_count(), gc.get_threshold()),
        "signals": (signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)),
        **{name: os.getenv(name) for name in WATCHED_VARIABLES},
    }

def watched(call, *arguments, **options):
    before = state()
    call(*arguments, **options)
    altered = [name for name, value in state().items() if value != before[name]]
    assert not altered, f"{call.__name__} altered {altered}"

WATCHED_VARIABLES = "KERAS_BACKEND", "CUDA_VISIBLE_DEVICES", "SDL_AUDIODRIVER", "OMP_NUM_THREADS"
root = sys.argv[1]
run = tfal.RunConfig(
    env="mpe/simple", num_env_steps=8, final_eval_episodes=1, compile="graph", root_dir=root
)
config = tfal.MADDPGConfig(
    hidden_sizes=(4,), batch_size=4, warmup_steps=4, update_period_steps=4, replay_capacity=9
)
"""
EVERY_CALL = """
watched(tfal.train, run, config)
watched(tfal.load, root)
watched(tfal.export, root)
watched(tfal.evaluate, root, episodes=1, video=f"{root}/a.gif")

import tensorflow as tf

def draws(between):
    tf.random.set_seed(5)
    first = float(tf.random.uniform([]))
    between()
    return first, float(tf.random.uniform([]))

assert draws(lambda: tfal.load(root)) == draws(lambda: None)

first = float(tf.random.uniform([], seed=3))
tfal.load(root)
assert float(tf.random.uniform([], seed=3)) != first
"""
WITH_ACTORS = """
import dataclasses, logging, distributed

logging.getLogger("distributed").setLevel(logging.ERROR)
watched(tfal.train, dataclasses.replace(run, num_actors=1), config)
assert logging.getLogger("distributed").level == logging.ERROR
"""


def python(code, root, **variables):
    ours = ("KERAS_BACKEND", "SDL_AUDIODRIVER", "TF_FORCE_GPU_ALLOW_GROWTH")
    env = {name: value for name, value in os.environ.items() if name not in ours} | variables
    command = [sys.executable, "-c", WATCHED + code, str(root)]
    return subprocess.run(command, cwd=CHECKOUT, env=env, capture_output=True, text=True)


def test_generators_variables_and_the_garbage_collector_are_left_alone(tmp_path):
    done = python(EVERY_CALL, tmp_path)
    assert done.returncode == 0, done.stderr[-3000:]


def test_another_keras_backend_is_refused_and_not_overwritten(tmp_path):
    done = python("tfal.train(run, config)", tmp_path, KERAS_BACKEND="jax")
    assert "UserError: Keras runs on jax. Set KERAS_BACKEND=tensorflow" in done.stderr


@pytest.mark.slow
def test_a_run_with_actors_leaves_them_alone_too(tmp_path):
    done = python(WITH_ACTORS, tmp_path)
    assert done.returncode == 0, done.stderr[-3000:]
