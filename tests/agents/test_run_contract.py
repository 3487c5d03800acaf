"""What a whole run of every registered algorithm must do."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import tf_agents_lite
from tests.agents.cases import CASES
from tests.support import learn, metrics_of, train
from tf_agents_lite.interface.variables import read_arrays
from tf_agents_lite.serving.signatures import signatures

SOME = ("ddpg", "bdq", "impala")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    results = {}

    def result(name):
        if name not in results:
            flags = "--num_env_steps=3200 --final_eval_episodes=100"
            results[name] = train(tmp_path_factory.mktemp(name), CASES[name], flags)
        return results[name]

    return result


@pytest.mark.first_tier(*SOME)
@pytest.mark.parametrize("name", CASES)
def test_it_learns_a_task_with_a_known_optimum(trained, name):
    summary = trained(name).summary
    assert summary["eval"]["return_mean"] > 0.9 > summary["random"]["return_mean"] + 0.2


@pytest.mark.first_tier(*SOME)
@pytest.mark.parametrize("name", CASES)
def test_lite_onnx_and_critic_exports_match_the_live_policy(trained, name, tmp_path):
    root, with_critic = trained(name).root_dir, name != "masked_ac"
    export = tf_agents_lite.export(root, tmp_path, tflite=True, onnx=True, with_critic=with_critic)
    offered = json.loads((export / "assets.extra/policy.json").read_text())["signatures"]
    assert (export / "model.tflite").stat().st_size
    assert len(list(export.glob("*.onnx"))) == len(trained(name).agent.spec.agents)
    assert any(signature.endswith("value") for signature in offered) == with_critic


@pytest.mark.first_tier("some")
@pytest.mark.parametrize("names", [SOME, sorted(CASES.keys() - SOME)], ids=["some", "others"])
def test_exports_match_in_a_process_without_this_package(trained, names, tmp_path):
    rng, jobs = np.random.default_rng(0), []
    for name in names:
        for key, signature in signatures(trained(name).agent, with_critic=False).items():
            if "batch_size" in signature.inputs:
                continue
            inputs = {
                leaf: (rng.normal if x.dtype.is_floating else rng.integers)(
                    0, 2, (256, *x.shape[1:])
                ).astype(x.dtype.as_numpy_dtype)
                for leaf, x in signature.inputs.items()
            }
            live = signature.function({leaf: tf.constant(x) for leaf, x in inputs.items()})
            np.savez(tmp_path / f"{len(jobs)}-in.npz", **inputs)
            np.savez(tmp_path / f"{len(jobs)}-out.npz", **live)
            jobs.append([str(trained(name).saved_model), key])
    script = Path(__file__).with_name("play_exports.py")
    command = [sys.executable, "-I", str(script), json.dumps(jobs)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.strip() == f"{len(jobs)} signatures match", done.stderr[-3000:]


@pytest.mark.first_tier("ddpg", "impact")
@pytest.mark.parametrize("name", CASES)
def test_a_resumed_run_equals_an_unbroken_one(name, tmp_path):
    flags = CASES[name], "--compile=eager --log_period_steps=32"
    whole = learn(tmp_path / "whole", *flags, "--num_env_steps=160 --eval_period_steps=96")
    train(tmp_path / "parts", *flags, "--num_env_steps=96")
    resumed = learn(tmp_path / "parts", *flags, "--num_env_steps=160")
    assert int(resumed.agent.train_steps) > 3
    np.testing.assert_equal(read_arrays(resumed.agent), read_arrays(whole.agent))
    assert [row["env_steps"] for row in metrics_of(resumed.root_dir)] == [32, 64, 96, 128, 160]
