"""Checkpoints, and what a run folder accepts."""

import json
import os

import keras
import numpy as np
import pytest

import tf_agents_lite
from tests.support import changed, learn, metrics_of, toy, train
from tf_agents_lite import NumericsError, UserError
from tf_agents_lite.interface.variables import read_arrays

SMALL = (
    f"{toy('Strict')} --hidden_sizes=4 --batch_size=4 --warmup_steps=8 --replay_capacity=99 "
    "--num_env_steps=40 --checkpoint_period_steps=20 --log_period_steps=4"
)


def checkpoints(root):
    return sorted(path.name.lstrip("0") for path in (root / "checkpoints").iterdir())


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.fixture
def finished(tmp_path):
    return train(tmp_path / "run", SMALL)


def test_a_finished_run_is_left_alone_and_another_width_is_refused(finished):
    root = finished.root_dir
    before = contents(root)
    assert train(root, SMALL).summary == finished.summary
    with pytest.raises(UserError, match="started with --hidden_sizes=4 and cannot resume with"):
        train(root, SMALL, "--hidden_sizes=5")
    assert contents(root) == before


def test_a_truncated_checkpoint_gives_way_to_the_one_before(finished, capsys):
    root = finished.root_dir
    damaged = root / "checkpoints" / f"{40:012d}" / "training.npz"
    damaged.write_bytes(damaged.read_bytes()[:500])
    with (root / "metrics.jsonl").open("a") as file:
        file.write('{"env_steps": 4')
    resumed = train(root, SMALL, "--num_env_steps=60")
    assert f"{damaged} is damaged" in capsys.readouterr().err
    assert checkpoints(root) == ["40", "60", f"damaged-{40:012d}"]
    assert [row["env_steps"] for row in metrics_of(root)] == list(range(4, 61, 4))
    assert resumed.saved_model.name == "2"


def test_with_no_whole_checkpoint_nothing_is_overwritten(finished):
    for path in finished.root_dir.glob("checkpoints/*/agent.npz"):
        path.write_bytes(b"")
    before = contents(finished.root_dir)
    with pytest.raises(UserError, match="No undamaged checkpoint is left"):
        train(finished.root_dir, SMALL, "--num_env_steps=60")
    assert contents(finished.root_dir) == before


def test_a_newer_format_is_refused_by_name(finished):
    (finished.root_dir / "run.json").write_text(json.dumps({"format_version": 99}))
    for action in (lambda root: train(root, SMALL), tf_agents_lite.evaluate, tf_agents_lite.export):
        with pytest.raises(UserError, match=r"run\.json has format_version 99"):
            action(finished.root_dir)


def test_loading_runs_neither_a_pickle_nor_a_shell_command(finished, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    root = finished.root_dir
    with (root / "flags.cfg").open("a") as flags:
        flags.write(f'--env=os:system\n--env_kwargs={{"command": "mkdir {tmp_path}/ran"}}\n')
    with pytest.raises(UserError, match="is part of Python itself"):
        tf_agents_lite.evaluate(root)
    for path in root.glob("checkpoints/*/agent.npz"):
        np.savez(path, **dict.fromkeys(np.load(path), np.array(Trap())))
    with pytest.raises(UserError, match=r"agent\.npz"):
        tf_agents_lite.load(root)
    assert not (tmp_path / "ran").exists()


def test_a_folder_of_other_files_is_not_taken(tmp_path):
    (tmp_path / "summary.json").write_text("mine")
    with pytest.raises(UserError, match="is not a run folder"):
        train(tmp_path, SMALL)
    assert (tmp_path / "summary.json").read_text() == "mine"


def test_a_new_run_starts_from_anothers_weights(finished, tmp_path):
    flags = SMALL, f"--init_from={finished.root_dir} --seed=1 --num_env_steps=4"
    started = train(tmp_path / "next", *flags)
    actors = (result.agent.networks["agent"].actor for result in (started, finished))
    np.testing.assert_equal(*(actor.get_weights() for actor in actors))
    assert started.summary["train_steps"] == 0
    with pytest.raises(UserError, match="was saved with shape"):
        train(tmp_path / "wider", *flags, "--hidden_sizes=5")


def test_a_diverging_run_keeps_its_last_good_checkpoint(tmp_path):
    with pytest.raises(NumericsError, match=r"(loss|norm) is (Inf|NaN).* at update"):
        train(tmp_path, SMALL, "--critic_learning_rate=1e30 --warmup_steps=30")
    assert checkpoints(tmp_path) == ["20"]
    assert int(tf_agents_lite.load(tmp_path).policy.env_steps) == 20


def test_a_users_own_networks(tmp_path):
    def actor():
        return keras.Sequential(
            [keras.Input((2,)), keras.layers.Dense(3, "elu"), keras.layers.Dense(2)]
        )

    mine = actor()
    before = read_arrays(mine)
    train(tmp_path, SMALL, networks={"actor": mine})
    assert changed(mine, before)
    loaded = tf_agents_lite.load(tmp_path, networks={"actor": actor})
    np.testing.assert_equal(loaded.networks["agent"].actor.get_weights(), mine.get_weights())
    assert tf_agents_lite.evaluate(tmp_path / "saved_model", episodes=2)["episodes"] == 2
    with pytest.raises(UserError, match=r"trained with the user's networks \['actor'\]"):
        tf_agents_lite.load(tmp_path)


@pytest.mark.parametrize(
    ("role", "layer", "said"),
    [
        ("actor", lambda: keras.layers.Dense(3), r"must give \[batch, 2\]"),
        ("actor", keras.layers.ReLU, "no trainable weights"),
        ("actr", lambda: keras.layers.Dense(2), "no network 'actr'"),
    ],
)
def test_a_network_that_does_not_fit_is_refused(tmp_path, role, layer, said):
    with pytest.raises(UserError, match=said):
        train(tmp_path, SMALL, networks={role: keras.Sequential([keras.Input((2,)), layer()])})


@pytest.mark.first_tier("host-graph")
@pytest.mark.parametrize("mode", ["graph", "xla"])
@pytest.mark.parametrize("env", ["", "--env=games/paddles --env_kwargs={}"], ids=["host", "world"])
def test_pausing_for_checkpoints_or_a_resume_changes_nothing(tmp_path, mode, env):
    """A checkpoint at every step cuts the fused runner's calls down to one round each."""
    flags = SMALL, env, f"--compile={mode} --noise=ou --noise_decay=0.01 --updates_per_round=3"
    apart = learn(tmp_path / "apart", *flags, "--checkpoint_period_steps=1")
    train(tmp_path / "joined", *flags, "--num_env_steps=24")
    joined = learn(tmp_path / "joined", *flags)
    assert not changed(joined.agent, read_arrays(apart.agent))
