"""Credits what an agent is paid after it has left to its own last step."""

import math

import numpy as np

from tf_agents_lite.interface.steps import Steps

_LONGEST_WAIT, _NEGLIGIBLE = 10_000, 1e-3


class LatePay:
    """Once an environment has paid late, a leaver's last step waits for the episode's end.

    That step gets the discounted pay. The rest stays where it was paid, in a step of the absent
    agent that nothing learns from, so the episode's return is unchanged.
    """

    def __init__(self, gamma: float) -> None:
        self._gamma, self.has_happened = gamma, False
        fades = math.log(_NEGLIGIBLE, gamma) if 0 < gamma < 1 else _LONGEST_WAIT * gamma
        self._horizon = min(fades, _LONGEST_WAIT)
        self.steps_since: dict[tuple[int, int], int] = {}  # By copy and agent, since it left.

    @property
    def waiting(self) -> int:
        """How many of the latest steps may still change."""
        return 1 + max(self.steps_since.values(), default=-1) if self.has_happened else 0

    def note(self, held: list[Steps]) -> None:
        """Takes the steps that are not yet handed on, of which the last is new."""
        row = held[-1]
        for cell, before in list(self.steps_since.items()):
            since = self.steps_since[cell] = before + 1
            if not row.active[cell] and row.reward[cell]:
                self.has_happened = True
                if since < len(held):
                    credit = row.reward[cell] * self._gamma**since
                    held[-1 - since].reward[cell] += credit
                    row.reward[cell] -= credit
            if row.active[cell] or row.episode_over[cell[0]] or since >= self._horizon:
                del self.steps_since[cell]
        if np.count_nonzero(row.last):
            for copy, agent in np.argwhere(row.last & ~row.episode_over[:, None]).tolist():
                self.steps_since[copy, agent] = 0
