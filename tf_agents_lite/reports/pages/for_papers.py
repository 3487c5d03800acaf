"""What goes into a paper: booktabs tables, and one PDF figure for each measure."""

from collections.abc import Iterator, Sequence

from pylatexenc.latexencode import UnicodeToLatexEncoder

from tf_agents_lite.files import file_name
from tf_agents_lite.reports.analysis import statistics
from tf_agents_lite.reports.analysis.formatting import in_words, with_interval, with_spread
from tf_agents_lite.reports.analysis.tables import Filled
from tf_agents_lite.reports.analysis.tasks import Task
from tf_agents_lite.reports.inputs.measures import Measure, plain_measure
from tf_agents_lite.reports.pages import plots

_ENCODER = UnicodeToLatexEncoder(unknown_char_warning=False)
_PREAMBLE = "% Needs \\usepackage{booktabs} and \\usepackage[T1]{fontenc}.\n"
_METHOD = "Mean over seeds, with its 95% interval."


def latex_tables(tasks: Sequence[Task], tables: Sequence[Filled]) -> str:
    """A suite's own tables, and then one for each environment."""
    parts = [_table(x.table.title, x.heading, x.lines, len(x.table.headings) + 1) for x in tables]
    for task in tasks:
        measures = list(dict.fromkeys(x for row in task.rows for x in row.measures))
        heading = ["Method", "Seeds", *map(_heading, measures)]
        parts.append(_table(task.title, heading, list(_lines(task, measures)), 1))
    return "\n".join([_PREAMBLE, *parts])


def pdf_figures(tasks: Sequence[Task]) -> dict[str, bytes]:
    """By path. Where a measure is drawn for several environments, each has a panel."""
    panels = [panel for task in tasks for panel in plots.panels_of(task, ("env_steps",))]
    figures = {}
    for series in dict.fromkeys(panel.series for panel in panels):
        own = [panel for panel in panels if panel.series == series]
        name = file_name(series.replace(" - ", "_minus_").replace("/", "_"))
        figure = plots.figure_of(own, min(len(own), 3))
        figures[f"figures/{name}.pdf"] = plots.rendered(figure, "pdf")
    return figures


def _heading(measure: Measure) -> str:
    named = measure.label != plain_measure(measure.key).label
    return (measure.label if named else in_words(measure.key)) + " ↓" * measure.lower_is_better


def _lines(task: Task, measures: Sequence[Measure]) -> Iterator[list[str]]:
    published: dict[str, dict[str, str]] = {}
    for result, _, _, figures in task.rows:
        scores = (result.scores(measure.key) for measure in measures)
        cells = (with_interval(statistics.mean(x)) if x else "" for x in scores)
        yield [result.label, str(len(result.finished)), *cells]
        for figure, measure in figures:
            label = f"{figure.label}, for {result.label}" if task.rows[1:] else figure.label
            published.setdefault(label, {})[measure.key] = with_spread(figure)
    for label, values in published.items():
        yield [label, "", *(values.get(measure.key, "") for measure in measures)]


def _table(title: str, heading: Sequence[str], lines: Sequence[Sequence[str]], left: int) -> str:
    """The first `left` columns are text, and the others numbers."""

    def row(cells: Sequence[str]) -> str:
        texts = [
            _text(x if i < left else x.replace("-", "\N{MINUS SIGN}")) for i, x in enumerate(cells)
        ]
        # After a line break, LaTeX would read a leading bracket or star as an option.
        return "    " + "{}" * texts[0].startswith(("[", "*")) + " & ".join(texts) + r" \\"

    return "\n".join(
        [
            r"\begin{table}",
            r"  \centering",
            rf"  \caption{{{_text(f'{title}. {_METHOD}')}}}",
            rf"  \begin{{tabular}}{{{'l' * left}{'r' * (len(heading) - left)}}}",
            r"    \toprule",
            row(heading),
            r"    \midrule",
            *map(row, lines),
            r"    \bottomrule",
            r"  \end{tabular}",
            "\\end{table}\n",
        ]
    )


def _text(text: str) -> str:
    return _ENCODER.unicode_to_latex(" ".join(text.split()))
