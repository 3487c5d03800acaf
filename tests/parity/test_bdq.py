"""The compiled update, on networks that are lookup tables of each case's Q-values."""

import keras
import numpy as np
import pytest
from gymnasium import spaces

from tests.parity.vectors import GradientProbe, assert_close, f32, transition
from tf_agents_lite import BDQConfig
from tf_agents_lite.interface.specs import AgentSpec, EnvSpec
from tf_agents_lite.runners.learner import Learner
from tf_agents_lite.runs.loading import build_agent

# Without these parts, a branch's output is its Q and the trunk gets the loss's own gradient.
PLAIN = {"branch_sizes": (), "dueling": False, "scale_trunk_gradient": False, "clip_norm": None}


@pytest.mark.first_tier("per_branch_l2_double", "mean_huber_single")
@pytest.mark.vectors("bdq_loss.json")
def test_update(case):
    given, expected = {name: f32(x) for name, x in case["inputs"].items()}, case["expected"]
    q = given["q_values"]
    count, branches, bins = q.shape
    states, width = 2 * count, branches * bins  # Each row's state, and then its next state.

    def trunk():
        return keras.Sequential([keras.Input((states,)), keras.layers.Dense(width, use_bias=False)])

    observation = {"observation": spaces.Box(0, 1, (states,))}
    action = {"action": spaces.MultiDiscrete([bins] * branches)}
    config = BDQConfig(**PLAIN, **case["settings"])
    spec = EnvSpec((AgentSpec("agent", observation, action),))
    agent = build_agent(config, spec, networks={"trunk": trunk})
    for network, next_q in ((agent.q, "next_q_online"), (agent.target_q, "next_q_target")):
        table = np.concatenate([q, given[next_q]]).reshape(states, width)
        network["agent"].trunk.set_weights([table])
        network["agent"].branches[0].kernel.assign(np.stack(np.split(np.eye(width), branches, 1)))
    now, then = np.split(np.eye(states), 2)
    rows = transition(now, given["actions"], given["rewards"], given["dones"], then)

    learner = Learner(agent, "xla", 0)
    priorities = learner({"agent": rows._replace(weight=given["importance_weights"])})
    gradient = GradientProbe(agent.optimizers["agent"], config.adam_beta1).latest()
    by_q, by_next_q = gradient[: 2 * q.size].reshape(2, *q.shape)
    actual = {
        "loss": learner.drain_metrics()["loss"],
        "priorities": priorities,
        "gradient_q_values": by_q,
        # The update does not report its targets.
        "td_targets": agent.targets("agent", given["next_q_online"], given["next_q_target"], rows),
    }
    assert not by_next_q.any()
    for name, value in actual.items():
        assert_close(value, expected[name], name, rtol=1e-5)
