"""An existing cluster, with TLS."""

import os
import re
import signal

import psutil
import pytest

import tf_agents_lite
from tests.agents.cases import CASES
from tests.support import QUICK, free_port, metrics_of, run, start, train, wait_for
from tf_agents_lite import UserError

pytestmark = pytest.mark.slow


def test_workers_join_die_and_serve_replay_and_communication(cluster, tmp_path):
    def actors():
        rows = metrics_of(root) if (root / "metrics.jsonl").exists() else []
        return rows[-1]["train/actors"] if rows else 0

    root, first = tmp_path / "comm", cluster.add_worker()
    flags = QUICK, cluster.flags, "--num_actors=3 --num_env_steps=1e9 --log_period_steps=320"
    with start("train", CASES["comm_impala"], *flags, f"--root_dir={root}") as learner:
        try:
            wait_for(lambda: actors() == 1, learner)
            cluster.add_worker()
            wait_for(lambda: actors() == 2, learner)
            os.kill(first.pid, signal.SIGKILL)
            wait_for(lambda: actors() == 1, learner)
        finally:
            learner.terminate()
        assert "is replaced" in learner.stderr.read()
    assert max(row["train/actor_queue"] for row in metrics_of(root)) <= 3

    flags = cluster.flags, "--num_actors=1 --num_env_steps=3200 --delivery_steps=5"
    assert train(tmp_path / "replay", CASES["bdq"], *flags).summary["eval"]["return_mean"] == 1


def test_what_a_cluster_lacks_is_named(cluster, tmp_path):
    def refusal(*flags):
        with pytest.raises(UserError) as refused:
            train(tmp_path / "run", CASES["impala"], "--num_actors=1", *flags)
        return str(refused.value)

    assert "Cannot reach" in refusal(f"--scheduler=tcp://127.0.0.1:{free_port()}")
    assert "needs --tls_ca_file" in refusal(f"--scheduler={cluster.address}")
    assert "no free worker" in refusal(cluster.flags, "--worker_wait_seconds=1")
    for module in ("tf_agents_lite", "tests"):
        worker = cluster.add_worker(f"--preload=import sys; sys.modules['{module}'] = None\n")
        assert re.search(f"worker tls://.* module '?{module}", refusal(cluster.flags))
        worker.kill()
        wait_for(lambda: not cluster.client.nthreads())


def test_reproduce_brings_runs_back(cluster, tmp_path):
    cluster.add_worker()
    flags = (
        CASES["impala"],
        "--compile=graph --num_env_steps=64 --final_eval_episodes=10 --name=far --seeds=1",
    )
    done = run("reproduce", *flags, cluster.flags, f"--root_dir={tmp_path}")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "report/report.html").exists()
    assert "--root_dir" not in (tmp_path / "far/seed_0/flags.cfg").read_text()  # Not the worker's.
    assert tf_agents_lite.evaluate(tmp_path / "far/seed_0", episodes=3)["episodes"] == 3


def test_reproduce_restarts_a_run_whose_worker_dies_and_ends_it_when_stopped(cluster, tmp_path):
    def training(worker):
        return psutil.Process(worker.pid).children()

    first = cluster.add_worker()
    flags = CASES["impala"], "--num_env_steps=1e9 --name=far --seeds=1", cluster.flags
    with start("reproduce", *flags, f"--root_dir={tmp_path}") as parent:
        try:
            wait_for(lambda: training(first), parent)
            second = cluster.add_worker()
            first.kill()
            wait_for(lambda: training(second), parent)
        finally:
            parent.terminate()
        assert "The same command resumes" in parent.stderr.read()
    wait_for(lambda: not training(second))
