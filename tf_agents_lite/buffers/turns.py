"""Turns the games of self-play into ordinary unrolls, for an on-policy agent.

A player's step goes from one of its moves to its next, and earns all that it got in between. The
players' games are laid end to end, and cut into unrolls of one size.
"""

from collections.abc import Collection

import numpy as np
import optree

from tf_agents_lite.buffers.buffer import Rollout, restored
from tf_agents_lite.buffers.unrolls import UnrollBuffer
from tf_agents_lite.interface.archive import Archive
from tf_agents_lite.interface.config import UnrollConfig
from tf_agents_lite.interface.specs import HIDDEN, SOLE_AGENT
from tf_agents_lite.interface.steps import Steps


class TurnBuffer(UnrollBuffer):
    def __init__(self, config: UnrollConfig, example: Steps, seed: int) -> None:
        self._shape = config.num_envs, config.unroll_length
        self._size = config.num_envs * config.unroll_length
        rows = moves_of(example)
        self._waiting = optree.tree_map(lambda x: x[:0], rows)
        blank = optree.tree_map(lambda x: np.repeat(x[:1], self._size, 0), rows)
        super().__init__(config, self._unroll(blank), seed)

    def add(self, rollout: Rollout) -> int:
        rows = optree.tree_map(lambda *x: np.concatenate(x), self._waiting, moves_of(rollout.steps))
        due = 0
        while len(rows.reward) >= self._size:
            due += super().add(rollout._replace(steps=self._unroll(rows)))
            rows = optree.tree_map(lambda x: x[self._size :], rows)
        self._waiting = rows
        return due

    def arrays(self) -> dict[str, np.ndarray]:
        waiting = enumerate(optree.tree_leaves(self._waiting))
        return super().arrays() | {f"waiting/{n}": leaf for n, leaf in waiting}

    def restore(self, saved: Archive, unmasked: Collection[str] = ()) -> None:
        super().restore(saved, unmasked)
        self._waiting = restored(self._waiting, unmasked, saved.under("waiting"))

    def _unroll(self, rows: Steps) -> Steps:
        """The first rows as [T, B, ...], so that each column is a stretch of them."""
        return optree.tree_map(
            lambda x: x[: self._size].reshape(*self._shape, *x.shape[1:]).swapaxes(0, 1), rows
        )


def moves_of(steps: Steps) -> Steps:
    """A row for each move of these whole games, by table, then by seat, then in order."""
    table, seat, time = np.nonzero(steps.active.transpose(1, 2, 0))
    last = np.append((np.diff(table) != 0) | (np.diff(seat) != 0), True)
    first, successor = np.roll(last, 1), np.arange(len(time)) + ~last
    # A player who was cut off by a time limit is shown its final view in a later step.
    cut = steps.last & ~steps.terminal
    bootstraps = last & cut.any(0)[table, seat]
    following = np.where(bootstraps, cut.argmax(0)[table, seat], time[successor])
    earned = np.concatenate([np.zeros_like(steps.reward[:1]), steps.reward]).cumsum(0)
    until = np.where(last, len(steps.reward), time[successor])
    reward = earned[until, table, seat] - earned[time, table, seat]
    seen = {name: x for name, x in steps.observation[SOLE_AGENT].items() if name != HIDDEN}
    return Steps(
        observation={SOLE_AGENT: {name: x[time, table] for name, x in seen.items()}},
        active=np.ones((len(time), 1), bool),
        first=first[:, None],
        next_observation={SOLE_AGENT: {name: x[following, table] for name, x in seen.items()}},
        reward=reward[:, None],
        last=last[:, None],
        terminal=(last & ~bootstraps)[:, None],
        episode_over=last,
        measures={},
        extras=optree.tree_map(lambda x: x[time, table], steps.extras),
        initial_state={SOLE_AGENT: {}},  # An agent with a state keeps each step's in its extras.
    )
