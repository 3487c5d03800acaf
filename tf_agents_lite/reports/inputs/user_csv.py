"""A user's own figures and curves, from CSV files."""

import collections
import statistics
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tf_agents_lite.errors import UserError
from tf_agents_lite.reports.inputs.csv_numbers import MARKS, is_missing, proven_marks, read_number
from tf_agents_lite.reports.inputs.csv_table import (
    CsvTable,
    Row,
    by_headings,
    plain,
    plain_words,
    read_cells,
)
from tf_agents_lite.reports.inputs.logged_curves import (
    CLOCK,
    EPISODE_LENGTH,
    read_logged,
    reader_for,
)
from tf_agents_lite.reports.inputs.measures import plain_measure
from tf_agents_lite.reports.inputs.published import Figure, OutsideCurve, Published
from tf_agents_lite.reports.scores.metrics import thin

_HEADINGS = {
    "value": ("value", "score", "return", "reward"),
    "name": ("name", "label"),
    "env": ("env", "environment"),
    "measure": ("measure", "series"),
    "env_steps": ("env_steps", "steps", "step", "timesteps"),
    "wall_seconds": ("wall_seconds", "seconds"),
    "seed": ("seed",),
    "spread": ("spread", "std"),
    "source": ("source",),
}
_NUMERIC = ("value", "env_steps", "wall_seconds", "spread")


class _Point(NamedTuple):
    line: int
    value: float
    env_steps: float | None
    wall_seconds: float | None
    spread: float | None


class _Subject(NamedTuple):
    """What a figure or a curve is of."""

    name: str
    env: str | None
    measure: str | None


def read_user_csv(path: Path, decimal: str | None = None) -> tuple[Published, list[str]]:
    """Returns what the file holds, and notes on what in it was not used."""
    columns = {heading: column for column, headings in _HEADINGS.items() for heading in headings}

    def fit(headings: list[str]) -> int:
        known = [columns.get(plain_words(heading)) for heading in headings]
        if reader_for(headings):
            return len(headings)
        return sum(map(bool, known)) if "value" in known else 0

    cells = read_cells(path, fit, f"a column named one of: {', '.join(_HEADINGS['value'])}")
    logged = reader_for(cells.headings)
    table = read_logged(path, cells, logged) if logged else by_headings(path, cells, columns)
    table = table._replace(rows=[(line, _plain_but_labels(row)) for line, row in table.rows])
    marks = _possible_marks(table, decimal)
    points: dict[_Subject, dict[str, list[_Point]]] = collections.defaultdict(dict)
    sources: dict[_Subject, str] = {}
    empty, notes = [], list(table.notes)
    steps_so_far, started = 0.0, None
    for line, row in table.rows:
        if is_missing(row["value"]):
            empty.append(str(line))
            continue
        if plain_words(row.get("name", "")) in ("total", "grand_total"):
            notes.append(f"the total in line {line} is left out")
            continue
        place = f"{path}, line {line}"
        if row.get("name") == "":
            raise UserError(f"{place}: the name is empty. Repeat it on every row.")
        value, *others = (_number(row.get(column, ""), column, marks, place) for column in _NUMERIC)
        assert value is not None
        if EPISODE_LENGTH in row:
            steps_so_far += _number(row[EPISODE_LENGTH], "env_steps", marks, place) or 0
            others[0] = steps_so_far
        if (clock := _number(row.get(CLOCK, ""), "wall time", marks, place)) is not None:
            started = started or clock
            others[1] = clock - started
        subject = _Subject(
            row.get("name", path.stem), row.get("env") or None, row.get("measure") or None
        )
        points[subject].setdefault(row.get("seed", ""), []).append(_Point(line, value, *others))
        sources[subject] = sources.get(subject) or row.get("source", "")
    if not points:
        raise UserError(f"{path} has no row with a value below its header.")
    figures, curves = [], []
    for subject, by_seed in points.items():
        source, seeds = sources[subject] or path.name, list(by_seed.values())
        try:
            if logged and len(_latest(seeds[0])) < 2:
                notes.append(f"{subject.measure or subject.name} has one point, and is left out")
            elif logged:
                curves.append(_thinned(_curve(subject, source, [_latest(seeds[0])])))
            elif any(len(seed) > 1 for seed in seeds):
                curves.append(_curve(subject, source, seeds))
            else:
                figures.append(_figure(subject, source, [seed[0] for seed in seeds]))
        except UserError as error:
            raise UserError(f"{path}, {subject.name!r}: {error}") from None
    if not figures and not curves:
        raise UserError(f"{path} has no series with two points or more, so it gives no curve.")
    if empty:
        notes.append(f"rows with no value are left out: {len(empty)}, from line {empty[0]} on")
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(subject.name for subject in points):
        if (first := spellings.setdefault(plain_words(name), name)) != name:
            notes.append(f"{first!r} and {name!r} are taken as different names")
    return Published(tuple(figures), tuple(curves)), [f"{path.name}: {note}." for note in notes]


