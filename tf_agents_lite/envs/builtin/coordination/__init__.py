"""Games of several steps for a leader and a follower, as `coordination/NAME`."""

from tf_agents_lite.envs.builtin.coordination.grid import Grid
from tf_agents_lite.envs.builtin.coordination.highway import Highway
from tf_agents_lite.envs.builtin.coordination.merge import Merge

WORLDS = {"grid": Grid, "highway": Highway, "merge": Merge}
