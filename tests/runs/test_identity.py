"""A result is what its label says: one identity decides resuming, loading, skipping and pooling."""

import dataclasses
import functools
import importlib
import json
import sys

import keras
import numpy as np
import pytest

import tf_agents_lite as tfal
from tests.contract_envs import Lock
from tests.faulty_envs import Plain
from tests.reports.synthetic import write_run
from tests.runs.test_folder_is_the_truth import PLAIN, contents
from tests.support import configs, learn, train
from tf_agents_lite import UserError
from tf_agents_lite.reports.inputs.suites import Entry
from tf_agents_lite.reports.report import build_report
from tf_agents_lite.reports.scores.records import record
from tf_agents_lite.reproduce.plan import plan_jobs
from tf_agents_lite.runs import identity
from tf_agents_lite.settings.flagfile import read_arguments

LAYERS = """
import keras

def actor():
    hidden = keras.layers.Dense(4, "tanh")
    return keras.Sequential([keras.Input((1,)), hidden, keras.layers.Dense(1)])

NETWORKS = {"actor": actor}
"""
SUBCLASS = """
import keras

class Actor(keras.Model):
    def __init__(self):
        super().__init__()
        self.hidden, self.last = keras.layers.Dense(4), keras.layers.Dense(1)

    def call(self, x):
        return self.last(keras.ops.tanh(self.hidden(x)))

NETWORKS = {"actor": Actor}
"""
POLICY = """
import dataclasses
import tensorflow as tf
import tf_agents_lite as tfal
from tf_agents_lite.agents.ddpg.ddpg import DDPG

class Mine(DDPG):
    def __init__(self, *parts):
        super().__init__(*parts)
        self.policy.squash = lambda output, random: tf.tanh(output)

class MineConfig(tfal.DDPGConfig):
    algorithm, agent_class = "edited_policy", Mine
"""
TASK = """
from tests.faulty_envs import Plain
from rules import PAY

class Task(Plain):
    def __init__(self):
        super().__init__(legs={"pay": PAY})
"""
NOTEBOOK = """
from tests.faulty_envs import Plain
PAY, made, log, counts = 1, 0, [], {"made": 0}

class Logged(Plain):
    copies = 0

    def __init__(self):
        global made
        made, Logged.copies = made + 1, Logged.copies + 1
        log.append(made)
        counts["made"] += 1
        super().__init__(legs={"pay": PAY})
"""


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Writes a module of the user's, and forgets them all, as a new process would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for path in tmp_path.glob("*.py"):
            sys.modules.pop(path.stem, None)
        importlib.invalidate_caches()

    yield lambda name, code: ((tmp_path / f"{name}.py").write_text(code), forget())
    forget()


def seeds(root):
    return sorted([run.seed for run in x.runs] for x in build_report([root]).results)


def parts(**changes):
    run, config = configs(PLAIN)
    return identity.of_command(dataclasses.replace(run, **changes), config)


@pytest.mark.first_tier("subclass")
@pytest.mark.parametrize("code", [LAYERS, SUBCLASS], ids=["layers", "subclass"])
def test_weights_never_go_into_an_edited_network(tmp_path, module, code):
    module("nets", code)
    flags = PLAIN, "--networks=nets:NETWORKS --eval_period_steps=10 --eval_episodes=1"
    root = train(tmp_path / "run", *flags).root_dir
    before = contents(root)
    module("nets", code.replace("tanh", "sigmoid"))
    for use in (
        tfal.load,
        tfal.evaluate,
        tfal.export,
        functools.partial(tfal.export, best=True),
        lambda root: train(root, *flags),
        lambda root: train(root, *flags, "--final_eval_episodes=3"),
        lambda root: train(root, *flags, "--num_env_steps=24"),
    ):
        with pytest.raises(UserError, match="belong to another network: the actor network"):
            use(root)
    assert contents(root) == before
    module("nets", f"{code}\nUNUSED = 1\n")
    assert tfal.export(root).name == "2"


@pytest.mark.slow
def test_nor_into_an_edited_policy_unless_it_trains_on(tmp_path, module):
    module("mine", POLICY)
    flags = PLAIN, "--imports=mine --algorithm=edited_policy"
    root = train(tmp_path / "run", *flags).root_dir
    module("mine", POLICY.replace("tanh", "sigmoid"))
    with pytest.raises(UserError, match="the policy of agent 'agent'"):
        tfal.export(root)
    train(root, *flags, "--num_env_steps=24")
    assert tfal.export(root).name == "3"


def test_an_edited_environment_is_another_run(tmp_path, module):
    flags = PLAIN, "--env=task:Task --name=mine"
    module("task", TASK)
    for seed, rules in enumerate(["PAY = 1", "PAY = 1  # The same.", "PAY = 2"]):
        module("rules", rules)
        train(tmp_path / f"runs/mine/seed_{seed}", *flags, f"--seed={seed}")
    assert seeds(tmp_path) == [[0, 1], [2]]
    for again in ("", "--final_eval_episodes=3"):
        with pytest.raises(UserError, match="finished run with other environment code"):
            train(tmp_path / "runs/mine/seed_0", *flags, again)
    with pytest.raises(UserError, match="finished run with other environment code"):
        plan_jobs([Entry("mine")], read_arguments(" ".join(flags).split()), tmp_path / "runs")
    train(tmp_path / "runs/mine/seed_1", *flags, "--seed=1 --num_env_steps=24")
    train(tmp_path / "runs/mine/seed_2", *flags, "--seed=2 --num_env_steps=24")
    assert seeds(tmp_path) == [[0], [1], [2]]


