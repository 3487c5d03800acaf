"""A command means what was typed, and a folder what it holds."""

import contextlib
import shutil

import numpy as np
import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

import tf_agents_lite as tfal
from tests.agents.cases import CASES
from tests.support import configs, held_rounds, learn, train, words
from tf_agents_lite import UserError
from tf_agents_lite.agents.registry import configure
from tf_agents_lite.buffers.stores import open_store
from tf_agents_lite.interface.config import ScheduleConfig
from tf_agents_lite.settings.flagfile import read_arguments
from tf_agents_lite.settings.presets import preset_names

PLAIN = (
    "--env=tests.faulty_envs:Plain --hidden_sizes=4 --batch_size=4 --warmup_steps=8 "
    "--replay_capacity=99 --num_env_steps=20 --compile=eager"
)


def resume(root, *flags):
    arguments = [f"--flagfile={root / 'flags.cfg'}", *words(*flags)]
    return tfal.train(*configure(read_arguments(arguments)))


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_arguments_come_back_exactly_as_given(tmp_path):
    legs = '--env_kwargs={"legs":{"rear":1,"front":2},"url":"db://me:hunter2@host"}'
    assert train(tmp_path, PLAIN, legs).summary["eval"]["return_mean"] == 2
    assert tfal.evaluate(tmp_path, episodes=2)["return_mean"] == 2
    assert resume(tmp_path, "--num_env_steps=24").summary["eval"]["return_mean"] == 2
    with pytest.raises(UserError, match="cannot resume") as error:
        train(tmp_path, PLAIN, legs.replace('"rear":1,"front":2', '"front":2,"rear":1'))
    assert "hunter2" not in str(error.value)
    with pytest.raises(UserError, match="rear is given twice"):
        configs(legs.replace("front", "rear"))


def test_a_copys_flagfile_continues_the_copy(tmp_path):
    original = train(tmp_path / "original", PLAIN).root_dir
    before, copy = contents(original), shutil.copytree(original, tmp_path / "copy")
    assert resume(copy, "--num_env_steps=24").root_dir == copy
    assert contents(original) == before


def test_only_the_same_run_replaces_one_that_died_before_its_first_checkpoint(tmp_path):
    flags = PLAIN, "--eval_period_steps=10 --eval_episodes=1"
    train(tmp_path, *flags)
    shutil.rmtree(tmp_path / "checkpoints")  # As if it had been killed before its first.
    (tmp_path / "summary.json").unlink()
    before = contents(tmp_path)
    with pytest.raises(UserError, match="metrics of a run with --seed=0, not 1"):
        learn(tmp_path, *flags, "--seed=1")
    assert contents(tmp_path) == before
    learn(tmp_path, PLAIN, "--num_env_steps=8")
    with pytest.raises(UserError, match="has no best policy"):
        tfal.export(tmp_path, best=True)


def test_a_run_that_failed_with_nothing_to_lose_gives_way(tmp_path):
    with pytest.raises(RuntimeError, match="cannot reach"):
        train(tmp_path, PLAIN, '--env_kwargs={"fail":"raise","at":1}')
    assert learn(tmp_path, PLAIN).agent.policy.env_steps == 20


def test_a_finished_folder_takes_new_scoring_flags_and_refuses_init_from(tmp_path):
    first, other = (train(tmp_path / name, PLAIN) for name in "ab")
    again = train(first.root_dir, PLAIN, "--final_eval_episodes=3 --info_keys=cost")
    assert (again.summary["eval"]["episodes"], again.summary["eval"]["cost"]) == (3, 20)
    assert (again.saved_model, again.summary["env_steps"]) == (first.saved_model, 20)
    with pytest.raises(UserError, match=r"--init_from=.* would do nothing"):
        train(first.root_dir, PLAIN, f"--init_from={other.root_dir}")
    started = train(tmp_path / "c", PLAIN, f"--init_from={other.root_dir}")
    assert resume(started.root_dir, "--num_env_steps=24").summary["env_steps"] == 24


@pytest.mark.parametrize(
    ("flags", "kept"), [("", 6), ("--keep_checkpoints=3", 3)], ids=["forgotten", "given"]
)
def test_a_resume_keeps_as_many_checkpoints_and_the_name(tmp_path, flags, kept):
    learn(tmp_path, PLAIN, "--keep_checkpoints=100 --checkpoint_period_steps=4 --name=mine")
    learn(tmp_path, PLAIN, flags, "--num_env_steps=24")
    assert len(list(tmp_path.glob("checkpoints/*"))) == kept
    assert "--name=mine\n" in (tmp_path / "flags.cfg").read_text()


def test_a_resume_keeps_as_many_rounds_of_poker(tmp_path):
    learn(tmp_path, CASES["masked_ac"], "--num_env_steps=320 --keep_rounds=99")
    learn(tmp_path, CASES["masked_ac"], "--num_env_steps=336")
    with contextlib.closing(open_store("sqlite", tmp_path, "")) as store:
        assert len(held_rounds(store)) == 21


