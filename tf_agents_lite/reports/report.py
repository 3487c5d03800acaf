"""Builds a report from run folders, and writes it as HTML, Markdown and CSV."""

import dataclasses
import itertools
from collections.abc import Sequence
from pathlib import Path

from tf_agents_lite import files
from tf_agents_lite.errors import UserError
from tf_agents_lite.reports.analysis.claims import Judged
from tf_agents_lite.reports.analysis.formatting import with_interval
from tf_agents_lite.reports.analysis.notes import run_notes
from tf_agents_lite.reports.analysis.statistics import mean
from tf_agents_lite.reports.analysis.tables import Filled, fill_tables, judge_claims
from tf_agents_lite.reports.analysis.tasks import Task, arrange, env_family
from tf_agents_lite.reports.analysis.verdicts import judge
from tf_agents_lite.reports.inputs.measures import Measure
from tf_agents_lite.reports.inputs.published import Published, all_published
from tf_agents_lite.reports.inputs.suites import Suite, all_suites
from tf_agents_lite.reports.pages import plots
from tf_agents_lite.reports.pages.csv_output import claims_csv, csv_files
from tf_agents_lite.reports.pages.for_papers import latex_tables, pdf_figures
from tf_agents_lite.reports.pages.rendering import to_html, to_markdown
from tf_agents_lite.reports.scores.metrics import add_metrics
from tf_agents_lite.reports.scores.results import UNTRAINED, Result, group_runs
from tf_agents_lite.reports.scores.runs import read_runs

_NOTHING = Published()


@dataclasses.dataclass(frozen=True)
class Report:
    title: str
    tasks: list[Task]
    notes: list[str]  # Those that belong to no task.
    tables: Sequence[Filled] = ()
    claims: Sequence[Judged] = ()  # Those that belong to no table.

    @property
    def all_claims(self) -> list[Judged]:
        return [*(claim for table in self.tables for claim in table.claims), *self.claims]

    @property
    def results(self) -> list[Result]:
        return [row.result for task in self.tasks for row in task.rows]

    def all_notes(self) -> list[str]:
        return self.notes + [note for task in self.tasks for note in _task_notes(task)]


def build_report(
    roots: Sequence[Path],
    suite: Suite | None = None,
    users: Published = _NOTHING,
    measures: tuple[Measure, ...] = (),
    series: tuple[str, ...] = (),
) -> Report:
    """Reads every run under the roots. `users` holds a user's own figures and curves."""
    found, unread = read_runs(roots)
    if not found:
        where = ", ".join(map(str, roots))
        raise UserError(
            "\n".join([f"No run folder (one with a flags.cfg) is in {where}.", *unread])
        )
    results, apart = group_runs(found)
    unplaced = _check_places(users, {result.env for result in results})
    suites = [suite, *all_suites()] if suite else all_suites()
    published = all_published() + users
    tasks = arrange(results, suites, published, measures, series)
    for task in tasks:
        keys = {measure.key for row in task.rows for measure in row.measures}
        keys |= {measure.key for row in task.rows for measure in row.entry.measures}  # For tables.
        for row in task.rows:
            for run in row.result.runs:
                add_metrics(run, task.series, keys)
    names = {result.name for result in results}
    tables, claims = [], []
    for each in [suite] if suite else suites:
        tables += [table for table in fill_tables(each, tasks, published) if table.was_run]
        claims += judge_claims([c for c in each.claims if names & set(c.entries)], each, tasks)
    title = suite.title if suite else "Report"
    return Report(title, tasks, unread + apart + unplaced, tables, claims)


def write_report(report: Report, folder: Path, inputs: Sequence[Path] = ()) -> Path:
    """Returns the path of the HTML page. Nothing is written if one of `inputs` would be lost."""
    drawn = {
        f"plots/task_{index}.png": plots.draw(panels, columns=2)
        for index, task in enumerate(report.tasks, 1)
        if (panels := plots.panels_of(task, ("env_steps", "wall_seconds")))
    }
    drawn |= {
        f"plots/table_{index}.png": plots.draw_row_by_row(shown)
        for index, table in enumerate(report.tables, 1)
        if (shown := plots.panels_of_table(table))
    }
    markdown = to_markdown("report", report=report, plots=drawn, notes_on=_task_notes)
    pages = {"report.md": markdown, "report.html": to_html(report.title, markdown, drawn)}
    pages["claims.csv"] = claims_csv(report.all_claims)
    pages |= csv_files(report.tasks) | {"tables.tex": latex_tables(report.tasks, report.tables)}
    drawn |= pdf_figures(report.tasks)
    for name, given in itertools.product([*pages, *drawn], inputs):
        if (folder / name).exists() and given.samefile(folder / name):
            raise UserError(f"The report would overwrite {given}. Choose another --output_dir.")
    files.write_all(drawn, folder, "plots/task_*.png", "plots/table_*.png")
    for name, text in pages.items():
        files.write_text(folder / name, text)
    return folder / "report.html"


def headlines(report: Report) -> list[str]:
    """Each result's first score and any other that is judged, then the claims, for a terminal."""
    lines = []
    for result, _, measures, figures in (row for task in report.tasks for row in task.rows):
        for key in dict.fromkeys([measures[0].key, *(measure.key for _, measure in figures)]):
            scores = result.scores(key)
            score = with_interval(mean(scores)) if scores else "has no score"
            seeds = f"{len(scores)} seed{'s' * (len(scores) != 1)}"
            lines.append(f"{result.label}: {key} {score}, {seeds}")
            if result.is_untrained and key == measures[0].key:
                lines.append(f"  It {UNTRAINED}. Raise --num_env_steps.")
            lines += [
                f"  against {each.label} ({key} {each.value:g}): {judge(result, each, measure)}"
                for each, measure in figures
                if measure.key == key
            ]
    return lines + [f"Claim, {each.word}: {each.claim.text}" for each in report.all_claims]


def _task_notes(task: Task) -> list[str]:
    logged = {name for row in task.rows for run in row.result.runs for name in run.curves}
    absent = [name for name in task.series if name not in logged]
    lacking = [f"No run on {task.title} has logged {', '.join(absent)}."] if absent else []
    if any(name.startswith("eval/") for name in absent):
        lacking[0] += " A run logs eval/ series only every --eval_period_steps."
    return [*run_notes(task), *lacking]


def _check_places(users: Published, envs: set[str]) -> list[str]:
    """Refuses what could belong to several environments, and notes what belongs to none."""
    notes: dict[str, None] = {}
    listed = ", ".join(sorted(envs))
    for label, env in ((cited.label, cited.env) for cited in (*users.figures, *users.curves)):
        if env is None and len(envs) > 1:
            raise UserError(
                f"Give {label!r} an env column in its CSV file: the runs are on {listed}."
            )
        if env is not None and env_family(env) not in map(env_family, envs):
            notes[f"{label} is left out: it is on {env}, and the runs are on {listed}."] = None
    return list(notes)
