import re

import pytest

from tf_agents_lite.agents.registry import configure
from tf_agents_lite.errors import UserError
from tf_agents_lite.reports.inputs.published import all_published, read_published
from tf_agents_lite.reports.inputs.suites import all_suites, read_suite
from tf_agents_lite.settings.presets import presets_dir

FIGURE = '[[figures]]\nlabel="a"\nsource="b"\nbeside=["c"]\nenv="d"\nmeasure="e"\n'
GRID = '[[grids]]\nlabel="a"\nsource="b"\nenv="d"\nmeasures=["e", "f"]\n'
TWO = 'entries = [{ name = "first" }, { name = "second" }]\n'
CLAIM = TWO + '[[claims]]\ntext = ""\nmeasure = "return_mean"\n'
TABLE = TWO + '[[tables]]\ntitle=""\nheadings=["h"]\ncolumns=[{label="", measure="return_mean"}]\n'
ROW = 'rows = [{ labels = ["a"], entries = ["first"] }]\n'


def saved(folder, text):
    (folder / "mine.toml").write_text(text)
    return folder / "mine.toml"


def manual_example(index):
    manual = (presets_dir().parent / "docs/reproduce.md").read_text()
    return re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)[index]


def test_the_manual_s_suite(tmp_path):
    plain, myopic, short = read_suite(saved(tmp_path, manual_example(0))).entries
    assert (plain.name, myopic.name) == ("ddpg_pendulum", "ddpg_pendulum+myopic")
    assert (myopic.seeds, short.seeds) == (5, 1)
    assert short.measures[1].threshold == -200
    assert configure(myopic.settings())[1].gamma == 0.9
    assert configure(short.settings())[0].num_env_steps == 15_000


def test_the_manual_s_table(tmp_path):
    suite = read_suite(saved(tmp_path, manual_example(1)))
    assert suite.entry("mixed").trained == ["central", "local"]
    assert suite.tables[0].entries == ["central", "local", "mixed"]
    assert all(configure(entry.settings()) for entry in suite.entries)


def test_the_manual_s_published_file(tmp_path):
    published = read_published(saved(tmp_path, manual_example(2)))
    assert published.figures[0].margin == pytest.approx(7.605)
    assert published.curves[0].env_steps == (25_000, 50_000, 75_000)
    gridded = [(*x.beside, x.measure, x.value, x.margin) for x in published.figures[1:]]
    assert gridded[1] == ("maddpg_paper_deception", "paper_adversary_success", 0.34, 0.07)
    assert len(gridded) == 4


def test_the_project_s_suites_can_run_and_agree_on_each_name():
    meanings = {}
    for entry in (entry for suite in all_suites() for entry in suite.entries):
        configuration = configure(entry.settings())
        assert meanings.setdefault(entry.name, configuration) == configuration, entry.name
    assert all(figure.source for figure in all_published().figures)


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (read_suite, "title = ", "Cannot read"),
        (read_suite, "", "no .*entries"),
        (read_suite, "seed = 3", "Did you mean seeds"),
        (read_suite, "seeds = 2.5", "whole number"),
        (read_suite, 'flags = "--a=1"', "must be a list"),
        (read_suite, 'flags = ["a=1"]', "not a flag"),
        (read_suite, 'measures = ["train/return_sum"]', "return_sum@100"),
        (read_suite, "[[entries]]\nseeds = 1", "number 1: give either"),
        (read_suite, '[[entries]]\nname = "../a"', "letters, digits"),
        (read_suite, '[[entries]]\npresets = ["a", "a"]', "twice"),
        (read_suite, '[[entries]]\nname = "a"\nvariants = ["b"]', "has no 'b'"),
        (read_suite, 'measures = ["train/a@1 - b"]', "two keys of the final evaluation"),
        (read_suite, CLAIM + 'ranking = ["first", "secnd"]', "Did you mean second"),
        (read_suite, CLAIM + 'ranking = ["first"]', "at least 2"),
        (read_suite, CLAIM + "ranking = [1, 0]", "one number at most"),
        (read_suite, CLAIM + 'ranking = ["first", "first"]', "each entry once"),
        (
            read_suite,
            CLAIM + 'ranking = ["first", "second", 0]\nwithin = 1',
            "ranking of exactly two",
        ),
        (read_suite, CLAIM.replace("mean", "sum") + 'ranking = ["first", 0]', "not among the meas"),
        (read_suite, TABLE + ROW + 'name = "first"', "names an entry too"),
        (read_suite, TABLE + ROW + 'name = "t"\ngroups = ["x", "y"]', r"each group \(2\)"),
        (read_suite, TABLE + ROW + 'name = "t"\ncurves = ["eval/x"]', "not among the curves"),
        (read_suite, TWO + 'pairings = [{name="p", entry="first", sides.a="p"}]', "no entry 'p'"),
        (read_published, GRID + "values.c = [1]", "c has 1 values for 2 measures"),
        (read_published, GRID + "values.c = [1, 2]\nepisodes = 1\nenv_steps = 1", "budget once"),
        (read_published, FIGURE, "value is missing"),
        (read_published, FIGURE + "value = nan", "finite"),
        (read_published, FIGURE + "value = 1\nepisodes = 1\nenv_steps = 1e6", "budget once"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(tmp_path, read, text, cause):
    with pytest.raises(UserError, match=cause) as caught:
        read(saved(tmp_path, text))
    assert "mine.toml" in str(caught.value)
