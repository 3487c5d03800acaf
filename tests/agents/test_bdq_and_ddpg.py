import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.support import Rig, changed, toy
from tf_agents_lite.interface.policy import Mode
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.variables import read_arrays
from tf_agents_lite.networks.optimizers import Adam

REPLAY = "--batch_size=8 --warmup_steps=16 --replay_capacity=999 --hidden_sizes=8 --compile=eager"
BDQ = f"--algorithm=bdq --branch_sizes=4 --bins=7 {REPLAY} {toy('Strict', action='dict')}"
SEEN = tf.constant([[0.3, -0.7], [0.9, 0.2]])


def gradients(*flags):
    q = Rig(BDQ, *flags).agent.q["agent"]
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(tf.square(q(SEEN)[..., :2]))
    return tape.gradient(loss, [q.trunk.weights[0], q.branches[0].kernel])


@pytest.mark.parametrize(("flag", "streams"), [("--dueling", 5), ("--nodueling", 4)])
def test_only_the_trunks_gradient_is_scaled(flag, streams):
    (trunk, branch), plain = gradients(flag), gradients(flag, "--noscale_trunk_gradient")
    assert np.any(trunk)
    np.testing.assert_allclose(trunk * streams, plain[0], 1e-4, 1e-7)
    np.testing.assert_allclose(branch, plain[1], 1e-5)


def test_branches_have_their_own_sizes_and_the_dueling_mean_skips_padding():
    q = Rig(BDQ).agent.q["agent"]
    values, value = q(SEEN).numpy(), q.value(q.trunk(SEEN))[:, 0]
    assert values.shape == (2, 4, 7)
    for branch, size in enumerate((2, 5, 7, 7)):
        np.testing.assert_allclose(values[:, branch, :size].mean(1), value, atol=1e-6)


def test_each_branchs_tensor_is_clipped_on_its_own():
    rig = Rig(BDQ)
    layer = rig.agent.q["agent"].branches[0]
    adam = Adam([layer], 0.0, rig.config, 1.0, True, stacked=[layer])
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(layer.bias[:, 0, 0] * [0.5, 3, 100, 0])
    adam.minimize(tape, loss)
    np.testing.assert_allclose(10 * adam.mean.numpy()[-16::4], [0.5, 1, 1, 0], 1e-5)


def test_the_graph_does_not_grow_with_the_branches():
    def operations(action):
        q = Rig(BDQ, toy("Strict", action=action)).agent.q["agent"]
        return len(tf.function(lambda: q(SEEN)).get_concrete_function().graph.get_operations())

    assert operations("box") == operations("matrix")


def test_gaussian_exploration_acts_between_bins_and_stores_the_nearest():
    rig = Rig(BDQ, "--env=Pendulum-v1 --env_kwargs={} --bins=5 --noise_scale=0.4")
    inputs = {"observation": tf.zeros([500, 3])}
    decision = rig.policy.act("agent", inputs, {}, Random(0), Mode.EXPLORE)
    torque, stored = decision.action["action"].numpy(), decision.extras["action"].numpy()
    assert len(np.unique(torque)) > 200 and (np.abs(torque - (stored - 2)) <= 0.5).all()


def test_targets_skip_illegal_choices():
    rig = Rig(BDQ, toy("Strict", action="discrete", mask=[0, 1, 1]), "--gamma=1")
    rows, q = rig.batches(1)[0]["agent"], tf.tile([[[2.0, 1.0, 1.0]]], [8, 1, 1])
    targets = rig.agent.targets("agent", q, q, rows)[:, 0]
    np.testing.assert_allclose(targets, rows.reward + ~rows.terminal, 1e-6)


@pytest.mark.parametrize(
    ("flags", "convolves"),
    [
        (toy("Strict", observation="image"), True),
        ("--encoder=learned --gaussian_actor --output_penalty=1e-3", False),
    ],
)
@pytest.mark.parametrize("frozen", [False, True])
def test_the_critics_loss_alone_trains_the_encoder(flags, convolves, frozen):
    flags += f" {REPLAY} --encoder_sizes=16,4 --freeze_encoder={frozen}"
    for critic_rate in (1e-3, 0):
        rig = Rig(flags, f"--critic_learning_rate={critic_rate} --tau=1")
        nets = rig.agent.networks["agent"]
        before = read_arrays(nets)
        moved = changed(rig.learn(1).agent.networks["agent"], before)
        assert any(isinstance(x, keras.layers.Conv2D) for x in nets.encoder.layers) == convolves
        assert (
            ("encoder/0" in moved)
            == ("target_encoder/0" in moved)
            == (critic_rate > 0 and not frozen)
        )
        assert "actor/0" in moved


def test_the_critic_learns_from_the_stored_action():
    rig = Rig(
        REPLAY,
        toy("Guess", continuous=True),
        "--encoder=learned --encoder_sizes=16,8 --compile=graph",
        "--hidden_sizes=32 --batch_size=64 --random_steps=999 --critic_learning_rate=0.01",
    )
    critic = rig.learn(400).agent.exported_critic("agent")
    actions = np.float32([[-1], [0], [0.5], [1]])
    values = critic.value({"observation": np.ones_like(actions), "action": actions})
    np.testing.assert_allclose(values, [-1.25, 0.75, 1, 0.75], atol=0.2)


def test_without_a_shared_trunk_each_branch_has_its_own_network():
    rig = Rig(BDQ, "--noshare_trunk --target=per_branch").learn(1)
    q = rig.agent.q["agent"]
    with tf.GradientTape() as tape:
        values = q(SEEN)
        second = values[:, 1, 0]
    gradients = tape.gradient(second, [part.trunk.weights[0] for part in q.parts], None, "zero")
    assert values.shape == (2, 4, 7)
    assert [bool(np.any(gradient)) for gradient in gradients] == [False, True, False, False]
