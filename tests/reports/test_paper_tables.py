"""The MADDPG paper's tables, from run folders with chosen numbers and from their records."""

import csv
import json
import shutil

import numpy as np
import pytest
from matplotlib.figure import Figure

from tests.reports.synthetic import write_run
from tf_agents_lite.agents.registry import configure
from tf_agents_lite.reports.analysis.claims import judge_claim
from tf_agents_lite.reports.inputs.published import all_published
from tf_agents_lite.reports.inputs.suites import all_suites, find_suite, read_suite
from tf_agents_lite.reports.pages import plots
from tf_agents_lite.reports.report import build_report, headlines, write_report
from tf_agents_lite.reports.results_page import write_results_page
from tf_agents_lite.reports.scores.records import record
from tf_agents_lite.reports.scores.results import Result
from tf_agents_lite.reports.scores.runs import Run

SUITE = find_suite("maddpg_paper")
SIX = [table for table in SUITE.tables if table.name.startswith("table")]
PAPER = {
    (figure.beside[0], figure.measure): figure
    for figure in all_published().figures
    if figure.label == "Paper"
}


def write_deception(root, variant, agents, adversary):
    name = f"maddpg_paper_deception{variant}"
    for seed, nudge in enumerate((-0.01, 0, 0.01)):
        scores = {
            "paper_agent_success": agents + nudge,
            "paper_adversary_success": adversary,
            "paper_agent_lead": agents + nudge - adversary,
            "agent_within": {"0.40": agents + nudge, "0.05": 0.1},
        }
        flags = {"algorithm": "maddpg", "env": "mpe/simple_adversary", "evaluation": scores}
        summary = write_run(root / name / str(seed), name, seed, **flags) / "summary.json"
        summary.write_text(json.dumps(json.loads(summary.read_text()) | {"episodes": 60_000}))


@pytest.fixture
def runs(tmp_path):
    write_deception(tmp_path / "runs", "", 0.95, 0.34)
    write_deception(tmp_path / "runs", "+ddpg_adversary", 0.8, 0.3)
    write_deception(tmp_path / "runs", "+ddpg_agent", 0.45, 0.34)
    return tmp_path / "runs"


TABLE_4 = (
    "| Agent π | Adversary π | From | N = 2, AG succ % | N = 2, ADV succ % | N = 2, Δ succ % |",
    "| MADDPG | MADDPG | Ours | 95.0 [92.5, 97.5] (n=3) | 34.0 [34.0, 34.0] (n=3) | "
    "61.0 [58.5, 63.5] (n=3) | not run | not run | not run |\n"
    "|  |  | Paper | 94.4 (matches) | 39.2 (matches) | 55.2 (inconclusive) | 81.5 | 28.3 | 53.2 |\n"
    "|  |  | Google's rerun | 94.7 (matches) | 34.0 (matches) |  |  |  |  |",
    "|  |  | Paper | 92.2 (worse) | 16.4 (worse) | 75.8 (worse) |",
    "| DDPG | DDPG | Ours | not run | not run | not run |",
    "better than DDPG deceives MADDPG. | holds |",
    "DDPG v DDPG, DDPG v MADDPG. | fails |",
)


def test_the_terminal_gives_our_score_above_each_verdict(runs):
    lines = headlines(build_report([runs]))
    at = lines.index("maddpg_paper_deception: paper_agent_success 0.95 [0.9252, 0.9748], 3 seeds")
    assert lines[at + 1].startswith("  against Paper (paper_agent_success 0.944): matches")


def test_a_report_has_the_tables_that_were_run(runs, tmp_path):
    report = build_report([runs])
    page = write_report(report, tmp_path / "out").read_text(encoding="utf-8")
    text = (tmp_path / "out/report.md").read_text(encoding="utf-8")
    for expected in TABLE_4:
        assert expected in text
    assert "Table 5" not in text
    assert "plots/table_1.png" in text and "plots/table_1.png" not in page
    assert '<b class="verdict holds">' in page
    assert headlines(report)[-4].startswith("Claim, holds: With 2 agents")
    with (tmp_path / "out/claims.csv").open(encoding="utf-8") as file:
        first = next(csv.DictReader(file))
    assert (first["verdict"], float(first["difference"])) == ("holds", pytest.approx(0.39))


