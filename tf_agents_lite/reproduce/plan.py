"""Turns entries, seeds and a sweep into jobs, and refuses a bad plan before anything starts."""

import dataclasses
import fnmatch
from collections.abc import Iterator, Sequence
from pathlib import Path

from tf_agents_lite.agents.registry import configure, exact_flags
from tf_agents_lite.errors import UserError
from tf_agents_lite.files import file_name
from tf_agents_lite.interface.config import AgentConfig
from tf_agents_lite.reports.inputs.suites import Entry, Suite
from tf_agents_lite.reproduce.job import Job
from tf_agents_lite.reproduce.sweep import check_run_count, labels_of, sweep_points
from tf_agents_lite.runs import identity, resuming
from tf_agents_lite.runs.limits import check_sizes
from tf_agents_lite.settings.flagfile import Setting
from tf_agents_lite.settings.folder import RunFolder
from tf_agents_lite.settings.presets import nearest
from tf_agents_lite.settings.run import RunConfig


def choose_entries(suite: Suite | None, presets: Sequence[str], only: Sequence[str]) -> list[Entry]:
    """The entries to train. With neither a suite nor presets, one unnamed entry has the flags."""
    entries = {entry.name: entry for entry in suite.entries} if suite else {}
    for preset in presets:
        entries.setdefault(preset, Entry(preset, preset))
    if not only:
        return [e for e in entries.values() if e.seeds and not e.host] if entries else [Entry("")]
    meanings: dict[str, list[str]] = {}
    for table in suite.tables if suite else ():
        meanings.setdefault(table.name, []).extend(table.entries)
    meanings |= {name: [name] for name in entries}
    chosen = set()
    for pattern in only:
        if not (matches := fnmatch.filter(meanings, pattern)):
            hint = nearest(pattern, meanings) or f" There are: {', '.join(meanings) or 'none'}."
            raise UserError(f"--only={pattern} matches no entry or table.{hint}")
        for name in (name for match in matches for name in meanings[match]):
            chosen.update(entries[name].trained)
    return [
        dataclasses.replace(e, seeds=e.seeds or 1) for e in entries.values() if e.name in chosen
    ]


def plan_jobs(
    entries: Sequence[Entry],
    passed_on: Sequence[Setting],
    root: Path,
    seeds: int | None = None,
    first_seed: int = 0,
    sweep: str | None = None,
) -> list[Job]:
    """Every entry's first seed comes first, so that an early report already compares them."""
    points = sweep_points(sweep)
    if any(s.name == "seed" and not s.origin for s in passed_on):
        raise UserError("reproduce sets --seed itself. Use --seeds and --first_seed.")
    if fixed := {setting.name for setting in points[0]} & {"seed", "name", "root_dir"}:
        raise UserError(f"--sweep cannot vary {min(fixed)}, which reproduce sets for each run.")
    # A name inside a flagfile is that file's own, and does not rename a suite's entries.
    typed = [s.value for s in passed_on if s.name == "name" and not s.origin]
    if typed and len(entries) > 1:
        raise UserError(f"--name would give {len(entries)} entries one name. Run them one by one.")
    check_run_count(len(points) * sum(seeds or entry.seeds for entry in entries))
    jobs: list[Job] = []
    for entry in entries:
        numbers = range(first_seed, first_seed + (seeds or entry.seeds))
        for point, swept in zip(points, labels_of(points), strict=True):
            try:
                settings = [*entry.settings(), Setting("threads", "1"), *passed_on, *point]
                jobs += _jobs(None if typed else entry.name, settings, swept, numbers, root)
            except UserError as error:
                raise UserError(f"{entry.name}: {error}" if entry.name else str(error)) from None
    return sorted(jobs, key=lambda job: job.seed)


def _jobs(
    name: str | None, settings: list[Setting], swept: str, seeds: range, root: Path
) -> Iterator[Job]:
    run, config = configure(settings)
    check_sizes(run, config)
    name = (name or run.name or identity.default_name(exact_flags(run, config))) + swept
    for seed in seeds:
        folder = root.resolve() / file_name(name) / f"seed_{seed}"
        own = {"name": name, "seed": seed, "root_dir": folder}
        arguments = (
            *(f"--{s.name}" if s.value is None else f"--{s.name}={s.value}" for s in settings),
            *(f"--{flag}={value}" for flag, value in own.items()),
            "--noprogress",
        )
        finished = _is_finished(RunFolder(folder), run, config, seed)
        yield Job(name, seed, folder, run.num_env_steps, arguments, finished)


def _is_finished(folder: RunFolder, run: RunConfig, config: AgentConfig, seed: int) -> bool:
    """Whether an unfinished run can go on with other flags is for `train` to say."""
    if folder.flags.exists() and (resuming.saved_steps(folder) or folder.summary.exists()):
        run, config = resuming.completed(folder, dataclasses.replace(run, seed=seed), config, True)
        now = identity.of_command(run, config)
        if resuming.finished_summary(folder, run, config, now):
            return not resuming.scores_again(folder, config, now)
    resuming.check_schedule(config, run.num_env_steps)
    return False
