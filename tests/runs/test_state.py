"""A checkpoint holds whatever a user's agent changes, however the agent keeps it."""

import dataclasses
import json

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_agents_lite
from tests.agents.cases import CASES
from tests.support import Rig, configs, toy, train
from tf_agents_lite import UserError
from tf_agents_lite.agents.bdq.config import BDQConfig
from tf_agents_lite.interface.agent import Agent, Update
from tf_agents_lite.interface.policy import Decision, Policy
from tf_agents_lite.losses.td import chosen_values
from tf_agents_lite.networks.layers import mlp

SMALL = "--batch_size=4 --warmup_steps=4 --replay_capacity=99 --priority_alpha=0"
OWN = f"--algorithm=bdq {toy('Guess')} {SMALL}"


class GreedyPolicy(Policy):
    def __init__(self, spec, q):
        super().__init__(spec)
        self.q = q

    def act(self, agent, inputs, state, random, mode):
        action = {"action": tf.argmax(self.q(inputs["observation"]), -1)}
        return Decision(action, state, action)


class Baseline(tf.Module):
    def __init__(self):
        self.mean = tf.Variable(0.0, trainable=False)

    def __call__(self, reward):
        return self.mean.assign(0.9 * self.mean + 0.1 * tf.reduce_mean(reward))


class KerasAgent(Agent):
    def __init__(self, config, spec, networks):
        super().__init__(config, spec)
        self.q, self.optimizer = mlp([1], [4], 2), keras.optimizers.Adam(0.01)
        self.baseline, self._private = Baseline(), Baseline()
        self.policy = GreedyPolicy(spec, self.q)

    def update(self, batch, random):
        rows = batch["agent"]
        target = rows.reward + self.baseline(rows.reward) + self._private(1 - rows.reward)
        with tf.GradientTape() as tape:
            q = chosen_values(self.q(rows.observation["observation"]), rows.action)
            loss = tf.reduce_mean(tf.square(q - target))
        self.optimizer.apply(tape.gradient(loss, self.q.weights), self.q.weights)
        return Update({"loss": loss})

    def state(self):
        """By hand, so that a variable which checkpoints miss is still compared."""
        held = *self.q.weights, *self.optimizer.variables, self.baseline.mean, self._private.mean
        return [variable.numpy() for variable in held]


class ForgetfulAgent(KerasAgent):
    def __init__(self, config, spec, networks):
        super().__init__(config, spec, networks)
        hidden = tf.Variable(0.0, name="in_a_closure")
        self.baseline = lambda reward: hidden.assign_add(1.0)


def train_agent(agent_class, root, *flags):
    run, config = configs(OWN, *flags, f"--root_dir={root}")
    own = type("OwnConfig", (BDQConfig,), {"agent_class": f"{__name__}:{agent_class.__name__}"})
    return tf_agents_lite.train(run, own(**dataclasses.asdict(config)))


@pytest.mark.first_tier("graph")
@pytest.mark.parametrize("mode", ["eager", "graph", "xla"])
def test_a_keras_optimizer_and_a_module_resume(tmp_path, mode):
    flags = f"--compile={mode} --num_env_steps=20"
    whole = train_agent(KerasAgent, tmp_path / "whole", flags).agent
    train_agent(KerasAgent, tmp_path / "parts", flags, "--num_env_steps=12")
    resumed = train_agent(KerasAgent, tmp_path / "parts", flags).agent
    assert int(resumed.optimizer.iterations) == int(resumed.train_steps) == 17
    np.testing.assert_equal(resumed.state(), whole.state())


def test_a_format_1_run_resumes_with_a_warning_about_what_it_lacks(tmp_path, capsys):
    train_agent(KerasAgent, tmp_path, "--num_env_steps=12")
    (checkpoint,) = tmp_path.glob("checkpoints/*")
    state = json.loads((checkpoint / "state.json").read_text()) | {"format_version": 1}
    (checkpoint / "state.json").write_text(json.dumps(state))
    with np.load(checkpoint / "agent.npz") as saved:
        older = {name: saved[name] for name in saved if name.startswith(("policy/", "train_steps"))}
    np.savez(checkpoint / "agent.npz", **older)
    resumed = train_agent(KerasAgent, tmp_path, "--num_env_steps=20").agent
    assert "is in format 1, which did not store" in capsys.readouterr().err
    assert (int(resumed.train_steps), int(resumed.optimizer.iterations)) == (17, 8)


@pytest.mark.parametrize("mode", ["eager", "xla"])
def test_a_variable_that_no_checkpoint_would_reach_is_an_error_at_the_start(tmp_path, mode):
    with pytest.raises(UserError, match=r"in_a_closure.*no attribute of ForgetfulAgent"):
        train_agent(ForgetfulAgent, tmp_path / "run", f"--compile={mode} --warmup_steps=9999")
    assert not (tmp_path / "run").exists()


def test_a_mixed_precision_policy_is_refused_by_name(tmp_path):
    keras.config.set_dtype_policy("mixed_float16")
    try:
        with pytest.raises(UserError, match="dtype policy is mixed_float16"):
            train(tmp_path, OWN)
    finally:
        keras.config.set_dtype_policy("float32")


def test_a_model_may_mix_precisions_within_if_it_gives_float32():
    def torso(last):
        inner = keras.layers.Dense(4, dtype="mixed_bfloat16")
        return keras.Sequential([keras.Input((1,)), inner, keras.layers.Dense(4, dtype=last)])

    with pytest.raises(UserError, match="gives bfloat16, as under a mixed-precision policy"):
        Rig(CASES["appo"], networks={"torso": torso("mixed_bfloat16")})
    before = (model := torso("float32")).get_weights()
    Rig(CASES["appo"], networks={"torso": model}).learn(updates=1)
    assert not np.array_equal(model.get_weights()[0], before[0])
