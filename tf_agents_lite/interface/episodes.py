"""Adds steps up into episodes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.steps import ILLEGAL, RAW_REWARD, SPEAKERS_INPUT, Steps

RETURN, LENGTH, CUT = "return", "episode_length", "episodes_cut"
RESERVED_MEASURES = {RETURN, LENGTH, CUT, "episodes", "mode", "return_mean", "return_std"}
RESERVED_MEASURES |= {"return_sum", "return_best_agent", "return_by_agent", "memory_mb"}
_MOST_UNADDED = 100


class Episodes(NamedTuple):
    """Finished episodes, a row each."""

    copy: np.ndarray
    totals: dict[str, np.ndarray]  # The return [rows, N], the length, and each measure.


class EpisodeTracker:
    def __init__(self) -> None:
        self._running: dict[str, np.ndarray] = {}
        self._unadded: list[Steps] = []  # Single steps that ended nothing: cheaper to add at once.

    @property
    def running(self) -> dict[str, np.ndarray]:
        """The totals of each copy's episode so far."""
        if self._unadded:
            rows, self._unadded = [_series(steps) for steps in self._unadded], []
            self._accumulate(
                {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}
            )
        return self._running

    def add(self, steps: Steps) -> list[Episodes]:
        """Returns the episodes that these steps finished, in their order."""
        ended = np.count_nonzero(steps.episode_over)
        if len(steps.reward) == 1 and not ended and len(self._unadded) < _MOST_UNADDED:
            self._unadded.append(steps)
            return []
        series = _series(steps)
        finished, start = [], 0
        for end in np.flatnonzero(steps.episode_over.any(-1)).tolist():
            self._accumulate(series, slice(start, end + 1))
            copies, start = np.flatnonzero(steps.episode_over[end]), end + 1
            finished.append(Episodes(copies, {name: self.running[name][copies] for name in series}))
            for total in self.running.values():
                total[copies] = 0
        self._accumulate(series, slice(start, None))
        return finished

    def _accumulate(self, series: Mapping[str, np.ndarray], span: slice = slice(None)) -> None:
        running = self.running
        for name, values in series.items():
            running[name] = running.get(name, 0) + np.add.reduce(values[span], 0, np.float64)


def _series(steps: Steps) -> dict[str, np.ndarray]:
    measures = {k: x for k, x in steps.measures.items() if k not in (SPEAKERS_INPUT, ILLEGAL)}
    reward = measures.pop(RAW_REWARD)[..., None] if RAW_REWARD in measures else steps.reward
    return {RETURN: reward, LENGTH: steps.active.any(-1), **measures}


def together(*metrics: Mapping[str, Any]) -> dict[str, Any]:
    """Joins them, and refuses to let one name stand for two quantities."""
    names = [name for part in metrics for name in part]
    if twice := sorted({name for name in names if names.count(name) > 1}):
        raise UserError(
            f"Two different values would both be logged as {twice[0]}. If --info_keys names it, "
            "give it another key in the environment's info."
        )
    return {name: value for part in metrics for name, value in part.items()}


def join(episodes: Sequence[Episodes]) -> Episodes:
    names = episodes[0].totals
    totals = {name: np.concatenate([part.totals[name] for part in episodes]) for name in names}
    return Episodes(np.concatenate([part.copy for part in episodes]), totals)


def summarize(totals: Mapping[str, np.ndarray], players: Sequence[str]) -> dict[str, Any]:
    """Means over episodes. The return is given in each of the forms that papers use."""
    returns = totals[RETURN]
    summary: dict[str, Any] = {
        "episodes": len(returns),
        "return_mean": float(returns.mean()),
        "return_std": float(returns.mean(1).std()),
        "return_sum": float(returns.sum(1).mean()),
        "return_best_agent": float(returns.max(1).mean()),
        "return_by_agent": dict(zip(players, returns.mean(0).tolist(), strict=True)),
    }
    # An episode that was cut short has NaN for a measure that only its end would have given.
    known = {name: x[~np.isnan(x)] for name, x in totals.items() if name not in (RETURN, CUT)}
    summary |= {name: float(x.mean()) for name, x in known.items() if x.size}
    return summary | ({CUT: int(totals[CUT].sum())} if np.any(totals.get(CUT)) else {})
