"""Measures the bi-level authors' own code on their merge: benchmarks/original_bilevel.py SEED

It needs Python 3.7 with tensorflow==2.0.0, gym==0.14.0, protobuf<3.21, pandas, pygame, matplotlib,
tabulate, tensorboardX and, without its dependencies, tensorflow-probability==0.8.0. PYTHONPATH must
hold bilevel_pg_highway_1x1/bilevel_pg of laonahongchen/Bilevel-Optimization-in-Coordination-Game.
"""

from __future__ import annotations

import functools
import runpy
import sys
import warnings
from typing import Any

import numpy as np
import tensorflow as tf
from bilevel_pg.bilevelpg.logger import utils as logging
from bilevel_pg.bilevelpg.policy.base_policy import StochasticMLPPolicy
from bilevel_pg.bilevelpg.trainer.bilevel_trainer_highway import Bilevel_Trainer
from bilevel_pg.bilevelpg.utils import random, tf_utils
from bilevel_pg.bilevelpg.value_functions import MLPValueFunction
from highway_env.envs.common.observation import KinematicObservations

SCORED_EPISODES = 1_000

(seed,) = map(int, sys.argv[1:])
run, set_seed, apply_gradients = Bilevel_Trainer.run, random.set_seed, tf_utils.apply_gradients


def run_and_report(trainer: Any) -> None:
    run(trainer)
    safe = np.mean(trainer.env.episode_merge_record[-SCORED_EPISODES:])
    leader = np.mean(trainer.env.episode_target_merge_record[-SCORED_EPISODES:])
    print(
        f"seed {seed}: leader first {leader:.3f}, follower first {safe - leader:.3f}, "
        f"crashed {1 - safe:.3f}"
    )
    sys.exit()  # Their script would go on to its next seed.


@functools.lru_cache(None)
def compiled(model: Any) -> Any:
    return tf.function(lambda inputs: model(inputs), autograph=False)


@functools.lru_cache(None)
def compiled_step(optimizer: Any) -> Any:
    """One function for each optimizer, since only a first trace may create its variables."""
    return tf.function(apply_gradients, autograph=False)


def compiled_call(model: Any, inputs: Any) -> Any:
    return compiled(model)(tf.cast(inputs, tf.float32))


Bilevel_Trainer.run = run_and_report
random.set_seed = lambda _: set_seed(seed)
tf.compat.v1.disable_tensor_equality()  # Their losses test a tensor with `== None`.
# The rest only saves time. Their sampler builds its own observations, and reads none of these.
KinematicObservations.get_observations = lambda _: ()
MLPValueFunction.get_values = lambda critic, inputs: compiled_call(critic.values_model, inputs)
StochasticMLPPolicy.get_policies = lambda actor, inputs: compiled_call(actor.policy_model, inputs)
tf.keras.Model.predict = lambda model, inputs: compiled_call(model, inputs).numpy()
tf_utils.apply_gradients = lambda gradients, *rest: compiled_step(rest[1])(gradients, *rest)
logging.set_logger = lambda _: None
warnings.simplefilter("ignore")
runpy.run_module("run_trainer_highway_bilevel")
