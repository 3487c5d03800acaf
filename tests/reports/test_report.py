import csv
import html.parser
import json
import subprocess
import sys

import pytest

from tests.reports.synthetic import write_run, write_seeds
from tf_agents_lite.errors import UserError
from tf_agents_lite.reports.inputs.measures import plain_measure
from tf_agents_lite.reports.inputs.published import Figure, OutsideCurve, Published
from tf_agents_lite.reports.pages.csv_output import csv_files
from tf_agents_lite.reports.report import build_report, write_report
from tf_agents_lite.reports.scores.failures import Failure, write_failure
from tf_agents_lite.settings.presets import presets_dir


def read(report, name="summary.csv"):
    return list(csv.DictReader(csv_files(report.tasks)[name].splitlines(keepends=True)))


def means(report):
    return {row["name"]: (row["seeds"], row["mean"]) for row in read(report)}


def notes(report):
    return "\n".join(report.all_notes())


def test_command_writes_every_form_without_tensorflow(tmp_path):
    write_seeds(tmp_path / "runs/deep/down", "ddpg_pendulum", [-149, -150, -151])
    (tmp_path / "theirs.csv").write_text("name;steps;score\nThesis;20000;-300,5\n")
    script = (
        "import atexit, sys; from tf_agents_lite.cli.report import main; "
        "atexit.register(lambda: print('tensorflow' in sys.modules)); main()"
    )
    flags = [f"--runs={tmp_path / 'runs'}", f"--csv={tmp_path / 'theirs.csv'}"]
    done = subprocess.run(
        [sys.executable, "-c", script, *flags],
        capture_output=True,
        text=True,
        cwd=presets_dir().parent,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.endswith("False\n")
    assert "Zoo DDPG (return_mean -152.1): matches" in done.stdout
    assert "Thesis (return_mean -300.5): better" in done.stdout
    output = tmp_path / "runs/report"
    assert "| -150 [-152.5, -147.5] | -1200 |" in (output / "report.md").read_text()
    assert 'src="data:image/png;base64,' in (output / "report.html").read_text()
    assert (output / "plots/task_1.png").read_bytes().startswith(b"\x89PNG")


def test_one_seed_says_so(tmp_path):
    report = build_report([write_run(tmp_path)])
    assert (read(report)[0]["mean"], read(report)[0]["mean_low"]) == ("-150.0", "")
    assert "One seed only" in write_report(report, tmp_path / "out").read_text()


@pytest.mark.parametrize("limit", [{"num_episodes": "100"}, {"stop_at_return": "-200.0"}])
def test_runs_that_another_limit_ended_show_the_steps_that_they_took(tmp_path, limit):
    for name, steps in (("quick", 4_000), ("slow", 6_000)):
        flags = write_run(tmp_path / name, name, steps=steps, **limit) / "flags.cfg"
        flags.write_text(flags.read_text().replace(f"steps={steps}", "steps=20000"))
        summary = flags.with_name("summary.json")
        summary.write_text(json.dumps(json.loads(summary.read_text()) | {"stopped_by": limit}))
    report = build_report([tmp_path])
    assert sorted(row["env_steps"] for row in read(report)) == ["4000", "6000"]
    assert "unequal length" not in notes(report)


def test_unequal_budgets_are_not_pooled(tmp_path):
    write_run(tmp_path / "a", seed=0, score=-100)
    write_run(tmp_path / "b", seed=1, score=-500, steps=5_000)
    report = build_report([tmp_path])
    assert means(report) == {
        "mine (num_env_steps=20000)": ("1", "-100.0"),
        "mine (num_env_steps=5000)": ("1", "-500.0"),
    }
    assert "unequal length: 5k, 20k steps" in notes(report)
    page = write_report(report, tmp_path / "out").with_suffix(".md").read_text()
    head_to_head = page.partition("### Head to head")[2]
    assert "| 20k |  | 1.00 |" in head_to_head and "| 5k | 0.00 |  |" in head_to_head


def test_only_learning_flags_split_a_name(tmp_path):
    write_run(tmp_path / "a", seed=0, score=-100, gamma="0.5", log_period_steps=7)
    write_run(tmp_path / "b", seed=1, score=-200, gamma="5e-1")
    write_run(tmp_path / "c", seed=2, score=-900, gamma="0.25")
    report = build_report([tmp_path])
    assert means(report) == {
        "mine (gamma=0.5)": ("2", "-150.0"),
        "mine (gamma=0.25)": ("1", "-900.0"),
    }
    assert "differ in --gamma" in notes(report)


def test_a_run_with_the_user_s_networks_is_kept_apart(tmp_path):
    write_seeds(tmp_path, "mine", [-100, -200])
    (tmp_path / "seed_1/run.json").write_text('{"format_version": 1, "networks": ["actor"]}')
    assert means(build_report([tmp_path]))["mine (models=actor)"] == ("1", "-200.0")


def test_a_seed_counts_once(tmp_path):
    write_run(tmp_path / "a", until=3_000)
    write_run(tmp_path / "b", score=-100)
    report = build_report([tmp_path, tmp_path / "b"])
    assert means(report) == {"mine": ("1", "-100.0")}
    assert notes(report).count("repeats seed 0") == 1


def test_crashed_runs_have_no_score_and_give_their_cause(tmp_path):
    write_seeds(tmp_path, "mine", [-100, -200])
    write_failure(write_run(tmp_path / "seed_2", seed=2, until=7_000), Failure("mine", 2, "NaN."))
    write_failure(tmp_path / "seed_3", Failure("mine", 3, "No such world."))
    report = build_report([tmp_path])
    assert means(report) == {"mine": ("2", "-150.0")}
    page = write_report(report, tmp_path / "out").read_text()
    assert (
        "seed 2: did not finish (7,000 of 20,000 steps), so has no score; it failed: NaN." in page
    )
    assert "mine seed 3 failed before its first step: No such world." in page
    assert "2 of 3" in page


def test_a_summary_from_before_a_longer_budget_is_no_score(tmp_path):
    flags = write_run(tmp_path) / "flags.cfg"
    flags.write_text(flags.read_text() + "--num_env_steps=40000\n")
    assert means(build_report([tmp_path])) == {"mine": ("0", "")}


def test_a_cut_off_last_line_is_left_out(tmp_path):
    with (write_run(tmp_path, until=3_000) / "metrics.jsonl").open("a") as file:
        file.write('{"env_steps": 4000, "eval/return_mean": -12')
    report = build_report([tmp_path])
    assert {row["env_steps"] for row in read(report, "curves.csv")} == {"1000", "2000", "3000"}
    assert "last line of its metrics.jsonl is cut off" in notes(report)


@pytest.mark.parametrize(
    ("file", "content", "note"),
    [
        ("summary.json", '{"env_st', "Cannot read"),
        ("summary.json", '{"format_version": 99}', "Upgrade"),
        (
            "summary.json",
            '{"format_version": 1, "env_steps": 2e4, "eval": {"return_mean": NaN}}',
            "no finite",
        ),
        ("metrics.jsonl", '\0\0\n{"env_steps": 1}\n', "unreadable lines"),
        ("metrics.jsonl", '{"env_steps": 1, "eval/return_mean": NaN}\n', "not finite"),
        ("flags.cfg", "what", "is left out"),
    ],
)
def test_one_damaged_run_spares_the_rest(tmp_path, file, content, note):
    write_run(tmp_path / "good", "good")
    (write_run(tmp_path / "bad", "bad") / file).write_text(content)
    report = build_report([tmp_path])
    assert means(report)["good"] == ("1", "-150.0")
    assert note in notes(report)


def test_no_runs_is_an_error(tmp_path):
    with pytest.raises(UserError, match="No run folder"):
        build_report([tmp_path])


def test_entries_are_compared_on_one_environment_in_the_measure_s_direction(tmp_path):
    for name, values, env in [("a", [1, 3], "X-v0"), ("b", [2, 4], "X-v0"), ("c", [0], "Y-v0")]:
        for seed, value in enumerate(values):
            write_run(
                tmp_path / f"{name}{seed}", name, seed, env=env, evaluation={"nash_conv": value}
            )
    report = build_report([tmp_path], measures=(plain_measure("nash_conv"),))
    rows = read(report, "comparisons.csv")
    chances = {(row["name"], row["rival"]): row["probability_of_beating"] for row in rows}
    assert chances == {("a", "b"): "0.75", ("b", "a"): "0.25"}


def test_nested_and_training_measures(tmp_path):
    write_run(tmp_path, score=-200, rows=2, evaluation={"return_by_agent": {"leader": 20}})
    keys = ("return_by_agent/leader", "train/return_mean@10")
    report = build_report([tmp_path], measures=tuple(map(plain_measure, keys)))
    assert [float(row["mean"]) for row in read(report)] == [20, (-335 - 210) / 2]


def test_a_user_s_figure_needs_an_environment_among_several(tmp_path):
    write_run(tmp_path / "a", "a", env="X-v0")
    write_run(tmp_path / "b", "b", env="Y-v0")

    def with_figure(env):
        figure = Figure(label="theirs", source="", value=1, env=env)
        return build_report([tmp_path], users=Published((figure,)))

    assert [row["name"] for row in read(with_figure("Y-v1"), "verdicts.csv")] == ["b"]
    assert "theirs is left out" in notes(with_figure("Z-v0"))
    with pytest.raises(UserError, match="env column"):
        with_figure(None)


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


def test_names_stay_text(tmp_path):
    name = '=1+1 <script>"x"</script> | $\\frac$ *b* [l](u) &amp; 強'
    write_run(tmp_path / "run", name)
    curve = OutsideCurve(label=name + "!", source=name, env_steps=(1, 2), values=(3, 4))
    report = build_report([tmp_path], users=Published(curves=(curve,)))
    page = Page(write_report(report, tmp_path / "out").read_text(encoding="utf-8"))
    assert "script" not in page.tags
    assert name in page.texts
    escaped = r'=1+1 &lt;script&gt;"x"&lt;/script&gt; \| \$\\frac\$ \*b\* \[l\](u) &amp;amp; 強'
    assert f"| {escaped} |" in (tmp_path / "out/report.md").read_text(encoding="utf-8")
    assert read(report)[0]["name"] == "'" + name
