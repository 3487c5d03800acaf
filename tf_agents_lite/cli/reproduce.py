"""Runs presets times seeds, one core each, and ends with a report.

    python -m tf_agents_lite.cli.reproduce --presets=ddpg_pendulum --seeds=5 --root_dir=runs/ddpg
    python -m tf_agents_lite.cli.reproduce --suite=maddpg_paper --only=table4

Any flag of `train` passes on to every run. The same command resumes, and skips finished runs.
"""

import dataclasses
import functools
import sys
from collections.abc import Sequence
from pathlib import Path

from tf_agents_lite.cli.flags import binary, parse_options, split_own
from tf_agents_lite.errors import Interrupted, UserError
from tf_agents_lite.machine import free_memory, usable_cores
from tf_agents_lite.reports.inputs.published import all_published
from tf_agents_lite.reports.inputs.suites import Suite, all_suites, find_suite
from tf_agents_lite.reproduce.job import Job, Outcome
from tf_agents_lite.reproduce.pairings import games_to_play, play
from tf_agents_lite.reproduce.plan import choose_entries, plan_jobs
from tf_agents_lite.reproduce.pool import run_jobs
from tf_agents_lite.settings.flagfile import Setting, read_arguments
from tf_agents_lite.settings.options import option
from tf_agents_lite.settings.presets import presets_dir
from tf_agents_lite.settings.run import ClusterConfig

_MOST_REMOTE_JOBS = 500


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReproduceOptions(ClusterConfig):
    presets: tuple[str, ...] = option((), "The names of the presets to train, separated by commas.")
    suite: str | None = option(
        None, "A suite of experiments to train: its name, or the path of your own .toml file."
    )
    only: tuple[str, ...] = option(
        (), "Train only these entries or tables of the suite. A * matches any text."
    )
    seeds: int | None = option(
        None,
        "How many seeds to train of each preset or entry. By default the suite's choice, or 3.",
        at_least=1,
    )
    first_seed: int = option(
        0,
        "The number of the first seed. Use it to tune on other seeds than you report.",
        at_least=0,
    )
    sweep: str | None = option(
        None,
        "A flag and the values to try, as in gamma=0.9,0.99. Put a list's values in brackets. "
        "Repeat --sweep to cross several flags.",
    )
    root_dir: str | None = option(
        None,
        "The folder for the runs and the report. By default runs/SUITE or runs/reproduce.",
        path=True,
    )
    jobs: int | None = option(
        None,
        "How many runs train at once. By default one for each CPU core, or for each thread of the "
        "Dask cluster.",
        at_least=1,
    )
    dry_run: bool = option(False, "Check the flags and list the runs, but start none.")
    progress: bool = option(True, "Show a progress bar.")


def reproduce(arguments: Sequence[str]) -> None:
    own, passed_on = split_own(ReproduceOptions, read_arguments(arguments))
    if sweeps := [s.value for s in own if s.name == "sweep" and s.value]:
        own = [*own, Setting("sweep", ";".join(sweeps))]
    options = parse_options(ReproduceOptions, own, __doc__)
    if not (options.suite or options.presets or passed_on):
        raise UserError("Say what to run, with --presets or --suite. See --help.")
    suite = find_suite(options.suite) if options.suite else None
    # A mistake in one of these files should show now, not in the report hours later.
    all_suites()
    all_published()
    root = Path(options.root_dir or Path("runs", suite.name if suite else "reproduce"))
    entries = choose_entries(suite, options.presets, options.only)
    jobs = plan_jobs(entries, passed_on, root, options.seeds, options.first_seed, options.sweep)
    if not jobs:
        raise UserError("Every entry of this suite has seeds = 0. Name those to run with --only.")
    _print_estimate([job for job in jobs if not job.finished], root, options)
    if options.dry_run:
        for job in jobs:
            print(f"{job}: {job.num_env_steps:,} steps{', finished' * job.finished}")
        return
    _run_and_report(jobs, root, suite, options)


def _print_estimate(waiting: list[Job], root: Path, options: ReproduceOptions) -> None:
    from tf_agents_lite.reproduce.estimate import estimate_time  # Imports SciPy.

    if waiting:
        at_once = options.jobs or (None if options.scheduler else usable_cores())
        records = presets_dir().parent / "results"  # A checkout has them, and a wheel does not.
        print(estimate_time(waiting, at_once, root, records), file=sys.stderr)


def _run_and_report(
    jobs: list[Job], root: Path, suite: Suite | None, options: ReproduceOptions
) -> None:
    waiting = [job for job in jobs if not job.finished]
    at_once = options.jobs or (_MOST_REMOTE_JOBS if options.scheduler else usable_cores())
    print(
        f"Runs in {root}: {len(jobs) - len(waiting)} already finished, "
        f"{len(waiting)} to go, {options.scheduler or f'{at_once} at a time'}.",
        file=sys.stderr,
    )
    outcomes = _run(waiting, at_once, options) if waiting else {}
    failed = [
        f"  {job}: {outcome.cause} (see {job.log})"
        for job, outcome in outcomes.items()
        if outcome.status == "failed"
    ]
    failures = [f"{len(failed)} of {len(jobs)} runs failed.", *failed] if failed else []
    if any(outcome.status == "stopped" for outcome in outcomes.values()):
        raise Interrupted("\n".join(["Stopped. The same command resumes.", *failures]))
    failures += _play_pairings(suite, root) if suite else []
    try:
        _report(root, suite)
    except UserError as error:
        failures.append(f"There is no report. {str(error).splitlines()[0] if failed else error}")
    if failures:
        raise UserError("\n".join(failures))


def _run(jobs: list[Job], at_once: int, options: ReproduceOptions) -> dict[Job, Outcome]:
    if not options.scheduler:
        # A replay buffer takes its memory as it fills, so each run would find all of it free.
        share = free_memory() // min(at_once, len(jobs))
        sharing = [dataclasses.replace(job, memory=share) for job in jobs]
        return run_jobs(sharing, at_once, options.progress)
    from tf_agents_lite.cluster import connected
    from tf_agents_lite.reproduce.remote import run_on_cluster

    with connected(options) as client:
        return run_jobs(jobs, at_once, options.progress, functools.partial(run_on_cluster, client))


def _play_pairings(suite: Suite, root: Path) -> list[str]:
    """Returns a line for each game that failed."""
    games, failures = list(games_to_play(suite.entries, root)), []
    for number, game in enumerate(games, 1):
        try:
            play(game)
            print(f"[{number}/{len(games)}] {game} played.", file=sys.stderr)
        except UserError as error:
            failures.append(f"{game} could not be played: {error}")
    return failures


def _report(root: Path, suite: Suite | None) -> None:
    # SciPy and matplotlib take seconds to import, which --help should not wait for.
    from tf_agents_lite.reports.report import build_report, headlines, write_report

    report = build_report([root], suite)
    page = write_report(report, root / "report")
    print(*headlines(report), f"Report: {page}", sep="\n")


@binary()
def main() -> None:
    reproduce(sys.argv[1:])


if __name__ == "__main__":
    main()
