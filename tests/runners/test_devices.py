"""What a GPU needs, as far as a CPU can show it."""

import contextlib

import pytest
import tensorflow as tf

from tests.agents.cases import CASES
from tests.support import Rig
from tf_agents_lite.evaluation.evaluator import Evaluator
from tf_agents_lite.interface.compiled import Compiled
from tf_agents_lite.runs.loading import env_request

# Where it can, each plays a built-in world, since those count their steps and cells in int32.
WORLDS = {
    "ddpg": "games/paddles",
    "maddpg": "mpe/simple_speaker_listener",
    "matd3": "mpe/simple",
    "bdq": "coordination/merge",
    "independent_q": "matrix/maintain",
    "bilevel": "coordination/grid",
    "impala": "games/catch --network=dense",
    "appo": "partial/cartpole",
    "impact": "games/paddles",
    "comm_impala": "comm/digit_sum",
    "td3": "games/paddles",
    "dqn": "coordination/highway",
    "sac": "games/paddles",
    "ppo": "games/catch --network=dense",
    "mappo": "mpe/simple_speaker_listener",
    "masked_ac": "openspiel/kuhn_poker",
}


@pytest.fixture
def compiled(monkeypatch):
    """Every `Compiled` that the test makes."""
    made, construct = [], Compiled.__init__

    def noting(self, *arguments, **options):
        construct(self, *arguments, **options)
        made.append(self)

    monkeypatch.setattr(Compiled, "__init__", noting)
    return made


@pytest.mark.first_tier("ddpg*", "impala*")
@pytest.mark.parametrize("name", CASES)
def test_no_int32_variable_reaches_a_compiled_function(name, compiled):
    """TensorFlow keeps those in host memory, where XLA on a GPU cannot read them."""
    rig = Rig(CASES[name], f"--env={WORLDS[name]} --env_kwargs={{}}").learn(updates=1)
    assert rig.learner.compiled.traces and rig.runner.collector.compiled.traces
    in_training = len(compiled)
    with contextlib.closing(Evaluator(env_request(rig.run))) as evaluator:
        evaluator.full_score(rig.policy, 0, 1, rig.agent)
    assert any(function.traces for function in compiled[in_training:])
    variables = [x for function in compiled for trace in function.traces for x in trace.variables]
    assert variables and not [x.name for x in variables if x.dtype == tf.int32]
