"""Turns run folders into report.html, Markdown and CSV, beside the published figures.

python -m tf_agents_lite.cli.report --runs=runs/ddpg --csv=mine.csv
python -m tf_agents_lite.cli.report --runs=runs/ddpg --record=results
python -m tf_agents_lite.cli.report --results=results --page=docs/results.md
"""

import dataclasses
import sys
from collections.abc import Sequence
from pathlib import Path

from tf_agents_lite.cli.flags import binary, parse_options
from tf_agents_lite.errors import UserError
from tf_agents_lite.reports.inputs.csv_numbers import MARKS
from tf_agents_lite.reports.inputs.measures import plain_measure
from tf_agents_lite.reports.inputs.published import Published
from tf_agents_lite.reports.inputs.suites import find_suite
from tf_agents_lite.settings.flagfile import read_arguments
from tf_agents_lite.settings.options import option
from tf_agents_lite.settings.run import ImportsConfig
from tf_agents_lite.settings.user_code import import_modules


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReportOptions(ImportsConfig):
    runs: tuple[str, ...] = option((), "Folders to search for runs, at any depth.", path=True)
    root_dir: str | None = option(
        None,
        "One folder to search for runs, such as the --root_dir that reproduce was given.",
        path=True,
    )
    output_dir: str | None = option(
        None,
        "The folder to write the report in. By default report/ in the first folder of runs.",
        path=True,
    )
    suite: str | None = option(
        None,
        "The suite that chooses the measures, curves and tables, by name or as a .toml file. By "
        "default the first suite that lists a run's name.",
    )
    measures: tuple[str, ...] = option(
        (),
        "The scores to tabulate, such as return_sum or train/return_mean@100. Methods are ranked "
        "by the first.",
    )
    curves: tuple[str, ...] = option(
        (), "The logged series to plot, such as eval/return_mean or train/return_mean."
    )
    csv: tuple[str, ...] = option(
        (), "CSV files with your own scores or learning curves, to show beside the runs.", path=True
    )
    csv_decimal: str | None = option(
        None,
        "The decimal mark in the --csv files, for numbers such as 1,234 that could be read either "
        "way.",
        choices=tuple(MARKS),
    )
    record: str | None = option(
        None,
        "Also save each method's scores and downsampled curves as JSON records in this folder.",
        path=True,
    )
    allow_dirty: bool = option(
        False, "Let --record save runs that were trained from a checkout with uncommitted changes."
    )
    results: str | None = option(
        None,
        "The folder of JSON records that --page is made from. By default the folder of --record.",
        path=True,
    )
    page: str | None = option(
        None,
        "Write a Markdown summary of all recorded results to this file, and a page for each suite "
        "into a folder of the same name.",
        path=True,
    )

    def validate(self) -> None:
        if not self.roots and (self.record or not (self.page or self.results)):
            raise UserError("Say where the runs are, with --runs=DIR. See --help.")
        if self.record and (self.measures or self.curves):
            raise UserError(
                "--record saves the measures and curves that the suite lists, so it cannot be "
                "combined with --measures or --curves."
            )
        if self.allow_dirty and not self.record:
            raise UserError("--allow_dirty needs --record.")
        if self.results and not self.page:
            raise UserError("--results needs --page, as in --page=docs/results.md.")
        if self.page and not (self.results or self.record):
            raise UserError("--page needs --results, the folder of records.")
        if self.page and not self.page.endswith(".md"):
            raise UserError(f"--page must end in .md, not {self.page!r}.")

    @property
    def roots(self) -> list[Path]:
        return [Path(folder) for folder in (*self.runs, self.root_dir) if folder]


def report(arguments: Sequence[str]) -> None:
    options = parse_options(ReportOptions, read_arguments(arguments), __doc__)
    import_modules(options.imports)
    if options.roots:
        _report_runs(options)
    if options.page:
        _write_page(Path(options.results or str(options.record)), Path(options.page))


def _report_runs(options: ReportOptions) -> None:
    # SciPy and matplotlib take seconds to import, which --help should not wait for.
    from tf_agents_lite.reports.inputs.user_csv import read_user_csv
    from tf_agents_lite.reports.report import build_report, headlines, write_report
    from tf_agents_lite.reports.scores.records import record

    read = [read_user_csv(Path(path), options.csv_decimal) for path in options.csv]
    built = build_report(
        options.roots,
        find_suite(options.suite) if options.suite else None,
        sum((published for published, _ in read), Published()),
        tuple(map(plain_measure, options.measures)),
        options.curves,
    )
    built.notes.extend(note for _, notes in read for note in notes)
    folder = Path(options.output_dir or options.roots[0] / "report")
    page = write_report(built, folder, inputs=list(map(Path, options.csv)))
    for note in built.all_notes():
        print(f"note: {note}", file=sys.stderr)
    print(*headlines(built), f"Report: {page}", sep="\n")
    if options.record:
        print(*record(built.results, Path(options.record), options.allow_dirty), sep="\n")


def _write_page(results: Path, page: Path) -> None:
    from tf_agents_lite.reports.results_page import write_results_page

    if not results.is_dir():
        raise UserError(f"{results} is not a folder of records. --record makes one.")
    write_results_page(results, page)
    print(f"Results page: {page}")


@binary()
def main() -> None:
    report(sys.argv[1:])


if __name__ == "__main__":
    main()
