"""A user's own `World`: training in it, its mistakes, and its comparison with Python."""

import dataclasses
import random as python_random

import imageio.v2 as imageio
import numpy as np
import pytest
import tensorflow as tf
from gymnasium import spaces

import tf_agents_lite as tfal
from tests.support import Rig, assert_close, configs, learn, metrics_of, run, train
from tests.toy_worlds import Drift, Guess, PythonGuess, PythonWalk, Walk
from tf_agents_lite import Advance, NumericsError, UserError
from tf_agents_lite.envs.factory import EnvRequest, make_env
from tf_agents_lite.interface.policy import Policy
from tf_agents_lite.interface.variables import read_arrays

WALK, DRIFT, GUESS = (f"--env=tests.toy_worlds:{name}" for name in ("Walk", "Drift", "Guess"))
PPO = "--hidden_sizes=16 --num_envs=8 --unroll_length=8 --batch_size=64 --learning_rate=0.01"


def altered(base, **members):
    return type(base.__name__, (base,), members)()


def advancing(change):
    """Walk, with some fields of each step's result replaced."""

    def advance(self, state, action, random):
        return Walk.advance(self, state, action, random)._replace(**change(self, state))

    return altered(Walk, advance=advance)


def rewarding(reward):
    return advancing(
        lambda self, state: {"reward": reward(self, tf.cast(state["cell"], "float32"))}
    )


def learn_in(root, world, *flags):
    settings, config = configs("--algorithm=ppo --num_env_steps=64", PPO, *flags)
    with tfal.Trainer(dataclasses.replace(settings, env=world, root_dir=root), config) as trainer:
        return trainer.learn(finish=False)


def test_a_masked_world_is_learned_exported_and_filmed(tmp_path):
    flags = f'--algorithm=ppo {WALK} --env_kwargs={{"cells":3}} --num_env_steps=1280'
    result = train(tmp_path, flags, PPO, "--log_period_steps=64")
    assert result.summary["eval"]["last_cell"] == 2 and result.summary["eval"]["return_mean"] >= -2
    assert {row["train/falls"] for row in metrics_of(tmp_path)} == {0}
    assert result.agent.act(1, info={"action_mask": [1, 1, 1]}) == 1
    assert result.agent.act(1, info={"action_mask": [0, 1, 0]}) == 0
    scored = tfal.evaluate(result.saved_model, episodes=20, video=tmp_path / "walk.gif")
    assert scored["last_cell"] == 2 and imageio.mimread(tmp_path / "walk.gif")


def test_a_team_is_learned_with_its_global_state(tmp_path):
    result = train(
        tmp_path, "--algorithm=mappo --noshare_networks --num_env_steps=1280", GUESS, PPO
    )
    assert result.summary["eval"]["return_by_agent"] == {"seer_1": 3, "seer_0": 3}
    assert result.agent.spec.agents[0].hidden.shape == (3,)


def test_a_team_takes_a_channel_and_one_reward_for_all():
    def advance(self, state, action, random):
        return Advance({}, action["seer_0"])

    def start(self, random):
        return Guess.start(self, random) | {"said": tf.ones([self.copies])}

    world = altered(Guess, advance=advance, start=start)
    env = make_env(EnvRequest("world", copies=2, channel_size=4, given=world))
    action = {
        x: {"action": tf.constant([0, 1]), "message": tf.constant([3, 2])} for x in world.agents
    }
    _, outcome = env.step(env.reset(tfal.Random(0)), action, tfal.Random(1))
    assert outcome.reward.numpy().tolist() == [[0, 0], [1, 1]]
    assert outcome.next_observation["seer_0"]["messages"].numpy().tolist() == [[3], [2]]


def test_a_run_resumes_in_mid_episode(tmp_path):
    flags = (
        f"--algorithm=ddpg {DRIFT} --hidden_sizes=4 --batch_size=4 --warmup_steps=8 --compile=xla"
    )
    whole = learn(tmp_path / "whole", flags, "--num_env_steps=30")
    learn(tmp_path / "parts", flags, "--num_env_steps=17")
    parts = learn(tmp_path / "parts", flags, "--num_env_steps=30")
    assert_close(read_arrays(parts.agent), read_arrays(whole.agent))


def test_a_state_that_is_changed_in_place_counts():
    seen = Rig("--algorithm=ppo", DRIFT, PPO).collect().observation["agent"]["place"]
    assert np.all(seen[1:] != seen[:-1])


