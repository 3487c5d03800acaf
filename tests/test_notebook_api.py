"""Training in steps, callbacks, acting, and results, as a notebook uses them."""

import dataclasses

import keras
import nbclient
import nbformat
import numpy as np
import pytest

import tf_agents_lite as tfal
from tests.agents.cases import CASES
from tests.faulty_envs import Plain
from tests.reports.synthetic import write_seeds
from tests.runs.test_folder_is_the_truth import PLAIN
from tests.support import CHECKOUT, Rig, configs, toy, train
from tests.toy_envs import Strict
from tf_agents_lite import UserError
from tf_agents_lite.envs.pettingzoo_view import parallel_env
from tf_agents_lite.interface.variables import read_arrays


def setup(tmp_path, **changes):
    run, config = configs(PLAIN, f"--root_dir={tmp_path} --log_period_steps=4")
    return dataclasses.replace(run, **changes), config


def test_learning_in_steps_equals_learning_at_once(tmp_path):
    with tfal.Trainer(*setup(tmp_path / "steps")) as trainer:
        assert trainer.learn(12, finish=False).summary == {}
        result = trainer.learn(8)
    whole = train(tmp_path / "whole", PLAIN)
    np.testing.assert_equal(read_arrays(result.agent), read_arrays(whole.agent))
    assert result.summary["eval"] == whole.summary["eval"]
    with pytest.raises(UserError, match="closed"):
        trainer.learn(1)


def test_a_trainer_whose_folder_has_moved_on_refuses(tmp_path):
    stale = tfal.Trainer(*setup(tmp_path))
    tfal.Trainer(*setup(tmp_path)).learn(4, finish=False)
    with pytest.raises(UserError, match="Another program or Trainer has changed"):
        stale.learn(4)


def test_callbacks_hear_everything_and_can_stop(tmp_path):
    heard = []

    def listen(event):
        heard.append((event.kind, event.env_steps))
        if event.kind == "evaluation" and "return_mean" in event.values:
            event.stop()

    result = tfal.train(*setup(tmp_path, eval_period_steps=8), callbacks=[listen])
    assert heard == [("log", 4), ("log", 8), ("evaluation", 8), ("checkpoint", 8)]
    assert result.summary["env_steps"] == 8 and result.saved_model.is_dir()


@pytest.mark.parametrize("given", [lambda: Plain(), Plain()], ids=["function", "object"])
def test_the_environment_may_come_from_python(tmp_path, given):
    result = tfal.train(*setup(tmp_path, env=given))
    assert tfal.evaluate(tmp_path, episodes=10, env=given) == result.summary["eval"]
    assert tfal.export(tmp_path).name == "2"
    with pytest.raises(UserError, match="came from Python"):
        tfal.evaluate(tmp_path)


def test_one_object_is_not_many_copies(tmp_path):
    run, config = setup(tmp_path, env=Plain())
    with pytest.raises(UserError, match="pass a function"):
        tfal.train(run, dataclasses.replace(config, num_envs=2))


@pytest.mark.first_tier("ddpg*", "impala*", "maddpg*")
@pytest.mark.parametrize("name", CASES)
def test_every_algorithm_acts_and_shows_its_models_and_values(name):
    agent = Rig(CASES[name], "--nocritic_sees_hidden" * (name == "masked_ac")).agent
    own = {x.name: {key: leaf.sample() for key, leaf in x.observation.items()} for x in agent.spec}
    seen = {who: x["observation"] if len(x) == 1 else x for who, x in own.items()}
    team = len(seen) > 1
    actions, values = (ask(seen if team else seen["agent"]) for ask in (agent.act, agent.value))
    for spec in agent.spec:
        action, value = (x[spec.name] if team else x for x in (actions, values))
        leaves = action if isinstance(action, dict) else {"action": action}
        assert all(spec.action[key].contains(x) for key, x in leaves.items())
        assert isinstance(value, float) and np.isfinite(value)
        models = agent.models(spec.name)
        assert all(isinstance(model, keras.Layer) for model in models.values())
        assert {"actor", "torso", "q"} & models.keys() or name == "bilevel"


def test_act_carries_the_state_as_evaluation_does():
    flags = "--algorithm=impala --lstm_size=4 --lstm_feedback --hidden_sizes=4 --num_envs=1"
    agent = Rig(flags, toy("Strict", observation="nested", action="tuple")).agent
    env = Strict("nested", "tuple")
    seen = env.reset(seed=0)[0]
    first, second = agent.act(seen), agent.act(seen, reward=1.0)
    assert env.action_space.contains(first) and first[1] != second[1]
    agent.reset()
    assert agent.act(seen)[1] == first[1]
    with pytest.raises(UserError, match="also needs 'z'"):
        agent.act({"a": seen["a"]})


def test_act_takes_a_mask_from_info_and_plays_a_built_in_world():
    agent = Rig("--algorithm=ppo", toy("Strict", action="discrete", mask=[0, 0, 1])).agent
    assert agent.act(*Strict(action="discrete", mask=[0, 0, 1]).reset()) == 1
    env, agent = parallel_env("mpe/simple_reference"), Rig("--preset=maddpg_simple_reference").agent
    actions = agent.act(env.reset(seed=0)[0])
    assert all(env.action_space(name).contains(x) for name, x in actions.items()) and actions


def test_metrics_as_a_frame_and_a_plot(tmp_path):
    write_seeds(tmp_path / "a", "a", [-100, -200], rows=4)
    write_seeds(tmp_path / "b", "b", [-300], rows=4)
    frame = tfal.read_metrics(tmp_path / "a", tmp_path / "b")
    last = frame[frame.env_steps == 20_000].groupby("name")["eval/return_mean"].mean()
    assert len(frame) == 12 and last.to_dict() == {"a": -150, "b": -300}
    (axes,) = tfal.plot(tmp_path, series="eval/return_mean").axes
    assert axes.get_ylabel() == "Mean return"
    assert [line.get_ydata()[-1] for line in axes.lines[:2]] == [-150, -300]
    with pytest.raises(UserError, match="No run has logged eval/nothing"):
        tfal.plot(tmp_path, series="eval/nothing")


@pytest.mark.slow
def test_the_example_notebook_runs_in_a_real_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT))
    notebook = nbformat.read(CHECKOUT / "examples/notebook.ipynb", 4)
    nbclient.execute(notebook, cwd=str(tmp_path))
    shown = {
        kind for x in notebook.cells for out in x.get("outputs", ()) for kind in out.get("data", ())
    }
    assert {"image/png", "text/html"} <= shown
