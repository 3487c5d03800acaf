"""A run of format 2 goes on as it was, where today's release reads its environment otherwise."""

import json
import shutil
from pathlib import Path

import pytest

import tf_agents_lite as tfal
from tests import own_code
from tests.release.store_runs import SHARED
from tests.support import metrics_of, train
from tf_agents_lite import UserError
from tf_agents_lite.interface.variables import read_arrays

MIGRATED = Path(__file__).with_name("migrated")


@pytest.fixture
def root(request, tmp_path):
    return shutil.copytree(MIGRATED / request.param, tmp_path / "run")


def stored(*names):
    return pytest.mark.parametrize("root", names, indirect=True)


def resumed(root, steps=96):
    return train(root, f"--flagfile={root}/flags.cfg --num_env_steps={steps}")


@pytest.mark.first_tier("stacked_frames")
@stored("stacked_frames", "one_bound", "own_networks")
def test_it_acts_as_it_did_and_trains_on(root, tmp_path):
    summary = json.loads((root / "summary.json").read_text())
    for path in (root, root / "saved_model/1", tfal.export(root)):
        score = tfal.evaluate(path, episodes=2)["return_mean"]
        assert score == pytest.approx(summary["eval"]["return_mean"], rel=1e-4)
    shapes = {name: x.shape for name, x in read_arrays(tfal.load(root)).items()}
    new = train(tmp_path / "new", f"--flagfile={root}/flags.cfg --init_from={root}")
    for agent in (resumed(root).agent, resumed(root, 144).agent, tfal.load(root), new.agent):
        assert agent.spec.early and {k: x.shape for k, x in read_arrays(agent).items()} == shapes


@pytest.mark.first_tier("mask_method")
@stored("mask_method", "mask_parts")
def test_a_mask_that_it_ignored_now_holds(root):
    rows = metrics_of(root)
    assert rows[0]["train/return_mean"] > 0 == tfal.evaluate(root, episodes=9)["return_mean"]
    result = resumed(root)
    assert not any(row.get("train/return_mean") for row in metrics_of(root)[len(rows) :])
    assert tfal.evaluate(result.saved_model, episodes=9)["return_mean"] == 0
    assert resumed(root, 144).summary["eval"]["return_mean"] == 0


@stored("default_impala")
def test_it_keeps_the_defaults_that_it_began_with(root):
    flags = "--algorithm=impala --env=CartPole-v1 --unroll_length=1"
    for steps in (96, 128):
        config = train(root, SHARED.replace("--num_envs=2", flags), f"--num_env_steps={steps}")
        assert (config.agent.config.num_envs, config.agent.config.learning_rate) == (32, 5e-4)


@stored("own_networks")
def test_its_weights_do_not_go_into_another_network(root):
    with pytest.raises(UserError, match="belong to another network"):
        tfal.export(root, networks={"actor": lambda: own_code.actor(activation="sigmoid")})
