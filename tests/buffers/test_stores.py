"""One suite for both trajectory stores."""

import contextlib
import sqlite3
import subprocess
import sys
import time

import numpy as np
import pymongo
import pytest

from tests.support import CHECKOUT, free_port, held_rounds, train
from tf_agents_lite import UserError
from tf_agents_lite.buffers.stores import open_store, run_id
from tf_agents_lite.buffers.stores.store import FIELDS

KUHN = "--preset=masked_ac_kuhn --num_envs=4 --batch_size=16 --hidden_sizes=4 --eval_period_steps=0"

ENDLESS_WRITER = """
import itertools, pathlib, sys
import numpy as np
from tf_agents_lite.buffers.stores import open_store
from tf_agents_lite.buffers.stores.store import FIELDS
store = open_store(sys.argv[1], pathlib.Path(sys.argv[2]), sys.argv[3])
for attempt in itertools.count(1):
    store.write(0, 0, dict.fromkeys(FIELDS, np.full(2000, attempt)))
    print(flush=True)
"""


@pytest.fixture(params=["sqlite", "mongo"])
def address(request):
    if request.param == "sqlite":
        return "sqlite"
    return f"mongodb://127.0.0.1:{request.getfixturevalue('mongo_port')}/poker"


@pytest.fixture
def store(address, tmp_path):
    with contextlib.closing(open_store(address, tmp_path, run_id(tmp_path))) as store:
        yield store


def decisions(count, seed=0):
    rng, widths = (
        np.random.default_rng(seed),
        {"state": 3, "obs": 5, "action_mask": 2, "betsize_mask": 0},
    )
    shapes = {name: (count, widths[name]) if name in widths else count for name in FIELDS}
    return {name: (9 * rng.random(shapes[name])).astype(kind) for name, kind in FIELDS.items()}


def test_each_ranks_round_reads_back_as_often_as_asked(store):
    parts = [decisions(3, 0), decisions(0), decisions(2, 1)]
    for rank in (2, 0, 1):
        store.write(7, rank, parts[rank])
    for rank in (0, 1, 2) * 2:
        held = store.read_rank(7, rank)
        for name in FIELDS:
            np.testing.assert_array_equal(held[name], parts[rank][name], strict=True)
    assert store.read_rank(6, 0) is None and store.read_rank(7, 3) is None


def test_a_replayed_round_does_not_double(store):
    store.write(0, 0, decisions(5))
    store.write(0, 0, decisions(2, 1))
    np.testing.assert_equal(store.read_rank(0, 0), decisions(2, 1))


def test_a_bad_write_leaves_the_earlier_copy(store):
    store.write(0, 0, decisions(5))
    with pytest.raises(ValueError, match="differ in length"):
        store.write(0, 0, decisions(2) | {"reward": np.zeros(3)})
    np.testing.assert_equal(store.read_rank(0, 0), decisions(5))


@pytest.mark.parametrize("delay", [0.003, 0.011, 0.029])
def test_a_killed_writer_leaves_a_whole_round(store, address, tmp_path, delay):
    command = [sys.executable, "-c", ENDLESS_WRITER, address, tmp_path, run_id(tmp_path)]
    with subprocess.Popen(command, cwd=CHECKOUT, stdout=subprocess.PIPE) as writer:
        assert writer.stdout.readline()
        time.sleep(delay)
        writer.kill()
    time.sleep(0.2)  # The server may still be at the writer's last request.
    held = store.read_rank(0, 0)
    assert len(held["action"]) == 2000 and len(set(held["action"])) == 1


def test_old_rounds_are_dropped(store):
    for training_round in range(6):
        store.write(training_round, 0, decisions(1))
    store.keep(2, 4)
    assert held_rounds(store) == [(2, 0), (3, 0), (4, 0)]


def test_runs_do_not_see_each_other(store, address, tmp_path):
    (other := tmp_path / "other").mkdir()
    store.write(0, 0, decisions(1))
    with contextlib.closing(open_store(address, other, run_id(other))) as second:
        second.keep(5)
        assert not held_rounds(second) and held_rounds(store) == [(0, 0)]


def test_training_keeps_its_last_rounds(store, address, tmp_path):
    store.close()
    flags = f"--trajectory_store={address} --keep_rounds=3 --num_env_steps=100"
    rounds = train(tmp_path / "run", KUHN, flags).summary["episodes"] // 4
    with contextlib.closing(
        open_store(address, tmp_path / "run", run_id(tmp_path / "run"))
    ) as kept:
        assert held_rounds(kept) == [(rounds - back, 0) for back in (3, 2, 1)]
        held = kept.read_rank(rounds - 1, 0)
    assert held["state"].shape[1:] == (11,) and held["obs"].shape[1:] == (22,)


def test_the_sqlite_file_stays_bounded(tmp_path):
    store, sizes = open_store("sqlite", tmp_path, ""), []
    for training_round in range(1500):
        store.write(training_round, 0, decisions(500))
        store.keep(training_round - 4)
        sizes.append(sum(path.stat().st_size for path in tmp_path.iterdir()))
    assert sizes[-1] <= 1.01 * sizes[750]


def test_a_damaged_or_newer_sqlite_file_is_refused_and_kept(tmp_path):
    (path := tmp_path / "trajectories.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(UserError, match="Move it aside"):
        open_store("sqlite", tmp_path, "")
    assert path.read_bytes() == b"not a database" * 100
    path.unlink()
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(UserError, match="format_version 99"):
        open_store("sqlite", tmp_path, "")


def test_mongo_has_the_sources_fields_and_the_password_reaches_no_file(mongo_port, tmp_path, capfd):
    with pymongo.MongoClient("127.0.0.1", mongo_port) as client:
        client.guarded.command("createUser", "ann", pwd="s3cret", roles=["readWrite"])
        url = f"mongodb://ann:s3cret@127.0.0.1:{mongo_port}/guarded"
        for budget in (20, 40):
            flags = f"--trajectory_store={url} --num_env_steps={budget} --schedule_steps=40"
            train(tmp_path, KUHN, flags)
        assert {"training_round", "rank", *FIELDS} <= client.guarded.decisions.find_one().keys()
    assert not any(b"s3cret" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert "s3cret" not in "".join(capfd.readouterr())
    with pytest.raises(UserError, match=r"ann:\*\*\*@.*Authentication failed") as refusal:
        open_store(url.replace("s3cret", "wr0ng"), tmp_path, "")
    assert "wr0ng" not in str(refusal.value)


@pytest.mark.parametrize(
    ("password", "said"), [("s3cret", "refused"), ("s3cret@x", "Percent-encode")]
)
def test_an_unreachable_server_or_a_bad_url_is_named_without_the_password(tmp_path, password, said):
    with pytest.raises(UserError, match=f"--trajectory_store=.*{said}") as refusal:
        open_store(f"mongodb://ann:{password}@127.0.0.1:{free_port()}/x", tmp_path, "")
    assert "s3cret" not in str(refusal.value)


def test_a_decision_too_large_for_mongo_is_named(mongo_port, tmp_path):
    columns = {name: np.zeros((1, 1), dtype) for name, dtype in FIELDS.items()}
    columns |= {name: columns[name][0] for name in ("action", "reward", "hand", "seat")}
    columns["obs"] = np.zeros((1, 2_000_000), np.float32)
    store = open_store(f"mongodb://127.0.0.1:{mongo_port}/large", tmp_path, "")
    with contextlib.closing(store), pytest.raises(UserError, match="too large"):
        store.write(0, 0, columns)
