"""--num_actors without a scheduler."""

import contextlib
import http.client
import json
import os

import numpy as np
import psutil
import pytest
from distributed import Client, Security

from tests.agents.cases import CASES
from tests.support import QUICK, Rig, held_rounds, metrics_of, run, start, toy, train, wait_for
from tf_agents_lite import UserError
from tf_agents_lite.buffers.stores import open_store
from tf_agents_lite.cluster import connected
from tf_agents_lite.runners.remote.actor import pack, unpack
from tf_agents_lite.settings.run import ClusterConfig

IMPALA = f"{CASES['impala']} --policy_lag=0 --log_period_steps=32"


def test_packing_an_unroll_keeps_only_the_novel_observations():
    steps = Rig(IMPALA, toy("Counter", length=5), "--unroll_length=12").collect()
    packed = pack(steps)
    assert len(packed[1][0][1]) == 3 * 8
    np.testing.assert_equal(unpack(*packed), steps)


@pytest.mark.slow
def test_a_killed_learner_leaves_no_process_and_its_actors_resume_with_its_weights(tmp_path):
    flags = IMPALA, QUICK, "--num_actors=2 --checkpoint_period_steps=3200", f"--root_dir={tmp_path}"
    with start("train", *flags, "--num_env_steps=1e9") as learner:
        wait_for(lambda: list(tmp_path.glob("checkpoints/[0-9]*")), learner)
        family = [
            psutil.Process(learner.pid),
            *psutil.Process(learner.pid).children(recursive=True),
        ]
        links = [link for process in family for link in process.net_connections()]
        learner.kill()
    assert len(family) > 2 and {link.laddr.ip for link in links} == {"127.0.0.1"}
    wait_for(lambda: not any(map(alive, family)))

    saved = max(int(path.name) for path in tmp_path.glob("checkpoints/[0-9]*"))
    done = run("train", *flags, f"--num_actors=1 --num_env_steps={saved + 64}")
    warning = f"warning: {tmp_path} resumes with --num_actors=1, so reports keep it apart.\n"
    assert (done.returncode, done.stderr) == (0, warning)
    rows = metrics_of(tmp_path)
    assert [row["env_steps"] for row in rows] == list(range(32, saved + 65, 32))
    assert rows[0]["train/return_mean"] < 0.8 < rows[-2]["train/return_mean"]
    assert rows[-2]["train/behaviour_kl"] < 1e-6
    assert (
        train(tmp_path, IMPALA, f"--num_env_steps={saved + 96}").summary["env_steps"] == saved + 96
    )


def alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


@pytest.mark.slow
@pytest.mark.parametrize("then", ["exit", "hang"])
def test_an_actor_that_exits_or_hangs_is_replaced_and_nothing_counts_twice(tmp_path, then):
    (trigger := tmp_path / "trigger").touch()
    env = toy("Slow", trigger=str(trigger), then=then)
    flags = "--num_actors=1 --actor_timeout_seconds=4 --unroll_length=5 --num_env_steps=800"
    summary = train(tmp_path / "run", IMPALA, env, flags).summary
    assert (summary["env_steps"], summary["train_steps"], summary["episodes"]) == (800, 20, 160)
    assert metrics_of(tmp_path / "run")[-1]["train/actor_restarts"] == 1


@pytest.mark.slow
def test_repeated_failure_ends_with_the_original_error_and_a_checkpoint(tmp_path):
    env = toy("Counter", continuous=False, fault="raise", at=6)
    with pytest.raises(UserError, match=r"(?s)failed 3 times.*toy_envs\.py.*the motor is on fire"):
        train(tmp_path, IMPALA, env, "--num_actors=1 --actor_restarts=2")
    (state,) = tmp_path.glob("checkpoints/*/state.json")
    assert json.loads(state.read_text())["env_steps"] == 3 * 32


@pytest.mark.slow
def test_ranks_write_their_own_rounds(tmp_path):
    flags = "--num_actors=2 --num_env_steps=8000 --keep_rounds=999 --final_eval_episodes=100"
    assert train(tmp_path, CASES["masked_ac"], flags).summary["eval"]["return_mean"] > 0.9
    with contextlib.closing(open_store("sqlite", tmp_path, "")) as store:
        rounds, ranks = zip(*held_rounds(store, 1000), strict=True)
    assert len(set(rounds)) == len(rounds) >= 500 and set(ranks) <= {0, 1}


@pytest.mark.slow
def test_the_local_cluster_serves_no_stranger_and_leaves_the_variables_alone():
    before = dict(os.environ)
    with connected(ClusterConfig(), local_workers=1) as client:
        assert dict(os.environ) == before and client.submit(abs, -1).result() == 1
        own = client.scheduler.address
        addresses = [own, *client.nthreads()]
        assert all(address.startswith("tls://127.0.0.1:") for address in addresses)
        for address, security in ((own.replace("tls", "tcp"), None), (own, Security.temporary())):
            with pytest.raises(OSError):
                Client(address, timeout=1, security=security, set_as_default=False)
        port = client.cluster.scheduler.http_server.port
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as page:
            page.request("GET", "/json/identity.json")
            assert page.getresponse().status == 404
    assert dict(os.environ) == before
