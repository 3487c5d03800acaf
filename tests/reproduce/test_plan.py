import pytest

from tests.reports.synthetic import write_run
from tf_agents_lite.agents.registry import configure
from tf_agents_lite.errors import UserError
from tf_agents_lite.reports.inputs.suites import Entry, Suite, find_suite
from tf_agents_lite.reproduce.plan import choose_entries, plan_jobs
from tf_agents_lite.reproduce.sweep import sweep_points
from tf_agents_lite.settings.flagfile import Setting, read_arguments

SUITE = Suite("s", "", "", (Entry("a", seeds=2), Entry("a+v", seeds=1), Entry("big", seeds=0)))


def plan(root, *flags, only=(), **options):
    return plan_jobs(choose_entries(SUITE, (), only), read_arguments(flags), root, **options)


def test_entries_have_their_own_seed_counts_unless_told(tmp_path):
    assert list(map(str, plan(tmp_path))) == ["a seed 0", "a+v seed 0", "a seed 1"]
    assert list(map(str, plan(tmp_path, seeds=1, first_seed=7))) == ["a seed 7", "a+v seed 7"]
    assert list(map(str, plan(tmp_path, only=["*+v", "big"]))) == ["a+v seed 0", "big seed 0"]


def test_only_picks_the_entries_that_a_table_needs():
    def chosen(*only):
        entries = choose_entries(find_suite("maddpg_paper"), (), only)
        return {entry.name.removeprefix("maddpg_paper_"): entry.seeds for entry in entries}

    assert chosen("table1") == {"communication": 10, "communication+local": 10}
    worlds = ("keep_away", "table6_deception", "table6_predator_prey")
    assert chosen("table6") == {world + kind: 3 for world in worlds for kind in ("", "+ensemble")}
    assert chosen("*away+single_v_ensemble") == {"keep_away": 3, "keep_away+ensemble": 3}
    assert chosen("table?", "inferred", "overestimation") == chosen()


def test_the_sweep_beats_the_command_line_which_beats_the_entry(tmp_path):
    entry = Entry("e", "ddpg_pendulum", (Setting("gamma", "0.1"), Setting("tau", "0.1")), seeds=1)
    passed = read_arguments(["--gamma=0.2", "--tau=0.2"])
    jobs = plan_jobs([entry], passed, tmp_path, sweep="gamma=0.3,0.4")
    configured = [configure(read_arguments(job.arguments)) for job in jobs]
    assert [(run.name, config.gamma, config.tau) for run, config in configured] == [
        ("e@gamma=0.3", 0.3, 0.2),
        ("e@gamma=0.4", 0.4, 0.2),
    ]
    assert configured[0][0].root_dir == str(tmp_path / "e@gamma=0.3/seed_0")


def test_a_sweep_crosses_lists_and_json():
    points = sweep_points('layers=[1,2],[3]; --env_kwargs={"a": 1, "b": 2},{}')
    assert [[setting.value for setting in point] for point in points] == [
        ["[1,2]", '{"a": 1, "b": 2}'],
        ["[1,2]", "{}"],
        ["[3]", '{"a": 1, "b": 2}'],
        ["[3]", "{}"],
    ]


def test_any_name_gets_a_folder_of_its_own_inside_the_root(tmp_path):
    jobs = plan(tmp_path, "--name=../x", only=["a+v"], sweep="env=p/q,p:q")
    assert len({job.folder for job in jobs}) == 2
    assert {job.folder.resolve().parent.parent for job in jobs} == {tmp_path}


def test_a_finished_run_is_skipped_extended_or_defended(tmp_path):
    write_run(tmp_path / "a/seed_0", "a", steps=500, gamma=0.5)
    write_run(tmp_path / "a/seed_1", "a", 1, steps=500, until=100, gamma=0.5)

    def finished(*flags):
        return [job.finished for job in plan(tmp_path, *flags, only=["a"])]

    assert finished("--gamma=.5", "--num_env_steps=500", "--compile=graph") == [True, False]
    assert finished("--gamma=.5", "--num_env_steps=600") == [False, False]
    with pytest.raises(UserError, match=r"finished run with --gamma=0\.5, not 0\.6"):
        finished("--gamma=.6", "--num_env_steps=500")


@pytest.mark.parametrize(
    ("flags", "options", "cause"),
    [
        (["--gama=0.9"], {}, "a: Unknown flag --gama"),
        (["--seed=4"], {}, "--first_seed"),
        (["--name=x"], {}, "2 entries one name"),
        ([], {"only": ["bug"]}, "Did you mean big"),
        ([], {"sweep": "gamma=0.9,high"}, "--gamma must be"),
        ([], {"sweep": "gamma"}, "must look like"),
        ([], {"sweep": "gamma=1,1"}, "twice"),
        ([], {"sweep": "seed=1,2"}, "cannot vary seed"),
        ([], {"seeds": 10**9}, "at most 10,000 runs"),
        ([], {"sweep": ";".join(f"flag_{n}=1,2" for n in range(40))}, "at most 10,000 runs"),
    ],
)
def test_a_bad_plan_is_refused(tmp_path, flags, options, cause):
    with pytest.raises(UserError, match=cause):
        plan(tmp_path, *flags, **options)
