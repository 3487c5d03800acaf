"""Records reference/sb3_*.json from Stable-Baselines3, in a Python that has it.

peers/bin/python tests/parity/record_sb3.py
"""

import json
from pathlib import Path

import gymnasium
import numpy as np
import stable_baselines3 as sb3
import torch
from gymnasium import spaces
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.type_aliases import ReplayBufferSamples

ROWS, UPDATES, HIDDEN = 6, 2, [5, 4]
COMMON = {"learning_rate": 0.01, "gamma": 0.9, "seed": 0, "device": "cpu"}


class Noise(gymnasium.Env):
    """Its episodes end in turn by termination and by a time limit. It keeps what it returned."""

    observation_space = spaces.Box(-1, 1, (2,))

    def __init__(self, discrete):
        self.action_space = spaces.Discrete(3) if discrete else spaces.Box(-1, 1, (2,))
        self.returned = []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.uniform(-1, 1, 2).astype(np.float32), {}

    def step(self, action):
        seen, count = self.reset()[0], len(self.returned) + 1
        self.returned.append((seen, self.np_random.normal(), count % 6 == 3, count % 6 == 0))
        return *self.returned[-1], {}


def layers(*modules):
    linears = [x for module in modules for x in module.modules() if isinstance(x, torch.nn.Linear)]
    return [{"kernel": x.weight.T.tolist(), "bias": x.bias.tolist()} for x in linears]


def sac_weights(model):
    *hidden, mean, log_std = layers(model.actor)
    last = {part: np.concatenate([mean[part], log_std[part]], -1).tolist() for part in mean}
    return twin_weights(model) | {"actor": [*hidden, last], "log_alpha": model.log_ent_coef.item()}


def td3_weights(model):
    actors = {"actor": layers(model.actor), "target_actor": layers(model.actor_target)}
    return twin_weights(model) | actors


def twin_weights(model):
    online, target = model.critic.q_networks, model.critic_target.q_networks
    return {f"critics_{n}": layers(online[n]) for n in range(2)} | {
        f"target_critics_{n}": layers(target[n]) for n in range(2)
    }


def dqn_weights(model):
    return {"q": layers(model.q_net), "target_q": layers(model.q_net_target)}


def off_policy(algorithm, weights_of, draws, **options):
    discrete, rng = algorithm is sb3.DQN, np.random.default_rng(0)
    networks = {"policy_kwargs": {"net_arch": HIDDEN}}
    model = algorithm("MlpPolicy", Noise(discrete), **COMMON, **networks, **options)
    model.set_logger(Logger(None, []))
    case = {"name": algorithm.__name__.lower(), "before": weights_of(model), "updates": []}
    for seed in range(UPDATES):
        action = rng.integers(3, size=(ROWS, 1)) if discrete else rng.uniform(-1, 1, (ROWS, 2))
        batch = {
            "observations": rng.uniform(-1, 1, (ROWS, 2)),
            "actions": action,
            "next_observations": rng.uniform(-1, 1, (ROWS, 2)),
            "dones": np.arange(ROWS)[:, None] % 3 == 0,
            "rewards": 2 * rng.normal(size=(ROWS, 1)),
        }
        tensors = {name: torch.tensor(x, dtype=torch.float32) for name, x in batch.items()}
        model.replay_buffer.sample = lambda *_, own=tensors, **__: ReplayBufferSamples(**own)
        torch.manual_seed(seed)
        noise = [torch.empty(ROWS, 2).normal_().tolist() for _ in range(draws)]
        torch.manual_seed(seed)  # So that the update draws that same noise.
        model.train(gradient_steps=1, batch_size=ROWS)
        batch = {name: x.tolist() for name, x in tensors.items()}
        case["updates"].append({"batch": batch, "noise": noise, "after": weights_of(model)})
    return case


def ppo_weights(policy):
    towers = policy.mlp_extractor
    return {
        "torso": layers(towers.policy_net),
        "policy_head": layers(policy.action_net),
        "value_torso": layers(towers.value_net),
        "value_head": layers(policy.value_net),
        "log_std": policy.log_std.tolist() if hasattr(policy, "log_std") else [],
    }


def ppo(discrete):
    """One real rollout of two environments, and its two epochs of three minibatches."""
    env = make_vec_env(lambda: Noise(discrete), 2, seed=0)
    sizes = {"n_steps": 9, "batch_size": 6, "n_epochs": 2, "policy_kwargs": {"net_arch": HIDDEN}}
    model = sb3.PPO("MlpPolicy", env, clip_range=0.02, ent_coef=0.1, **COMMON, **sizes)
    case, train = {"name": "discrete" if discrete else "box"}, model.train

    def recorded_train():
        buffer, returned = model.rollout_buffer, env.get_attr("returned")
        fields = zip(*(zip(*own, strict=True) for own in returned), strict=True)
        names = "next_observations", "rewards", "terminated", "truncated"
        case.update({k: np.swapaxes(x, 0, 1).tolist() for k, x in zip(names, fields, strict=True)})
        case.update(observations=buffer.observations.tolist(), actions=buffer.actions.tolist())
        np.random.seed(0)
        case["orders"] = [np.random.permutation(18).tolist() for _ in range(2)]
        case["before"] = ppo_weights(model.policy)
        np.random.seed(0)
        train()

    model.train = recorded_train
    model.learn(18)
    logged = {name: float(x) for name, x in model.logger.name_to_value.items()}
    return case | {"after": ppo_weights(model.policy), "logged": logged}


def write(name, cases):
    content = {"version": sb3.__version__, "cases": cases}
    rounded = json.loads(json.dumps(content), parse_float=lambda x: float(f"{float(x):.8g}"))
    (Path(__file__).parent / f"reference/sb3_{name}.json").write_text(json.dumps(rounded) + "\n")


if __name__ == "__main__":
    write("ppo", [ppo(discrete=True), ppo(discrete=False)])
    sac = off_policy(sb3.SAC, sac_weights, 2, tau=0.1, ent_coef="auto_0.5")
    td3 = off_policy(sb3.TD3, td3_weights, 1, tau=0.1, target_policy_noise=0.6)
    write("off_policy", [sac, td3, off_policy(sb3.DQN, dqn_weights, 0, max_grad_norm=0.3)])
