"""Replay buffers for off-policy agents: uniform, and prioritised."""

import operator
from collections.abc import Callable, Collection

import numpy as np
import optree

from tf_agents_lite.buffers.buffer import Buffer, Rollout, unsaved_masks
from tf_agents_lite.buffers.priorities import Priorities
from tf_agents_lite.buffers.ring import Ring
from tf_agents_lite.interface.archive import Archive, prefixed
from tf_agents_lite.interface.config import PrioritizedReplayConfig, ReplayConfig
from tf_agents_lite.interface.spaces import ACTION
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.interface.steps import Array, Steps, Transition, count_steps

Batch = dict[str, Transition]


class Replay(Buffer):
    def __init__(self, config: ReplayConfig, spec: EnvSpec, example: Steps, seed: int) -> None:
        super().__init__(seed)
        self.config, self._spec = config, spec
        self.ring = Ring(self._transitions(example), config.replay_capacity)
        draws = [len(spec.agents) + config.draws_newest] if config.draws_per_agent else []
        self.shape = (*draws, config.batch_size)
        self.example = self.ring.get(np.zeros(self.shape, int))
        rounds = -(-count_steps(example.active) // config.update_period_steps)
        self.most_at_once = rounds * config.updates_per_round
        self.updates_singly = self.most_at_once == 1

    def add(self, rollout: Rollout) -> int:
        self.store(self._transitions(rollout.steps))
        return self.due(rollout.before, rollout.after)

    def sample(self, count: int) -> Batch:
        return self.ring.get(self.positions(count, self.ring.added))

    def store(self, rows: Batch) -> None:
        self.ring.add(rows)

    def due(self, before: int, after: int) -> int:
        """The updates that the environment steps from `before` to `after` pay for."""
        period, warmup = self.config.update_period_steps, self.config.warmup_steps
        rounds = after // period - max(before, warmup - 1) // period
        return max(rounds, 0) * self.config.updates_per_round

    def positions(self, count: int, added: np.ndarray | int) -> np.ndarray:
        """Draws so many batches from a ring that has been given `added` rows, which broadcasts."""
        filled = np.minimum(added, self.ring.capacity)
        # Unlike `integers`, this is as quick with a limit for each batch.
        positions = (self._rng.random((count, *self.shape)) * filled).astype(np.int64)
        if self.config.draws_newest:
            positions[:, -1:] = (added - 1 - np.arange(self.config.batch_size)) % filled
        return positions

    def metrics(self) -> dict[str, float]:
        return {"replay_mb": sum(array.nbytes for array in self.ring.arrays().values()) >> 20}

    def arrays(self) -> dict[str, np.ndarray]:
        return super().arrays() | prefixed("replay", self.ring.arrays())

    def restore(self, saved: Archive, unmasked: Collection[str] = ()) -> None:
        super().restore(saved, unmasked)
        self.ring.restore(saved.under("replay"), unsaved_masks(self.example, unmasked))

    def _transitions(self, steps: Steps) -> Batch:
        """A row for each step in which anyone acted."""
        # A lone step in which every copy acts needs no more than its first axis dropped.
        whole = len(steps.active) == 1 and count_steps(steps.active) == steps.active.shape[1]
        rows = operator.itemgetter(0 if whole else steps.active.any(-1))
        by_agent = transitions(self._spec, steps, rows, rows(steps.active).astype(np.float32))
        if not self.config.pools_agents:
            return by_agent
        own = [optree.tree_map(operator.itemgetter(x.weight > 0), x) for x in by_agent.values()]
        return {self._spec.names[0]: optree.tree_map(lambda *x: np.concatenate(x), *own)}


class PrioritizedReplay(Replay):
    config: PrioritizedReplayConfig

    def __init__(
        self, config: PrioritizedReplayConfig, spec: EnvSpec, example: Steps, seed: int
    ) -> None:
        super().__init__(config, spec, example, seed)
        self.priorities = Priorities(config.replay_capacity, config.priority_alpha)
        self.most_at_once = 1  # Each draw follows the priorities that the update before gave.

    def add(self, rollout: Rollout) -> int:
        steps, first = self.config.priority_beta_steps, self.config.priority_beta
        self._beta = float(np.interp(rollout.after, [0, steps], [first, 1]))
        return super().add(rollout)

    def sample(self, count: int) -> Batch:
        uniform = self._rng.random(count * self.config.batch_size)
        self._drawn, weight = self.priorities.draw(uniform, self._beta)
        batch, weight = self.ring.get(self._drawn.reshape(count, -1)), weight.reshape(count, -1)
        return {name: rows._replace(weight=rows.weight * weight) for name, rows in batch.items()}

    def store(self, rows: Batch) -> None:
        self.priorities.set(self.ring.add(rows), self.priorities.largest)

    def reprioritize(self, priorities: np.ndarray | None) -> None:
        if priorities is not None:
            self.priorities.set(self._drawn, np.float64(self.config.priority_epsilon) + priorities)

    def arrays(self) -> dict[str, np.ndarray]:
        return super().arrays() | prefixed("priorities", self.priorities.arrays())

    def restore(self, saved: Archive, unmasked: Collection[str] = ()) -> None:
        super().restore(saved, unmasked)
        self.priorities.restore(saved.under("priorities"))


def transitions(
    spec: EnvSpec, steps: Steps, rows: Callable[[Array], Array], weight: Array
) -> Batch:
    """Arrays or tensors alike. `rows` turns [T, B, ...] into rows, and `weight` is [rows, N]."""
    reward, terminal = rows(steps.reward), rows(steps.terminal)
    return {
        name: Transition(
            {key: rows(leaf) for key, leaf in steps.observation[name].items()},
            rows(steps.extras[name][ACTION]),
            reward[:, index],
            terminal[:, index],
            {key: rows(leaf) for key, leaf in steps.next_observation[name].items()},
            weight[:, index],
        )
        for index, name in enumerate(spec.names)
    }
