"""The command, in real processes. Most tests run a copy of the package with a scripted `train`."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    copy = tmp_path_factory.mktemp("frozen")
    shutil.copytree(ROOT / "tf_agents_lite", copy / "tf_agents_lite")
    shutil.copy(ROOT / "tests/reproduce/scripted_train.py", copy / "tf_agents_lite/cli/train.py")
    shutil.copy(ROOT / "tests/reports/synthetic.py", copy)
    (copy / "tensorflow.py").write_text("raise SystemExit('TensorFlow was imported')")
    return copy


@pytest.fixture
def start(frozen, tmp_path):
    """Starts in the checkout, whose own package must not be the one that the runs use."""
    started = []

    def start(*flags, package=frozen):
        command = ["-P", "-m", "tf_agents_lite.cli.reproduce", f"--root_dir={tmp_path}", *flags]
        process = subprocess.Popen(
            [sys.executable, *command],
            cwd=ROOT,
            env=os.environ | {"PYTHONPATH": str(package)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        process.kill()
        process.wait()
        process.stdout.close()


def finish(process):
    output = process.communicate(timeout=300)[0]
    return process.returncode, output


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def child_of(folder):
    wait_until((folder / "pid").exists)
    return psutil.Process(int((folder / "pid").read_text()))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_failures_give_their_causes_and_spare_the_rest(start, tmp_path):
    flags = ("--name=x", "--seeds=1", "--sweep=env=Refused,Raising,Killed,Fine", "--sweep=tau=0.5")
    status, output = finish(start(*flags))
    assert status != 0
    assert "3 of 4 runs failed" in output
    page = (tmp_path / "report/report.html").read_text()
    for cause in (": No such world.", ": ValueError: the pole fell off", ": Ended by signal 9"):
        assert cause in output
        assert cause in page
    assert "x@env=Fine@tau=0.5: return_mean -100, 1 seed" in output


@pytest.mark.first_tier("15")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_runs_save_and_end_with_their_parent(start, tmp_path, number):
    parent = start("--name=x", "--env=Slow", "--seeds=3", "--jobs=2")
    children = [child_of(tmp_path / f"x/seed_{seed}") for seed in (0, 1)]
    parent.send_signal(number)
    status, output = finish(parent)
    assert status != 0
    assert number == signal.SIGKILL or "The same command resumes" in output
    wait_until(lambda: all(map(has_ended, children)))
    assert len(list(tmp_path.glob("x/*/checkpoint"))) == 2
    assert not list(tmp_path.glob("x/seed_2*")) + list(tmp_path.glob("x/*.failure.json"))


@pytest.mark.slow
def test_a_second_signal_ends_a_deaf_run_and_the_command_resumes(start, tmp_path):
    flags = ("--name=x", "--env=Deaf", "--seeds=1")
    parent = start(*flags)
    child = child_of(tmp_path / "x/seed_0")
    parent.terminate()
    wait_until((tmp_path / "x/seed_0/checkpoint").exists)
    parent.terminate()
    assert finish(parent)[0] != 0
    assert has_ended(child)
    status, output = finish(start(*flags))
    assert (status, output.startswith("No estimate of the time")) == (0, True)
    status, output = finish(start(*flags))
    assert (status, "1 already finished, 0 to go" in output) == (0, True)
    assert (tmp_path / "x/seed_0.log").read_text() == "trained with threads 1 1\n"


def test_help_and_a_bad_flag_start_nothing(start, tmp_path):
    assert "--first_seed" in finish(start("--help"))[1]
    status, output = finish(start("--gamma=high"))
    assert (status != 0, "Traceback" in output, "--gamma" in output) == (True, False, True)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_real_training_reaches_the_report(start, tmp_path):
    flags = ("--presets=ddpg_pendulum", "--seeds=1", "--num_env_steps=400")
    status, output = finish(start(*flags, "--final_eval_episodes=2", package=ROOT))
    assert status == 0, output
    summary = json.loads((tmp_path / "ddpg_pendulum/seed_0/summary.json").read_text())
    scores = (tmp_path / "report/summary.csv").read_text()
    assert all(str(summary[policy]["return_mean"]) in scores for policy in ("eval", "random"))
    assert "not comparable: shorter budget (400 of 20k steps)" in output
