import numpy as np
import optree
import pytest
import tensorflow as tf
from gymnasium import spaces

from tests.parity.vectors import (
    GradientProbe,
    RecordedNoise,
    arrays_of,
    assert_close,
    assert_weights,
    f32,
    flat,
    transition,
)
from tf_agents_lite import MADDPGConfig, MATD3Config
from tf_agents_lite.interface.specs import AgentSpec, EnvSpec
from tf_agents_lite.runners.learner import Learner
from tf_agents_lite.runs.loading import build_agent

SAME = ("hidden_sizes", "gamma", "learning_rate", "adam_beta1", "adam_beta2", "adam_epsilon", "tau")


def common(settings):
    own = {"clip_norm": settings["clip_norm"], "output_penalty": settings["logit_penalty"]}
    return {name: settings[name] for name in SAME} | own


@pytest.mark.first_tier("three_agents")
@pytest.mark.vectors("maddpg_update.json")
def test_maddpg_update(case):
    local = ("0",) if case["settings"]["local_critic"] else ()
    check(case, MADDPGConfig(local_critic=local, **common(case["settings"])), ["critic"])


@pytest.mark.first_tier("defaults")
@pytest.mark.vectors("matd3_update.json")
def test_matd3_update(case):
    settings = case["settings"]
    config = MATD3Config(
        policy_delay=settings["policy_delay"],
        target_update_period=settings["policy_delay"],
        terminal_mask=settings["use_terminal_mask"],
        smoothing_std=settings["smoothing_std"] or 0,
        smoothing_clip=settings["smoothing_clip"] or 0,
        **common(settings),
    )
    check(case, config, ["critic_1", "critic_2"])


def check(case, config, critics):
    """Runs the whole team's update. Agent 0 goes first, and the others are put back after each."""
    agent = build_agent(config, team_spec(case["settings"]))
    first, *others = agent.networks.values()
    models = {"actor": first.actor, "target_actor": first.target_actor}
    optimizers = {"actor": first.actor_optimizer}
    for index, name in enumerate(critics):
        models |= {name: first.critics[index], f"target_{name}": first.target_critics[index]}
        optimizers[name] = first.critic_optimizers[index]
    probes = {name: GradientProbe(x, config.adam_beta1) for name, x in optimizers.items()}
    for name, layers in case["initial_weights"].items():
        models[name].set_weights(arrays_of(layers))

    noises = [draws_of(update) for update in case["updates"]]
    fed = optree.tree_map(tf.Variable, noises[0])
    learner = Learner(agent, "xla", 0, noise=lambda *_: RecordedNoise(*fed))
    for update, noise in zip(case["updates"], noises, strict=True):
        optree.tree_map(lambda variable, value: variable.assign(value), fed, noise)
        for other, layers in zip(others, case["other_target_actors"], strict=True):
            other.target_actor.set_weights(arrays_of(layers))
        before = {name: model.get_weights() for name, model in models.items()}
        learner(team_batch(update["batch"]))
        suffix = "/0" if others else ""
        metrics, expected = learner.drain_metrics(), update["expected"]
        for name, gradient in expected["clipped_gradients"].items():
            norm = np.linalg.norm(expected["gradient_norms_before_clip"][name])
            assert_close(metrics[f"{name}_loss{suffix}"], expected[f"{name}_loss"], name)
            assert_close(metrics[f"{name}_gradient_norm{suffix}"], norm, name)
            assert_close(probes[name].latest(), flat(gradient), name)
        for name, layers in expected.get("weights_after", {}).items():
            assert_weights(models[name], layers, name)
        if "weights_after" not in expected:
            for name in models.keys() - critics:
                np.testing.assert_equal(models[name].get_weights(), before[name])


def team_spec(settings):
    sizes = zip(settings["observation_sizes"], settings["action_sizes"], strict=True)
    agents = (
        AgentSpec(
            str(index),
            {"observation": spaces.Box(-np.inf, np.inf, (size,))},
            {"action": spaces.MultiDiscrete(parts)},
            soft_actions=True,
        )
        for index, (size, parts) in enumerate(sizes)
    )
    return EnvSpec(tuple(agents))


def team_batch(batch):
    count = len(batch["observations"])
    rows = {
        str(index): transition(
            **{key: x if key in ("rewards", "dones") else x[index] for key, x in batch.items()}
        )
        for index in range(count)
    }
    return optree.tree_map(lambda leaf: np.stack([leaf] * count), rows)


def draws_of(update):
    noise, shown = update["noise"], update["expected"]["target_actions"]
    actor = noise.get("actor_uniform", np.full(np.shape(shown[0]), 0.5))
    uniform = [*noise["target_action_uniform"], actor]
    return [f32(x) for x in uniform], [f32(x) for x in noise.get("smoothing_normal") or []]
