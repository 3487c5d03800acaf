"""Where each algorithm's step goes, and whether its compile mode and threads are the best.

python benchmarks/algorithms.py [PRESET...], on a quiet machine.
"""

import os
import statistics
import subprocess
import sys
import time

from turns import Row, ours, take_turns

from tf_agents_lite import load_preset

ROUNDS = 3
PARTS = ("environment", "policy", "replay", "update")
EARLY = "--warmup_steps=100"
# A preset of each algorithm, with the steps between rows. A row ends a fused call or an overlap.
PRESETS = {
    "ddpg_pendulum": (250, EARLY),
    "ddpg_paddles_pixels": (100, EARLY),
    "maddpg_simple_spread": (2000, "--warmup_steps=600"),
    "maddpg_paper_deception": (2000, "--warmup_steps=600"),
    "maddpg_paper_predator_prey": (500, "--warmup_steps=600"),
    "td3_pendulum": (250, EARLY),
    "td3_hopper": (100, EARLY),
    "bdq_reacher": (250, EARLY),
    "bilevel_merge": (2000, EARLY),
    "independent_q_maintain": (8000, EARLY),
    "mappo_simple_spread": (3200, ""),
    "impala_cartpole": (32000, ""),
    "appo_cartpole": (32000, ""),
    "impact_pendulum": (6400, ""),
    "impala_catch": (1600, ""),
    "impala_pong": (1280, ""),
    "comm_impala_treasure_hunt": (1600, ""),
    "masked_ac_kuhn": (20000, ""),
}


def import_seconds() -> float:
    started, code = time.time(), "import os, tensorflow, keras; os._exit(0)"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
    return time.time() - started


def parts_of(turn: Row) -> list[float]:
    return [turn[f"train/{part}_seconds"] for part in PARTS]


def measure(preset: str, importing: float) -> None:
    (period, early), (run, config) = PRESETS[preset], load_preset(preset)
    mode, cores = config.compile_mode(run.compile), os.cpu_count() or 1
    threads = (config.default_threads() if run.threads is None else run.threads) or cores
    flags = f"--preset={preset} {early} --profile --log_period_steps={period}"
    others = (
        f"--compile={'graph' if mode == 'xla' else 'xla'}",
        f"--threads={cores if threads == 1 else 1}",
    )
    (own, turns), *rivals = take_turns([ours(f"{flags} {x}") for x in ("", *others)], ROUNDS)
    parts = [statistics.mean(part) for part in zip(*map(parts_of, turns), strict=True)]
    cells = [f"`{preset}`", f"{mode}, {threads}", f"{1 / sum(parts):,.0f}"]
    cells += [f"{part / sum(parts):.0%}" for part in parts]
    for _, theirs in rivals:
        ratios = (sum(parts_of(a)) / sum(parts_of(b)) for a, b in zip(turns, theirs, strict=True))
        cells.append(f"{statistics.median(ratios):.2f}")
    cells += [f"{x - importing:.1f} s" for x in (own.built_seconds, own.first_update_seconds)]
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    importing = statistics.median(import_seconds() for _ in range(3))
    print(f"Importing TensorFlow and Keras takes {importing:.1f} s, which the waits leave out.\n")
    print(
        f"| Preset | Mode, threads | Steps a second | {' | '.join(map(str.title, PARTS))} ", end=""
    )
    print("| Other mode | Other threads | Built | Updating |\n|---|---|" + "--:|" * 9)
    for preset in sys.argv[1:] or PRESETS:
        measure(preset, importing)


if __name__ == "__main__":
    main()
