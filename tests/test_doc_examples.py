"""The manual's commands and examples run as written, but for a shorter budget."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support import CHECKOUT

pytestmark = pytest.mark.slow

# Later pages use the runs of earlier ones. results.md only names suites, which test_presets parses.
PAGES = (
    "training export python own_code environments maddpg poker communication distributed reproduce "
    "bdq ppo sac"
)
SHORT = "--num_env_steps=200 --final_eval_episodes=2 --compile=graph"
SHORTER = {"train.py": SHORT, "cli.reproduce": f"{SHORT} --seeds=1", "cli.play": "--hands=1"}
SHORTER["--record"] = "--allow_dirty"  # The tests also run on uncommitted work.
# Added to a page's inline example.
CHECKS = {
    "export": "assert action.shape == (1, 1)",
    "environments": "import gymnasium, my_task\nassert len(observations) == 4\n"
    "assert isinstance(my_task.Reach().action_space, gymnasium.spaces.Box)",
}
MODULE = r"`(\w+\.py)`:\n\n```python\n(.*?)```"


def run(command, typed):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "PYTHONPATH": str(CHECKOUT)}
    done = subprocess.run(command, shell=True, env=env, input=typed, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stderr[-3000:]}"


def commands(text):
    found = re.findall(r"^    (python (?:train\.py|-m tf_agents_lite|my_).*)", text, re.M)
    return [command for command in found if "//HEAD" not in command]  # tests/remote has those.


def test_no_page_with_an_example_is_left_out():
    texts = {page.stem: page.read_text() for page in CHECKOUT.glob("docs/*.md")}
    shown = {name for name, text in texts.items() if commands(text) or "```python" in text}
    assert shown - {"results"} == set(PAGES.split())


def test_the_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(CHECKOUT / "train.py", tmp_path)
    for page in PAGES.split():
        text = (CHECKOUT / "docs" / f"{page}.md").read_text()
        for name, code in re.findall(MODULE, text, re.S):
            (tmp_path / name).write_text(code)
        for code in re.findall(r"```python\n(.*?)```", re.sub(MODULE, "", text, flags=re.S), re.S):
            run("python -", code + CHECKS.get(page, ""))
        for command in commands(text):
            shorter = (flags for binary, flags in SHORTER.items() if binary in command)
            run(" ".join([command, *shorter]), "0\n" * 9)
    made = ("mine.gif", "messages.png", "comparison/report.html", "runs/q/saved_model/1")
    table = (tmp_path / "runs/huber/report/tables.tex").read_text()
    assert all(f"{name} & 1 & " in table for name in (r"ddpg\_pendulum", r"huber\_delta=10"))
    assert all((tmp_path / name).exists() for name in (*made, "docs/results.md"))
