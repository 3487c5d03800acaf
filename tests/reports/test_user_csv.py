import pytest

from tf_agents_lite.errors import UserError
from tf_agents_lite.reports.inputs.user_csv import read_user_csv

PLAIN = "name,steps,value\nMüller,20000,-1171.5\nSAC,5000,-880.25\nSAC,10000,-240\n"
GERMAN = (
    "Ergebnisse, Mai;;\r\n;;\r\nName;Steps;Value\r\nMüller;20.000;-1.171,5\r\n;;\r\n"
    "SAC;5.000;-880,25\r\nSAC;10.000;-240\r\n"
)


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", decimal=None):
        (tmp_path / "mine.csv").write_bytes(text.encode(encoding))
        return read_user_csv(tmp_path / "mine.csv", decimal)

    return read


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (PLAIN, "utf-8"),
        (PLAIN, "utf-8-sig"),
        (PLAIN.replace(",", "\t"), "utf-16"),
        (PLAIN.replace("\n", "\r"), "utf-8"),
        (PLAIN.replace("-1171.5", '"\N{MINUS SIGN}1,171.5"').replace("20000", "2E+04"), "utf-8"),
        ("sep=;\n" + PLAIN.replace(",", " ; ").replace("20000", "20k"), "utf-8"),
        (GERMAN, "utf-8-sig"),
    ],
)
def test_every_way_of_saving_gives_the_same(read, text, encoding):
    published, notes = read(text, encoding)
    ((figure,), (curve,)) = published.figures, published.curves
    assert (figure.label, figure.value, figure.env_steps) == ("Müller", -1171.5, 20_000)
    assert (curve.label, curve.env_steps, curve.values) == ("SAC", (5e3, 1e4), (-880.25, -240))
    assert notes == []


def test_seeds_are_averaged(read):
    rows = ["f,0,9,1", "f,1,9,3", "f,2,9,5", "c,0,0,0", "c,0,20,20", "c,1,10,0", "c,1,30,40"]
    published, _ = read("\n".join(["name,seed,step,value", *rows]))
    assert (published.figures[0].value, published.figures[0].spread) == (3, 2)
    assert (published.curves[0].env_steps, published.curves[0].values) == ((10, 20), (5, 20))


def test_what_is_not_used_is_noted(read):
    published, notes = read("Host,Step,Value\na,1,2\na,2,#N/A\na,3,4\n")
    assert (published.curves[0].label, published.curves[0].values) == ("mine", (2, 4))
    assert "not used: Host" in notes[0]
    assert "line 3" in notes[1]


def test_an_ambiguous_number_needs_the_flag(read):
    text = "name;value\na;1,234\n"
    with pytest.raises(UserError, match=r"line 2: '1,234' could be 1\.234 or 1234.*csv_decimal"):
        read(text)
    assert read(text, decimal="comma")[0].figures[0].value == 1.234
    assert read(text, decimal="point")[0].figures[0].value == 1234


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "It is empty"),
        ("a,1,2\n", "no header"),
        ("name,value\n", "no row with a value"),
        ("name,value\na,high\n", "line 2: the value 'high' is not a number"),
        ("name,value\na,inf\n", "not a number"),
        ("name,value\na,1,5\n", "line 2: there are more cells"),
        ("name,value\n,1\n", "line 2: the name is empty"),
        ("name,value\na,1\na,2\n", "line 2 has no env_steps"),
        ("step,value\n1,1\n1,2\n", "line 3 has no env_steps"),
        ("step,value\n1.5,1\n", "whole number"),
        ("score,reward\n1,2\n", "score and reward"),
        ('name,value\n"a,1\nb,2\n', "quotes"),
        ("PK\x03\x04\0\0\0\x08", "CSV UTF-8"),
    ],
)
def test_a_bad_file_gets_its_cause(read, text, cause):
    with pytest.raises(UserError, match=cause):
        read(text)


