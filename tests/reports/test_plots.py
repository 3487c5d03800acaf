import pytest

from tests.reports.synthetic import write_seeds
from tf_agents_lite.reports import results_page
from tf_agents_lite.reports.inputs.suites import read_suite
from tf_agents_lite.reports.pages import plots
from tf_agents_lite.reports.report import build_report
from tf_agents_lite.reports.scores.records import record


@pytest.mark.parametrize(
    ("changes", "mark"),
    [
        ({}, ""),
        ({"steps": 2_000}, " (not comparable)"),
        ({"env_kwargs": '{"g": 1}'}, " (not comparable)"),
    ],
)
def test_the_legend_marks_a_figure_that_is_not_comparable(tmp_path, changes, mark):
    write_seeds(tmp_path, "ddpg_pendulum", [-140, -160], **changes)
    (task,) = build_report([tmp_path]).tasks
    (legend,) = plots.figure_of(plots.panels_of(task, ["env_steps"]), 1).legends
    labels = [text.get_text() for text in legend.get_texts()]
    assert f"RL Baselines3 Zoo DDPG: -152.1{mark}" in labels


def test_a_figure_for_one_step_of_a_run_is_a_point_at_that_step(tmp_path):
    write_seeds(tmp_path, "td3_hopper", [3000, 3400], env="Hopper-v5", steps=1_000_000)
    (task,) = build_report([tmp_path]).tasks
    figure = plots.figure_of(plots.panels_of(task, ["env_steps", "wall_seconds"]), 2)
    by_steps, by_time = ([line.get_xydata().tolist() for line in a.lines] for a in figure.axes)
    labels = [text.get_text() for text in figure.legends[0].get_texts()]
    assert "TD3's authors: 659 at 100k steps" in labels
    assert [[100_000, 659]] in by_steps
    assert not any(y == 659 for line in by_time for _, y in line)


def test_the_summary_plots_each_environment_once(tmp_path, monkeypatch):
    entries = {"plain": {}, "heavy": {"env_kwargs": '{"g": 20}'}, "hop": {"env": "Hopper-v5"}}
    listed = ", ".join(f'{{ name = "{name}" }}' for name in entries)
    (tmp_path / "s.toml").write_text(f'title = "S"\nsummary = {[*entries]}\nentries = [{listed}]')
    monkeypatch.setattr(results_page, "all_suites", lambda: [read_suite(tmp_path / "s.toml")])
    for name, flags in entries.items():
        write_seeds(tmp_path / "runs" / name, name, [-140], **flags)
    record(build_report([tmp_path / "runs"]).results, tmp_path / "results")
    section = next(results_page._sections(tmp_path / "results", tmp_path / "results.md"))
    panels = results_page._summary_panels(section)
    assert [panel.task.rows[0].result.name for panel in panels] == ["plain", "hop"]
