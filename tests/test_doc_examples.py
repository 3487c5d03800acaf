"""The manual's commands and examples run as written, but for a shorter budget."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import CHECKOUT, free_port

pytestmark = pytest.mark.slow

# Later pages use the runs of earlier ones.
PAGES = (
    "training export python own_code environments worlds builtin_environments maddpg maddpg_paper "
    "poker communication distributed reproduce bdq bilevel ddpg dqn mappo ppo sac td3 vtrace"
)
SHORT = "--num_env_steps=200 --final_eval_episodes=2 --compile=graph"
SHORTER = {"train.py": SHORT, "cli.reproduce": f"{SHORT} --seeds=1", "cli.play": "--hands=1"}
SHORTER["--record"] = "--allow_dirty"  # The tests also run on uncommitted work.
# Added to a page's inline example.
CHECKS = {
    "export": "assert action.shape == (1, 1)",
    "builtin_environments": "assert len(observations) == 4",
}
PATH = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
ENV = os.environ | {"PATH": PATH, "PYTHONPATH": str(CHECKOUT)}
MODULE = r"`(\w+\.py)`:\n\n```python\n(.*?)```"


def run(command, typed=""):
    done = subprocess.run(command, shell=True, env=ENV, input=typed, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stderr[-3000:]}"
    return done.stdout


def commands(text):
    found = re.findall(r"^    (python (?:train\.py|-m tf_agents_lite|my_).*)", text, re.M)
    return [command for command in found if "//HEAD" not in command]  # tests/remote has those.


def test_no_page_with_an_example_is_left_out():
    texts = {page.stem: page.read_text() for page in CHECKOUT.glob("docs/*.md")}
    shown = {name for name, text in texts.items() if commands(text) or "```python" in text}
    assert shown == {"tutorial", *PAGES.split()}


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(CHECKOUT / "train.py", tmp_path)
    return tmp_path


def follow(page, text):
    """Saves the page's files, runs its examples and commands, and gives what the commands print."""
    for name, code in re.findall(MODULE, text, re.S):
        Path(name).write_text(code)
    for code in re.findall(r"```python\n(.*?)```", re.sub(MODULE, "", text, flags=re.S), re.S):
        run("python -", code + CHECKS.get(page, ""))
    return [
        run(" ".join([command, *(x for key, x in SHORTER.items() if key in command)]), "0\n" * 9)
        for command in commands(text)
    ]


def first_words(output):
    """What a shorter run's output has in common with the full run's."""
    return {line.split()[0] for line in output.splitlines() if line[:1].isalpha()}


def test_the_tutorial_runs_and_prints_what_it_shows(workplace):
    text = (CHECKOUT / "docs/tutorial.md").read_text().replace("8501", str(free_port()))
    printed = follow("tutorial", text)
    server, request = re.search(r"^    (python serve.*) &\n    (curl .*)", text, re.M).groups()
    with subprocess.Popen(f"exec {server}", shell=True, env=ENV) as serving:
        try:
            printed.append(run(request))
        finally:
            serving.kill()
    for actual, shown in zip(printed, re.findall(r"```text\n(.*?)```", text, re.S), strict=True):
        assert first_words(actual) == first_words(shown)
    assert [0 <= power <= 1 for (power,) in json.loads(printed[-1])] == [True] * 3
    assert (workplace / "pendulum.gif").stat().st_size
    assert "Table 1" in (workplace / "runs/table1/report/report.html").read_text()


def test_the_examples_run(workplace):
    for page in PAGES.split():
        follow(page, (CHECKOUT / "docs" / f"{page}.md").read_text())
    made = ("mine.gif", "messages.png", "comparison/report.html", "runs/q/saved_model/1")
    table = (workplace / "runs/huber/report/tables.tex").read_text()
    assert all(f"{name} & 1 & " in table for name in (r"ddpg\_pendulum", r"huber\_delta=10"))
    assert all((workplace / name).exists() for name in (*made, "docs/results.md"))
