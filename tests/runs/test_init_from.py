"""A run that starts from another takes all of its weights, and nothing over what was typed."""

import numpy as np
import pytest

import tf_agents_lite as tfal
from tests.agents.cases import CASES
from tests.runs.test_folder_is_the_truth import PLAIN
from tests.runs.test_identity import seeds
from tests.support import configs, learn, metrics_of, toy
from tf_agents_lite import UserError


def started(source, root, *flags):
    with tfal.Trainer(*configs(*flags, f"--init_from={source} --root_dir={root}")) as trainer:
        return trainer.agent


def test_a_saved_variable_that_would_go_unused_is_refused(tmp_path):
    learn(tmp_path / "first", PLAIN, "--normalize_observations")
    with pytest.raises(UserError, match=r"no use for its .*moments.*--normalize"):
        started(tmp_path / "first", tmp_path / "second", PLAIN)
    assert not (tmp_path / "second").exists()


@pytest.mark.parametrize(
    ("flags", "flag", "read"),
    [
        (CASES["sac"], "--temperature", lambda nets: np.exp(nets.temperature.log.numpy())),
        (
            f"--algorithm=ppo {toy('Guess', continuous=True)} --unroll_length=32",
            "--initial_log_std",
            lambda nets: nets.policy_head.log_std.numpy().item(),
        ),
    ],
    ids=["sac", "ppo"],
)
def test_a_typed_first_value_wins_and_else_the_learned_one_stays(tmp_path, flags, flag, read):
    flags = f"{flags.replace('--temperature=0.1', '')} --num_env_steps=96"
    learned = read(learn(tmp_path / "first", flags, f"{flag}=0.5").agent.networks["agent"])
    typed = started(tmp_path / "first", tmp_path / "typed", flags, f"{flag}=0.5")
    untyped = started(tmp_path / "first", tmp_path / "untyped", flags)
    assert read(typed.networks["agent"]) == pytest.approx(0.5)
    assert read(untyped.networks["agent"]) == learned != pytest.approx(0.5)


@pytest.mark.first_tier("td3", "dqn")
@pytest.mark.parametrize("algorithm", ["td3", "sac", "dqn", "bilevel"])
def test_the_loaded_policy_acts_in_the_warm_up(tmp_path, algorithm):
    learn(tmp_path / "first", CASES[algorithm], "--num_env_steps=2400")
    quiet = {"td3": "--noise_scale=0.05 --random_steps=999", "bilevel": "--epsilon=0.01"}
    flags = f"--init_from={tmp_path / 'first'} --warmup_steps=999 --num_env_steps=160"
    learn(tmp_path / "second", CASES[algorithm], flags, quiet.get(algorithm, ""))
    assert metrics_of(tmp_path / "second")[0]["train/return_mean"] > 0.85


def test_the_best_weights_or_any_checkpoint(tmp_path):
    flags = PLAIN, "--eval_period_steps=12 --eval_episodes=1 --checkpoint_period_steps=16"
    root = learn(tmp_path / "first", *flags).root_dir
    best, latest = (tfal.load(root, best=x).models()["actor"].get_weights() for x in (True, False))
    places = {"best": best, f"best/{12:012d}": best, "": latest, f"checkpoints/{20:012d}": latest}
    for seed, (place, weights) in enumerate(places.items()):
        agent = started(root / place, tmp_path / f"next/{seed}", PLAIN, f"--seed={seed}")
        np.testing.assert_equal(agent.models()["actor"].get_weights(), weights)
    assert seeds(tmp_path / "next") == [[0, 1], [2], [3]]
    with pytest.raises(UserError, match="has no weights to train on"):
        started(root / "tensorboard", tmp_path / "other", PLAIN)
