"""Whole unrolls, for an on-policy agent."""

from collections.abc import Collection

import numpy as np
import optree

from tf_agents_lite.buffers.buffer import Buffer, Rollout, restored, stacked
from tf_agents_lite.interface.archive import Archive
from tf_agents_lite.interface.config import UnrollConfig
from tf_agents_lite.interface.steps import Steps


class UnrollBuffer(Buffer):
    """A queue that delays each unroll by the policy lag, and then IMPACT's ring, often of one."""

    def __init__(self, config: UnrollConfig, example: Steps, seed: int) -> None:
        super().__init__(seed)
        self._ring_size, self._uses = config.ring
        self._delay = -(-config.policy_lag // self._uses)
        self.example = example
        self.most_at_once = 1 + self._ring_size * (self._uses - 1)
        self._due: list[Steps] = []
        # The ring, then the queue. Each unroll has the update count of the weights that made it.
        self._held: list[tuple[int, Steps]] = []
        self._updates = self._lag_sum = self._lag_count = 0

    @property
    def passes_through(self) -> bool:
        """Whether each unroll gives one update, at once."""
        return (self._ring_size, self._uses, self._delay) == (1, 1, 0)

    def add(self, rollout: Rollout) -> int:
        self._held.append((self._updates - rollout.lag, rollout.steps._replace(measures={})))
        in_ring = len(self._held) - self._delay
        due = self._held[in_ring - 1 : in_ring] if in_ring > 0 else []
        if in_ring == self._ring_size:
            due += self._held[:in_ring] * (self._uses - 1)
            del self._held[:in_ring]
        for version, steps in due:
            self._lag_sum += self._updates - version
            self._lag_count += 1
            self._updates += 1
            self._due.append(steps)
        return len(due)

    def sample(self, count: int) -> Steps:
        taken, self._due = self._due[:count], self._due[count:]
        return stacked(taken)

    def metrics(self) -> dict[str, float]:
        metrics = {"policy_lag": self._lag_sum / self._lag_count} if self._lag_count else {}
        self._lag_sum = self._lag_count = 0
        return metrics

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {"lags": np.array([self._updates - version for version, _ in self._held], int)}
        for index, (_, steps) in enumerate(self._held):
            arrays |= {f"{index}/{n}": leaf for n, leaf in enumerate(optree.tree_leaves(steps))}
        return super().arrays() | arrays

    def restore(self, saved: Archive, unmasked: Collection[str] = ()) -> None:
        super().restore(saved, unmasked)
        for index, lag in enumerate(saved["lags"]):
            steps = restored(self.example, unmasked, saved.under(str(index)))
            self._held.append((self._updates - int(lag), steps))
