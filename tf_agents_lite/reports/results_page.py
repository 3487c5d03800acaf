"""docs/results.md: the recorded results in brief, with a page of details for each suite."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tf_agents_lite import files
from tf_agents_lite.agents.registry import configure, flags_as_text
from tf_agents_lite.errors import UserError
from tf_agents_lite.files import file_name
from tf_agents_lite.reports.analysis import summary
from tf_agents_lite.reports.analysis.claims import Judged
from tf_agents_lite.reports.analysis.notes import run_notes
from tf_agents_lite.reports.analysis.tables import Filled, fill_tables, judge_claims
from tf_agents_lite.reports.analysis.tasks import Row, Task, arrange
from tf_agents_lite.reports.analysis.verdicts import SHORTEST, Budget, budget_against
from tf_agents_lite.reports.inputs.published import all_published
from tf_agents_lite.reports.inputs.suites import VARIANT_MARK, Entry, Suite, all_suites, base_name
from tf_agents_lite.reports.pages import plots
from tf_agents_lite.reports.pages.rendering import to_markdown
from tf_agents_lite.reports.scores.records import read_records, without_folders
from tf_agents_lite.reports.scores.results import Result
from tf_agents_lite.runs.identity import method_of, of_flags
from tf_agents_lite.settings.presets import preset_names

COMMAND = "python -m tf_agents_lite.cli.report --results=results --page=docs/results.md"

_FULL = "Run to the paper's budget"
_SHORTER = "Run shorter than the paper"
_UNKNOWN = "Run, with no published budget"
_NOT_RUN = "Not run"
_STATES = (_FULL, _SHORTER, _UNKNOWN, _NOT_RUN)


class _Section(NamedTuple):
    suite: Suite
    tasks: list[Task]
    states: dict[str, list[str]]
    notes: list[str]
    plot: str | None
    tables: list[tuple[Filled, str | None]]  # Each with the path of its plot.
    claims: list[Judged]
    stem: str  # Of its files, from the summary's folder.
    brief: list[summary.Lines]
    verdict: str


def write_results_page(results: Path, page: Path) -> None:
    """The suites' pages and the plots go into a folder with the page's name."""
    sections, drawn = list(_sections(results, page)), {}
    for section in sections:
        if section.plot:
            drawn[section.plot] = plots.draw_row_by_row(_panels(section.tasks))
        for table, path in section.tables:
            if path:
                drawn[path] = plots.draw_row_by_row(plots.panels_of_table(table))
        if panels := _summary_panels(section):
            drawn[f"{section.stem}_summary.png"] = plots.draw_row_by_row(panels)
    texts = {path: text.encode() for path, text in _texts(sections, page).items()}
    ours = (f"{file_name(page.stem)}/suite_*.{kind}" for kind in ("png", "md"))
    files.write_all(drawn | texts, page.parent, *ours)


def results_pages(results: Path, page: Path) -> dict[str, str]:
    """The text of each page, by its path from the summary's folder."""
    return _texts(list(_sections(results, page)), page)


def _texts(sections: Sequence[_Section], page: Path) -> dict[str, str]:
    plotted = {section.stem for section in sections if _summary_panels(section)}
    texts = {page.name: to_markdown("results", sections=sections, plotted=plotted, command=COMMAND)}
    for section in sections:
        texts[f"{section.stem}.md"] = to_markdown("suite", **section._asdict())
    return texts


def _summary_panels(section: _Section) -> list[plots.Panel]:
    """The first curve on each of the first three environments that the summary shows."""
    shown = set(section.suite.summary)
    shown |= {name for x in section.suite.tables if x.name in shown for name in x.entries}
    tasks = [
        dataclasses.replace(task, rows=rows)
        for task in section.tasks
        if (rows := [row for row in task.rows if row.result.name in shown])
    ]
    first: dict[str, plots.Panel] = {}
    for panel in _panels(tasks):
        first.setdefault(panel.task.rows[0].result.env, panel)
    return list(first.values())[:3]


