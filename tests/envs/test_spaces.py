"""Every kind of space works with an algorithm, or is refused at the start."""

import numpy as np
import pytest
import tensorflow as tf
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

import tf_agents_lite
from tests.support import Rig, changed, corner, toy_for, train
from tests.toy_envs import SPACES
from tf_agents_lite import UserError
from tf_agents_lite.agents.registry import algorithms, is_built_in
from tf_agents_lite.interface.spaces import SpaceLayout, zeros
from tf_agents_lite.interface.specs import AgentSpec
from tf_agents_lite.interface.variables import named_variables, read_arrays
from tf_agents_lite.networks.actions import Actions
from tf_agents_lite.networks.inputs import Inputs

REPLAY = "--batch_size=4 --warmup_steps=8 --update_period_steps=8 --replay_capacity=99"
UNROLL = "--num_envs=2 --unroll_length=6"
ALGORITHMS = {
    "ddpg": f"{REPLAY} --encoder_sizes=4 --noise_scale=3",
    "maddpg": REPLAY,
    "matd3": f"{REPLAY} --nogaussian_actor --noise_scale=3 --smoothing_std=0.2 --policy_delay=1",
    "bdq": f"{REPLAY} --branch_sizes=4 --noise_scale=3",
    "independent_q": REPLAY,
    "bilevel": REPLAY,
    "impala": f"{UNROLL} --lstm_size=4 --lstm_feedback",
    "appo": UNROLL,
    "impact": f"{UNROLL} --kl_loss",
    "comm_impala": UNROLL,
    "masked_ac": "--num_envs=2",
    "td3": f"{REPLAY} --noise_scale=3 --random_steps=0",
    "dqn": REPLAY,
    "sac": REPLAY,
    "ppo": f"{UNROLL} --epochs=1 --batch_size=6 --lstm_size=4",
    "mappo": f"{UNROLL} --epochs=1",
}
BOXES = ("narrow_float64", "uneven", "constant", "matrix", "unbounded")
MIXED, CHOICES = ("tuple", "dict"), ("multi_discrete", "multi_binary")
ONE_DISCRETE = dict.fromkeys((*BOXES, *MIXED, *CHOICES), "one Discrete action")
UNBOUNDED = {"unbounded": "no bound in dimension 1"}
ONLY_BOX = UNBOUNDED | dict.fromkeys(("discrete", *MIXED, *CHOICES), "only a Box is supported")
CONTINUOUS = {"ddpg", "td3", "sac"}
REFUSALS = {
    **dict.fromkeys(CONTINUOUS, ONLY_BOX),
    "dqn": ONE_DISCRETE,
    "matd3": UNBOUNDED,
    "bdq": UNBOUNDED,
    "independent_q": UNBOUNDED,
    "comm_impala": dict.fromkeys((*BOXES, *MIXED), "only discrete ones are supported"),
    "bilevel": ONE_DISCRETE,
    "masked_ac": ONE_DISCRETE,
}


def flags_for(algorithm, **env):
    env = {"action": "discrete" if "uneven" in REFUSALS.get(algorithm, ()) else "box"} | env
    return toy_for(algorithm, "Strict", **env), "--hidden_sizes=4", ALGORITHMS[algorithm]


def rig_for(algorithm, **env):
    return Rig(*flags_for(algorithm, **env), "--compile=eager")


def test_every_algorithm_is_crossed_with_the_spaces():
    assert ALGORITHMS.keys() == {name for name, cls in algorithms().items() if is_built_in(cls)}


@pytest.mark.first_tier("*-impala", "un*-ddpg", "dict-bdq")
@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("action", [*BOXES, *MIXED, *CHOICES, "discrete"])
def test_action_spaces(algorithm, action):
    if reason := REFUSALS.get(algorithm, {}).get(action):
        with pytest.raises(UserError, match=reason):
            rig_for(algorithm, action=action)
    else:  # The environment itself checks each action.
        assert rig_for(algorithm, action=action).learn(1).learner.drain_metrics()


@pytest.mark.first_tier("*-dqn", "nested-ddpg", "image-impala")
@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    "observation",
    [
        "discrete",
        "multi_discrete",
        "multi_binary",
        "nested",
        "image",
        "channels_first",
        "tiny_image",
    ],
)
def test_observation_spaces(algorithm, observation):
    assert rig_for(algorithm, observation=observation).learn(1).learner.drain_metrics()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_observations_that_cannot_be_served(algorithm):
    with pytest.raises(UserError, match=r"holds Text.*FlattenObservation"):
        rig_for(algorithm, observation="text")