def test_an_object_serves_many_copies_and_its_arguments_are_part_of_the_run(tmp_path):
    world = altered(Walk, observation_space=spaces.Discrete(9), __init__=lambda self: None, cells=4)
    learn_in(tmp_path / "altered", world)
    assert world.copies == 1

    class Paid(Walk):
        def __init__(self, pay):
            super().__init__()
            self.pay = pay

    learn_in(tmp_path / "paid", Paid(1))
    with pytest.raises(UserError, match="environment"):
        learn_in(tmp_path / "paid", Paid(2), "--num_env_steps=128")


@pytest.mark.slow
def test_remote_actors_play_it(tmp_path):
    flags = "--algorithm=impala --num_actors=1 --num_env_steps=2000 --final_eval_episodes=10"
    done = run("train", flags, WALK, f"--root_dir={tmp_path}")
    assert done.returncode == 0, done.stderr
    assert metrics_of(tmp_path)[-1]["train/falls"] == 0


def counting(self, cell):
    self.count = getattr(self, "count", 0) + 1
    return cell


def with_generator():
    world = rewarding(lambda self, cell: cell * (self.rng.random() > 0))
    world.rng = np.random.default_rng(0)
    return world


MISTAKES = {
    "needs a method named advance": lambda: altered(Walk, advance=tfal.World.advance),
    "action_space is 3. Set it": lambda: altered(Walk, action_space=3),
    "one for each name in `agents`": lambda: altered(Guess, agents=("seer_0", "other")),
    "not a list of distinct names": lambda: altered(Guess, agents="ab"),
    "max_episode_steps is 0": lambda: altered(Walk, max_episode_steps=0),
    "has action_masks, which a World calls action_mask": lambda: altered(Drift, action_masks=id),
    "start gave .* not a dict": lambda: altered(Walk, start=lambda self, _: tf.zeros([2])),
    "start gave 0 as the state": lambda: altered(Walk, start=lambda self, _: {"cell": 0}),
    r"start gave .* \[self.copies, ...\]": lambda: altered(
        Walk, start=lambda self, _: {"cell": tf.zeros([1], tf.int32)}
    ),
    "entry named step": lambda: altered(Walk, start=lambda self, _: {"step": tf.zeros([2])}),
    r"observation in the shape \(13, 1\)": lambda: altered(
        Walk, observe=lambda self, state: state["cell"][:, None]
    ),
    "real numbers as the observation": lambda: altered(
        Walk, observe=lambda self, state: tf.cast(state["cell"], "float32") / 2
    ),
    "outside its space": lambda: altered(Walk, observe=lambda self, state: state["cell"] + 2),
    "also needs 'wind'": lambda: altered(Drift, observe=lambda self, s: {"place": s["place"]}),
    "no dict as its observation": lambda: altered(Guess, observe=lambda self, s: s["bits"]),
    "the keys .*'seer'.* as its mask": lambda: altered(Guess, action_mask=lambda *_: {"seer": 1}),
    "mask as float32": lambda: altered(Walk, action_mask=lambda self, _: tf.ones([self.copies, 3])),
    "allows nothing": lambda: altered(
        Walk, action_mask=lambda self, _: tf.zeros([self.copies, 3], bool)
    ),
    "makes no choice": lambda: altered(Drift, action_mask=lambda self, state: state["wind"]),
    "not a tfal.Advance": lambda: altered(Walk, advance=lambda self, state, *_: (state, 1)),
    r"state\['cel'\], which start did not": lambda: advancing(lambda _, s: {"state": {"cel": 1}}),
    "as int64, and start as int32": lambda: advancing(
        lambda _, state: {"state": {"cell": tf.cast(state["cell"], tf.int64)}}
    ),
    "steps are counted": lambda: advancing(lambda _, s: {"state": {"step": s["step"] + 1}}),
    "terminal as int32": lambda: advancing(lambda _, state: {"terminal": state["cell"]}),
    "measure 'return'": lambda: advancing(lambda _, s: {"measures": {"return": s["cell"]}}),
    "as final_measures does": lambda: advancing(
        lambda _, s: {"measures": {"last_cell": s["cell"]}}
    ),
    r"reward in the shape \(\)": lambda: rewarding(lambda _, cell: tf.reduce_sum(cell)),
    "NaN in the reward": lambda: rewarding(lambda _, cell: tf.sqrt(cell - 1)),
    r"line \d+ of .*test_own_worlds.py.*tf.where": lambda: rewarding(
        lambda _, x: x if x[0] else -x
    ),
    "NumPy cannot read it": lambda: rewarding(lambda _, cell: np.cos(cell)),
    "KeyError: 'speed'": lambda: altered(Walk, observe=lambda self, state: state["speed"]),
    "played at random.*not in": lambda: advancing(
        lambda _, s: {"reward": tf.gather([1], s["cell"])}
    ),
    "changes self.count": lambda: rewarding(counting),
    "changes self.rng": with_generator,
    "changes np.random": lambda: rewarding(lambda _, cell: cell * (np.random.rand() > 0)),
    "changes Python's": lambda: rewarding(lambda _, cell: cell * (python_random.random() > 0)),
    "two results": lambda: rewarding(lambda _, cell: tf.random.normal(cell.shape, seed=1)),
    "two results for": lambda: rewarding(lambda _, cell: cell + np.random.default_rng().random()),
    "depends on the other copies": lambda: rewarding(lambda _, cell: cell - tf.reduce_mean(cell)),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named_before_training(message):
    with pytest.raises(UserError, match=message):
        make_env(EnvRequest("world", given=MISTAKES[message]()))


@pytest.mark.parametrize(
    "flag",
    ["--vectorization=async", "--info_keys=cost", '--wrappers=["gymnasium.wrappers:Autoreset"]'],
)
def test_what_is_for_python_environments_is_refused(tmp_path, flag):
    with pytest.raises(UserError, match=flag.partition("=")[0]):
        learn_in(tmp_path, Walk, flag)


def test_what_xla_lacks_is_named_and_runs_as_a_graph(tmp_path):
    world = rewarding(lambda _, cell: tf.numpy_function(np.cos, [cell], tf.float32))
    with pytest.raises(UserError, match=r"operation PyFunc in Walk.*--compile=graph"):
        learn_in(tmp_path, world, "--compile=xla")
    assert int(learn_in(tmp_path, world).agent.train_steps) > 0


@pytest.mark.parametrize(
    ("error", "message", "fault"),
    [
        (
            NumericsError,
            "NaN in the place",
            lambda seen, late: {"place": seen["place"] * late / late},
        ),
        (
            UserError,
            "outside its space",
            lambda _, late: {"wind": (tf.cast(late[:, 0] - 1, "int32"),)},
        ),
    ],
)
def test_a_late_fault_stops_the_run_at_its_step(tmp_path, error, message, fault):
    def observe(self, state):
        seen = Drift.observe(self, state)
        return seen | fault(seen, tf.where(state["step"] == 40, 0.0, 1.0)[:, None])

    with pytest.raises(
        error, match=f"{message}.*" * (error is NumericsError) + "at step 313, in copy 0"
    ):
        learn_in(tmp_path, altered(Drift, observe=observe), "--num_env_steps=640")


def test_an_illegal_move_stops_the_run(tmp_path, monkeypatch):
    step = Policy.step

    def leftwards(self, *arguments):
        decision = step(self, *arguments)
        return decision._replace(
            action={"agent": {"action": 0 * decision.action["agent"]["action"] - 1}}
        )

    monkeypatch.setattr(Policy, "step", leftwards)
    with pytest.raises(UserError, match="illegal move at step"):
        learn_in(tmp_path, Walk)


def cell_of(env):
    return {"cell": env.cell}


def bits_of(env):
    return {"bits": env.bits}


DIFFERENCES = {
    "as reward": lambda: rewarding(lambda _, cell: tf.where(cell == 2, -1.01, -1.0)),
    "as truncated": lambda: altered(Walk, max_episode_steps=5),
    "as terminated": lambda: advancing(lambda _, state: {"terminal": state["cell"] > -1}),
    "as next observation": lambda: advancing(lambda *_: {"state": {}}),
    "as action_mask": lambda: altered(Walk, action_mask=lambda _, s: s["cell"][:, None] > [-1] * 3),
    "has the spaces": lambda: Walk(cells=5),
    "has the agents": Guess,
}


@pytest.mark.parametrize("message", DIFFERENCES)
def test_check_world_finds_a_difference(message):
    with pytest.raises(UserError, match=message):
        tfal.check_world(DIFFERENCES[message](), PythonWalk(), cell_of)


def test_check_world_passes_twins_and_sees_what_no_agent_does():
    tfal.check_world(Walk(), PythonWalk(), cell_of, steps=200)
    tfal.check_world(Guess(), PythonGuess(), bits_of, steps=50)
    with pytest.raises(UserError, match="as global_state"):
        world = altered(Guess, global_state=lambda self, s: 2 * Guess.global_state(self, s))
        tfal.check_world(world, PythonGuess(), bits_of)
    with pytest.raises(UserError, match="state_of gave"):
        tfal.check_world(Walk(), PythonWalk(), lambda env: {"cell": [1, 2]})
