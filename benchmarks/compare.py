"""Times this library and its peers in turn on the same work. Run it on a quiet machine.

    python benchmarks/compare.py --workloads ddpg_small --peer sb3=peers/bin/python

Each --peer names the Python that has it, since peers are no dependency of this package.
"""

import argparse
import os
import statistics
import sys
import timeit
from pathlib import Path

import numpy as np
from turns import ours, take_turns
from workloads import WORKLOADS, Workload

PEERS = Path(__file__).resolve().with_name("peers.py")
HEADINGS = (
    "Work | Library | µs a step | Our speed, times theirs | Start-up | Compiling | Peak MB | Share"
)


def flags_for(work: Workload) -> str:
    replay = f"--batch_size={work.batch} --warmup_steps=50 --replay_capacity=100000"
    own = {
        "ddpg": f"--algorithm=ddpg {replay}",
        "dqn": f"--preset=dqn_cartpole {replay} --num_envs=1 --update_period_steps=1 "
        "--nonormalize_observations --gamma=0.99",
        "sac": f"--algorithm=sac {replay}",
        "ppo": f"--algorithm=ppo --num_envs={work.copies} --unroll_length={work.unroll} "
        f"--batch_size={work.batch} --epochs={work.epochs}",
        "maddpg": "--algorithm=maddpg --num_envs=4 --warmup_steps=500",
        "impala": f"--algorithm=impala --num_envs={work.copies} --unroll_length={work.unroll} "
        + ("--network=shallow" if "atari" in work.env else "--separate_value --activation=tanh"),
    }[work.algorithm]
    return (
        f"{own} --env={work.env} --hidden_sizes={','.join(map(str, work.hidden))} "
        f"--threads={work.cores} --vectorization={work.vectorization} "
        f"--log_period_steps={work.row_steps}"
    )


def matrix_multiply_rate() -> float:
    """Operations a second in NumPy's product of large float32 matrices, for each core."""
    square = np.ones((2048, 2048), np.float32)
    seconds = min(timeit.repeat(lambda: square @ square, number=1))
    return 2 * len(square) ** 3 / seconds / len(os.sched_getaffinity(0))


def compare(name: str, pythons: dict[str, str], rounds: int, rate: float) -> None:
    work = WORKLOADS[name]
    commands = {"ours": ours(flags_for(work))}
    commands |= {x: [pythons[x], str(PEERS), x, name] for x in work.peers if x in pythons}
    results = take_turns(list(commands.values()), rounds, work.cores)
    seconds = np.array([[turn["wall_seconds"] for turn in turns] for _, turns in results])
    for library, (run, _), own in zip(commands, results, seconds, strict=True):
        step, ratios = statistics.median(own), own / seconds[0]
        ratio = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        compiling = run.first_update_seconds - run.built_seconds - step * work.row_steps
        cells = (
            f"`{name}`",
            library,
            f"{1e6 * step:,.{int(step < 1e-4)}f}",
            "" if library == "ours" else ratio,
            f"{run.built_seconds:.1f} s",
            f"{max(0, compiling):.1f} s",
            f"{run.peak_mb:,.0f}",
            f"{work.flops / (rate * work.cores) / step:.1%}" if work.flops else "",
        )
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=PYTHON")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    pythons = {"mpe2": sys.executable} | dict(peer.split("=", 1) for peer in options.peer)
    rate = matrix_multiply_rate()
    print(f"The share is of the matrix-multiply rate, {rate / 1e9:.0f} GFLOP/s a core.\n")
    print(f"| {HEADINGS} |\n|---|---|" + "--:|" * 6)
    for name in options.workloads:
        compare(name, pythons, options.rounds, rate)


if __name__ == "__main__":
    main()
