"""The CSV files that other tools log: Stable-Baselines3, TensorBoard and Weights & Biases."""

import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from tf_agents_lite.errors import UserError
from tf_agents_lite.reports.inputs.csv_numbers import is_missing
from tf_agents_lite.reports.inputs.csv_table import Cells, CsvTable, Row

Rows = Iterator[tuple[int, Row]]
Reader = Callable[[Path, Cells, list[str]], Rows]  # It may add to the notes.

EPISODE_LENGTH, CLOCK = "episode_length", "clock"  # Columns that the caller adds up, or shifts.
_SERIES = {
    "rollout/ep_rew_mean": "train/return_mean",
    "eval/mean_reward": "eval/return_mean",
    "charts/episodic_return": "train/return_mean",  # CleanRL's.
}


def reader_for(headings: list[str]) -> Reader | None:
    if headings[:3] == ["r", "l", "t"]:
        return _monitor
    if "time/total_timesteps" in headings:
        return _progress
    if headings == ["Wall time", "Step", "Value"]:
        return _tensorboard
    if any(heading.endswith("__MIN") and " - " in heading for heading in headings):
        return _weights_and_biases
    return None


def read_logged(path: Path, cells: Cells, reader: Reader) -> CsvTable:
    notes: list[str] = []
    # These programs write every cell, so the rest of such a line is lost or is on another line.
    dense = reader in (_monitor, _tensorboard)
    if torn := [*cells.short, *(n for n, row in cells.body.items() if dense and not all(row[:3]))]:
        raise UserError(
            f"{path}, line {min(torn)}: it lacks some of the header's cells, as a line does that "
            "was torn in writing. Mend it, or remove it."
        )
    rows = [(line, row) for line, row in reader(path, cells, notes) if not is_missing(row["value"])]
    return CsvTable(cells.delimiter, rows, notes)


def _monitor(path: Path, cells: Cells, notes: list[str]) -> Rows:
    env = re.search(r'env_id"+: *"+([^"]+)', "".join(cells.titles))
    known = {"name": _with_folder(path), "measure": "train/return_mean"}
    known |= {"env": env[1]} if env and env[1] != "None" else {}
    for line, (value, length, seconds, *_) in cells.body.items():
        yield line, known | {"value": value, EPISODE_LENGTH: length, "wall_seconds": seconds}


def _progress(path: Path, cells: Cells, notes: list[str]) -> Rows:
    if not (returns := [heading for heading in cells.headings if heading in _SERIES]):
        raise UserError(f"{path} has neither rollout/ep_rew_mean nor eval/mean_reward.")
    for (line, row), heading in itertools.product(cells.body.items(), returns):
        logged = dict(zip(cells.headings, row, strict=False))
        yield (
            line,
            {
                "name": _with_folder(path),
                "measure": _SERIES[heading],
                "value": logged[heading],
                "env_steps": logged["time/total_timesteps"],
                "wall_seconds": logged.get("time/time_elapsed", ""),
            },
        )


def _tensorboard(path: Path, cells: Cells, notes: list[str]) -> Rows:
    # Older versions put the tag in the file's name, with an underscore for its slash.
    tags = (ours for tag, ours in _SERIES.items() if path.stem.endswith(tag.replace("/", "_")))
    measure = next(tags, "")
    for line, (clock, step, value, *_) in cells.body.items():
        yield line, {"measure": measure, "value": value, "env_steps": step, CLOCK: clock}


def _weights_and_biases(path: Path, cells: Cells, notes: list[str]) -> Rows:
    """The first column is the chart's x axis. Each other is `RUN - METRIC`, or its range."""
    axis = cells.headings[0]
    if "step" not in axis.lower():
        raise UserError(f"The chart in {path} is over {axis}. Export it over environment steps.")
    if axis in ("Step", "_step"):
        notes.append("its Step is taken as environment steps, though it may count calls of log")
    lines = {
        index: heading.rpartition(" - ")[::2]
        for index, heading in enumerate(cells.headings)
        if " - " in heading and not heading.endswith(("__MIN", "__MAX", " - _step"))
    }
    several = len({metric for _, metric in lines.values()}) > 1
    for index, (run, metric) in lines.items():
        name = f"{run} ({metric})" if several and metric not in _SERIES else run
        for line, row in cells.body.items():
            known = {"name": name, "measure": _SERIES.get(metric, "")}
            yield line, known | {"value": row[index], "env_steps": row[0]}


def _with_folder(path: Path) -> str:
    """Every run's file has the same name."""
    return f"{path.resolve().parent.name}/{path.stem}"
