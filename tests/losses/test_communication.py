import numpy as np
import pytest
import tensorflow as tf

from tf_agents_lite import CommImpalaConfig, ImpalaConfig, UserError
from tf_agents_lite.losses import communication

T, B, K, D = 6, 4, 3, 5


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def test_constant_codes_leave_only_guessing():
    loss = communication.cpc_loss(tf.ones([T, B, D]), tf.constant(normal(T, B, K, D)))
    assert float(loss) == pytest.approx((T - 1) * B * np.log(B))


def test_a_horizon_beyond_the_unroll_or_a_batch_of_one_is_refused():
    with pytest.raises(ValueError, match="horizon of 6"):
        communication.cpc_loss(tf.ones([T, B, D]), tf.ones([T, B, T, D]))
    with pytest.raises(ValueError, match="batch of two or more"):
        communication.cpc_loss(tf.ones([T, 1, D]), tf.ones([T, 1, K, D]))
    for config in (ImpalaConfig, CommImpalaConfig):
        with pytest.raises(UserError, match="reaches beyond the rollout"):
            config(cpc=True, cpc_horizon=20, unroll_length=20)
        with pytest.raises(UserError, match="negative samples"):
            config(cpc=True, cpc_horizon=2, num_envs=1)


def test_no_prediction_crosses_an_episodes_end():
    predictions, last = tf.Variable(normal(T, B, K, D)), np.zeros((T, B), bool)
    last[2, 0] = True
    with tf.GradientTape() as tape:
        loss = communication.cpc_loss(tf.constant(normal(T, B, D)), predictions, last=last)
    used = tape.gradient(loss, predictions).numpy().any(-1)
    assert used[:3, 0].tolist() == [[1, 1, 0], [1, 0, 0], [0, 0, 0]] and used[:3, 1].all()


@pytest.mark.parametrize(
    "loss",
    [
        lambda x, y, weight: communication.cpc_loss(x, tf.stack([y] * K, 2), weight),
        lambda x, y, weight: communication.signalling_loss(x, 1.0, 3.0, weight),
        communication.listening_losses,
    ],
)
def test_an_unroll_of_padding_adds_nothing(loss):
    x, y, weight = normal(T, B, D), normal(T, B, D, seed=1), np.ones((T, B), np.float32)
    weight[:, -1] = 0
    np.testing.assert_allclose(loss(x, y, weight), loss(x[:, :-1], y[:, :-1], None), 1e-5)


def test_a_message_that_is_never_sent_has_a_finite_gradient():
    logits = tf.Variable(np.float32([[[0, -1e20, 1e10]]]))
    with tf.GradientTape() as tape:
        loss = communication.signalling_loss(logits, 1.0, 3.0)[0]
    assert float(loss) == 3 and np.isfinite(tape.gradient(loss, logits)).all()
