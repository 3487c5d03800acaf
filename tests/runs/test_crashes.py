"""Real processes, real signals, and files that cannot grow."""

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import tf_agents_lite
from tests.agents.cases import CASES, FAMILIES
from tests.support import CHECKOUT, QUICK, metrics_of, run, start, toy, train, wait_for
from tf_agents_lite import UserError
from tf_agents_lite.interface.variables import read_arrays

ENDLESS = f"{QUICK} --num_env_steps=1e9 --log_period_steps=32 --checkpoint_period_steps=32"


def saved_steps(root):
    return max((int(path.name) for path in root.glob("checkpoints/[0-9]*")), default=0)


@pytest.mark.first_tier("15")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_a_second_process_is_refused(tmp_path, number):
    flags = CASES["ddpg"], ENDLESS, "--checkpoint_period_steps=1e9"
    with start("train", *flags, f"--root_dir={tmp_path}") as process:
        wait_for(lambda: (tmp_path / "metrics.jsonl").exists() and metrics_of(tmp_path), process)
        with pytest.raises(UserError, match="Another process is training"):
            train(tmp_path, *flags)
        process.send_signal(number)
        said = process.stderr.read()
    assert process.returncode == 1
    assert said.startswith(f"error: Stopped by {number.name} at step {saved_steps(tmp_path)},")


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", FAMILIES)
def test_killed_at_random_moments_a_run_ends_as_if_it_never_was(tmp_path, algorithm, request):
    flags = CASES[algorithm], ENDLESS.replace("--compile=graph", "")
    root, rng, start_up = tmp_path / "killed", random.Random(0), 0.0
    for kill in range(request.config.getoption("--kills")):
        before, process = saved_steps(root), start("train", *flags, f"--root_dir={root}")
        started = time.monotonic()
        if kill % 3 == 2:  # While it imports, restores, cuts its logs back or compiles.
            time.sleep(rng.uniform(0, start_up))
        else:
            wait_for(lambda x=before: saved_steps(root) > x, process)
            start_up = time.monotonic() - started
            if kill % 3:  # In the middle of a write.
                wait_for(lambda: any(root.glob("checkpoints/.partial*")), pause=0)
            else:
                time.sleep(rng.uniform(0, 0.3))
        process.kill()
        said = process.communicate()[1]
        assert (process.returncode, said) == (-signal.SIGKILL, "")
    budget = f"--num_env_steps={saved_steps(root) + 64} --checkpoint_period_steps=1e9"
    ends = []
    for folder in (root, tmp_path / "whole"):
        assert run("train", *flags, budget, f"--root_dir={folder}").returncode == 0
        logged = [row["env_steps"] for row in metrics_of(folder)]
        ends.append([logged, read_arrays(tf_agents_lite.load(folder))])
    np.testing.assert_equal(*ends)


@pytest.mark.slow
def test_on_a_full_disk_each_family_says_so_and_goes_on_afterwards(tmp_path):
    mounted = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        'mount -t tmpfs -o size=16m none "$0" && "$@"',
        tmp_path,
    ]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"]).returncode:
        pytest.skip("This system lets no user mount a small file system.")
    command = [*mounted, sys.executable, "-m", "tests.runs.full_disk", tmp_path]
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)
    assert done.stdout.split() == list(FAMILIES), done.stderr[-3000:]


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", FAMILIES)
def test_after_a_truncated_checkpoint_each_family_makes_the_same_weights_again(tmp_path, algorithm):
    flags = CASES[algorithm], "--compile=eager --checkpoint_period_steps=32"
    whole = train(tmp_path / "whole", *flags, "--num_env_steps=128")
    root = train(tmp_path / "cut", *flags, "--num_env_steps=96").root_dir
    os.truncate(root / f"checkpoints/{96:012d}/agent.npz", 1000)
    resumed = train(root, *flags, "--num_env_steps=128")
    np.testing.assert_equal(read_arrays(resumed.agent), read_arrays(whole.agent))
    assert (root / f"checkpoints/damaged-{96:012d}").is_dir()


def test_a_failed_write_is_named_and_the_run_goes_on_afterwards(tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    flags = CASES["ddpg"], ENDLESS, "--replay_capacity=5000 --checkpoint_period_steps=320"
    done = run("train", *flags, f"--root_dir={tmp_path}", preexec_fn=limit_file_size)
    assert done.returncode == 1 and done.stderr.startswith("error: Cannot write")
    assert "Traceback" not in done.stderr and not list(tmp_path.rglob(".partial*"))
    kept = saved_steps(tmp_path)
    assert (
        kept
        and train(tmp_path, *flags, f"--num_env_steps={kept + 32}").summary["env_steps"]
        == kept + 32
    )


@pytest.mark.slow
def test_one_seed_gives_one_result_whatever_the_hash_seed_and_evaluation_period(tmp_path):
    flags = CASES["maddpg"], toy("ComingAndGoing"), QUICK, "--num_env_steps=160"
    other = tmp_path / "other"
    done = run(
        "train", *flags, f"--eval_period_steps=48 --root_dir={other}", env={"PYTHONHASHSEED": "7"}
    )
    assert done.returncode == 0, done.stderr
    here = train(tmp_path / "here", *flags).agent
    np.testing.assert_equal(read_arrays(tf_agents_lite.load(other)), read_arrays(here))
