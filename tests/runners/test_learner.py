"""Many updates in one call."""

import numpy as np
import pytest

from tests.agents.cases import CASES
from tests.support import Rig, assert_close
from tf_agents_lite import NumericsError
from tf_agents_lite.buffers.buffer import stacked
from tf_agents_lite.interface.variables import assign_arrays, named_variables, read_arrays
from tf_agents_lite.runners.learner import Learner

pytestmark = pytest.mark.first_tier("graph-*")

ROOM = 5


class Prepared:
    """MATD3, whose update draws noise and moves its actors only every other time."""

    def __init__(self, mode):
        rig = Rig(CASES["matd3"], "--compile=eager --hidden_sizes=4 --adam_epsilon=1e-3")
        self.agent, self.batches, self.start = rig.agent, rig.batches(ROOM), read_arrays(rig.agent)
        self.single, self.many = Learner(self.agent, mode, 0), Learner(self.agent, mode, 0)
        self.many.prepare(self.batches[0], ROOM)

    def reset(self):
        assign_arrays(named_variables(self.agent), self.start)

    def one_by_one(self, count):
        self.reset()
        for batch in self.batches[:count]:
            self.single(batch)
        result = self.single.drain_metrics(), read_arrays(self.agent)
        self.reset()
        return result


@pytest.fixture(scope="module", params=["eager", "graph", "xla"])
def case(request):
    return Prepared(request.param)


@pytest.mark.parametrize("count", [1, 3, ROOM])
def test_k_updates_in_one_call_equal_k_calls_of_one(case, count):
    metrics, arrays = case.one_by_one(count)
    case.many.step(stacked(case.batches[:count]))
    assert int(case.agent.train_steps) == count and len(case.many.compiled.traces) <= 1
    assert_close(case.many.drain_metrics(), metrics)
    assert_close(read_arrays(case.agent), arrays)


@pytest.mark.parametrize("good", [0, 2, ROOM - 1])
def test_the_first_bad_update_withholds_itself_and_the_later_ones(case, good):
    _, arrays = case.one_by_one(good)
    batches = stacked(case.batches)
    batches["second"].reward[good] = np.nan
    with pytest.raises(NumericsError, match=rf"loss/second is NaN at update {good + 1}\b"):
        case.many.step(batches)
    assert_close(read_arrays(case.agent), arrays)