@pytest.mark.first_tier("mask0-bdq", "mask0-impala", "mask0-masked_ac")
@pytest.mark.parametrize("algorithm", sorted(ALGORITHMS.keys() - CONTINUOUS))
@pytest.mark.parametrize("mask", [[0, 1, 1], [0, 0, 1]])
def test_an_illegal_choice_is_never_taken_however_large_its_logit(algorithm, mask):
    rig = rig_for(algorithm, action="discrete", mask=mask)
    for name, variable in named_variables(rig.agent, True).items():
        size = variable.shape.num_elements()
        if size in (3, 5) and variable.shape[-1] == size and "inputs" not in name:
            variable.assign(np.reshape([1e10, 1, 1, 1, 1][:size], variable.shape))
    assert np.isfinite(list(rig.learn(2).learner.drain_metrics().values())).all()
    seen = zeros(rig.env.spec["agent"].observation, 1)
    if algorithm != "bilevel":  # Its leader has no output for each choice to enlarge.
        seen["action_mask"][0] = 1
        assert rig.policy.ask("agent", seen).action["action"][0] == -1
    seen["action_mask"][0] = [*mask, 1, 1][: seen["action_mask"].size]  # Messages are all legal.
    decision = rig.policy.ask("agent", seen)
    assert mask[decision.action["action"][0] + 1]
    if algorithm not in ("bdq", "dqn", "independent_q", "bilevel"):  # These act on Q-values.
        chances = decision.extras["probabilities"][0, :3]
        assert (chances > 0).tolist() == mask and chances.sum() == pytest.approx(1)


@pytest.mark.parametrize("algorithm", sorted(ALGORITHMS.keys() - CONTINUOUS))
def test_an_empty_mask_on_a_live_step_is_named(algorithm):
    with pytest.raises(UserError, match="action_mask of agent 'agent' allows nothing at step 1"):
        rig_for(algorithm, action="discrete", mask=[0, 0, 0]).collect()


@pytest.mark.first_tier("ddpg-*")
@pytest.mark.parametrize(
    ("algorithm", "flags"),
    [
        ("ddpg", "--noise_scale=0.5 --critic_learning_rate=0.01"),
        ("bdq", "--noise_scale=0.5 --learning_rate=0.01 --bins=9 --branch_sizes=16"),
    ],
)
def test_all_parts_agree_on_the_scale_of_uneven_bounds(tmp_path, algorithm, flags):
    result = train(
        tmp_path,
        *flags_for(algorithm, action="uneven", length=1, best=[0.1, 25]),
        f"{flags} --hidden_sizes=32 --batch_size=64 --num_envs=8 --replay_capacity=9999",
        "--warmup_steps=400 --num_env_steps=8000",
    )
    served = tf.saved_model.load(str(result.saved_model)).signatures["serving_default"]
    action = served(observation=tf.zeros([1, 2]))["action"].numpy()[0]
    assert (np.abs(action - [0.1, 25]) < [0.15, 6]).all()


@pytest.mark.parametrize("observation", ["far", "nested"])
def test_live_restored_and_exported_policies_agree(tmp_path, observation):
    flags = flags_for("ddpg", observation=observation, action="narrow_float64")
    result = train(tmp_path, *flags, "--normalize_observations --num_env_steps=80")
    space = SPACES[observation]()
    space.seed(0)
    seen = {
        k: x[None] for k, x in SpaceLayout(space, "observation").flatten(space.sample()).items()
    }
    restored = tf_agents_lite.load(tmp_path)
    served = tf.saved_model.load(str(result.saved_model)).signatures["serving_default"]
    exported = served(**{name: tf.constant(x) for name, x in seen.items()})["action"].numpy()
    np.testing.assert_allclose(exported, restored.policy.ask("agent", seen).action["action"])
    assert exported.dtype == np.float64 and 0.02 < exported.min() <= exported.max() < 0.08
    assert sorted(seen) == (["observation"] if observation == "far" else ["a_0", "a_1", "z"])


