import json

import keras
import numpy as np
import onnxruntime
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from tensorflow.python.eager import context

import tf_agents_lite
from tests.agents.cases import CASES
from tests.support import corner, metrics_of, train
from tf_agents_lite import UserError
from tf_agents_lite.serving import saved_model

OTHER_ACTIVATIONS = (
    "celu elu exponential glu hard_shrink hard_sigmoid hard_silu hard_tanh leaky_relu log_sigmoid "
    "log_softmax mish relu relu6 selu sigmoid silu soft_shrink softmax softplus softsign "
    "sparse_plus squareplus tanh tanh_shrink"
)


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


@pytest.mark.first_tier("float64")
@pytest.mark.parametrize("dtype", ["float64", "float16", "int32"])
def test_an_action_of_any_type_converts(tmp_path, dtype):
    env = corner("Dial", low=0, high=3 if dtype == "int32" else 0.1, dtype=dtype)
    train(tmp_path, env, "--algorithm=ppo --unroll_length=8 --num_env_steps=8")
    export = tf_agents_lite.export(tmp_path, tflite=True, onnx=True)
    served = Interpreter(str(export / "model.tflite")).get_signature_runner()
    action = served(observation=np.float32([[1]]))["action"]
    assert action.dtype == dtype and 0 <= action <= 3


@pytest.mark.first_tier("gelu")
@pytest.mark.parametrize("activations", ["gelu", OTHER_ACTIVATIONS], ids=["gelu", "others"])
def test_keras_s_activations_convert(tmp_path, activations):
    def torso():
        seen = keras.Input((1,))
        each = [keras.layers.Dense(2, name)(seen) for name in activations.split()]
        return keras.Model(seen, keras.layers.Concatenate()([seen, *each]))

    result = train(tmp_path, CASES["appo"], "--num_env_steps=32", networks={"torso": torso})
    export = tf_agents_lite.export(tmp_path, tflite=True, onnx=True, networks={"torso": torso})
    seen = np.float32([[-2], [0.5]])
    served = onnxruntime.InferenceSession(export / "model.onnx")
    live = result.agent.policy.ask("agent", {"observation": seen}).extras["probabilities"]
    np.testing.assert_allclose(served.run(["probabilities"], {"observation": seen})[0], live, 1e-5)


def test_the_check_runs_on_the_cpu_where_a_gpu_would_round(result, tmp_path, monkeypatch):
    matmul = keras.ops.matmul

    def rounded(a, b):
        on_cpu = not tf.executing_eagerly() or "CPU" in context.context().device_name
        return matmul(a, b) * (1 if on_cpu else 1.01)

    monkeypatch.setattr(keras.src.ops, "matmul", rounded)
    torso, seen = result.agent.models()["torso"], tf.ones([1, 1])
    with tf.device("CPU"):
        exact = torso(seen)
    assert not np.allclose(torso(seen), exact)
    assert tf_agents_lite.export(result.root_dir, tmp_path).name == "1"


def test_a_batching_server_can_do_without_initial_state(tmp_path):
    export = train(tmp_path, CASES["ppo"], "--num_env_steps=32").saved_model
    about = json.loads((export / "assets.extra/policy.json").read_text())
    del about["signatures"]["initial_state"]
    for signature in about["signatures"].values():
        tensors = [*signature["inputs"].values(), *signature["outputs"].values()]
        assert {tensor["shape"][0] for tensor in tensors} == {None}
    first = tf.saved_model.load(str(export)).signatures["initial_state"](batch_size=tf.constant(3))
    sizes = about["agents"]["agent"]["state_sizes"]
    zeros = {f"state_{name}": np.zeros((3, size)) for name, size in sizes.items()}
    np.testing.assert_equal({name: x.numpy() for name, x in first.items()}, zeros)
