"""What users stored with any release opens, whole, in this one."""

import contextlib
import json
import shutil

import numpy as np
import pytest

import tf_agents_lite
from tests.release.store_runs import RUNS, STORED
from tests.support import held_rounds, metrics_of, train
from tf_agents_lite.buffers.stores.sqlite import SQLiteStore
from tf_agents_lite.interface.variables import read_arrays
from tf_agents_lite.reports.report import build_report, headlines
from tf_agents_lite.settings.folder import FORMAT_VERSION


def stored(pattern):
    return pytest.mark.parametrize(
        "root", sorted(STORED.glob(pattern)), indirect=True, ids=lambda x: "/".join(x.parts[-2:])
    )


@pytest.fixture
def root(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "run")


def test_every_format_has_its_runs():
    assert len(list(STORED.glob("format_*"))) == FORMAT_VERSION
    assert {path.name for path in STORED.glob(f"format_{FORMAT_VERSION}/*")} == RUNS.keys()


@pytest.mark.first_tier("*/ddpg", "format_1/masked_ac")
@stored("*/*")
def test_a_stored_run_evaluates_exports_reports_and_resumes(root):
    summary, rows = json.loads((root / "summary.json").read_text()), metrics_of(root)
    with np.load(next(root.glob("checkpoints/*/agent.npz"))) as saved:
        np.testing.assert_equal(read_arrays(tf_agents_lite.load(root)), dict(saved))
    paths = root, root / "saved_model/1", tf_agents_lite.export(root, best=True)
    run, old, new = (tf_agents_lite.evaluate(x, episodes=2)["return_by_agent"] for x in paths)
    assert run == pytest.approx(summary["eval"]["return_by_agent"], rel=1e-3)
    assert new == pytest.approx(old, rel=1e-3)  # An export samples by seeds of its own.
    assert len(headlines(build_report([root], None))) == 1
    resumed = train(root, f"--flagfile={root}/flags.cfg --num_env_steps=96")
    assert resumed.summary["train_steps"] > summary["train_steps"] > 0
    assert metrics_of(root)[: len(rows)] == rows and resumed.saved_model.name == "3"


@stored("*/masked_ac")
def test_a_stored_trajectory_store_gives_its_rounds(root):
    with contextlib.closing(SQLiteStore(root / "trajectories.sqlite")) as store:
        rounds = [store.read_rank(*key) for key in held_rounds(store)]
    assert len(rounds) == 2
    for columns in rounds:
        assert columns["state"].shape == (len(columns["action"]), 11)
        assert set(np.abs(columns["reward"])) <= {1, 2} and set(columns["hand"]) == {0, 1}
