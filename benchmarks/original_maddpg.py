"""Measures the MADDPG authors' own code on their Table 1: benchmarks/original_maddpg.py SEED

It needs Python 3.7 with tensorflow==1.15.5, gym==0.10.5 and protobuf<3.21. PYTHONPATH must hold
checkouts of openai/maddpg and openai/multiagent-particle-envs.
"""

from __future__ import annotations

import os
import random
import sys
import tempfile
from typing import Any

import numpy as np
import tensorflow as tf

os.environ["SUPPRESS_MA_PROMPT"] = "1"  # The environments wait for a key otherwise.
from experiments import train

TRAINING_EPISODES, EVALUATION_EPISODES, RADIUS = 25_000, 1_000, 0.45

squared_distances: list[float] = []
make_env, update = train.make_env, train.MADDPGAgentTrainer.update


def make_measured_env(*arguments: Any) -> Any:
    env = make_env(*arguments)
    env.shared_reward = False  # As it was when the paper was written.
    reset_world = env.reset_callback

    def measure_and_reset(world: Any) -> None:
        squared_distances.append(-env.reward_callback(world.agents[0], world))
        reset_world(world)

    env.reset_callback = measure_and_reset
    return env


def update_until_evaluation(*arguments: Any) -> Any:
    return update(*arguments) if len(squared_distances) <= TRAINING_EPISODES else None


(seed,) = map(int, sys.argv[1:])
random.seed(seed)
np.random.seed(seed)
tf.set_random_seed(seed)
train.make_env, train.MADDPGAgentTrainer.update = make_measured_env, update_until_evaluation
with tempfile.TemporaryDirectory() as folder:
    sys.argv[1:] = [
        "--scenario=simple_speaker_listener",
        f"--num-episodes={TRAINING_EPISODES + EVALUATION_EPISODES}",
        "--exp-name=table1",
        f"--save-dir={folder}/",
        f"--plots-dir={folder}/",
    ]
    train.train(train.parse_args())
final = np.array(squared_distances[-EVALUATION_EPISODES:])
print(f"seed {seed}: reached {np.mean(final < RADIUS**2):.3f}, squared distance {final.mean():.3f}")
