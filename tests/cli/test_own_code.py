"""A user's algorithm and networks are like built-in ones, and are never taken for them."""

import dataclasses
import functools
import json

import numpy as np
import pytest

import tf_agents_lite as tfal
from tests import own_code
from tests.runs.test_folder_is_the_truth import PLAIN
from tests.support import QUICK, Rig, configs, metrics_of, run, toy, train
from tf_agents_lite import UserError
from tf_agents_lite.reports.report import build_report

OWN = "--imports=tests.own_code --algorithm=scaled_ddpg --networks=tests.own_code:NETWORKS"


@pytest.mark.slow
def test_the_run_remembers_both_flags(tmp_path):
    assert "--loss_value" in run("train", OWN, "--help").stdout
    train(tmp_path, PLAIN, OWN, "--loss_value=5")
    assert metrics_of(tmp_path)[0]["train/critic_loss"] == 5
    again = "--algorithm=scaled_ddpg --loss_value=5 --num_env_steps=24"
    for binary, flags in (("train", f"{QUICK} {PLAIN} {again}"), ("evaluate", "--episodes=1")):
        done = run(binary, flags, f"--root_dir={tmp_path}")
        assert (done.returncode, done.stderr) == (0, "")
    assert tfal.export(tmp_path).name == "3"
    assert tfal.load(tmp_path).models()["actor"].layers[0].units == 3


def test_a_subclass_without_a_name_never_reads_back_as_the_stock_one(tmp_path):
    settings, stock = configs(PLAIN, f"--root_dir={tmp_path}")
    tfal.train(settings, own_code.NamelessConfig(**dataclasses.asdict(stock)))
    assert type(tfal.load(tmp_path)) is own_code.ScaledDDPG
    with pytest.raises(UserError, match="is NamelessConfig, so it cannot resume with the built-in"):
        train(tmp_path, PLAIN, "--num_env_steps=24")


@pytest.mark.slow
def test_other_networks_are_other_entries(tmp_path):
    for seed, form in enumerate([(3, "elu"), (3, "elu"), (9, "elu"), (3, "tanh")]):
        networks = {"actor": functools.partial(own_code.actor, *form)}
        train(tmp_path / str(seed), PLAIN, f"--seed={seed} --name=mine", networks=networks)
    seeds = [[run.seed for run in result.runs] for result in build_report([tmp_path]).results]
    assert sorted(seeds) == [[0, 1], [2], [3]]


@pytest.mark.slow
def test_other_code_is_another_entry_and_a_comment_is_not(tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(tmp_path)
    for seed, code in enumerate(["X = 1", "X  =  1  # The same.", "X = 2"]):
        (tmp_path / "edited.py").write_text(code)
        train(tmp_path / str(seed), PLAIN, f"--seed={seed} --imports=edited")
    seeds = [[run.seed for run in result.runs] for result in build_report([tmp_path]).results]
    assert sorted(seeds) == [[0, 1], [2]]
    train(tmp_path / "0", PLAIN, "--num_env_steps=24")
    assert "resumes with other code" in capsys.readouterr().err


def test_pretrained_weights_reach_every_agent():
    given = own_code.actor()
    rig = Rig(
        toy("Pair", each="Guess", continuous=True), "--hidden_sizes=4", networks={"actor": given}
    )
    first, second = (rig.agent.models(name)["actor"] for name in rig.env.spec.names)
    assert first is given and second is not given
    np.testing.assert_equal(second.get_weights(), given.get_weights())


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--imports=my_code.py", "write a module as `import` does"),
        ("--imports=no_such_code", "there is no module 'no_such_code'"),
        ("--networks=tests.own_code", "write it as module:name"),
        ("--networks=tests.own_code:actor", "must be a dict"),
        ("--networks=os:environ", "part of Python itself"),
        ("--algorithm=unheard_of", "needs --imports"),
    ],
)
def test_refusals(tmp_path, flags, said):
    with pytest.raises(UserError, match=said):
        train(tmp_path, PLAIN, flags)


@pytest.mark.slow
def test_remote_actors_get_the_code_the_networks_and_the_wrappers(tmp_path):
    limit = json.dumps([{"gymnasium.wrappers:TimeLimit": {"max_episode_steps": 1}}]).replace(
        " ", ""
    )
    flags = QUICK, PLAIN, OWN, f"--wrappers={limit} --num_actors=1 --root_dir={tmp_path}"
    assert run("train", *flags).returncode == 0
    row = metrics_of(tmp_path)[0]
    assert (row["train/critic_loss"], row["train/episode_length"]) == (3, 1)
