"""Trains one peer on one workload without end, and logs as `turns.Run` expects."""

import functools
import itertools
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from workloads import WORKLOADS, Workload

Advance = Callable[[int], object]  # Trains for so many more environment steps.


def sb3(work: Workload) -> Advance:
    import stable_baselines3
    import torch

    torch.set_num_threads(work.cores)
    if work.algorithm != "impala":
        return _by_name(stable_baselines3, work)
    from stable_baselines3.common.env_util import make_atari_env, make_vec_env
    from stable_baselines3.common.vec_env import VecFrameStack

    networks: dict[str, Any]
    if work.env == "atari/pong":
        import ale_py  # noqa: F401

        env = VecFrameStack(make_atari_env("PongNoFrameskip-v4", work.copies), 4)
        policy, networks = "CnnPolicy", {"features_extractor_class": _shallow_network()}
    else:
        env = make_vec_env(work.env, work.copies)
        policy, networks = "MlpPolicy", {"net_arch": list(work.hidden)}
    model = stable_baselines3.A2C(
        policy, env, n_steps=work.unroll, policy_kwargs=networks, device="cpu"
    )
    return lambda steps: model.learn(steps, reset_num_timesteps=False)


def sbx(work: Workload) -> Advance:
    import sbx

    return _by_name(sbx, work)


def rejax(work: Workload) -> Advance:
    """On gymnax's compiled environment, with the loop of its own `train` and no evaluation."""
    import jax
    import rejax

    settings: dict[str, Any] = {"env": work.env, "num_envs": work.copies}
    assert work.hidden == (64, 64), "Its default, which is fixed in its DQN."
    networks = {"activation": "relu"}
    if work.algorithm == "ppo":
        each, networks["activation"] = work.copies * work.unroll, "tanh"
        settings |= {"num_steps": work.unroll, "num_epochs": work.epochs}
        settings["num_minibatches"] = each // work.batch
    else:
        each = work.copies
        # It copies its replay at each step, so one of the others' size would slow it.
        settings |= {"batch_size": work.batch, "buffer_size": 10_000, "fill_buffer": 50}
    learner = getattr(rejax, work.algorithm.upper()).create(**settings, agent_kwargs=networks)
    state = learner.init_state(jax.random.PRNGKey(0))

    @functools.partial(jax.jit, donate_argnums=0)
    def train(state: Any) -> Any:
        rounds = work.row_steps // each
        return jax.lax.fori_loop(0, rounds, lambda _, x: learner.train_iteration(x), state)

    def advance(_: int) -> None:
        nonlocal state
        state = jax.block_until_ready(train(state))

    state = jax.tree.map(jax.numpy.array, state)  # A target starts as its network's own arrays.
    return advance


def rltools(work: Workload) -> Advance:
    """Its SAC, which has two hidden layers of one size, on Gymnasium's environment."""
    import gymnasium
    import numpy as np
    import rltools

    def make() -> Any:
        return gymnasium.wrappers.RescaleAction(
            gymnasium.make(work.env), np.float32(-1), np.float32(1)
        )

    sizes = {"HIDDEN_DIM": work.hidden[0], "BATCH_SIZE": work.batch}
    settings = {f"{net}_{k}": x for net in ("ACTOR", "CRITIC") for k, x in sizes.items()}
    module = rltools.SAC(
        make, enable_evaluation=False, STEP_LIMIT=10**9, REPLAY_BUFFER_CAP=100_000, **settings
    )
    state = module.State(0)
    return lambda steps: [state.step() for _ in range(steps)]


def tf_agents(work: Workload) -> Advance:
    import tensorflow as tf
    from tf_agents.agents.ddpg import actor_network, critic_network, ddpg_agent
    from tf_agents.drivers import dynamic_step_driver
    from tf_agents.environments import suite_gym, tf_py_environment
    from tf_agents.replay_buffers import tf_uniform_replay_buffer

    tf.config.threading.set_intra_op_parallelism_threads(work.cores)
    env = tf_py_environment.TFPyEnvironment(suite_gym.load(work.env))
    specs = env.observation_spec(), env.action_spec()
    agent = ddpg_agent.DdpgAgent(
        env.time_step_spec(),
        env.action_spec(),
        actor_network.ActorNetwork(*specs, fc_layer_params=work.hidden),
        critic_network.CriticNetwork(specs, joint_fc_layer_params=work.hidden),
        tf.keras.optimizers.Adam(1e-3),
        tf.keras.optimizers.Adam(1e-3),
        target_update_tau=0.005,
    )
    agent.initialize()
    replay = tf_uniform_replay_buffer.TFUniformReplayBuffer(agent.collect_data_spec, 1, 100_000)
    driver = dynamic_step_driver.DynamicStepDriver(env, agent.collect_policy, [replay.add_batch])
    collect = tf.function(driver.run)
    for _ in range(work.batch):
        collect()
    batches = iter(replay.as_dataset(work.batch, num_steps=2).prefetch(3))
    train = tf.function(lambda: agent.train(next(batches)[0]))
    return lambda steps: [collect() and train() and None for _ in range(steps)]


def mpe2(work: Workload) -> Advance:
    """Only the world's steps, with no policy and no learning."""
    from mpe2 import simple_spread_v4

    env = simple_spread_v4.parallel_env()
    env.reset(seed=0)

    def advance(steps: int) -> None:
        for step in range(steps):
            env.step(dict.fromkeys(env.agents, step % 5))
            if not env.agents:
                env.reset()

    return advance


def _by_name(library: Any, work: Workload) -> Advance:
    from stable_baselines3.common.env_util import make_vec_env

    replay = {"buffer_size": 100_000, "learning_starts": 50, "train_freq": 1, "gradient_steps": 1}
    model = getattr(library, work.algorithm.upper())(
        "MlpPolicy",
        make_vec_env(work.env, work.copies),
        batch_size=work.batch,
        policy_kwargs={"net_arch": list(work.hidden)},
        **(
            {"n_steps": work.unroll, "n_epochs": work.epochs} if work.algorithm == "ppo" else replay
        ),
    )
    return lambda steps: model.learn(steps, reset_num_timesteps=False)


def _shallow_network() -> type:
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
    from torch import nn

    class Shallow(BaseFeaturesExtractor):
        def __init__(self, space: Any) -> None:
            super().__init__(space, 256)
            convolutions = nn.Conv2d(4, 16, 8, 4), nn.ReLU(), nn.Conv2d(16, 32, 4, 2), nn.ReLU()
            self.layers = nn.Sequential(
                *convolutions, nn.Flatten(), nn.Linear(2592, 256), nn.ReLU()
            )

        def forward(self, frames: Any) -> Any:
            return self.layers(frames)

    return Shallow


def main() -> None:
    peer, work = sys.argv[1], WORKLOADS[sys.argv[2]]
    advance = {x.__name__: x for x in (rejax, rltools, sb3, sbx, tf_agents, mpe2)}[peer](work)
    root = Path(sys.argv[3].removeprefix("--root_dir="))
    (root / "flags.cfg").touch()
    with (root / "metrics.jsonl").open("w") as log:
        for count in itertools.count(1):
            advance(work.row_steps)
            row = {"env_steps": count * work.row_steps, "wall_seconds": time.perf_counter()}
            print(json.dumps(row | {"train_steps": count}), file=log, flush=True)


if __name__ == "__main__":
    main()
