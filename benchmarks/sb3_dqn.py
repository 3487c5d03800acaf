"""Repeats a DQN run in Stable-Baselines3, with the run's settings: sb3_dqn.py RUN_FOLDER SEED...

It prints each seed's greedy return at the run's evaluations, and over 100 episodes at the end.
It suits plain DQN runs, such as the Zoo's presets, and refuses a run that departs from `FIXED`.
"""

import json
import shlex
import sys
from pathlib import Path

import torch
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import EventCallback, EveryNTimesteps
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

FINAL_EPISODES, EVALUATION_SEED = 100, 1_000_000
# The flags that `build` does not carry over, with the values that Stable-Baselines3 then has.
FIXED = {
    "algorithm": "dqn",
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
    "branch_sizes": "",
    "dueling": "false",
    "double_q": "false",
    "loss": "huber",
    "priority_alpha": "0.0",
    "tau": "1.0",
    "epsilon": "1.0",
    "clip_norm": "10.0",
    "final_learning_rate": "none",
    "adam_beta1": "0.9",
    "adam_beta2": "0.999",
    "adam_epsilon": "1e-08",
}


def build(flags: dict[str, str], seed: int) -> DQN:
    period, updates = int(flags["update_period_steps"]), int(flags["updates_per_round"])
    return DQN(
        "MlpPolicy",
        flags["env"],
        learning_rate=float(flags["learning_rate"]),
        buffer_size=int(flags["replay_capacity"]),
        learning_starts=int(flags["warmup_steps"]),
        batch_size=int(flags["batch_size"]),
        gamma=float(flags["gamma"]),
        train_freq=period,
        gradient_steps=updates,
        # Stable-Baselines3 counts environment steps here, and the run gradient steps.
        target_update_interval=int(flags["target_update_period"]) * period // updates,
        exploration_fraction=int(flags["epsilon_steps"]) / int(flags["num_env_steps"]),
        exploration_final_eps=float(flags["final_epsilon"]),
        policy_kwargs={"net_arch": [int(units) for units in flags["hidden_sizes"].split(",")]},
        seed=seed,
    )


def train(flags: dict[str, str], seed: int) -> dict[str, object]:
    model, curve = build(flags, seed), []

    def greedy_return(episodes: int) -> float:
        env = make_vec_env(flags["env"], episodes, seed=EVALUATION_SEED + model.num_timesteps)
        return round(float(evaluate_policy(model, env, episodes)[0]), 1)

    class Evaluation(EventCallback):
        def _on_step(self) -> bool:
            curve.append(greedy_return(int(flags["eval_episodes"])))
            return True

    evaluations = EveryNTimesteps(int(flags["eval_period_steps"]), Evaluation())
    model.learn(int(flags["num_env_steps"]), evaluations)
    return {"seed": seed, "final": greedy_return(FINAL_EPISODES), "curve": curve}


def main() -> None:
    folder, *seeds = sys.argv[1:]
    words = shlex.split((Path(folder) / "flags.cfg").read_text(), comments=True)
    flags = dict(word.removeprefix("--").split("=", 1) for word in words)
    if others := [f"--{name}={flags[name]}" for name in FIXED if flags[name] != FIXED[name]]:
        sys.exit(f"These flags of the run do not carry over: {' '.join(others)}")
    torch.set_num_threads(1)
    for seed in seeds:
        print(json.dumps(train(flags, int(seed))), flush=True)


if __name__ == "__main__":
    main()