@pytest.mark.first_tier("ddpg")
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_normalising_statistics_are_learned_saved_and_exported(tmp_path, algorithm):
    flags = *flags_for(algorithm, observation="far"), "--normalize_observations --compile=eager"
    result = train(tmp_path, *flags, "--num_env_steps=48 --final_eval_episodes=4")
    restored = tf_agents_lite.load(tmp_path)
    arrays = read_arrays(restored)
    means = [x for name, x in arrays.items() if name.endswith("/moments/0")]
    assert means and np.abs(np.concatenate(means) - 1000).max() < 1
    assert not changed(result.agent, arrays)
    served = tf_agents_lite.evaluate(result.saved_model, episodes=4)
    assert served["return_mean"] == pytest.approx(result.summary["eval"]["return_mean"])


LEAVES = st.one_of(
    st.builds(spaces.Discrete, st.integers(1, 6), start=st.integers(-3, 3)),
    st.builds(spaces.MultiDiscrete, st.lists(st.integers(1, 5), min_size=1, max_size=3)),
    st.builds(spaces.MultiBinary, st.integers(1, 3)),
    st.builds(spaces.Box, st.integers(-9, 0), st.integers(0, 9), st.tuples(st.integers(1, 3))),
)
NESTS = st.recursive(
    LEAVES,
    lambda inner: (
        st.builds(spaces.Tuple, st.lists(inner, min_size=1, max_size=3))
        | st.builds(spaces.Dict, st.dictionaries(st.sampled_from("abc"), inner, min_size=1))
    ),
    max_leaves=5,
)


@given(NESTS, st.integers(0, 99))
def test_any_action_survives_the_trip_through_a_networks_form(space, seed):
    space.seed(seed)
    layout, value = SpaceLayout(space, "action"), space.sample()
    actions = Actions(AgentSpec("agent", {}, layout.spaces))
    chosen, continuous = actions.from_env({k: x[None] for k, x in layout.flatten(value).items()})
    if continuous is not None:
        continuous = actions.from_unit(actions.to_unit(continuous))
    back = layout.unflatten(
        {k: x.numpy()[0] for k, x in actions.to_env(chosen, continuous).items()}
    )
    assert space.contains(back)
    np.testing.assert_allclose(spaces.flatten(space, back), spaces.flatten(space, value), atol=1e-5)


@pytest.mark.parametrize(
    ("shape", "seen"),
    [
        ((2, 3, 36, 36), (36, 36, 6)),
        ((2, 36, 36, 3), (36, 36, 6)),
        ((4, 84, 84), (84, 84, 4)),
        ((16, 10, 10), (10, 10, 16)),
        ((2, 3, 3), (3, 3, 2)),
        ((8, 8, 17), (8, 8, 17)),
        ((6, 7, 2), (6, 7, 2)),
    ],
)
def test_an_images_channels_come_last(shape, seen):
    inputs = Inputs({"image": spaces.Box(0, 1, shape)}, False, keep_images=True)
    image = np.random.default_rng(0).random((1, *shape), np.float32)
    result = inputs({"image": image}).numpy()
    assert result.shape[1:] == seen
    if shape == (2, 3, 36, 36):
        np.testing.assert_equal(result[0, 5, 7], image[0, :, :, 5, 7].ravel())


@pytest.mark.first_tier("ppo")
@pytest.mark.parametrize("algorithm", ["ppo", "dqn", "impala"])
def test_an_image_is_standardised_too(algorithm):
    env = corner("Picture", shape=[3, 4, 5], dtype="float32", high=1000)
    sizes = "--unroll_length=16" if algorithm != "dqn" else "--warmup_steps=32 --replay_capacity=99"
    rig = Rig(f"--algorithm={algorithm} --num_envs=4 --normalize_observations", env, sizes).learn(2)
    agent = rig.agent
    inputs = agent.inputs["agent"] if algorithm == "dqn" else agent.networks["agent"].inputs
    seen = inputs(rig.collect().observation["agent"]).numpy()
    assert (seen.mean(), seen.std()) == pytest.approx((0, 1), abs=0.2)


@pytest.mark.first_tier("10-*")
@pytest.mark.parametrize(("low", "high", "goal"), [(10, "inf", 11.5), ("-inf", -20, -20.5)])
def test_an_action_with_one_bound_learns_within_it(tmp_path, low, high, goal):
    flags = "--algorithm=ppo --num_envs=8 --unroll_length=16 --learning_rate=0.01 --hidden_sizes=4"
    env = corner("Dial", low=low, high=high, goal=goal)
    summary = train(tmp_path, flags, env, "--num_env_steps=2560 --info_keys=chosen").summary
    assert summary["eval"]["chosen"] == pytest.approx(goal, abs=0.15)
