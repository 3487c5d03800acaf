"""A suite in brief: our score beside the published one, and a count of the verdicts."""

import collections
import math
from collections.abc import Iterable, Iterator, Sequence

from tf_agents_lite.reports.analysis import statistics
from tf_agents_lite.reports.analysis.claims import Judged
from tf_agents_lite.reports.analysis.formatting import in_words, short, with_spread
from tf_agents_lite.reports.analysis.tables import Filled
from tf_agents_lite.reports.analysis.tasks import Row
from tf_agents_lite.reports.analysis.verdicts import judge
from tf_agents_lite.reports.inputs.measures import plain_measure
from tf_agents_lite.reports.inputs.published import Figure, Published
from tf_agents_lite.reports.inputs.suites import Entry, Suite

Lines = list[list[str]]  # A table, with its heading first.

_HEADING = ["Experiment", "Measure", "Ours", "Published", "Verdict"]


def brief_tables(
    suite: Suite,
    rows: Sequence[Row],
    tables: Sequence[Filled],
    claims: Sequence[Judged],
    published: Published,
) -> list[Lines]:
    """What the suite's `summary` names, with the claims that rank only those entries."""
    lines = [_entry_line(x, rows, published) for x in suite.entries if x.name in suite.summary]
    lines += [_claim_line(x) for x in claims if set(x.claim.entries) <= set(suite.summary)]
    shown = [_paper_table(x, rows, published) for x in tables if x.table.name in suite.summary]
    return shown + [[_HEADING, *lines]] * bool(lines)


def overall_verdict(suite: Suite, rows: Sequence[Row], claims: Sequence[Judged]) -> str:
    figures = [judge(row.result, *figure).word for row in rows for figure in row.figures]
    run = {row.entry.name for row in rows}
    complete = {row.entry.name for row in rows if len(row.result.finished) >= row.entry.seeds}
    sentences = [
        f"Beside published figures: {_counted(figures)}." * bool(figures),
        f"Claims: {_counted(x.word for x in claims)}." * bool(claims),
        f"Experiments run: {len(run)} of {len(suite.entries)}.",
        f"Of those, with seeds missing: {len(run - complete)}." * (run != complete),
    ]
    return " ".join(filter(None, sentences))


def _counted(words: Iterable[str]) -> str:
    return ", ".join(f"{word} ({n})" for word, n in collections.Counter(words).most_common())


def _figure(name: str, key: str, published: Published) -> Figure | None:
    return next((x for x in published.figures if name in x.beside and x.measure == key), None)


def _row(name: str, rows: Sequence[Row], key: str) -> Row | None:
    return next((x for x in rows if x.result.name == name and x.result.scores(key)), None)


def _with_margin(estimate: statistics.Estimate, scale: float = 1) -> str:
    """Both to the decimal place that gives the larger three significant digits."""
    value, _, high = estimate
    numbers = [scale * x for x in ([value] if high is None else [value, high - value])]
    places = max(0, 2 - math.floor(math.log10(max(map(abs, numbers)) or 1)))
    return " ± ".join(f"{x:z.{places}f}" for x in numbers)


def _entry_line(entry: Entry, rows: Sequence[Row], published: Published) -> list[str]:
    measure = entry.measures[0]
    figure, row = _figure(entry.name, measure.key, published), _row(entry.name, rows, measure.key)
    theirs = f"{figure.label}: {with_spread(figure)}" if figure else ""
    plain = measure.label == plain_measure(measure.key).label
    label = in_words(measure.key) if plain else measure.label.capitalize()
    if row is None:
        return [entry.name, label, "not run", theirs, ""]
    scores = row.result.scores(measure.key)
    ours = f"{_with_margin(statistics.mean(scores))} (n={len(scores)})"
    verdict = str(judge(row.result, figure, measure)) if figure else ""
    name = f"{entry.name}, {short(row.result.env_steps)} steps"
    return [name, label, ours, theirs, verdict]


def _claim_line(judged: Judged) -> list[str]:
    differences = [_with_margin(x.difference) for x in judged.steps if x.difference]
    return [judged.claim.text, "The difference", ", ".join(differences), "", judged.word]


def _paper_table(filled: Filled, rows: Sequence[Row], published: Published) -> Lines:
    table = filled.table

    def cells(name: str) -> Iterator[str]:
        for column in table.columns:
            row, scale = _row(name, rows, column.measure), 100 if column.percent else 1
            mean = row and statistics.mean(row.result.scores(column.measure))
            figure = _figure(name, column.measure, published)
            theirs = f" ({scale * figure.value:.4g})" if figure else ""
            yield (_with_margin(mean, scale) if mean else "not run") + theirs

    title = f"{table.title} ({' v '.join(table.headings)})"
    if filled.claims:
        title += f". Claims: {_counted(x.word for x in filled.claims)}"
    lines = [
        [" v ".join(line.labels), *(cell for name in line.entries for cell in cells(name))]
        for line in table.rows
    ]
    return [[title, *filled.heading[len(table.headings) + 1 :]], *lines]