def closure(pay, seed=0):
    return lambda: Plain(legs={"pay": pay}, token=seed)


@pytest.mark.parametrize(
    "given",
    [
        lambda pay: functools.partial(Plain, None, pay),
        lambda pay: functools.partial(Plain, legs={"pay": np.array([pay])}),
        closure,
        lambda pay: lambda at=pay: Plain(at=at),
        lambda pay: Plain(at=pay),
    ],
    ids=["positional", "keyword", "closure", "default", "object"],
)
def test_an_environment_from_python_is_known_by_its_arguments(given):
    assert parts(env=given(1)) == parts(env=given(1)) != parts(env=given(2))


def test_neither_a_seed_nor_an_objects_use_makes_another_environment():
    assert parts(env=closure(1, seed=1)) == parts(env=closure(1, seed=2))
    before = parts(env=(used := Lock(free=3)))
    used.reset(seed=0)
    used.step(0)
    assert used.free == 2 and parts(env=used) == before != parts(env=Lock(where="list"))


def test_what_a_notebooks_environment_counts_is_no_part_of_it_but_its_globals_are():
    notebook = {"__name__": "__main__"}
    exec(NOTEBOOK, notebook)
    before = parts(env=notebook["Logged"])
    notebook["Logged"]()
    assert parts(env=notebook["Logged"]) == before
    notebook["PAY"] = 2
    assert identity.differing_names([parts(env=notebook["Logged"]), before]) == ["env_code"]


def test_another_partial_does_not_get_the_old_score(tmp_path):
    run, config = configs(PLAIN, f"--root_dir={tmp_path}")
    tfal.train(dataclasses.replace(run, env=functools.partial(Plain, legs={"pay": 1})), config)
    other = dataclasses.replace(run, env=functools.partial(Plain, legs={"pay": 2}))
    for steps in (20, 24):
        with pytest.raises(UserError, match="started with other environment arguments"):
            tfal.train(dataclasses.replace(other, num_env_steps=steps), config)


@pytest.mark.parametrize(("key", "differs"), [("level", True), ("token", False)])
def test_a_variable_counts_unless_it_is_a_secret(monkeypatch, key, differs):
    found = []
    for value in ("easy", "hard"):
        monkeypatch.setenv("GIVEN", value)
        found.append(parts(env_kwargs={key: "${env:GIVEN}"}))
    assert (found[0] != found[1]) == differs


def test_a_subclassed_model_from_python_is_known_by_its_code(tmp_path):
    def first():
        return keras.Sequential([keras.layers.Dense(1), keras.layers.Lambda(lambda x: x)])

    def second():
        return keras.Sequential([keras.layers.Dense(1), keras.layers.Lambda(lambda x: -x)])

    for seed, actor in enumerate([first, first, second]):
        run, config = configs(PLAIN, f"--seed={seed} --root_dir={tmp_path / str(seed)}")
        tfal.Trainer(run, config, {"actor": actor}).close()
    assert seeds(tmp_path) == [[0, 1], [2]]


@pytest.mark.parametrize(
    ("flag", "values"),
    [
        ("env_kwargs", ['{"level_key": "easy"}', '{"level_key": "hard"}']),
        ("overlap_updates", ["true", "false"]),
        ("delivery_steps", ["5", "50"]),
    ],
)
def test_runs_are_compared_exactly_and_shown_masked(tmp_path, flag, values):
    for seed in range(4):
        write_run(tmp_path / str(seed), seed=seed, **{flag: values[seed // 2]})
    report = build_report([tmp_path])
    assert seeds(tmp_path) == [[0, 1], [2, 3]]
    assert len({result.label for result in report.results}) == 2 and "easy" not in repr(report)
    assert len(report.tasks) == 1 + (flag == "env_kwargs")


@pytest.mark.parametrize("kwargs", [{"level_key": "{}"}, {"level": "/data/{}/map.json"}])
def test_a_record_joins_no_seed_that_it_cannot_compare(tmp_path, kwargs):
    def record_seed(seed, level):
        given = json.dumps(kwargs).replace("{}", level)
        root = write_run(tmp_path / level, seed=seed, env_kwargs=given)
        return record(build_report([root]).results, tmp_path / "results")

    record_seed(0, "easy")
    with pytest.raises(UserError, match="Record all the seeds together"):
        record_seed(1, "hard")


def test_a_run_that_changed_on_the_way_is_like_neither(tmp_path):
    for seed, halves in enumerate(
        [("", ""), ("", "--overlap_updates"), ("--overlap_updates",) * 2]
    ):
        for half, steps in zip(halves, (10, 20), strict=True):
            learn(tmp_path / str(seed), PLAIN, half, f"--seed={seed} --num_env_steps={steps}")
    assert seeds(tmp_path) == [[0], [1], [2]]


def test_reproduce_refuses_to_go_on_at_a_learning_rate_of_0(tmp_path):
    flags = "--preset=ppo_cartpole --final_eval_episodes=1 --num_env_steps=256"
    train(tmp_path / "ppo_cartpole/seed_0", flags)
    with pytest.raises(UserError, match="Give --schedule_steps=99840"):
        plan_jobs([Entry("ppo_cartpole", "ppo_cartpole")], [], tmp_path)