def test_scoring_again_keeps_the_export_and_the_budget_true(tmp_path):
    first = train(tmp_path, PLAIN, '--eval_env_kwargs={"legs":{"a":1}}')
    later = tfal.export(tmp_path)
    again = train(tmp_path, PLAIN, '--eval_env_kwargs={"legs":{"a":5}} --num_env_steps=8')
    assert again.saved_model == first.saved_model
    for export in (again.saved_model, later):
        served = tfal.evaluate(export, episodes=1)
        assert served["return_mean"] == again.summary["eval"]["return_mean"] == 10
    assert "--num_env_steps=20\n" in (tmp_path / "flags.cfg").read_text()


def test_an_open_tensorboard_shows_each_step_once_at_its_own_time(tmp_path):
    flags = PLAIN, "--log_period_steps=4 --checkpoint_period_steps=12"
    learn(tmp_path, *flags)
    board = EventAccumulator(str(tmp_path / "tensorboard"))
    first = board.Reload().Tensors("train_steps")
    shutil.rmtree(tmp_path / f"checkpoints/{20:012d}")  # As if it had been killed there.
    with next(tmp_path.glob("tensorboard/*")).open("ab") as events:
        events.write(b"torn")
    learn(tmp_path, *flags, "--num_env_steps=28")
    for shown in (board, EventAccumulator(str(tmp_path / "tensorboard"))):
        points = shown.Reload().Tensors("train_steps")
        assert [x.step for x in points] == list(range(4, 29, 4)) and points[:3] == first[:3]


def test_a_schedule_follows_the_budget_and_no_run_trains_at_a_rate_of_0(tmp_path):
    flags = PLAIN, "--final_learning_rate_share=0"
    assert learn(tmp_path, *flags).agent.config.schedule_steps == 20
    before = contents(tmp_path)
    for go_on in (train, learn):
        with pytest.raises(UserError, match=r"--schedule_steps=20, so nothing would be learned"):
            go_on(tmp_path, *flags, "--num_env_steps=24")
    assert contents(tmp_path) == before
    with pytest.raises(UserError, match="Give --schedule_steps=20"):
        train(tmp_path / "new", *flags, "--schedule_steps=10")
    assert learn(tmp_path, *flags, "--num_env_steps=28 --schedule_steps=28").agent.train_steps == 21


def test_whole_rollouts_may_carry_a_trainer_past_its_schedule(tmp_path):
    flags = PLAIN, f"--final_learning_rate_share=0 --num_envs=4 --root_dir={tmp_path}"
    with tfal.Trainer(*configs(*flags)) as trainer:
        for _ in range(2):
            trainer.learn(10, finish=False)
        with pytest.raises(UserError, match="--schedule_steps"):
            trainer.learn(10)
        assert trainer.env_steps == 24 and trainer.learn().summary["env_steps"] == 24


def test_no_preset_pins_its_schedule():
    scheduled = (tfal.load_preset(name)[1] for name in preset_names())
    assert {x.schedule_steps for x in scheduled if isinstance(x, ScheduleConfig)} == {None}


@pytest.mark.parametrize(("flags", "period"), [("", 3), ("--target_update_period=2", 2)])
def test_matd3s_targets_move_with_its_actor(flags, period):
    assert configs("--algorithm=matd3 --policy_delay=3", flags)[1].target_update_period == period


def test_the_users_own_event_files_stay(tmp_path):
    learn(tmp_path, PLAIN)
    (own := tmp_path / "tensorboard/events.out.tfevents.1.laptop").write_bytes(b"mine")
    resume(tmp_path, "--num_env_steps=24")
    assert own.read_bytes() == b"mine" and len(list(own.parent.iterdir())) == 2


def test_loading_and_exporting_make_no_environment(tmp_path):
    action = train(tmp_path, PLAIN).agent.act(np.float32([0.5]))
    flags = tmp_path / "flags.cfg"
    text = flags.read_text().replace("tests.faulty_envs", "not_installed")
    flags.write_text(f"{text}--imports=not_installed\n")
    assert tfal.load(tmp_path).act(np.float32([0.5])) == action
    assert (tfal.export(tmp_path) / "saved_model.pb").exists()


@pytest.mark.first_tier("--num_episodes*")
@pytest.mark.parametrize("stop", ["--num_episodes=6", "--stop_at_return=-9 --eval_period_steps=12"])
def test_an_early_stop_finishes_the_run_until_its_flag_changes(tmp_path, stop):
    flags = PLAIN, "--log_period_steps=4 --eval_episodes=1"
    stopped = train(tmp_path, *flags, stop).summary
    assert stopped["env_steps"] == 12 and train(tmp_path, *flags, stop).summary == stopped
    assert train(tmp_path, *flags).summary["env_steps"] == 20


def test_a_run_that_ends_in_its_warm_up_says_so(tmp_path, capsys):
    train(tmp_path, PLAIN, "--warmup_steps=50")
    assert "Raise --num_env_steps, or lower --warmup_steps=50." in capsys.readouterr().err
