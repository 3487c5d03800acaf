import re

import pytest

from tests.reports.synthetic import write_run, write_seeds
from tf_agents_lite import UserError
from tf_agents_lite.cli.report import report
from tf_agents_lite.reports.analysis.formatting import in_words
from tf_agents_lite.reports.inputs.measures import plain_measure
from tf_agents_lite.reports.report import build_report


def test_latex_tables_and_a_pdf_for_each_measure(tmp_path):
    write_seeds(tmp_path / "a", r"my_ddpg & 5% \input{x}", [-100, -102, -104])
    report([f"--runs={tmp_path}"])
    latex = (tmp_path / "report/tables.tex").read_text()
    assert re.search(r"\\toprule\s+Method & Seeds & Mean return \\\\\s+\\midrule", latex)
    assert r"my\_ddpg \& 5\% {\textbackslash}input\{x\} & 3 & " in latex and "102 [" in latex
    figures = sorted((tmp_path / "report/figures").iterdir())
    assert [x.name for x in figures] == ["eval_return_mean.pdf", "train_return_mean.pdf"]
    assert all(x.read_bytes().startswith(b"%PDF") for x in figures)


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("train/return_by_agent/leader@1000", "Return, leader in training, last 1,000 episodes"),
        ("q_estimate - bootstrapped_return", "Estimated Q minus bootstrapped return"),
        ("return_mean at 300000", "Mean return at step 300,000"),
    ],
)
def test_labels_are_words(key, words):
    assert in_words(key) == words


def test_a_measure_at_a_step(tmp_path):
    write_run(tmp_path, score=-200.0, rows=4)
    keys = "return_mean at 10000", "return_mean at 12000"
    (result,) = build_report([tmp_path], measures=tuple(map(plain_measure, keys))).results
    assert [result.scores(key) for key in keys] == [[-325], []]


def test_scores_keep_one_order_so_that_recording_again_changes_nothing(tmp_path):
    write_run(tmp_path)
    keys = [f"return_mean at {step}000" for step in range(10, 20)]
    (result,) = build_report([tmp_path], measures=tuple(map(plain_measure, keys))).results
    assert [key for key in result.runs[0].scores if key in keys] == keys


def test_the_report_does_not_overwrite_its_input(tmp_path):
    write_run(tmp_path / "run")
    (mine := tmp_path / "scores.csv").write_text("name,value\nmine,-150\n")
    with pytest.raises(UserError, match="would overwrite"):
        report([f"--runs={tmp_path}", f"--csv={mine}", f"--output_dir={tmp_path}/run/.."])
    assert mine.read_text() == "name,value\nmine,-150\n" and not (tmp_path / "plots").exists()
