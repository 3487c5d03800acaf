import json
import re

import pytest

from tests.reports.synthetic import write_run, write_seeds
from tf_agents_lite.errors import UserError
from tf_agents_lite.reports import results_page
from tf_agents_lite.reports.inputs.suites import read_suite
from tf_agents_lite.reports.report import build_report
from tf_agents_lite.reports.scores.records import read_records, record
from tf_agents_lite.settings.presets import presets_dir

SUITE = """
title = "Swinging"
summary = ["ddpg_pendulum", "absent"]
flags = ["--num_env_steps=20000"]
measures = [{ key = "return_mean", threshold = -150 }]
entries = [
    { name = "full", paper_env_steps = 20_000, seeds = 2 },
    { name = "short", paper_env_steps = 1e6 },
    { name = "free", flags = ["--gamma=0.5"] },
    { name = "absent" },
    { name = "ddpg_pendulum", variants = ["v"] },
]
variants = { v = [] }
"""


def record_runs(runs, results, **options):
    return record(build_report([runs]).results, results, **options)


def recorded(results):
    return {result.name: result.scores("return_mean") for result in read_records(results)}


def test_the_project_s_page_is_what_its_records_generate():
    root = presets_dir().parent
    page = root / "docs/results.md"
    texts = results_page.results_pages(root / "results", page)
    shown = set()
    for name, text in texts.items():
        path = page.parent / name
        assert path.read_text(encoding="utf-8") == text, f"Run: {results_page.COMMAND}"
        shown |= {path.parent / x for x in re.findall(r"\]\((.+\.(?:png|md))\)", text)}
    assert shown == set(page.parent.glob("results/*"))
    assert len(texts[page.name].splitlines()) <= 200


def test_a_record_is_small_and_tells_of_no_folder(tmp_path):
    arguments = json.dumps({"digits": str(tmp_path / "digits.npz")})
    write_run(tmp_path / "run", rows=2_000, env_kwargs=arguments, init_from=tmp_path)
    record_runs(tmp_path / "run", tmp_path / "results")
    text = (tmp_path / "results/mine.json").read_text()
    assert len(text) < 5_000
    assert tmp_path.name not in text
    assert all(fact in text for fact in ("digits.npz", "abc1234", "2.22.0", "Some CPU"))


def test_recording_merges_like_seeds_and_replaces_stale_ones(tmp_path):
    results = tmp_path / "results"
    write_run(tmp_path / "first/a", "a", 0, -1)
    write_run(tmp_path / "first/b", "b", 0, -2)
    record_runs(tmp_path / "first", results)
    record_runs(write_run(tmp_path / "more", "a", 1, -3), results)
    assert recorded(results) == {"a": [-1, -3], "b": [-2]}
    (said,) = record_runs(write_run(tmp_path / "newer", "a", 2, -4, commit="def5678"), results)
    assert "replacing" in said
    (said,) = record_runs(write_run(tmp_path / "crashed", "a", until=1_000), results)
    assert "not recorded" in said
    assert recorded(results) == {"a": [-4], "b": [-2]}


def test_unlike_runs_of_one_name_are_not_recorded(tmp_path):
    write_run(tmp_path / "a", gamma=0.5)
    write_run(tmp_path / "b", gamma=0.6)
    with pytest.raises(UserError, match=r"gamma=0\.5"):
        record_runs(tmp_path, tmp_path / "results")
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize("when", ["start", "end"])
def test_runs_of_uncommitted_code_are_not_recorded(tmp_path, when):
    write_run(tmp_path / "runs/a", "a")
    run = write_run(tmp_path / "runs/b", "b", commit="abc1234" + "-dirty" * (when == "end"))
    started = {"format_version": 1, "commit": "abc1234" + "-dirty" * (when == "start")}
    (run / "run.json").write_text(json.dumps(started))
    with pytest.raises(UserError, match=r"uncommitted changes.*: b\."):
        record_runs(tmp_path / "runs", tmp_path / "results")
    assert not (tmp_path / "results").exists()
    record_runs(tmp_path / "runs", tmp_path / "results", allow_dirty=True)
    assert "abc1234-dirty" in (tmp_path / "results/b.json").read_text()


def test_the_page_says_what_was_and_was_not_run(tmp_path, monkeypatch):
    (tmp_path / "swing.toml").write_text(SUITE)
    monkeypatch.setattr(results_page, "all_suites", lambda: [read_suite(tmp_path / "swing.toml")])
    for name in ("full", "short", "free", "stray", "ddpg_pendulum", "ddpg_pendulum+v"):
        write_seeds(tmp_path / "runs" / name, name, [-140, -160], gamma=0.25)
    write_run(tmp_path / "runs/full/seed_2", "full", 2, until=3_000, gamma=0.25)
    record_runs(tmp_path / "runs", tmp_path / "results")
    results_page.write_results_page(tmp_path / "results", tmp_path / "docs/results.md")
    text = "".join(page.read_text("utf-8") for page in (tmp_path / "docs").rglob("*.md"))
    for expected in (
        "Beside published figures: inconclusive (1). Experiments run: 5 of 6.",
        "Of those, with seeds missing: 4.",
        "| Mean return | -150 ± 127 (n=2) | RL Baselines3 Zoo DDPG: -152.1 ± ",
        "| absent | Mean return | not run |  |  |",
        "- [In no suite](results/suite_other.md).",
        "- Run to the paper's budget: full, ddpg_pendulum, ddpg_pendulum+v.",
        "- Run shorter than the paper: short (20k of 1M steps).",
        "- Not run: absent.",
        "- Run, with no published budget: stray.",
        "free was run with --gamma=0.25",
        "full, seed 2: did not finish",
        "1 of 2 ≥ -150",
        "(suite_swing.png)",
        "(results/suite_swing_summary.png)",
    ):
        assert expected in text
    assert (tmp_path / "docs/results/suite_swing.png").stat().st_size < 100_000


def test_seeds_join_a_record_that_lacks_a_flag_which_counts_now(tmp_path):
    record_runs(write_run(tmp_path / "first", "a", 0, -1), tmp_path)
    text = (tmp_path / "a.json").read_text()
    assert '"overlap_updates": "false", ' in text
    (tmp_path / "a.json").write_text(text.replace('"overlap_updates": "false", ', ""))
    record_runs(write_run(tmp_path / "second", "a", 1, -2), tmp_path)
    assert recorded(tmp_path) == {"a": [-1, -2]}
