"""What runs have logged, for a notebook: as a DataFrame, and as a plot. No TensorFlow here."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tf_agents_lite.errors import UserError, import_extra, warn
from tf_agents_lite.reports.scores.metrics import read_rows
from tf_agents_lite.reports.scores.results import group_runs
from tf_agents_lite.reports.scores.runs import read_runs
from tf_agents_lite.settings.folder import RunFolder

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure


def read_metrics(*folders: Any) -> "pandas.DataFrame":
    """A row for each run and logged step, with `name`, `seed`, `env_steps` and each series.

    Each argument is a run folder, a folder with runs at any depth, or what `train` returned.
    """
    pandas = import_extra("pandas", "notebook")
    found, unread = read_runs(roots := _roots(folders))
    if not found:
        raise UserError(f"No run folder is in {', '.join(map(str, roots))}.")
    results, notes = group_runs(found)
    rows: dict[tuple[str, int, int], dict[str, Any]] = {}
    for result in results:
        for run in result.runs:
            assert run.folder is not None
            for row in read_rows(RunFolder(run.folder).metrics, run.remarks):
                key, own = (result.label, run.seed, row["env_steps"]), {"name": result.label}
                rows.setdefault(key, own | {"seed": run.seed}).update(row)
            notes += [f"{run.folder}: {remark}." for remark in run.remarks]
    for note in unread + notes:
        warn(note)
    return pandas.DataFrame(list(rows.values()))


def plot(*folders: Any, series: str | Sequence[str] = (), x: str = "env_steps") -> "Figure":
    """Learning curves, as `report` draws them: the mean over seeds, with its interval.

    `series` are columns of `read_metrics`, by default the returns. `x` may be `wall_seconds`.
    """
    from tf_agents_lite.reports.pages import plots  # matplotlib takes a second to import.
    from tf_agents_lite.reports.report import build_report

    if x not in ("env_steps", "wall_seconds"):
        raise UserError(f"x must be env_steps or wall_seconds, not {x!r}.")
    wanted = (series,) if isinstance(series, str) else tuple(series)
    report = build_report(_roots(folders), series=wanted)
    panels = [panel for task in report.tasks for panel in plots.panels_of(task, (x,))]
    if not panels or (wanted and set(wanted) - {panel.series for panel in panels}):
        lacking = min(set(wanted) - {panel.series for panel in panels}, default="a return yet")
        raise UserError(f"No run has logged {lacking}.")
    return plots.figure_of(panels, min(len(panels), 2))


def _roots(folders: Sequence[Any]) -> list[Path]:
    given = [x for item in folders for x in (item if isinstance(item, list | tuple) else [item])]
    paths = [getattr(item, "root_dir", item) for item in given]
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise UserError("Give one or more folders of runs.")
    return [Path(path).expanduser() for path in paths]
