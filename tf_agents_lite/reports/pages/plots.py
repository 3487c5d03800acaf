"""Learning curves, and profiles such as success against radius, as PNG or PDF."""

import contextlib
import io
import itertools
import math
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import FillBetweenPolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image

from tf_agents_lite.reports.analysis import statistics
from tf_agents_lite.reports.analysis.formatting import in_words, short
from tf_agents_lite.reports.analysis.tables import Filled
from tf_agents_lite.reports.analysis.tasks import Row, Task
from tf_agents_lite.reports.analysis.verdicts import judge
from tf_agents_lite.reports.inputs.measures import series_of, step_of
from tf_agents_lite.reports.inputs.paper_tables import Profile
from tf_agents_lite.reports.scores.metrics import CURVE_POINTS

_STYLE = Path(__file__).with_name("templates") / "plots.mplstyle"
_DASHES: Any = ("--", "-.", (0, (14, 4)), (0, (1.5, 1)), "-")
_MARKERS = "osD^"
_TIME_UNITS = (("hours", 3_600), ("minutes", 60), ("seconds", 1))
_INK, _GREY = "#24292f", "#8c959f"

Legend = dict[str, Any]


class Panel(NamedTuple):
    task: Task
    series: str
    axis: str  # env_steps or wall_seconds.


class ProfilePanel(NamedTuple):
    task: Task
    profile: Profile


def panels_of(task: Task, axes: Sequence[str]) -> list[Panel]:
    """One for each axis of each series that has anything to draw."""
    drawn = {name for row in task.leading_rows for run in row.result.runs for name in run.curves}
    drawn |= {str(curve.series) for curve in task.curves}
    return [Panel(task, name, axis) for name in task.series if name in drawn for axis in axes]


def panels_of_table(filled: Filled) -> list[Panel | ProfilePanel]:
    panels: list[Panel | ProfilePanel] = []
    for group in filled.groups:
        for profile in filled.table.profiles:
            if any(_profile_points(row, profile) for row in group.rows):
                panels.append(ProfilePanel(group, profile))
        panels += panels_of(group, ("env_steps",))
    return panels


def draw_row_by_row(panels: Sequence[Panel | ProfilePanel]) -> bytes:
    return draw(panels, 2 if len(panels) == 4 else min(len(panels), 3))


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """So that a notebook shows it without pyplot."""
        return rendered(self, "png")


def draw(panels: Sequence[Panel | ProfilePanel], columns: int) -> bytes:
    image = Image.open(io.BytesIO(rendered(figure_of(panels, columns), "png"))).convert("RGB")
    # A palette makes the file a third of the size, which matters in a repository.
    small = image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    small.save(png := io.BytesIO(), "png")
    return png.getvalue()


