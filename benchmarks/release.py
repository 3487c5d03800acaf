"""Times this checkout beside another, in turns, on the same flags. Run it on a quiet machine.

git worktree add ../earlier COMMIT
python benchmarks/release.py ../earlier
"""

import argparse
import statistics
from pathlib import Path

import numpy as np
from algorithms import PARTS, PRESETS, parts_of
from turns import CHECKOUT, ours, take_turns

SAC = "--algorithm=sac --env=Pendulum-v1 --hidden_sizes=64,64 --batch_size=100 --warmup_steps=100"
WORK = {
    "sac": f"{SAC} --log_period_steps=500",
    "sac_python": f"{SAC} --log_period_steps=500 --vectorization=sync",
} | {
    preset: f"--preset={preset} {early} --log_period_steps={period}"
    for preset, (period, early) in PRESETS.items()
}
ON_ONE_CORE = "sac", "sac_python"
HEADINGS = "Work | Steps a second, before | Now | Times as fast | Peak MB, before and now"


def compare(name: str, earlier: Path, rounds: int) -> None:
    commands = [ours(f"{WORK[name]} --profile", checkout) for checkout in (earlier, CHECKOUT)]
    cores = 1 if name in ON_ONE_CORE else None
    (old, old_turns), (new, new_turns) = take_turns(commands, rounds, cores)
    before, now = ([turn["wall_seconds"] for turn in turns] for turns in (old_turns, new_turns))
    ratios = [a / b for a, b in zip(before, now, strict=True)]
    parts = np.mean([parts_of(turn) for turn in new_turns], 0)
    cells = (
        f"`{name}`",
        *(f"{1 / statistics.median(seconds):,.0f}" for seconds in (before, now)),
        f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
        f"{old.peak_mb:,.0f}, {new.peak_mb:,.0f}",
        *(f"{part / parts.sum():.0%}" for part in parts),
    )
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("earlier", type=Path, help="The other checkout.")
    parser.add_argument("--work", nargs="+", choices=WORK, default=list(WORK))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(f"| {HEADINGS} | {' | '.join(map(str.title, PARTS))} |\n|---|" + "--:|" * 8)
    for name in options.work:
        compare(name, options.earlier, options.rounds)


if __name__ == "__main__":
    main()
