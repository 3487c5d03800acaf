"""A failing environment, or a signal to the whole process group, ends in a checkpoint."""

import json
import os
import signal

import numpy as np
import pytest

from tests.runs.test_crashes import saved_steps
from tests.runs.test_folder_is_the_truth import PLAIN
from tests.support import QUICK, metrics_of, start, train, wait_for
from tf_agents_lite import UserError
from tf_agents_lite.interface.variables import read_arrays


def failing(tmp_path, how, at=15, flag="env_kwargs"):
    (trigger := tmp_path / "trigger").touch()
    kwargs = {"fail": how, "at": at, "trigger": str(trigger)}
    return f"--{flag}={json.dumps(kwargs, separators=(',', ':'))}"


@pytest.mark.first_tier("raise--cannot*")
@pytest.mark.parametrize(
    ("how", "flags", "said"),
    [
        ("raise", "", "cannot reach"),
        ("raise", "--update_period_steps=2 --overlap_updates", "cannot reach"),
        ("raise", "--vectorization=async", "cannot reach"),
        ("exit", "--vectorization=async", "subprocess died. Copy 0 ended with status 3"),
        ("hang", "--vectorization=async --env_timeout_seconds=3", "--env_timeout_seconds=3"),
    ],
)
def test_a_failing_environment_leaves_a_checkpoint_that_resumes_exactly(tmp_path, how, flags, said):
    flags = PLAIN, flags, failing(tmp_path, how)
    with pytest.raises((RuntimeError, UserError), match=said):
        train(tmp_path / "run", *flags)
    assert saved_steps(tmp_path / "run") == 14
    (tmp_path / "trigger").unlink()
    resumed, whole = (train(tmp_path / name, *flags).agent for name in ("run", "whole"))
    np.testing.assert_equal(read_arrays(resumed), read_arrays(whole))


def test_a_failing_evaluation_leaves_a_checkpoint(tmp_path):
    flags = failing(tmp_path, "raise", 1, "eval_env_kwargs"), "--eval_period_steps=12"
    with pytest.raises(RuntimeError, match="cannot reach"):
        train(tmp_path / "run", PLAIN, *flags)
    assert saved_steps(tmp_path / "run") == 12


@pytest.mark.parametrize(
    "flags",
    [
        "--vectorization=async --num_envs=2",
        pytest.param("--num_actors=1", marks=pytest.mark.slow),
        pytest.param("--num_actors=1 --vectorization=async", marks=pytest.mark.slow),
    ],
)
def test_sigterm_to_the_process_group_saves(tmp_path, flags):
    flags = QUICK, PLAIN, flags, "--log_period_steps=20 --info_keys=tensorflow"
    endless = f"--num_env_steps=1e9 --root_dir={tmp_path}"
    with start("train", *flags, endless, start_new_session=True) as process:
        wait_for(lambda: (tmp_path / "metrics.jsonl").exists() and metrics_of(tmp_path), process)
        os.killpg(process.pid, signal.SIGTERM)
        said = process.communicate(timeout=120)[1]
    saved = saved_steps(tmp_path)
    assert saved and f"error: Stopped by SIGTERM at step {saved}," in said
    # A subprocess of an environment has not imported it.
    assert metrics_of(tmp_path)[0]["train/tensorflow"] == ("async" not in flags[2])
    assert (
        train(tmp_path, *flags, f"--num_env_steps={saved + 2} --num_actors=0").summary["env_steps"]
        >= saved + 2
    )
