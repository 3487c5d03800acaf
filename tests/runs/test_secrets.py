"""No password, token or key reaches what people share."""

import json
import stat

import psutil
import pytest

import tf_agents_lite as tfal
from tests.runs.test_folder_is_the_truth import PLAIN
from tests.support import QUICK, run, start, train, wait_for
from tf_agents_lite import UserError
from tf_agents_lite.cli.report import report
from tf_agents_lite.settings.presets import preset_names
from tf_agents_lite.settings.secrets import without_secrets


@pytest.mark.parametrize(
    "value",
    [
        {"password": "hunter2"},
        {"db": {"apiKey": "hunter2"}},
        {"api_keys": ["first]", "hunter2"]},
        {"HF_TOKEN": "hunter2"},
        {"credentials": {"login": ["hunter2"]}},
        {"url": "postgres://me:hunter2@host/db"},
        {"url": "https://host/x?a=1&access_token=hunter2&b=2"},
        {"dsn": "host=db;Pwd=hunter2"},
        ["mongodb://h/?tlsCertificateKeyFilePassword=hunter2"],
        ["mongodb://h/?authMechanismProperties=SERVICE_NAME:x,AWS_SESSION_TOKEN:hunter2"],
    ],
)
def test_secrets_are_hidden(value):
    assert "hunter2" not in str(without_secrets(value))
    assert "hunter2" not in without_secrets(f"--flag={json.dumps(value)}")
    assert "hunter2" not in without_secrets(f"No such world: {value!r}")


@pytest.mark.parametrize(
    "value",
    [
        {"obs_key": "pixels", "num_tokens": 5, "has_key": True, "tokenizer": "bpe", "author": "A"},
        {"url": "tcp://host:8786/path?depth=2", "token": "${env:TOKEN}"},
        {"url": "mongodb://${env:USER}:${env:PASSWORD}@host"},
    ],
)
def test_what_is_no_secret_stays(value):
    assert without_secrets(value) == value


def test_no_setting_of_a_preset_is_taken_for_a_secret():
    for config in (x for name in preset_names() for x in tfal.load_preset(name)):
        for name, text in config.as_text().items():
            assert without_secrets(text, name) == text
            assert without_secrets(f"--{name}={text}") == f"--{name}={text}"


def test_only_flags_cfg_holds_a_secret(tmp_path):
    kwargs = {"api_key": "hunter2", "url": "db://me:hunter2@host"}
    result = train(tmp_path / "run", PLAIN, f"--env_kwargs={json.dumps(kwargs).replace(' ', '')}")
    report([f"--runs={tmp_path}", f"--record={tmp_path / 'results'}", "--allow_dirty"])
    held = [x for x in tmp_path.rglob("*") if x.is_file() and b"hunter2" in x.read_bytes()]
    assert held == [tmp_path / "run/flags.cfg"]
    assert stat.S_IMODE(held[0].stat().st_mode) == 0o600
    with pytest.raises(UserError, match="Give --env_kwargs"):
        tfal.evaluate(result.saved_model)
    assert tfal.evaluate(result.saved_model, episodes=1, env_kwargs=kwargs)["episodes"] == 1


def test_a_variable_keeps_it_out_of_the_folder_and_the_log(tmp_path):
    kwargs = '--env_kwargs={"fail":"raise","at":9,"host":"${env:ROBOT}"}'
    with pytest.raises(UserError, match="variable ROBOT, which is unset"):
        train(tmp_path, PLAIN, kwargs)
    done = run("train", QUICK, PLAIN, kwargs, f"--root_dir={tmp_path}", env={"ROBOT": "hunter2"})
    assert done.returncode == 1 and done.stderr.endswith("RuntimeError: cannot reach ***\n")
    assert not any(b"hunter2" in x.read_bytes() for x in tmp_path.rglob("*") if x.is_file())


def test_a_swept_secret_is_in_no_name_log_report_or_command_line(tmp_path):
    keys = 'env_kwargs={"api_keys":["hunter2"]},{"api_keys":["hunter3"]}'
    (tmp_path / "sweep.cfg").write_text(f"--sweep='{keys}'")
    flags = QUICK, PLAIN, f"--flagfile={tmp_path}/sweep.cfg --seeds=1 --root_dir={tmp_path}/runs"
    with start("reproduce", *flags) as process:
        parent = psutil.Process(process.pid)
        wait_for(lambda: any("child" in str(x.cmdline()) for x in parent.children()), process)
        shown = [str(child.cmdline()) for child in parent.children()]
        shown += process.communicate(timeout=300)
    assert process.returncode == 0 and "***1" in shown[-1] and "***2" in shown[-1]
    report([f"--runs={tmp_path}/runs", f"--record={tmp_path}/runs/results", "--allow_dirty"])
    paths = list(tmp_path.glob("runs/**/*"))
    assert "hunter" not in str([shown, paths])
    held = [x.name for x in paths if x.is_file() and b"hunter" in x.read_bytes()]
    assert held == ["flags.cfg"] * 2