def rendered(figure: Figure, kind: str) -> bytes:
    # Journals refuse matplotlib's default Type 3 fonts.
    with matplotlib.style.context([_STYLE, {"pdf.fonttype": 42}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # The tables have the name.
        figure.savefig(drawn := io.BytesIO(), format=kind)
    return drawn.getvalue()


def figure_of(panels: Sequence[Panel | ProfilePanel], columns: int) -> Figure:
    """A grid of panels. Panels of a single task share a legend; else each has its own."""
    rows = math.ceil(len(panels) / columns)
    one_task = all(panel.task is panels[0].task for panel in panels)
    with matplotlib.style.context(_STYLE):
        figure = _Figure()
        legends = []
        for index, panel in enumerate(panels, 1):
            axes = figure.add_subplot(rows, columns, index)
            legend = (
                _draw_panel(axes, panel)
                if isinstance(panel, Panel)
                else _draw_profile(axes, *panel)
            )
            legends.append(legend)
            axes.set_title(textwrap.fill(panel.task.title, 46, max_lines=2, placeholder="…"))
            if not one_task:
                below: Any = {"loc": "upper left", "bbox_to_anchor": (0, -0.2), "borderaxespad": 0}
                axes.legend(legend.values(), _labels(legend), fontsize=8, **below)
        height = 3.1 * rows
        if not one_task:
            starts = range(0, len(legends), columns)
            height += 0.17 * sum(max(map(len, legends[i : i + columns])) for i in starts)
        else:
            shared = {label: line for legend in legends for label, line in legend.items()}
            labels = _labels(shared)
            across = max(1, min(len(labels), 68 * columns // (max(map(len, labels)) + 9)))
            figure.legend(shared.values(), labels, loc="outside lower center", ncols=across)
            height += 0.2 * math.ceil(len(labels) / across)
        figure.set_size_inches(min(5.2 * columns, 13), height)
    return figure


def _draw_panel(axes: Axes, panel: Panel) -> Legend:
    legend: Legend = {}
    rows = panel.task.leading_rows
    for index, row in enumerate(rows):
        legend |= _draw_result(axes, panel, row, f"C{index}")
    legend |= _draw_outside(axes, panel, rows)
    randoms = [s for row in rows if (s := row.result.random_score(panel.series)) is not None]
    if randoms:
        legend["random policy"] = axes.axhline(float(np.mean(randoms)), color=_GREY, linestyle=":")
    axes.set_xlim(left=0)
    axes.set_ylabel(textwrap.fill(in_words(panel.series), 36))
    unit, size, right = "environment steps", 1, axes.get_xlim()[1]
    if panel.axis == "wall_seconds":
        unit, size = next((u for u in _TIME_UNITS if right >= 3 * u[1]), _TIME_UNITS[-1])
        unit = f"wall time in {unit}"
    ticks = np.array(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, right / size))
    ticks = ticks[ticks * size <= right]
    axes.set_xticks(ticks * size, list(map(short, ticks)))
    axes.set_xlabel(unit)
    return legend


def _draw_result(axes: Axes, panel: Panel, row: Row, colour: str) -> Legend:
    legend: Legend = {}
    finished = []
    for run in row.result.runs:
        if curve := run.curves.get(panel.series):
            x = getattr(curve, panel.axis)
            if run.finished:
                finished.append((x, curve.values))
            else:  # Alone, so that the mean does not jump where it ends.
                (legend[f"{row.result.label}, unfinished"],) = axes.plot(
                    x, curve.values, color=colour, linewidth=0.7, marker="x", markevery=[-1]
                )
    if not finished:
        return legend
    # A run that ends sooner in wall time keeps its last value, as its policy does.
    grid = np.unique(np.concatenate([x for x, _ in finished]))
    grid = grid[grid >= max(x[0] for x, _ in finished)]
    if len(grid) > CURVE_POINTS:
        grid = np.linspace(grid[0], grid[-1], 2 * CURVE_POINTS)
    curves = np.array([np.interp(grid, x, values) for x, values in finished])
    return {row.result.label: _draw_mean(axes, grid, curves, colour)} | legend


def _draw_mean(axes: Axes, x: np.ndarray, curves: np.ndarray, colour: str) -> Any:
    if len(curves) > 1:
        # The seeds set the scale. The interval of two or three would flatten every line.
        band = FillBetweenPolyCollection(
            "x", x, *statistics.mean_band(curves), color=colour, alpha=0.1, lw=0
        )
        axes.add_collection(band, autolim=False)
        axes.update_datalim([(x[0], curves.min()), (x[-1], curves.max())])
    marker = "o" if len(x) < 6 else None
    return axes.plot(x, curves.mean(axis=0), color=colour, lw=1.6, marker=marker, ms=4)[0]


def _draw_profile(axes: Axes, task: Task, profile: Profile) -> Legend:
    legend: Legend = {}
    for index, row in enumerate(task.leading_rows):
        if points := _profile_points(row, profile):
            x, curves = np.array(list(points)), np.array(list(points.values())).T
            legend[row.result.label] = _draw_mean(axes, x, curves, f"C{index}")
    if profile.mark is not None:
        label = f"the table's {profile.x_label}: {profile.mark:g}"
        legend[label] = axes.axvline(profile.mark, color=_GREY, linestyle="--")
    axes.set(xlabel=profile.x_label, ylabel=profile.y_label)
    return legend


def _profile_points(row: Row, profile: Profile) -> dict[float, list[float]]:
    """The seeds' scores at each number that all of them have."""
    points, runs = {}, row.result.finished
    for key in runs[0].scores if runs else ():
        name, _, x = key.rpartition("/")
        if name == profile.key and len(scores := row.result.scores(key)) == len(runs):
            with contextlib.suppress(ValueError):
                points[float(x)] = scores
    return dict(sorted(points.items()))


def _draw_outside(axes: Axes, panel: Panel, rows: Sequence[Row]) -> Legend:
    levels: dict[str, tuple[float, str]] = {}
    steps: dict[str, int] = {}
    comparable = set()
    for index, row in enumerate(rows):
        for figure, measure in row.figures:
            if series_of(measure.key) == panel.series:
                label = f"{figure.label}: {figure.value:g}"
                if at := step_of(measure.key):
                    label += f" at {short(at[1])} steps"
                    steps[label] = at[1]
                # A figure for one entry among several takes that entry's colour.
                own = len(rows) > 1 and label not in levels
                levels[label] = figure.value, f"C{index}" if own else _INK
                if judge(row.result, figure, measure).word != "not comparable":
                    comparable.add(label)
    # Styles go by position in the task, so that they agree across a series' panels.
    labels = dict.fromkeys([*(curve.label for curve in panel.task.curves), *levels])
    styles = dict(zip(labels, itertools.cycle(_DASHES)))
    legend: Legend = {}
    for curve in panel.task.curves:
        if curve.series == panel.series and (x := getattr(curve, panel.axis)):
            style = styles[curve.label]
            (legend[curve.label],) = axes.plot(x, curve.values, color=_INK, ls=style, lw=1.3)
    markers = dict(zip(steps, itertools.cycle(_MARKERS)))
    for label, (value, colour) in levels.items():
        if label not in steps:
            line = axes.axhline(value, color=colour, linestyle=styles[label], lw=0.9)
        elif panel.axis == "env_steps":
            (line,) = axes.plot(steps[label], value, markers[label], color=colour, ms=5)
        else:
            continue  # The source does not say how long those steps took.
        legend[label if label in comparable else f"{label} (not comparable)"] = line
    return legend


def _labels(legend: Legend) -> list[str]:
    """Shortens in the middle, because variants and sweeps differ at the end."""
    labels = (" ".join(label.split()) for label in legend)
    return [label if len(label) <= 60 else f"{label[:20]}…{label[-39:]}" for label in labels]
