import fnmatch
import json
import subprocess
import sys

import imageio.v3 as imageio
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tf_agents_lite
from tests.support import CHECKOUT, QUICK, metrics_of, run, toy
from tf_agents_lite import RunConfig
from tf_agents_lite.agents.registry import AlgorithmChoice, algorithms, is_built_in
from tf_agents_lite.cli.topics import TOPICS, by_topic
from tf_agents_lite.settings.folder import FORMAT_VERSION
from tf_agents_lite.settings.resolve import options_of

SHORT = "--flagfile=flags/ddpg_pendulum.cfg --num_env_steps=400 --warmup_steps=300 --hidden_sizes=8"

WITHOUT = """
import runpy, sys
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split(",")))
runpy.run_module("tf_agents_lite.cli." + sys.argv.pop(1), run_name="__main__")
"""


def run_without(modules, binary, *flags):
    command = [sys.executable, "-c", WITHOUT, modules, binary, *flags]
    return subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)


@pytest.mark.parametrize("binary", ["train", "evaluate", "export", "play", "reproduce", "report"])
def test_help_and_mistakes_need_no_tensorflow(binary):
    helped = run_without("tensorflow", binary, "--help")
    assert helped.returncode == 0 and "(default: " in helped.stdout
    refused = run_without("tensorflow", binary, "--sed=1")
    assert refused.returncode == 1 and refused.stderr.startswith("error: Unknown flag --sed.")


@pytest.mark.parametrize("algorithm", [k for k, v in algorithms().items() if is_built_in(v)])
def test_help_lists_each_flag_once_under_a_topic_with_the_usual_ones_first(algorithm):
    options = options_of(AlgorithmChoice, RunConfig, algorithms()[algorithm])
    topics = {k: [x.name for x in v] for k, v in by_topic(options, algorithm).items()}
    assert sorted(name for names in topics.values() for name in names) == sorted(options)
    assert next(iter(topics.values()))[:3] == ["algorithm", "env", "num_env_steps"]
    assert not set(topics[f"The update of {algorithm}"]) & set(options_of(RunConfig))


def test_every_name_in_a_topic_is_a_flag():
    flags = options_of(AlgorithmChoice, RunConfig, *algorithms().values())
    assert all(fnmatch.filter(flags, x) for names in TOPICS.values() for x in names.split())


def test_importing_the_library_defines_no_flag():
    code = "import sys, tf_agents_lite as t; t.train, t.DDPGConfig; "
    code += "print({'absl', 'tensorflow'} & {*sys.modules})"
    assert (
        subprocess.check_output([sys.executable, "-c", code], cwd=CHECKOUT, text=True) == "set()\n"
    )


def test_train_evaluate_and_export(tmp_path):
    root, foreign_keras = tmp_path / "run", {"KERAS_BACKEND": "jax", "TF_USE_LEGACY_KERAS": "1"}
    flags = f"--root_dir={root} --final_eval_episodes=2 --log_period_steps=200 --profile"
    trained = run("train", SHORT, flags, env=foreign_keras)
    assert trained.returncode == 0, trained.stderr
    device, twin, *bar = trained.stderr.splitlines()
    assert "compiled twin of Pendulum-v1" in twin
    assert all("step/s" in line for line in bar if line)
    assert "return=" in trained.stderr and "microseconds a step" in trained.stdout
    summary = json.loads((root / "summary.json").read_text())
    assert summary["format_version"] == FORMAT_VERSION
    assert (summary["env_steps"], summary["train_steps"]) == (400, 101)
    assert device == f"Training on {summary['device']}." and device[12:15] in ("CPU", "GPU")
    assert {"wall_seconds", "steps_per_second", "versions"} <= summary.keys()

    board = EventAccumulator(str(root / "tensorboard")).Reload().Scalars("train/return_mean")
    logged = [
        (row["env_steps"], pytest.approx(row["train/return_mean"])) for row in metrics_of(root)
    ]
    assert [(event.step, event.value) for event in board] == logged

    exported = run("export", f"--root_dir={root} --tflite")
    assert (exported.stdout.strip(), exported.stderr) == (str(root / "saved_model/2"), "")
    scored = run("evaluate", f"--saved_model={root}/saved_model --episodes=2 --video={root}/a.gif")
    assert scored.stderr == ""
    assert json.loads(scored.stdout)["return_mean"] == pytest.approx(
        summary["eval"]["return_mean"], 1e-3
    )
    tf_agents_lite.evaluate(root, episodes=1, video=root / "a.mp4")
    assert imageio.improps(root / "a.gif").shape[0] > 100 and (root / "a.mp4").stat().st_size > 1000


def test_an_exception_in_the_users_environment_keeps_its_traceback(tmp_path):
    done = run("train", QUICK, toy("Counter", fault="raise"), f"--root_dir={tmp_path}")
    assert done.returncode == 1 and 'toy_envs.py", line' in done.stderr
    assert done.stderr.endswith("RuntimeError: the motor is on fire\n")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("modules", "flags", "extra"),
    [
        ("mujoco", "--preset=ddpg_hopper", "mujoco"),
        ("ale_py", "--preset=impala_pong", "atari"),
        ("pyspiel", "--preset=masked_ac_kuhn", "poker"),
        ("distributed", "--num_actors=1", "dask"),
    ],
)
def test_a_missing_extra_is_named(tmp_path, modules, flags, extra):
    done = run_without(modules, "train", flags, f"--root_dir={tmp_path}")
    assert done.stderr.startswith("error: ") and done.stderr.endswith(f"pip install '.[{extra}]'\n")
