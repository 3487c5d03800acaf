import json

import pytest

import tf_agents_lite
from tests.reports.synthetic import write_run, write_seeds
from tests.support import train
from tf_agents_lite.cli.reproduce import reproduce
from tf_agents_lite.errors import UserError
from tf_agents_lite.reports.inputs.suites import Entry
from tf_agents_lite.reports.report import build_report
from tf_agents_lite.reports.scores.records import read_record, record
from tf_agents_lite.reproduce.pairings import games_to_play, play

PAIRING = Entry("mixed", host="a", sides=(("adversary", "b"),))
SUITE = """
flags = ["--num_env_steps=100", "--final_eval_episodes=20", "--compile=graph"]
seeds = 1
measures = ["return_sum"]
entries = [
    { name = "a", preset = "maddpg_paper_keep_away" },
    { name = "b", preset = "maddpg_paper_keep_away", flags = ["--ensemble_size=2"] },
]
pairings = [
    { name = "mixed", entry = "a", sides.adversary = "b" },
    { name = "wrong", entry = "b", sides.nobody = "a" },
]
"""


def games(root):
    return list(games_to_play([Entry("a"), PAIRING], root))


def test_a_game_needs_both_runs_of_a_seed_and_of_a_sweep_s_point(tmp_path):
    write_seeds(tmp_path / "a", "a", [1, 2, 3])
    write_run(tmp_path / "b/0", "b", 0)
    write_run(tmp_path / "b/1", "b", 1, until=100)
    for name in ("a@tau=1", "b@tau=1", "a@tau=2"):
        write_run(tmp_path / name, name, 2)
    assert list(map(str, games(tmp_path))) == ["mixed seed 0", "mixed@tau=1 seed 2"]


def test_a_trained_run_is_never_replaced_by_a_game(tmp_path):
    for name in ("a", "b", "mixed"):
        run = write_run(tmp_path / name / "seed_0", name)
    (run / "run.json").write_text('{"format_version": 1}')
    with pytest.raises(UserError, match="holds a trained run"):
        play(*games(tmp_path))
    assert (run / "summary.json").exists()


@pytest.mark.slow
def test_a_game_is_played_once_recorded_and_played_again_for_new_policies(tmp_path):
    flags = "--preset=maddpg_paper_keep_away --num_env_steps=100 --final_eval_episodes=7"
    host = train(tmp_path / "runs/a", f"{flags} --name=a")
    guest = train(tmp_path / "runs/b", f"{flags} --name=b --hidden_sizes=8")
    play(*games(tmp_path / "runs"))
    assert not games(tmp_path / "runs")
    record(build_report([tmp_path / "runs"]).results, tmp_path / "results", allow_dirty=True)
    mixed = read_record(tmp_path / "results/mixed.json")
    direct = tf_agents_lite.evaluate(host.root_dir, episodes=7, sides={"adversary": guest.root_dir})
    assert mixed.scores("return_sum") == [pytest.approx(direct["return_sum"], rel=1e-4)]
    assert direct["return_sum"] != pytest.approx(host.summary["eval"]["return_sum"], rel=1e-4)
    assert mixed.flags["sides"] == "adversary=b hidden_sizes=8"
    (guest.root_dir / "summary.json").write_text(json.dumps(guest.summary | {"env_steps": 200}))
    assert len(games(tmp_path / "runs")) == 1


@pytest.mark.slow
def test_the_command_trains_plays_and_names_a_game_that_fails(tmp_path, capsys):
    (tmp_path / "mine.toml").write_text(SUITE)
    with pytest.raises(UserError, match=r"wrong seed 0 could not be played: .*'nobody'"):
        reproduce([f"--suite={tmp_path / 'mine.toml'}", f"--root_dir={tmp_path}", "--only=mixed"])
    assert "mixed: return_sum -" in capsys.readouterr().out
