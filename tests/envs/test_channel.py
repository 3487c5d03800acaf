import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from sklearn.datasets import load_digits

import tf_agents_lite
from tests.support import Rig, toy, train
from tf_agents_lite import UserError

COMM = "--algorithm=comm_impala --hidden_sizes=8 --num_envs=8 --unroll_length=6 --channel_size=4"


@pytest.mark.first_tier("*TeamGuess*")
@pytest.mark.parametrize(
    "env",
    [
        toy("TeamGuess", length=3),
        '--env=mpe/simple_push --env_kwargs={"max_cycles":3}',
        '--env=mpe2.simple_push_v3:parallel_env --env_kwargs={"max_cycles":3}',
    ],
)
def test_each_agent_hears_the_others_last_message_and_silence_at_first(env):
    rig = Rig(COMM, env)
    steps, names = rig.collect(), rig.env.spec.names
    for speaker, listener in (names, names[::-1]):
        said, heard = (
            steps.extras[speaker]["action"][..., -1],
            steps.observation[listener]["messages"],
        )
        assert (heard[[0, 3]] == -1).all() and len(np.unique(said)) == 4
        np.testing.assert_array_equal(heard[[1, 2, 4, 5], :, 0], said[[0, 1, 3, 4]])
    assert {f"listening_distance/{name}" for name in names} <= rig.learn(
        1
    ).learner.drain_metrics().keys()


def test_the_biases_need_a_channel():
    with pytest.raises(UserError, match="Add one with --channel_size"):
        Rig(COMM, toy("TeamGuess"), "--channel_size=0")


@pytest.mark.slow
def test_agents_that_communicate_lose_it_when_the_channel_fails(tmp_path):
    flags = "--num_env_steps=200000 --schedule_steps=200000 --learning_rate=0.01 --num_envs=128"
    result = train(
        tmp_path,
        "--preset=comm_impala_digit_sum",
        flags,
        "--final_eval_episodes=1000 --eval_period_steps=0",
    )
    score = result.summary["eval"]
    assert score["return_mean"] > 0.3 and score["sensitivity"]["listener"] > 0.3
    assert max(score["return_channel_cut"], score["return_channel_scrambled"]) < 0.14
    assert score["mean_message_entropy"]["speaker"] > score["message_entropy"]["speaker"] + 1

    served = tf.saved_model.load(str(result.saved_model)).signatures
    digits, others = np.mgrid[:10, :10].reshape(2, -1)
    said = served["speaker"](observation=tf.constant(digits))["message"]
    answers = served["listener"](
        observation=tf.constant(others), messages=tf.cast(said[:, None], tf.int32)
    )
    assert np.mean(answers["action"] == digits + others) == pytest.approx(
        score["return_mean"], abs=0.06
    )

    tf_agents_lite.evaluate(result.saved_model, episodes=10, message_plot=tmp_path / "messages.png")
    assert Image.open(tmp_path / "messages.png").size == (550, 360)


def test_digits_as_images_from_a_file(tmp_path):
    digits = load_digits()
    np.savez(tmp_path / "digits.npz", x_train=np.uint8(15 * digits.images), y_train=digits.target)
    flags = f'{COMM} --network=dense --env=comm/digit_sum --env_kwargs={{"images":"{tmp_path}/%s"}}'
    seen = Rig(flags % "digits.npz").learn(1).collect().observation["speaker"]["observation"]
    assert (
        seen.shape == (6, 8, 8, 8)
        and (np.uint8(15 * digits.images) == seen[0, 0]).all((1, 2)).any()
    )
    np.savez(tmp_path / "floats.npz", x_train=digits.images, y_train=digits.target)
    for name, said in (("floats.npz", "must be uint8"), ("absent.npz", "No such file")):
        with pytest.raises(UserError, match=said):
            Rig(flags % name)
