"""The rules of the built-in games, played by scripts."""

import numpy as np
import pytest
import tensorflow as tf

from tests.support import Rig
from tf_agents_lite import UserError
from tf_agents_lite.envs.builtin.coordination import merge
from tf_agents_lite.envs.builtin.matrix import stackelberg_points
from tf_agents_lite.envs.factory import EnvRequest, make_env
from tf_agents_lite.interface.randomness import Random


def play(name, script, steps, copies=32, **kwargs):
    """Each copy's first episode: its returns, its measures and its length."""
    world = make_env(EnvRequest(name, kwargs, copies, channel_size=0))
    state, live, totals = world.reset(Random(0)), np.ones(copies), {}
    for step in range(steps):
        moves = script(
            {k: x["observation"].numpy() for k, x in world.observe(state).items()}, state
        )
        action = {
            agent.name: {
                "action": tf.constant(np.broadcast_to(move, (copies, *space.shape)), space.dtype)
            }
            for agent, move in zip(world.spec, moves, strict=True)
            for space in agent.action.values()
        }
        state, outcome = world.step(state, action, Random(1, step))
        for key, value in (outcome.measures | {"return": outcome.reward, "length": 1}).items():
            totals[key] = totals.get(key, 0) + (live * np.transpose(value)).T
        live = live * ~outcome.episode_over.numpy()
    assert not live.any()
    return totals


def follow_ball(seen, _):
    return [np.float32(5 * (view[:, 1:2] - view[:, 2:3])) for view in seen.values()]


def test_paddles_that_follow_the_ball_keep_the_rally_up():
    totals = play("games/paddles", follow_ball, 40, max_steps=40)
    assert (totals["hits"] == 3).all() and (totals["return"].sum(1) == 3).all()


def test_in_a_match_a_miss_pays_the_other_player():
    def script(seen, state):
        return follow_ball(seen, state)[0], np.float32([1])

    totals = play("games/paddles", script, 60, mode="match", max_steps=60)
    ended = totals["length"] < 60
    assert ended.any() and (totals["return"][ended, 0] >= 1).all()
    np.testing.assert_allclose(totals["return"].sum(1), 0.1 * totals["hits"], atol=1e-6)


def test_the_scripted_paddle_plays_and_can_be_beaten():
    totals = play("games/paddles", follow_ball, 60, mode="scripted", max_steps=60)
    assert totals["hits"].max() == 4 and totals["return"].max() >= 1 and totals["return"].min() >= 0


def test_each_player_sees_itself_on_the_left_of_its_frames():
    world = make_env(EnvRequest("games/paddles", {"pixels": True}))
    scene = tf.constant([[0.5, 0.0, 0.75, -0.75]])
    seen = world.observe({"scene": scene, "last_scene": scene})
    left, right = (seen[name]["observation"].numpy()[0, 1] for name in ("left", "right"))
    assert left.shape == (44, 44) and left[:22, :6].any() and not left[22:, :6].any()
    np.testing.assert_array_equal(left[:, ::-1], right)


def test_catch_can_always_be_won():
    totals = play("games/catch", lambda _, s: [np.sign(s["ball"] - s["paddle"]) + 1], 10)
    assert (totals["caught"] == 1).all() and (totals["return"] == 1).all()


@pytest.mark.parametrize(
    ("moves", "payoffs", "measure"),
    [
        ((merge.FASTER, merge.SLOWER), [50, 10], "leader_first"),
        ((merge.SLOWER, merge.FASTER), [10, 50], "follower_first"),
        ((merge.FASTER, merge.FASTER), [-5, -5], "crashed"),
        ((merge.IDLE, merge.LEFT), [-25, -25], "crashed"),
    ],
)
def test_merge(moves, payoffs, measure):
    totals = play("coordination/merge", lambda *_: moves, 6)
    assert (totals["return"] == payoffs).all() and (totals[measure] == 1).all()


def test_meeting_in_the_grids_best_corner():
    route = [(2, 2), (2, 2), (4, 0), (4, 0)]
    totals = play("coordination/grid", lambda _, state: route[state["step"][0]], 4)
    assert (totals["return"] == 200).all() and (totals["length"] == 4).all()


@pytest.mark.parametrize(("game", "payoffs"), [("escape", [30, 30]), ("maintain", [20, 15])])
def test_stackelberg_points(game, payoffs):
    point = make_env(EnvRequest(f"matrix/{game}")).judge(None)["stackelberg_point"]
    assert point["payoffs"] == payoffs
    assert (play(f"matrix/{game}", lambda *_: point["actions"], 1)["at_stackelberg"] == 1).all()
    assert (play(f"matrix/{game}", lambda *_: (1, 1), 1)["at_stackelberg"] == 0).all()


def test_an_indifferent_follower_breaks_ties_for_the_leader():
    points = stackelberg_points(np.array([[1, 9], [5, 0]]), np.array([[-2, -2], [0, -1]]))
    assert points.tolist() == [[False, True], [False, False]]


@pytest.mark.parametrize(
    ("leader", "said"),
    [
        ([[1, 2], [3]], "leader is ragged: row 1 has 1"),
        ([[1, "2"], [3, 4]], "row 0 of leader holds '2'"),
        ([[1, True], [3, 4]], "holds True"),
        ([1, 2], "must be rows of payoffs"),
        ([[1, 2, 3]], r"leader is \(1, 3\) and follower \(2, 2\)"),
    ],
)
def test_a_bad_payoff_table(leader, said):
    with pytest.raises(UserError, match=said):
        make_env(EnvRequest("matrix/custom", {"leader": leader, "follower": [[0, 0], [0, 0]]}))


def test_treasure_hunts_layout():
    world = make_env(EnvRequest("comm/treasure_hunt", copies=500, channel_size=0))
    state = world.reset(Random(0))
    shafts, cells = state["shafts"].numpy(), state["cells"].numpy()
    assert (shafts.min(), shafts.max(), np.diff(shafts).min()) == (1, 22, 3)
    assert (cells[..., 0] == [16, 1]).all()
    column = shafts[np.arange(500), state["treasure"]]
    cells[:, 0, 1] = column
    view = world.observe(state | {"cells": tf.constant(cells)})["sender"]["observation"].numpy()
    assert (view.sum(-1) == 1).all() and (view.argmax(-1)[:, :3, 2] == [2, 0, 1]).all()


def test_only_the_receiver_reaches_the_treasure():
    def script(_, state):
        goal = tf.gather(state["shafts"], state["treasure"], batch_dims=1).numpy()
        row, column = state["cells"].numpy()[:, 1].T
        assert (state["cells"][:, 0, 0] == 6).numpy().all()
        return 1, np.select([column == goal, row > 1, column > goal], [2, 1, 3], 4)

    totals = play("comm/treasure_hunt", script, 40, width=12, height=8, max_steps=40)
    assert totals["return"].min() >= 1 and (np.diff(totals["return"]) == 0).all()


@pytest.mark.slow
def test_atari_ends_the_learners_episode_at_a_lost_life_and_reports_whole_games():
    rig = Rig("--preset=impala_breakout --num_envs=1 --unroll_length=400 --hidden_sizes=4")
    new, episodes = rig.runner.collect()
    steps, end = new.steps, new.steps.episode_over[:, 0].argmax()
    assert steps.observation["agent"]["observation"].dtype == np.uint8
    assert steps.observation["agent"]["observation"].shape == (400, 1, 4, 84, 84)
    assert steps.terminal[: end + 1].sum() == 5 == steps.first[: end + 1].sum()
    assert episodes[0].totals["episode_length"] == end + 1