def _sections(folder: Path, page: Path) -> Iterator[_Section]:
    results, published = read_records(folder), all_published()
    suites = sorted(all_suites(), key=lambda suite: not suite.tables)  # Whole papers first.
    for suite in _with_the_rest(suites, results):
        names = {entry.name for entry in suite.entries}
        tasks = arrange([r for r in results if base_name(r.name) in names], [suite], published)
        rows = [row for task in tasks for row in task.rows]
        notes = [f"{entry.name}: {entry.note}" for entry in suite.entries if entry.note]
        notes += [note for row in rows for note in _departures(row)]
        notes += [note for task in tasks for note in run_notes(task)]
        stem = f"{file_name(page.stem)}/suite_{file_name(suite.name or 'other')}"
        plot = f"{stem}.png" if _panels(tasks) else None
        tables = [
            (table, f"{stem}_{index}.png" if plots.panels_of_table(table) else None)
            for index, table in enumerate(fill_tables(suite, tasks, published), 1)
        ]
        claims = judge_claims(suite.claims, suite, tasks)
        filled = [table for table, _ in tables]
        brief = summary.brief_tables(suite, rows, filled, claims, published)
        verdict = summary.overall_verdict(
            suite, rows, claims + [y for x in filled for y in x.claims]
        )
        states = _budget_states(suite, rows)
        yield _Section(suite, tasks, states, notes, plot, tables, claims, stem, brief, verdict)


def _panels(tasks: Sequence[Task]) -> list[plots.Panel]:
    return [panel for task in tasks for panel in plots.panels_of(task, ("env_steps",))]


def _with_the_rest(suites: list[Suite], results: Sequence[Result]) -> list[Suite]:
    """Adds the presets and the records that no suite lists, so that the page omits nothing."""
    entries = [entry for suite in suites for entry in suite.entries]
    presets = set(preset_names())
    rest = presets - {entry.preset for entry in entries} | {base_name(r.name) for r in results}
    others = tuple(
        Entry(name, name if name in presets else None)
        for name in sorted(rest - {entry.name for entry in entries})
    )
    return [*suites, Suite("", "In no suite", "", others)] if others else suites


def _budget_states(suite: Suite, rows: Sequence[Row]) -> dict[str, list[str]]:
    states: dict[str, list[str]] = {state: [] for state in _STATES}
    figures = {row.entry.name: row.figures for row in rows}
    for row in rows:
        # A variant with no figure of its own has the budget of the entry that it varies.
        beside = row.figures or figures.get(row.entry.name.rpartition(VARIANT_MARK)[0], ())
        budgets = [budget_against(row.result, figure) for figure, _ in beside]
        if row.entry.paper_env_steps:
            budgets = [Budget(row.result.env_steps, row.entry.paper_env_steps, "steps")]
        longest = min(filter(None, budgets), key=lambda budget: budget.share, default=None)
        if longest is None:
            states[_UNKNOWN].append(row.result.name)
        elif longest.share < SHORTEST:
            states[_SHORTER].append(f"{row.result.name} ({longest})")
        else:
            states[_FULL].append(row.result.name)
    run = {row.entry.name for row in rows}
    states[_NOT_RUN] = [entry.name for entry in suite.entries if entry.name not in run]
    return states


def _departures(row: Row) -> Iterator[str]:
    """Says so where the page's command would no longer run what was recorded."""
    if row.result.name != row.entry.name or not (row.entry.preset or row.entry.flags):
        return
    try:
        today = without_folders(
            method_of(of_flags(flags_as_text(*configure(row.entry.settings()))))
        )
    except UserError as error:
        raise UserError(f"{row.entry.name}: {error}") from None
    then = method_of(of_flags(row.result.flags))
    if changed := [
        f"--{name}={then[name]}" for name in today if then.get(name, today[name]) != today[name]
    ]:
        yield f"{row.result.name} was run with {' '.join(changed)}, unlike its entry."