def test_the_page_has_every_table_from_records_alone(runs, tmp_path):
    record(build_report([runs]).results, tmp_path / "results")
    shutil.rmtree(runs)
    write_results_page(tmp_path / "results", tmp_path / "results.md")
    text = (tmp_path / "results/suite_maddpg_paper.md").read_text(encoding="utf-8")
    for expected in (
        *TABLE_4,
        "| E. Adv. | Ours | not run | not run |\n|  | Paper | 8.35 | 8.11 |",
        "![Table 4: physical deception](suite_maddpg_paper_4.png)",
    ):
        assert expected in text
    assert (tmp_path / "results/suite_maddpg_paper_4.png").exists()


def test_success_is_drawn_against_radius(runs):
    (panel,) = plots.panels_of_table(build_report([runs]).tables[0])
    legend = plots._draw_profile(Figure().add_subplot(), *panel)
    np.testing.assert_allclose(legend["MADDPG v DDPG"].get_xydata(), [[0.05, 0.1], [0.4, 0.8]])
    assert "the table's radius: 0.4" in legend


def test_runs_that_differ_fill_no_cell(runs):
    flags = {"algorithm": "maddpg", "env": "mpe/simple_adversary", "gamma": 0.5}
    write_run(runs / "other", "maddpg_paper_deception", **flags)
    assert build_report([runs]).tables[0].lines[0][3] == "runs of one name differ"


def test_a_difference_is_a_score_and_a_curve(tmp_path):
    scores = {"q_estimate": 5, "bootstrapped_return": 3}
    run = write_run(tmp_path, "maddpg_paper_communication+matd3", evaluation=scores)
    rows = [{"env_steps": n, "eval/q_estimate": n, "eval/bootstrapped_return": 3} for n in (1, 7)]
    (run / "metrics.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (filled,) = build_report([run]).tables
    assert filled.lines[1] == ["MATD3", "Ours", "5 (n=1)", "3 (n=1)", "2 (n=1)"]
    panel = plots.panels_of_table(filled)[-1]
    assert panel.task.rows[0].result.runs[0].curves[panel.series].values == [-2, 4]


def test_a_table_s_words_stay_text(tmp_path):
    words = json.dumps("<script>x</script> | *b* [l](u)")
    (tmp_path / "mine.toml").write_text(f"""
        entries = [{{ name = "mine" }}]
        [[tables]]
        name = "t"
        title = {words}
        description = {words}
        headings = [{words}]
        columns = [{{ label = {words}, measure = "return_mean" }}]
        rows = [{{ labels = [{words}], entries = ["mine"] }}]
        claims = [{{ text = "=1+1 <script>", measure = "return_mean", ranking = ["mine", 0] }}]
    """)
    report = build_report([write_run(tmp_path / "run")], read_suite(tmp_path / "mine.toml"))
    page = write_report(report, tmp_path / "out").read_text(encoding="utf-8")
    assert "<script>" not in page
    assert page.count("&lt;script&gt;x&lt;/script&gt; | *b* [l](u)") == 6  # One is the menu's.
    assert '"\'=1+1 <script>"' in (tmp_path / "out/claims.csv").read_text()


@pytest.mark.parametrize("table", SIX, ids=lambda table: table.title[:8])
def test_each_cell_has_the_paper_s_figure_on_the_entry_s_own_world(table):
    for name, key in table.needs():
        run = configure(SUITE.entry(name).settings())[0]
        assert (PAPER[name, key].env, PAPER[name, key].env_kwargs) == (run.env, run.env_kwargs)


@pytest.mark.parametrize("table", SIX, ids=lambda table: table.title[:8])
def test_the_paper_s_own_figures_bear_out_its_claims(table):
    for claim in table.claims:
        results = []
        for name in claim.entries:
            scores = {claim.measure: PAPER[name, claim.measure].value}
            seeds = [Run(seed, True, scores=scores) for seed in range(2)]
            results.append(Result(name, {"num_env_steps": "1"}, seeds))
        measure = SUITE.entry(claim.entries[0]).measure(claim.measure)
        assert judge_claim(claim, measure, results).word == "holds", claim.text


def test_each_figure_stands_beside_an_entry():
    names = {entry.name for suite in all_suites() for entry in suite.entries}
    assert {name for figure in all_published().figures for name in figure.beside} <= names
