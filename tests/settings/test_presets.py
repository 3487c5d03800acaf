import pytest

import tf_agents_lite
from tests.support import Rig
from tf_agents_lite.agents.registry import configure
from tf_agents_lite.reports.inputs.suites import all_suites
from tf_agents_lite.settings.presets import preset_names

SHORTER = {
    "warmup_steps": 8,
    "batch_size": 8,
    "replay_capacity": 500,
    "num_envs": 2,
    "update_period_steps": 4,
    "updates_per_round": 1,
    "epochs": 1,
    "unroll_length": 3,
    "cpc_horizon": 2,
}


@pytest.mark.parametrize("name", preset_names())
def test_a_preset_names_itself_and_is_in_a_suite(name):
    assert tf_agents_lite.load_preset(name)[0].name == name
    assert name in {entry.preset for suite in all_suites() for entry in suite.entries}


def test_every_entry_of_every_suite_parses():
    entries = [entry for suite in all_suites() for entry in suite.entries]
    assert all(configure(entry.settings()) for entry in entries)


@pytest.mark.slow
@pytest.mark.parametrize("name", preset_names())
def test_a_preset_takes_a_few_steps(name):
    config = tf_agents_lite.load_preset(name)[1]
    flags = [f"--{key}={value}" for key, value in SHORTER.items() if hasattr(config, key)]
    rig = Rig(f"--preset={name}", *flags, "--compile=eager").learn(updates=1)
    assert rig.learner.drain_metrics()
