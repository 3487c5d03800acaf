"""What `fit` does with a model is done here too, or is refused by name before the first step."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

import tf_agents_lite as tfal
from tests.agents.cases import CASES
from tests.runs.test_folder_is_the_truth import PLAIN
from tests.support import Rig, configs, corner, train, words
from tf_agents_lite import UserError
from tf_agents_lite.agents.maddpg.maddpg import MADDPG
from tf_agents_lite.agents.registry import configure
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.settings.flagfile import read_arguments

PICTURE = f"--algorithm=ppo {corner('Picture')} --unroll_length=8 --epochs=1 --num_env_steps=16"


def actor(*middle):
    """Each of `middle` builds a layer."""
    return lambda: keras.Sequential([keras.Input((1,)), *(x() for x in middle), layers.Dense(1)])


def by_default(root, flags, networks):
    """Trains with no --compile."""
    flags = [x for x in words(flags) if "--compile" not in x]
    flags += words(f"--root_dir={root} --noprogress --final_eval_episodes=2")
    return tfal.train(*configure(read_arguments(flags)), networks)


@pytest.mark.parametrize("mode", ["graph", pytest.param("xla", marks=pytest.mark.slow)])
def test_a_constraint_holds_after_each_step(mode):
    def constrained():
        first = keras.initializers.Constant(-0.5)
        dense = layers.Dense(1, kernel_initializer=first, kernel_constraint="non_neg")
        return keras.Sequential([keras.Input((1,)), dense])

    rig = Rig(PLAIN, f"--compile={mode}", networks={"actor": constrained}).learn(1)
    assert rig.agent.models()["actor"].get_weights()[0] == 0


@pytest.mark.parametrize("as_model", [False, True])
@pytest.mark.parametrize("algorithm", ["sac", "td3"])
def test_seeded_twins_differ_but_share_what_is_frozen(algorithm, as_model):
    def critic():
        given = [keras.Input((1,)), keras.Input((1,))] if algorithm == "sac" else keras.Input((2,))
        x = layers.Concatenate()(given) if algorithm == "sac" else given
        for size, trainable in ((8, False), (8, True), (1, True)):
            seeded = (
                keras.initializers.Orthogonal(seed=1) if trainable or not as_model else "normal"
            )
            x = layers.Dense(size, kernel_initializer=seeded, trainable=trainable)(x)
        return keras.Model(given, x)

    agent = Rig(CASES[algorithm], networks={"critic": critic() if as_model else critic}).agent
    first, second = (x.get_weights() for x in agent.networks["agent"].critics)
    np.testing.assert_equal(first[0], second[0])
    assert not np.allclose(first[2], second[2]) and not np.allclose(first[4], second[4])
    np.testing.assert_allclose(second[2].T @ second[2], np.eye(8), atol=1e-5)


def lookup(adapted):
    table = layers.IntegerLookup(vocabulary=None if adapted else [0, 1, 2], output_mode="int")
    if adapted:
        table.adapt([0, 0, 1, 2])
    seen = keras.Input((1,))
    index = table(keras.ops.cast(2 * keras.ops.abs(seen), "int64"))
    embedded = layers.Flatten()(layers.Embedding(4, 3)(index))
    return keras.Model(seen, layers.Dense(1)(embedded))


@pytest.mark.first_tier("True")
@pytest.mark.parametrize("adapted", [False, True])
def test_a_lookup_table_trains_reaches_the_target_and_exports(tmp_path, adapted):
    result = by_default(tmp_path, f"{PLAIN} --tau=1", {"actor": lookup(adapted)})
    models, seen = result.agent.models(), tf.constant([[0.1], [0.6], [1.0]])
    np.testing.assert_allclose(models["target_actor"](seen), models["actor"](seen), 1e-6)
    served = tf.saved_model.load(str(result.saved_model)).signatures["serving_default"]
    actions = served(observation=seen)["action"].numpy()
    np.testing.assert_allclose(actions, np.tanh(models["actor"](seen)), 1e-5)
    assert len(set(actions.ravel())) == 3


def test_an_adapted_normalization_reaches_the_target_and_comes_back(tmp_path):
    build, seen = actor(layers.Normalization), tf.ones([1, 1])
    given = build()
    given.layers[0].adapt(np.float32([[10], [30]]))
    target = train(tmp_path, PLAIN, "--tau=1", networks={"actor": given}).agent.models()[
        "target_actor"
    ]
    loaded = tfal.load(tmp_path, networks={"actor": build}).models()["actor"]
    assert target(seen) == loaded(seen) == given(seen)


def test_a_layer_without_jit_gets_graph_mode_unless_xla_is_asked_for(tmp_path):
    def torso():
        shift = layers.RandomTranslation(0.1, 0.1)
        return keras.Sequential(
            [keras.Input((12, 12, 3)), shift, layers.Flatten(), layers.Dense(4)]
        )

    assert by_default(tmp_path / "a", PICTURE, {"torso": torso}).summary["train_steps"] == 2
    with pytest.raises(UserError, match="xla cannot compile the layer RandomTranslation"):
        train(tmp_path / "b", PICTURE, "--compile=xla", networks={"torso": torso})


def test_so_does_an_operation_that_xla_lacks(tmp_path):
    def hashed(x):
        bucket = tf.strings.to_hash_bucket_fast(tf.strings.as_string(tf.sign(x)), 7)
        return x + tf.cast(bucket, tf.float32)

    networks = {"actor": actor(lambda: layers.Lambda(hashed, output_shape=(1,)))}
    assert by_default(tmp_path / "a", PLAIN, networks).summary["train_steps"] == 13
    with pytest.raises(UserError, match="xla cannot compile the operation"):
        train(tmp_path / "b", PLAIN, "--compile=xla", networks=networks)


@pytest.mark.first_tier("bfloat16")
@pytest.mark.parametrize("dtype", ["float64", "bfloat16", "float16", "mixed_bfloat16"])
def test_an_inner_layer_of_another_type_trains_and_resumes(tmp_path, dtype):
    networks = {"actor": actor(lambda: layers.Dense(4, dtype=dtype))}
    flags = f"{PLAIN} --actor_learning_rate=0.05"
    trained = by_default(tmp_path, flags, networks).agent.models()["actor"].get_weights()
    assert np.any(trained[1].astype(float))
    loaded = tfal.load(tmp_path, networks=networks).models()["actor"].get_weights()
    assert all((x == y).all() for x, y in zip(loaded, trained, strict=True))


def test_keras_s_global_channel_order():
    def torso():
        convolution = layers.Conv2D(2, 3)
        return keras.Sequential([keras.Input((12, 12, 3)), convolution, layers.Flatten()])

    plain = Rig(PICTURE).learn(1).agent.models()["torso"].get_weights()
    keras.config.set_image_data_format("channels_first")
    try:
        np.testing.assert_equal(Rig(PICTURE).learn(1).agent.models()["torso"].get_weights(), plain)
        with pytest.raises(UserError, match="channels last"):
            Rig(PICTURE, networks={"torso": torso})
    finally:
        keras.config.set_image_data_format("channels_last")


def in_python(x):
    return tf.ensure_shape(tf.numpy_function(np.square, [x], tf.float32), x.shape)


@pytest.mark.parametrize(
    ("middle", "said"),
    [
        ([lambda: layers.Reshape((1, 1)), lambda: layers.GRU(2, stateful=True)], "stateful GRU"),
        ([lambda: layers.Lambda(in_python, output_shape=(1,))], "tf.numpy_function"),
        ([lambda: layers.Lambda(lambda x: x + tf.random.normal(tf.shape(x)), (1,))], "is random"),
    ],
    ids=["stateful", "python", "random"],
)
def test_what_no_export_could_hold_is_refused_before_the_first_step(tmp_path, middle, said):
    def build():
        return keras.Sequential([*(x() for x in middle), layers.Dense(1)])

    with pytest.raises(UserError, match=said):
        train(tmp_path / "run", PLAIN, networks={"actor": build})
    assert not (tmp_path / "run").exists()


def test_an_override_may_draw_its_own_noise(tmp_path):
    class Noisy(MADDPG):
        def target_action(self, name, o_next, random):
            action = super().target_action(name, o_next, random)
            return action + 0.1 * random.uniform(action.shape) * random.uniform(tf.shape(action))

    class NoisyConfig(tfal.MADDPGConfig):
        agent_class = Noisy

    run, config = configs(CASES["maddpg"], f"--root_dir={tmp_path} --num_env_steps=96")
    with tfal.Trainer(run, NoisyConfig(**vars(config))) as trainer:
        assert trainer.learn(finish=False).agent.train_steps == 5


def test_draws_beyond_the_bulk_are_new_numbers():
    bulk = Random(0).in_bulk(4)
    drawn = [bulk.uniform([4]), bulk.uniform([4]), bulk.stream(0).uniform([4]), bulk.uniform([4])]
    assert len(set(np.ravel(drawn))) == 16
