"""Times what comes before and after training, from the binaries and from Python.

python benchmarks/around.py [CASE...], on a quiet machine.
"""

import dataclasses
import functools
import json
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np

import tf_agents_lite as tfal

TEAM = "--warmup_steps=100 --num_env_steps=300 --replay_capacity=2000"
# A preset, and flags that end its run soon after the first update.
CASES = {
    "pendulum": "ddpg_pendulum --num_env_steps=1100",
    "pong": "impala_pong --num_env_steps=1280 --schedule_steps=1e6",
    "3_agents": f"maddpg_simple_spread {TEAM}",
    "30_agents": f'maddpg_simple_spread {TEAM} --env_kwargs={{"num_agents":30}}',
}
SHORT = "--eval_period_steps=0", "--final_eval_episodes=1", "--noprogress"


def seconds(work: Callable[[], object]) -> float:
    return timeit.timeit(work, number=1)


def binary(name: str, *flags: str) -> float:
    command = [sys.executable, "-m", f"tf_agents_lite.cli.{name}", *flags]
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True))


def by_binaries(root: Path, preset: str, flags: list[str]) -> dict[str, float]:
    run = f"--root_dir={root}"
    times = {"`train`, to its end": binary("train", run, f"--preset={preset}", *flags, *SHORT)}
    compiling = json.loads((root / "summary.json").read_text())["compile_seconds"]
    one = run, "--episodes=1"
    return times | {
        "Compiling, within that": compiling,
        "`evaluate`, 10 episodes": binary("evaluate", run, "--episodes=10"),
        "`evaluate`, 1 episode as a GIF": binary("evaluate", *one, f"--video={root}/a.gif"),
        "`evaluate`, 1 episode as an MP4": binary("evaluate", *one, f"--video={root}/a.mp4"),
        "`export`": binary("export", run),
    }


def from_python(root: Path, preset: str, flags: list[str]) -> dict[str, float]:
    agent = tfal.load(root)
    seen = {x.name: next(iter(x.observation.values())).sample() for x in agent.spec}
    act = functools.partial(agent.act, seen if len(seen) > 1 else seen["agent"])
    times = {
        "`tfal.load`": seconds(lambda: tfal.load(root)),
        "`agent.act`, the first": seconds(act),
        "`agent.act`, later": float(np.median(timeit.repeat(act, number=1, repeat=200))),
        "`tfal.evaluate`, 10 episodes": seconds(lambda: tfal.evaluate(root, episodes=10)),
        "`tfal.export`": seconds(lambda: tfal.export(root)),
    }
    run, config = tfal.load_preset(preset, *flags, *SHORT)
    heard: dict[str, float] = {}
    callbacks = [lambda event: heard.update({event.kind: time.perf_counter()})]
    with tfal.Trainer(dataclasses.replace(run, root_dir=str(root)), config, None, callbacks) as x:
        x.learn(1, finish=False)
    return times | {"A checkpoint": heard["checkpoint"] - heard["log"]}


def main() -> None:
    columns = {}
    for name in sys.argv[1:] or CASES:
        preset, *flags = CASES[name].split()
        with tempfile.TemporaryDirectory() as scratch:
            given = Path(scratch, "run"), preset, flags
            print(f"Timing {name}.", file=sys.stderr)
            columns[name] = by_binaries(*given) | from_python(*given)
    print(f"| Seconds | {' | '.join(f'`{x}`' for x in columns)} |\n|---|" + "--:|" * len(columns))
    for row in next(iter(columns.values())):
        print(f"| {row} | {' | '.join(f'{times[row]:.3g}' for times in columns.values())} |")


if __name__ == "__main__":
    main()
