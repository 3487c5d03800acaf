import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tf_agents_lite import DDPGConfig, RunConfig, UserError
from tf_agents_lite.agents.registry import configure, exact_flags
from tf_agents_lite.settings import flagfile
from tf_agents_lite.settings.flagfile import format_flagfile, read_arguments, read_flagfile

CLEAN = "--gamma=0.5\n--num_env_steps=1000000\n--hidden_sizes=64,64\n--env=Pendulum-v1\n"


def read(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return configure(read_flagfile(path))


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        "  # indented\n\t// and so\n\n" + CLEAN,
        CLEAN.replace("\n", "  # trailing\n"),
        CLEAN.replace("=Pendulum-v1", '="Pendulum-v1"').replace("=0.5", "='0.5'"),
        CLEAN.replace("=", " "),
        CLEAN.replace("=", " = "),
        CLEAN.replace("1000000", "1e6"),
        CLEAN.replace("1000000", "1_000_000"),
        CLEAN.replace("64,64", "[64, 64]"),
        CLEAN.replace("num_env_steps", "num-env-steps"),
        "--gamma=0.1\n" + CLEAN,
    ],
)
def test_each_form_gives_the_clean_files_run(tmp_path, content):
    run, config = read(tmp_path / "a.cfg", content)
    assert run == RunConfig(num_env_steps=1_000_000)
    assert config == DDPGConfig(gamma=0.5, hidden_sizes=(64, 64))


def test_home_and_relative_includes(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "inner").mkdir()
    (tmp_path / "base.cfg").write_text("--gamma=0.5\n--root_dir=~/run")
    (tmp_path / "inner/a.cfg").write_text("--flagfile=../base.cfg\n--tau=0.1")
    run, config = configure(
        read_arguments(["--tau=0.2", "--flagfile=~/inner/a.cfg", "--seed", "3"])
    )
    assert (run.root_dir, run.seed, config.gamma, config.tau) == (
        str(tmp_path / "run"),
        3,
        0.5,
        0.1,
    )


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("--gamma=nan", "--gamma must be a finite number"),
        ("--gamma=1.5", "--gamma must be at most 1"),
        ("--gamma=0,5", "--gamma must be a finite number"),
        ("--batch_size=1.5", "a whole number"),
        ("--gamma=0.5 0.6", "words are left over"),
        ("--gamma=0.5 --tau=0.1", "words are left over"),
        ("false", "expected --name=value"),
        ("--gamma", "needs a value"),
        ("--gama=0.5", "Did you mean --gamma"),
        ("--unroll_length=5", "is a flag of .*impala.*not of ddpg"),
        ("--algorithm=dppg", "Did you mean ddpg"),
        ("--env_kwargs={g: 1}", "must be JSON"),
        ("--flagfile=absent.cfg", "Cannot read"),
        ("--flagfile=a.cfg", "includes itself"),
        ("--preset=ddpg_pendulam", "Did you mean ddpg_pendulum"),
        ("--flagfile=elsewhere/ddpg_pendulum.cfg", "Did you mean --preset=ddpg_pendulum"),
    ],
)
def test_a_mistake_names_its_file_and_line(tmp_path, line, said):
    with pytest.raises(UserError, match=rf"a\.cfg, line 2: .*{said}"):
        read(tmp_path / "a.cfg", f"--seed=1\n{line}\n")


def test_a_boolean_takes_the_word_after_it():
    for arguments in (["--progress", "false"], ["--noprogress"], ["--progress=no"]):
        assert configure(read_arguments(arguments))[0].progress is False


def test_limits_of_size_depth_and_breadth(tmp_path):
    with pytest.raises(UserError, match="larger than"):
        read(tmp_path / "large.cfg", "#" * (flagfile.MAX_BYTES + 1))
    with pytest.raises(UserError, match="not UTF-8"):
        read(tmp_path / "binary.cfg", b"\x89PNG\0\0")
    for level in range(flagfile.MAX_DEPTH + 1):
        (tmp_path / f"{level}.cfg").write_text(f"--flagfile={level + 1}.cfg")
    with pytest.raises(UserError, match="nested more than"):
        read_flagfile(tmp_path / "0.cfg")
    (tmp_path / "empty.cfg").touch()
    with pytest.raises(UserError, match="flagfiles are included"):
        read(tmp_path / "broad.cfg", "--flagfile=empty.cfg\n" * flagfile.MAX_FILES)


PRINTABLE = st.text(min_size=1).filter(
    lambda x: x.isprintable() and x.lower() not in ("none", "null")
)


@given(
    name=PRINTABLE,
    kwargs=st.dictionaries(st.text(), st.text() | st.integers() | st.lists(st.booleans())),
    gamma=st.floats(0, 1),
    sizes=st.lists(st.integers(1, 10**6), max_size=4),
)
def test_written_flags_read_back(tmp_path, name, kwargs, gamma, sizes):
    config = DDPGConfig(gamma=gamma, hidden_sizes=sizes, schedule_steps=9)
    written = RunConfig(name=name, env_kwargs=kwargs), config
    assert read(tmp_path / "flags.cfg", format_flagfile(exact_flags(*written))) == written


@given(
    st.lists(
        st.sampled_from(["--", "gamma", "env_kwargs", "=", " ", "\n", '"', "{", "#"]) | st.text()
    )
)
def test_any_text_gives_a_run_or_a_message(tmp_path, pieces):
    try:
        run, _ = read(tmp_path / "a.cfg", "".join(pieces))
    except UserError as error:
        assert "a.cfg" in str(error)
    else:
        json.dumps(run.as_text())


def test_a_no_break_space_is_text_and_an_invisible_character_is_named(tmp_path):
    run = RunConfig(name="my\N{NO-BREAK SPACE}run")
    assert read(tmp_path / "a.cfg", format_flagfile({"name": run.name}))[0] == run
    with pytest.raises(UserError, match="ZERO WIDTH SPACE"):
        RunConfig(name="my\N{ZERO WIDTH SPACE}run")
