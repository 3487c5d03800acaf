"""Turn-based games: many tables that start a hand together, and play until every hand is over."""

import abc
from typing import Any

import numpy as np

from tf_agents_lite.envs.base import HostEnvironment
from tf_agents_lite.interface.masks import require_legal
from tf_agents_lite.interface.seeds import derive_seed
from tf_agents_lite.interface.spaces import Leaves
from tf_agents_lite.interface.specs import SOLE_AGENT
from tf_agents_lite.interface.steps import ByAgent, Outcome, TimeStep

NOBODY = -1


class Tables(HostEnvironment):
    # By table: whether `view` has shown the final view of a player whom a time limit cut off.
    cut_off: Any = np.False_

    @abc.abstractmethod
    def deal(self, rng: np.random.Generator) -> None:
        """Starts a hand at every table. `rng` also serves the chance moves that follow."""

    @abc.abstractmethod
    def view(self) -> tuple[np.ndarray, Leaves]:
        """The seat to move at each table, or NOBODY, and what that player observes."""

    @abc.abstractmethod
    def play(self, tables: np.ndarray, action: Leaves) -> np.ndarray:
        """Makes the moves at these tables, and returns all tables' rewards, [B, seats]."""

    def infos(self, table: int) -> list[Any]:
        """With `gives_info`: the latest info of each player."""
        return []

    def reset(self, seed: int, episodes: np.ndarray) -> TimeStep:
        self._seed, self.episodes = seed, episodes.copy()
        return self._new_hands()

    def step(self, action: ByAgent) -> tuple[Outcome, TimeStep]:
        shown, cut_off = self._shown, self.cut_off
        tables = np.flatnonzero((self._mover != NOBODY) & ~cut_off)
        require_legal(self.spec.agents[0], self._observation, action[SOLE_AGENT], tables)
        reward = self.play(tables, action[SOLE_AGENT]).astype(np.float32)
        time_step = self._look(first=False)
        over = self._open & (self._mover == NOBODY)
        self._open &= ~over
        self.episodes += over
        last = np.repeat(over[:, None], len(self.spec.seats), 1)
        cut = shown & cut_off[..., None]
        measures = self.info_measures(over, self.infos)
        outcome = Outcome({}, reward, last | cut, last & ~cut, over, measures)
        return outcome, time_step if self._open.any() else self._new_hands()

    def _new_hands(self) -> TimeStep:
        self.deal(np.random.default_rng(derive_seed(self._seed, int(self.episodes.sum()))))
        self._open = np.ones(self.copies, bool)
        return self._look(first=True)

    def _look(self, first: bool) -> TimeStep:
        self._mover, self._observation = self.view()
        self._shown = self._mover[:, None] == np.arange(len(self.spec.seats))
        active = self._shown & ~self.cut_off[..., None]
        return TimeStep({SOLE_AGENT: self._observation}, active, np.full(active.shape, first))
