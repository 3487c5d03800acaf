"""One-shot games for a leader and a follower, as `matrix/NAME`. Rows are the leader's actions."""

from typing import Any

import numpy as np
import tensorflow as tf
from gymnasium import spaces

from tf_agents_lite.envs.base import Query
from tf_agents_lite.envs.compiled import CompiledEnvironment, leader_and_follower
from tf_agents_lite.envs.world import Advance, State
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.spaces import ACTION, OBSERVATION
from tf_agents_lite.interface.steps import ByAgent

_ESCAPE = [[15, 10, 0], [10, 10, 0], [0, 0, 30]]
_MAINTAIN = [[20, 0, 0], [30, 10, 0], [0, 0, 5]], [[15, 0, 0], [0, 5, 0], [0, 0, 10]]


class MatrixGame(CompiledEnvironment):
    def __init__(self, leader: Any, follower: Any) -> None:
        tables = _table("leader", leader), _table("follower", follower)
        if tables[0].shape != tables[1].shape:
            raise UserError(
                f"In --env_kwargs, leader is {tables[0].shape} and follower {tables[1].shape}. "
                "Both need a row for each leader's action and a column for each follower's."
            )
        self._payoffs, self._stackelberg = np.stack(tables, -1), stackelberg_points(*tables)
        self.spec = leader_and_follower(spaces.Box(0, 1), tables[0].shape, 1)

    def start(self, random: Random) -> State:
        return {}

    def observe(self, state: State) -> ByAgent:
        return {name: {OBSERVATION: tf.ones([self.copies, 1])} for name in self.spec.names}

    def advance(self, state: State, action: ByAgent, random: Random) -> Advance:
        cell = tf.stack([action[name][ACTION] for name in self.spec.names], 1)
        measures = {"at_stackelberg": tf.gather_nd(self._stackelberg, cell)}
        over = tf.ones([self.copies], tf.bool)
        return Advance({}, tf.gather_nd(self._payoffs, cell), over, measures)

    def judge(self, query: Query) -> dict[str, Any]:
        cell = np.argwhere(self._stackelberg)[0]
        point = {"actions": cell.tolist(), "payoffs": self._payoffs[tuple(cell)].tolist()}
        return {"stackelberg_point": point}


def stackelberg_points(leader: np.ndarray, follower: np.ndarray) -> np.ndarray:
    """Marks the best cells for the leader among the follower's best replies."""
    replies = follower == follower.max(1, keepdims=True)
    return replies & (leader == leader[replies].max())


def _table(name: str, rows: Any) -> np.ndarray:
    if not (isinstance(rows, list) and rows and all(isinstance(row, list) and row for row in rows)):
        raise UserError(f"In --env_kwargs, {name} must be rows of payoffs, as in [[1, 0], [0, 2]].")
    for index, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise UserError(
                f"In --env_kwargs, {name} is ragged: row {index} has {len(row)} payoffs, "
                f"and row 0 has {len(rows[0])}."
            )
        for payoff in row:
            if type(payoff) not in (int, float) or not abs(payoff) < 1e30:
                raise UserError(
                    f"In --env_kwargs, row {index} of {name} holds {payoff!r}, "
                    "which is no finite number."
                )
    return np.array(rows, np.float32)


WORLDS = {
    "escape": lambda: MatrixGame(_ESCAPE, _ESCAPE),
    "maintain": lambda: MatrixGame(*_MAINTAIN),
    "custom": MatrixGame,
}