def _plain_but_labels(row: Row) -> Row:
    return {column: x if column in ("name", "source") else plain(x) for column, x in row.items()}


def _possible_marks(table: CsvTable, decimal: str | None) -> set[str]:
    if decimal:
        return {MARKS[decimal]}
    texts = [row[column] for _, row in table.rows for column in (*_NUMERIC, CLOCK) if column in row]
    if len(proven := proven_marks(texts)) == 1:
        return proven
    # Programs that separate with commas write decimal points, unless they quote the numbers.
    if table.delimiter == "," and not any("," in text for text in texts):
        return {"."}
    return set(MARKS.values())


def _number(text: str, column: str, marks: set[str], place: str) -> float | None:
    if is_missing(text):
        return None
    readings = {value for mark in marks if (value := read_number(text, mark)) is not None}
    if not readings:
        raise UserError(f"{place}: the {column} {text!r} is not a number.")
    if column == "env_steps":
        # Steps are whole, so 20.000 is twenty thousand unless the file's other numbers say not.
        readings = {round(max(readings), 6)}
        if not all(value.is_integer() for value in readings):
            raise UserError(f"{place}: env_steps must be a whole number, not {text!r}.")
    if len(readings) > 1:
        raise UserError(
            f"{place}: {text!r} could be {min(readings):g} or {max(readings):g}. "
            "Pass --csv_decimal=point or --csv_decimal=comma."
        )
    if column != "value" and min(readings) < 0:
        raise UserError(f"{place}: the {column} {text!r} is negative.")
    return readings.pop()


def _figure(subject: _Subject, source: str, seeds: list[_Point]) -> Figure:
    values = [point.value for point in seeds]
    budgets = [point.env_steps for point in seeds if point.env_steps]
    return Figure(
        label=subject.name,
        source=source,
        env=subject.env,
        measure=plain_measure(subject.measure).key if subject.measure else None,
        value=statistics.fmean(values),
        spread=statistics.stdev(values) if len(values) > 1 else seeds[0].spread,
        env_steps=round(statistics.fmean(budgets)) if budgets else None,
    )


def _curve(subject: _Subject, source: str, seeds: list[list[_Point]]) -> OutsideCurve:
    """The mean over seeds, along the steps that they all cover."""
    tracks = []
    for points in seeds:
        by_step: dict[float, _Point] = {}
        for point in points:
            if point.env_steps is None or point.env_steps in by_step:
                raise UserError(
                    f"line {point.line} has no env_steps of its own. Give it one to make it a "
                    "point of a curve, or give it its own seed or name."
                )
            by_step[point.env_steps] = point
        rows = [(step, p.value, p.wall_seconds) for step, p in sorted(by_step.items())]
        tracks.append(np.array(rows, dtype=float).T)  # A missing time becomes NaN.
    steps = np.unique(np.concatenate([track[0] for track in tracks]))
    steps = steps[
        (steps >= max(t[0, 0] for t in tracks)) & (steps <= min(t[0, -1] for t in tracks))
    ]
    if len(steps) < 2:
        raise UserError("its seeds have no range of steps in common.")
    values, seconds = (
        np.mean([np.interp(steps, t[0], t[i]) for t in tracks], axis=0) for i in (1, 2)
    )
    return OutsideCurve(
        label=subject.name,
        source=source,
        env=subject.env,
        series=subject.measure,
        env_steps=tuple(steps.tolist()),
        values=tuple(values.tolist()),
        wall_seconds=None if np.isnan(seconds).any() else tuple(seconds.tolist()),
    )


def _latest(points: list[_Point]) -> list[_Point]:
    """A log may have a step twice, after a restart or when several episodes end together."""
    return list({point.env_steps: point for point in points}.values())


def _thinned(curve: OutsideCurve) -> OutsideCurve:
    """As our own runs' curves are, since a log may have a point for each episode."""
    seconds = curve.wall_seconds or np.zeros(len(curve.values))
    columns = curve.env_steps, seconds, curve.values, np.ones(len(curve.values))
    thinned = thin(*map(np.array, columns))._asdict()
    kept = {name: tuple(x) for name, x in thinned.items() if getattr(curve, name)}
    return curve.model_copy(update=kept)
