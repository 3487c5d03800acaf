"""PPO, SAC, TD3 and DQN beside Stable-Baselines3, on the same weights, batches and noise."""

import json
from pathlib import Path

import numpy as np
import optree
import pytest

from tests.parity.vectors import (
    RecordedNoise,
    arrays_of,
    assert_close,
    assert_weights,
    f32,
    transition,
)
from tests.support import Rig, toy
from tf_agents_lite.interface.steps import Steps
from tf_agents_lite.runners.learner import Learner

COMMON = "--hidden_sizes=5,4 --learning_rate=0.01 --gamma=0.9"
OFF_POLICY = {
    "sac": "--tau=0.1 --temperature=0.5",
    "td3": "--tau=0.1 --smoothing_std=0.6",
    "dqn": "--clip_norm=0.3",
}


def recorded(name):
    cases = json.loads((Path(__file__).parent / f"reference/sb3_{name}.json").read_text())["cases"]
    return pytest.mark.parametrize("case", cases, ids=[case["name"] for case in cases])


def agent_for(flags, discrete):
    env = toy("Strict", action="discrete" if discrete else "box")
    return Rig(COMMON, flags, env, "--compile=eager").agent


def load(model, arrays):
    model.set_weights([x.reshape(w.shape) for x, w in zip(arrays, model.weights, strict=True)])


@recorded("off_policy")
def test_two_updates(case):
    name = case["name"]
    agent = agent_for(f"--algorithm={name} {OFF_POLICY[name]} --replay_capacity=999", name == "dqn")
    models = agent.models()
    for role in case["before"].keys() - {"log_alpha"}:
        load(models[role], arrays_of(case["before"][role]))
    for update in case["updates"]:
        batch = {key: f32(value) for key, value in update["batch"].items()}
        rows = transition(**batch | {key: batch[key][:, 0] for key in ("rewards", "dones")})
        if name == "td3":  # Each agent of a team has a draw of its own.
            rows = optree.tree_map(lambda leaf: leaf[None], rows)
        # Stable-Baselines3 samples for SAC's actor first, and for the target second.
        noise = RecordedNoise(normal=map(f32, update["noise"][::-1]))
        Learner(agent, "xla", 0, lambda *_, own=noise: own)({"agent": rows})
        for role in update["after"].keys() - {"log_alpha"}:
            assert_weights(models[role], update["after"][role], role)
        if name == "sac":
            assert_close(models["temperature"].log, update["after"]["log_alpha"])


@recorded("ppo")
def test_a_ppo_iteration(case):
    flags = "--algorithm=ppo --num_envs=2 --unroll_length=9 --batch_size=6 --epochs=2"
    agent = agent_for(f"{flags} --clip_param=0.02 --entropy_coeff=0.1", case["name"] == "discrete")
    nets, head = agent.networks["agent"], agent.networks["agent"].policy_head
    models = agent.models() | {"policy_head": head.dense}
    for role in case["before"].keys() - {"log_std"}:
        load(models[role], arrays_of(case["before"][role]))
    seen, after = ({"observation": f32(case[x])} for x in ("observations", "next_observations"))
    output = nets.step(seen, {})[0].numpy().reshape(9, 2, -1)
    terminal, cut = (np.array(case[name])[..., None] for name in ("terminated", "truncated"))
    steps = Steps(
        *({"agent": seen}, np.ones_like(cut), np.zeros_like(cut), {"agent": after}),
        *(f32(case["rewards"])[..., None], terminal | cut, terminal, cut[..., 0], {}),
        extras={"agent": {"action": f32(case["actions"]), "output": output}},
        initial_state={"agent": {}},
    )
    noise = RecordedNoise(uniform=[f32(np.argsort(case["orders"]))])
    learner = Learner(agent, "xla", 0, lambda *_: noise)
    learner(steps)

    for role in case["after"].keys() - {"log_std"}:
        assert_weights(models[role], case["after"][role], role)
    assert_close([] if head.log_std is None else head.log_std, case["after"]["log_std"])
    metrics, logged = learner.drain_metrics(), case["logged"]
    assert_close(metrics["policy_loss"], logged["train/policy_gradient_loss"])
    assert_close(metrics["value_loss"], logged["train/value_loss"])
    assert_close(metrics["clipped_share"], logged["train/clip_fraction"])
    assert terminal.any() and cut.any() and 0 < metrics["clipped_share"] < 1