def test_a_legacy_code_page_is_not_guessed(read):
    with pytest.raises(UserError, match="CSV UTF-8"):
        read(GERMAN, "cp1252")


def test_totals_and_near_duplicate_names_are_noted(read):
    published, notes = read("name,value\nSAC,1\nsac.,2\nTotal:,3\n")
    assert [figure.value for figure in published.figures] == [1, 2]
    assert "total in line 4" in notes[0]
    assert "'SAC' and 'sac.'" in notes[1]


# The layouts are those of real files. Stable-Baselines3 2.9 wrote the first two.
LOGS = {
    "monitor": '#{"t_start": 1.7e9, "env_id": "CartPole-v1"}\nr,l,t\n25.0,10,1.5\n-3.5,20,2.5\n',
    "progress": "rollout/ep_rew_mean,time/fps,time/total_timesteps,eval/mean_reward\n"
    "25.0,470,10,\n,,30,130.0\n-3.5,260,30,\n,,50,9.0\n",
    "tensorboard": "Wall time,Step,Value\n17000001.5,10,25\n17000002,30,7\n17000004,30,-3.5\n",
    "wandb": '"global_step","a - ret","a - ret__MIN","a - ret__MAX","b - _step","b - ret"\n'
    '"10","25","25","25","",""\n"20","","","","1","1"\n"30","-3.5","-3.5","-3.5","2","2"\n',
}


@pytest.mark.parametrize("tool", LOGS)
@pytest.mark.parametrize("excel", [False, True])
def test_other_tools_logs_are_curves(read, tool, excel):
    text = LOGS[tool].replace(",", ";").replace(".5", ",5").replace(".0", ",0")
    published, notes = read(text, "utf-8-sig") if excel else read(LOGS[tool])
    first, *others = published.curves
    assert (first.env_steps, first.values, notes) == ((10, 30), (25, -3.5), [])
    facts = {
        "monitor": (first.env, first.series, first.wall_seconds),
        "progress": [(curve.series, curve.values) for curve in others],
        "tensorboard": first.wall_seconds,
        "wandb": [(curve.label, curve.env_steps) for curve in published.curves],
    }
    assert (
        facts[tool]
        == {
            "monitor": ("CartPole-v1", "train/return_mean", (1.5, 2.5)),
            "progress": [("eval/return_mean", (130, 9))],
            "tensorboard": (0, 2.5),
            "wandb": [("a", (10, 30)), ("b", (20, 30))],
        }[tool]
    )


def test_a_chart_over_time_is_refused_by_its_axis(read):
    with pytest.raises(UserError, match="is over Relative Time"):
        read(LOGS["wandb"].replace("global_step", "Relative Time"))


@pytest.mark.parametrize(
    ("tool", "torn", "line"),
    [
        ("monitor", "87254", 5),
        ("monitor", "20.0,2", 5),
        ("progress", "19.5,4", 6),
        ("wandb", "4", 5),
    ],
)
def test_a_torn_line_is_refused_by_its_number(read, tool, torn, line):
    with pytest.raises(UserError, match=f"line {line}: .*torn"):
        read(f"{LOGS[tool]}{torn}\n")


def test_a_series_of_one_point_does_not_cost_the_others(read):
    published, notes = read(LOGS["progress"].replace(",,50,9.0\n", ""))
    assert [curve.values for curve in published.curves] == [(25, -3.5)]
    assert "eval/return_mean has one point" in notes[0]


def test_a_label_stays_as_typed_and_a_number_may_be_full_width(read):
    wide = "".join(chr(ord(x) + 0xFEE0) for x in "12.5")
    (figure,) = read(f"name,value\nRun \N{NUMERO SIGN} 2\N{SUPERSCRIPT TWO},{wide}\n")[0].figures
    assert (figure.label, figure.value) == ("Run \N{NUMERO SIGN} 2\N{SUPERSCRIPT TWO}", 12.5)
