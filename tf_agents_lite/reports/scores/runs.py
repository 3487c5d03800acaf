"""Finds run folders and reads their flags and summaries."""

import dataclasses
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tf_agents_lite import files
from tf_agents_lite.errors import UserError
from tf_agents_lite.reports.scores import failures
from tf_agents_lite.runs.identity import default_name, method_of, of_folder, stored_flags
from tf_agents_lite.settings.folder import RunFolder, check_format, is_complete

DIRTY = "-dirty"  # What git adds to the commit of a tree with uncommitted changes.


class Curve(NamedTuple):
    env_steps: list[float]
    wall_seconds: list[float]
    values: list[float]


@dataclasses.dataclass
class Run:
    """What a report needs of one seed. Only a finished run has scores."""

    seed: int
    finished: bool = False
    env_steps: int = 0
    episodes: int | None = None
    train_steps: int | None = None
    wall_seconds: float | None = None
    steps_per_second: float | None = None
    setup: dict[str, Any] = dataclasses.field(default_factory=dict)
    scores: dict[str, float] = dataclasses.field(default_factory=dict)
    random: dict[str, float] = dataclasses.field(default_factory=dict)
    curves: dict[str, Curve] = dataclasses.field(default_factory=dict)
    # These tell of one machine, and are not recorded.
    folder: Path | None = None
    remarks: list[str] = dataclasses.field(default_factory=list)


class FoundRun(NamedTuple):
    name: str
    flags: dict[str, str]  # What its method is, exactly: they may hold secrets.
    run: Run


def read_runs(roots: Sequence[Path]) -> tuple[list[FoundRun], list[str]]:
    """Every run under the roots, and notes on what could not be read."""
    found, notes = [], []
    for folder in _run_folders(roots):
        try:
            if RunFolder(folder).flags.exists():
                found.append(read_run(folder))
            else:
                name, seed, cause = failures.read_failure(failures.failure_path(folder))
                notes.append(f"{name} seed {seed} failed before its first step: {cause}")
        except UserError as error:
            notes.append(f"{folder} is left out. {error}")
    return found, notes


def read_run(path: Path) -> FoundRun:
    folder = RunFolder(path)
    flags, learning = stored_flags(folder), method_of(of_folder(folder))
    manifest = folder.read_manifest() if folder.manifest.exists() else {}
    try:
        run = Run(int(flags.get("seed", 0)), folder=path)
        int(learning["num_env_steps"])
    except ValueError as error:
        raise UserError(f"Cannot read {folder.flags}: {error}") from None
    try:
        if folder.summary.exists():
            _add_summary(
                run, check_format(files.read_json(folder.summary), folder.summary), learning
            )
        # The summary has the tree at the run's end, but the code was loaded at its start.
        if run.finished and DIRTY in str(manifest.get("commit")):
            run.setup["commit"] = manifest["commit"]
        if not run.finished and failures.failure_path(path).exists():
            cause = failures.read_failure(failures.failure_path(path)).cause
            run.remarks.append(f"it failed: {cause}")
    except UserError as error:
        run.remarks.append(str(error))
    name = flags.get("name", "none")
    return FoundRun(default_name(learning) if name in ("none", "") else name, learning, run)


def finite(value: Any) -> float | None:
    return value if type(value) in (int, float) and math.isfinite(value) else None


def _run_folders(roots: Sequence[Path]) -> list[Path]:
    """Also names the folder of a run that failed before it made one."""
    folders: dict[Path, Path] = {}
    seen: set[Path] = set()
    for root in roots:
        if not root.is_dir():
            raise UserError(f"{root} is not a folder.")
        for text, children, names in os.walk(root, followlinks=True):
            path = Path(text)
            children.sort()
            if path.resolve() in seen:  # Overlapping roots, or a loop of links.
                children.clear()
                continue
            seen.add(path.resolve())
            if RunFolder(path).flags.name in names:
                folders[path.resolve()] = path.resolve() if not path.name else path
                children.clear()
            for name in sorted(names):
                if name.endswith(failures.SUFFIX):
                    failed = path / name.removesuffix(failures.SUFFIX)
                    folders.setdefault(failed.resolve(), failed)
    return list(folders.values())


def _add_summary(run: Run, summary: dict[str, Any], flags: dict[str, str]) -> None:
    if finite(summary.get("env_steps")) is None:
        raise UserError("its summary.json has no env_steps")
    if not is_complete(summary, flags):  # Left from before the budget was raised.
        return
    run.finished = True
    run.env_steps = int(summary["env_steps"])
    counts = (finite(summary.get(key)) for key in ("episodes", "train_steps"))
    run.episodes, run.train_steps = (None if count is None else int(count) for count in counts)
    run.wall_seconds = finite(summary.get("wall_seconds"))
    run.steps_per_second = finite(summary.get("steps_per_second"))
    evaluation = _table(summary, "eval")
    run.scores = dict(_scores(evaluation))
    run.random = dict(_scores(_table(summary, "random")))
    run.setup = {
        "commit": summary.get("commit"),
        "versions": _table(summary, "versions"),
        "hardware": _table(summary, "hardware"),
        "evaluation": {key: evaluation.get(key) for key in ("episodes", "mode")},
    }


def _table(summary: dict[str, Any], key: str) -> dict[str, Any]:
    return summary[key] if isinstance(summary.get(key), dict) else {}


def _scores(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _scores(value, f"{prefix}{key}/")
        elif prefix + key != "episodes" and (isinstance(value, bool) or finite(value) is not None):
            yield prefix + key, float(value)
