import numpy as np
import pytest
import tensorflow as tf

import tf_agents_lite
from tests.agents.cases import CASES
from tests.support import metrics_of, train
from tf_agents_lite import UserError
from tf_agents_lite.serving import saved_model


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    flags = "--num_env_steps=128 --eval_period_steps=32 --eval_episodes=50 --learning_rate=0.3"
    return train(tmp_path_factory.mktemp("run"), CASES["impala"], flags, "--policy_lag=0")


def test_an_interrupted_export_leaves_no_folder(result, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(saved_model, "probe_inputs", interrupt)
    with pytest.raises(KeyboardInterrupt):
        tf_agents_lite.export(result.root_dir, tmp_path)
    assert not list(tmp_path.iterdir())


def test_an_export_that_differs_from_the_live_policy_is_not_kept(result, tmp_path, monkeypatch):
    load = tf.saved_model.load

    def load_damaged(path):
        model = load(path)
        for weight in model.weights:
            weight.assign(tf.zeros_like(weight))
        return model

    monkeypatch.setattr(tf.saved_model, "load", load_damaged)
    with pytest.raises(UserError, match="than the trained policy"):
        tf_agents_lite.export(result.root_dir, tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_run_and_its_export_score_as_the_summary_says(result):
    for path in (result.root_dir, result.saved_model):
        assert tf_agents_lite.evaluate(path, episodes=10) == result.summary["eval"]


def test_the_best_policy_is_kept_apart(result, tmp_path):
    rows = [row for row in metrics_of(result.root_dir) if "eval/return_mean" in row]
    best = max(rows, key=lambda row: row["eval/return_mean"])["env_steps"]
    export = tf_agents_lite.export(result.root_dir, tmp_path, best=True)
    assert f'"env_steps": {best},' in (export / "assets.extra/policy.json").read_text()


def test_sampling_follows_the_probabilities(tmp_path):
    result = train(tmp_path, CASES["impala"], "--num_env_steps=64 --policy_lag=0")
    sample = tf.saved_model.load(str(result.saved_model)).signatures["sample"]
    drawn = sample(observation=tf.ones([4000, 1]), seed=tf.range(4000, dtype=tf.int64))
    assert np.mean(drawn["action"]) == pytest.approx(float(drawn["probabilities"][0, 1]), abs=0.03)
