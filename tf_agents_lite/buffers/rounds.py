"""Rounds of self-play: each goes through the trajectory store, and then gives several passes."""

import numpy as np

from tf_agents_lite.buffers.buffer import Buffer, Rollout, stacked
from tf_agents_lite.buffers.decisions import to_batch, to_columns
from tf_agents_lite.buffers.stores.store import TrajectoryStore, checked
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.config import RoundConfig
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.interface.steps import Decisions, Steps

_DECISIONS_A_HAND = 2  # A low guess. More than that take further calls of the learner.


class RoundBuffer(Buffer):
    def __init__(
        self, config: RoundConfig, spec: EnvSpec, example: Steps, store: TrajectoryStore, seed: int
    ) -> None:
        super().__init__(seed)
        self._config, self._spec, self._store = config, spec, store
        self._kept = config.value_of("keep_rounds")
        self._columns = checked(to_columns(spec, example))
        self.example = self._batch(np.zeros(1, int), True)
        batches = -(-_DECISIONS_A_HAND * config.num_envs // config.batch_size)
        self.most_at_once = config.passes * batches
        self._due: list[tuple[np.ndarray, bool]] = []  # Rows, and whether they end a pass.

    def add(self, rollout: Rollout) -> int:
        config, key = self._config, (rollout.round, rollout.rank)
        if rollout.steps is not None:
            self._store.write(*key, to_columns(self._spec, rollout.steps))
        if (columns := self._store.read_rank(*key)) is None:
            raise UserError("The trajectory store lacks round {} of actor {}.".format(*key))
        self._store.keep(min(rollout.round + 1 - self._kept, rollout.oldest_awaited))
        self._columns, count = columns, len(columns["action"])
        for _ in range(config.passes if count else 0):
            # Of like sizes, so that no update rests on a small remainder.
            parts = np.array_split(self._rng.permutation(count), -(-count // config.batch_size))
            self._due += [(rows, rows is parts[-1]) for rows in parts]
        return len(self._due)

    def sample(self, count: int) -> Decisions:
        taken, self._due = self._due[:count], self._due[count:]
        return stacked([self._batch(rows, ends_pass) for rows, ends_pass in taken])

    def start(self, next_round: int) -> None:
        self._store.keep(0, next_round - 1)  # A killed run's later rounds are played again.

    def close(self) -> None:
        self._store.close()

    def _batch(self, rows: np.ndarray, ends_pass: bool) -> Decisions:
        shape = self._config.batch_size, self._config.history
        return to_batch(self._spec, self._columns, rows, *shape, ends_pass)
