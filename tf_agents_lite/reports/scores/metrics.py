"""Reads metrics.jsonl into thinned curves and end-of-training scores, one run at a time."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tf_agents_lite.reports.inputs.measures import series_of, step_of, value_of, window_of
from tf_agents_lite.reports.scores.runs import Curve, Run, finite
from tf_agents_lite.settings.folder import RunFolder

CURVE_POINTS = 50
_LATEST = 1.02


def add_metrics(run: Run, series: Collection[str], measures: Collection[str]) -> None:
    """Gives the run those curves, and those of the measures that come from training."""
    assert run.folder is not None
    keys = sorted(measures)
    windows = {key: window for key in keys if (window := window_of(key))}
    stops = {key: at[1] for key in keys if (at := step_of(key))}
    wanted = {*series, *map(series_of, [*windows, *stops])}
    # Keyed by step, so that a step logged again after a resume counts once.
    points: dict[str, dict[float, tuple[float, ...]]] = {name: {} for name in wanted}
    not_finite = set()
    for row in read_rows(RunFolder(run.folder).metrics, run.remarks):
        step = row["env_steps"]
        if not run.finished:
            run.env_steps = int(step)
        for name in wanted:
            if (value := value_of(name, row)) is None and name not in row:
                continue
            if finite(value) is None:
                not_finite.add(name)
                continue
            seconds = finite(row.get("wall_seconds")) or 0
            episodes = finite(row.get("train/episodes")) or 1
            points[name][step] = (step, seconds, value, episodes)
    run.remarks += [
        f"values of {name} that are not finite are left out" for name in sorted(not_finite)
    ]
    columns = {name: np.array(sorted(rows.values())).T for name, rows in points.items() if rows}
    run.curves = {name: thin(*columns[name]) for name in series if name in columns}
    for key, (name, count) in windows.items():
        if run.finished and name in columns:
            _, _, values, episodes = columns[name]
            run.scores[key] = mean_of_last(values, episodes, count)
            if episodes.sum() < count:
                run.remarks.append(f"{key} is over {episodes.sum():,.0f} episodes, all there are")
    for key, stop in stops.items():
        if run.finished and series_of(key) in columns:
            steps, _, values, _ = columns[series_of(key)]
            # A row is logged with the first whole batch of steps that reaches its period.
            if (near := values[(steps >= stop) & (steps <= stop * _LATEST)]).size:
                run.scores[key] = float(near[0])


def thin(steps: np.ndarray, seconds: np.ndarray, values: np.ndarray, weights: np.ndarray) -> Curve:
    """Each point is the mean of the rows since the point before, weighted by their episodes."""
    edges = np.unique(np.linspace(0, len(steps), CURVE_POINTS + 1).round().astype(int))
    starts, lasts = edges[:-1], edges[1:] - 1
    means = np.add.reduceat(values * weights, starts) / np.add.reduceat(weights, starts)
    return Curve(steps[lasts].tolist(), seconds[lasts].tolist(), means.tolist())


def mean_of_last(values: np.ndarray, episodes: np.ndarray, count: int) -> float:
    """The mean over the last `count` episodes. The row that straddles the start counts in part."""
    later = episodes.sum() - episodes.cumsum()
    return float(np.average(values, weights=np.clip(count - later, 0, episodes)))


def read_rows(path: Path, remarks: list[str]) -> Iterator[dict[str, Any]]:
    bad, number = [], 0
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            for number, line in enumerate(file, 1):
                try:
                    row = json.loads(line)
                except ValueError:
                    row = None
                if isinstance(row, dict) and finite(row.get("env_steps")) is not None:
                    yield row
                elif line.strip():
                    bad.append(number)
    except OSError as error:
        remarks.append(f"its {path.name} cannot be read ({error.strerror})")
    if bad == [number]:
        remarks.append(f"the last line of its {path.name} is cut off, and is left out")
    elif bad:
        remarks.append(
            f"unreadable lines of its {path.name} are left out: {len(bad)}, from line {bad[0]} on"
        )
