"""Repeats a DQN or TD3 run in Stable-Baselines3, with its settings: sb3_rerun.py RUN_FOLDER SEED...

It prints each seed's noiseless return at the run's evaluations, and over 100 episodes at the end.
It suits plain runs, such as the Zoo's presets, and refuses a run that departs from the fixed flags.
"""

import json
import shlex
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3 import DQN, TD3
from stable_baselines3.common.callbacks import EventCallback, EveryNTimesteps
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.noise import NormalActionNoise

FINAL_EPISODES, EVALUATION_SEED = 100, 1_000_000
# The flags that are not carried over, with the values that Stable-Baselines3 then has.
FIXED = {
    "networks": "none",
    "init_from": "none",
    "env_kwargs": "{}",
    "eval_env_kwargs": "{}",
    "wrappers": "[]",
    "normalize_observations": "false",
    "num_envs": "1",
    "num_actors": "0",
    "overlap_updates": "false",
    "num_episodes": "none",
    "stop_at_return": "none",
    "max_eval_episode_steps": "none",
    "adam_beta1": "0.9",
    "adam_beta2": "0.999",
    "adam_epsilon": "1e-08",
}
FIXED_IN_DQN = {
    "branch_sizes": "",
    "dueling": "false",
    "double_q": "false",
    "loss": "huber",
    "priority_alpha": "0.0",
    "tau": "1.0",
    "epsilon": "1.0",
    "clip_norm": "10.0",
    "final_learning_rate": "none",
}
FIXED_IN_TD3 = {
    "noise": "gaussian",
    "noise_decay": "0.0",
    "noise_min_scale": "0.0",
    "noise_mean": "0.0",
    "clip_norm": "none",
    "output_penalty": "0.0",
    "copy_targets_at_start": "true",
    "terminal_mask": "true",
}


def require(flags: dict[str, str], fixed: dict[str, str]) -> None:
    if others := [f"--{name}={flags[name]}" for name in fixed if flags[name] != fixed[name]]:
        sys.exit(f"These flags of the run do not carry over: {' '.join(others)}")


def off_policy_settings(flags: dict[str, str]) -> dict[str, Any]:
    require(flags, FIXED)
    return {
        "policy": "MlpPolicy",
        "env": flags["env"],
        "learning_rate": float(flags["learning_rate"]),
        "buffer_size": int(flags["replay_capacity"]),
        "learning_starts": int(flags["warmup_steps"]),
        "batch_size": int(flags["batch_size"]),
        "gamma": float(flags["gamma"]),
        "train_freq": int(flags["update_period_steps"]),
        "gradient_steps": int(flags["updates_per_round"]),
        "policy_kwargs": {"net_arch": [int(units) for units in flags["hidden_sizes"].split(",")]},
    }


def build_dqn(flags: dict[str, str], seed: int) -> DQN:
    require(flags, FIXED_IN_DQN)
    period, updates = int(flags["update_period_steps"]), int(flags["updates_per_round"])
    return DQN(
        **off_policy_settings(flags),
        # Stable-Baselines3 counts environment steps here, and the run gradient steps.
        target_update_interval=int(flags["target_update_period"]) * period // updates,
        exploration_fraction=int(flags["epsilon_steps"]) / int(flags["num_env_steps"]),
        exploration_final_eps=float(flags["final_epsilon"]),
        seed=seed,
    )


def build_td3(flags: dict[str, str], seed: int) -> TD3:
    require(flags, FIXED_IN_TD3 | {"target_update_period": flags["policy_delay"]})

    class TrainingFromTheStart(TD3):
        """TD3's authors train during the random steps too, and Stable-Baselines3 does not."""

        def _sample_action(self, _: int, *args: Any, **kwargs: Any) -> Any:
            return super()._sample_action(int(flags["random_steps"]), *args, **kwargs)

    model = TrainingFromTheStart(
        **off_policy_settings(flags),
        tau=float(flags["tau"]),
        policy_delay=int(flags["policy_delay"]),
        target_policy_noise=float(flags["smoothing_std"]),
        target_noise_clip=float(flags["smoothing_clip"]),
        seed=seed,
    )
    zeros = np.zeros(model.action_space.shape or ())
    model.action_noise = NormalActionNoise(zeros, zeros + float(flags["noise_scale"]))
    return model


BUILDERS = {"dqn": build_dqn, "td3": build_td3}


def train(flags: dict[str, str], seed: int) -> dict[str, object]:
    model, curve = BUILDERS[flags["algorithm"]](flags, seed), []

    def noiseless_return(episodes: int) -> float:
        env = make_vec_env(flags["env"], episodes, seed=EVALUATION_SEED + model.num_timesteps)
        return round(float(evaluate_policy(model, env, episodes)[0]), 1)

    class Evaluation(EventCallback):
        def _on_step(self) -> bool:
            curve.append(noiseless_return(int(flags["eval_episodes"])))
            return True

    evaluations = EveryNTimesteps(int(flags["eval_period_steps"]), Evaluation())
    model.learn(int(flags["num_env_steps"]), evaluations)
    return {"seed": seed, "final": noiseless_return(FINAL_EPISODES), "curve": curve}


def main() -> None:
    folder, *seeds = sys.argv[1:]
    words = shlex.split((Path(folder) / "flags.cfg").read_text(), comments=True)
    flags = dict(word.removeprefix("--").split("=", 1) for word in words)
    if flags["algorithm"] not in BUILDERS:
        sys.exit(
            f"The run is of {flags['algorithm']}, and only {' and '.join(BUILDERS)} carry over."
        )
    torch.set_num_threads(1)
    for seed in seeds:
        print(json.dumps(train(flags, int(seed))), flush=True)


if __name__ == "__main__":
    main()
