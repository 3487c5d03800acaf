"""What every registered algorithm's update must do."""

import re

import numpy as np
import optree
import pytest
import tensorflow as tf

from tests.agents.cases import CASES
from tests.support import Rig, assert_close, changed, toy
from tf_agents_lite import NumericsError
from tf_agents_lite.agents.registry import algorithms
from tf_agents_lite.buffers.buffer import stacked
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.variables import (
    assign_arrays,
    named_variables,
    read_arrays,
    variables_of,
)
from tf_agents_lite.runners.learner import Learner

pytestmark = pytest.mark.first_tier("ddpg*", "impala*", "sac*")

# Flags that keep the targets still in a first update, and the networks that must then not move.
STILL = {
    "matd3": ("", "target|actor"),
    "td3": ("", "target|actor"),
    "impala": ("", "$^"),
    "ppo": ("", "$^"),
    "mappo": ("", "$^"),
    "appo": ("", "$^"),
    "comm_impala": ("", "$^"),
    "impact": ("", "target"),
    "masked_ac": ("--target_update_period=2 --nomove_targets_after_pass", "target|snapshots"),
}


class SameNoise(Random):
    """The compile modes draw different numbers from one seed, so these are constants."""

    def __init__(self, *_):
        super().__init__(0)
        self._rng = np.random.default_rng(0)

    def uniform(self, shape):
        return tf.constant(self._rng.random(shape, np.float32))

    def normal(self, shape):
        return tf.constant(self._rng.standard_normal(shape, np.float32))


class Prepared:
    def __init__(self, algorithm):
        flags, self.still = STILL.get(algorithm, ("--target_update_period=2", "target"))
        if algorithm == "comm_impala":  # Its biases skip padding, and CPC has a step to predict.
            flags += f" --mask_extra_terms {toy('TeamGuess', length=2)}"
        rig = Rig(CASES[algorithm], flags, "--compile=eager --adam_epsilon=1e-3")
        self.agent, self.batches, self.start = rig.agent, rig.batches(3), read_arrays(rig.agent)
        modes = ("eager", "graph", "xla")
        self.learners = {mode: Learner(self.agent, mode, 0, SameNoise) for mode in modes}

    def fresh(self, mode):
        assign_arrays(named_variables(self.agent), self.start)
        self.learners[mode].drain_metrics()
        return self.learners[mode]


@pytest.fixture(scope="module", params=CASES)
def case(request):
    return Prepared(request.param)


def with_field(batch, names, change):
    """The batch with the first of these fields that it has changed, for every agent."""
    if isinstance(batch, dict):
        return {agent: with_field(rows, names, change) for agent, rows in batch.items()}
    name = next(name for name in names if name in batch._fields)
    return batch._replace(**{name: change(getattr(batch, name))})


def test_every_algorithm_has_a_case():
    assert set(CASES) == {
        k for k, v in algorithms().items() if v.__module__.startswith("tf_agents")
    }


def test_only_the_intended_networks_move(case):
    case.fresh("graph")(case.batches[0])
    moved = changed(case.agent, case.start)
    weights = {id(variable) for variable in named_variables(case.agent, True).values()}
    networks = {}
    for name, variable in named_variables(case.agent).items():
        if id(variable) in weights and "magnet" not in name:
            networks.setdefault(name.rpartition("/")[0], []).append(name in moved)
    for network, parts in networks.items():
        assert any(parts) != bool(re.search(case.still, network)), network


def test_the_modes_agree_and_trace_once(case):
    results = {}
    for mode in case.learners:
        learner = case.fresh(mode)
        for batch in case.batches:
            learner(batch)
        results[mode] = learner.drain_metrics() | read_arrays(case.agent)
        assert len(learner.compiled.traces) == (mode != "eager")
        assert int(case.agent.train_steps) == len(case.batches)
    for mode in ("graph", "xla"):
        for name, value in results["eager"].items():
            np.testing.assert_allclose(results[mode][name], value, 1e-3, 1e-4, err_msg=name)


def test_several_updates_in_one_call_equal_a_call_for_each(case):
    single = case.fresh("graph")
    for batch in case.batches:
        single(batch)
    expected = single.drain_metrics() | read_arrays(case.agent)
    case.fresh("graph")
    many = Learner(case.agent, "graph", 0, SameNoise)
    many.prepare(case.batches[0], len(case.batches))
    many.step(stacked(case.batches))
    assert_close(many.drain_metrics() | read_arrays(case.agent), expected)


@pytest.mark.parametrize("mode", ["eager", "graph", "xla"])
@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_the_guard_fires_and_withholds_the_update(case, mode, poison):
    batch = with_field(case.batches[0], ["reward"], lambda reward: np.full_like(reward, poison))
    with pytest.raises(NumericsError, match=r"loss\S* is .* at update 1\b"):
        case.fresh(mode)(batch)
    assert not changed(case.agent, case.start)


def test_a_checkpoint_covers_every_variable_that_an_update_touches(case):
    batch = optree.tree_map(tf.constant, case.batches[0])
    update = tf.function(lambda: case.agent.update(batch, Random(0)).metrics, autograph=False)
    touched = {id(variable) for variable in update.get_concrete_function().variables}
    assert touched <= {id(variable) for variable in variables_of(case.agent)}


def test_rows_without_weight_add_no_loss(case):
    def gradient_norms(batch):
        learner = case.fresh("graph")
        learner(batch)
        return [value for name, value in learner.drain_metrics().items() if "gradient_norm" in name]

    assert any(gradient_norms(case.batches[0]))
    assert not any(gradient_norms(with_field(case.batches[0], ["weight", "active"], np.zeros_like)))
