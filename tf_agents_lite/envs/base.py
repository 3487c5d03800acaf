"""The batched protocol."""

import abc
import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tf_agents_lite.envs.checks import one_number
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.episodes import RESERVED_MEASURES
from tf_agents_lite.interface.spaces import Leaves
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.interface.steps import STANDING, ByAgent, Outcome, TimeStep

# Asks a policy for its greedy `Decision` on arrays: `query(agent, inputs, state=None)`.
Query = Callable[..., Any]


class Environment:
    """Copies of one environment, which run in Python or, as a world's do, in the graph."""

    spec: EnvSpec
    copies: int
    channel_size = 0  # The symbols of the message channel that it gets by default.
    speakers: tuple[str, ...] = ()  # Who speaks on a channel; by default everyone.
    frames_per_second: float = 25  # Of its video.
    wrappers: Sequence[Any] = ()  # The first copy of a Python environment, layer by layer.
    twin_note = ""  # Whether it is a compiled twin, or why not, where there is one.
    gives_info = False
    info_keys: Sequence[str] = ()
    standing = False  # Whether each step also has the measures that an episode's end would give.

    def measure_info(self, keys: Sequence[str]) -> None:
        """Makes the values of these keys of `info`, at each episode's end, measures."""
        if not self.gives_info:
            raise UserError("--info_keys needs a Gymnasium or PettingZoo environment.")
        if taken := sorted(set(keys) & RESERVED_MEASURES):
            raise UserError(
                f"--info_keys cannot log {taken[0]}, since a built-in metric has that name."
            )
        self.info_keys = keys

    def judge(self, query: Query) -> dict[str, Any]:
        """Measures that come from asking the policy, not from playing episodes."""
        return {}

    def distributions(self, totals: Mapping[str, np.ndarray]) -> dict[str, Any]:
        """What a final evaluation reports of its episodes besides means. A row is an episode."""
        return {}

    def variants(self) -> dict[str, "Environment"]:
        """Altered forms of this environment, in which a final evaluation also plays."""
        return {}

    def close(self) -> None:
        """Ends any processes and windows."""


class HostEnvironment(Environment, abc.ABC):
    """Steps on NumPy arrays. A copy whose episode is over starts the next by itself."""

    # The number of each copy's current episode, which seeds it. So a run that resumes between
    # episodes goes on as if it had never stopped.
    episodes: np.ndarray

    @abc.abstractmethod
    def reset(self, seed: int, episodes: np.ndarray) -> TimeStep:
        """Starts these episodes."""

    @abc.abstractmethod
    def step(self, action: ByAgent) -> tuple[Outcome, TimeStep]: ...

    def arrays(self) -> dict[str, np.ndarray]:
        """What it carries from one episode to the next, for a checkpoint."""
        return {}

    def restore(self, saved: Mapping[str, np.ndarray]) -> None:
        """Takes back `arrays`, which an older checkpoint may lack."""

    def info_measures(
        self, over: np.ndarray, infos_of: Callable[[int], Sequence[Mapping[str, Any]]]
    ) -> Leaves:
        """For each copy whose episode is over, the mean of each key over its agents' last infos."""
        measures = {key: np.zeros(self.copies) for key in self.info_keys}
        for copy in np.flatnonzero(over).tolist() if measures else ():
            infos = infos_of(copy)
            for key, column in measures.items():
                values = [one_number(info[key], f"info[{key!r}]") for info in infos if key in info]
                if not values:
                    has = ", ".join(sorted({str(name) for info in infos for name in info}))
                    raise UserError(
                        f"--info_keys names {key}, and the info at an episode's end has "
                        f"{has or 'no keys'}."
                    )
                if not np.isfinite(values).all():
                    raise UserError(
                        f"The environment gave {values} as its info[{key!r}]. --info_keys can log "
                        "only finite numbers."
                    )
                column[copy] = np.mean(values)
        for key in self.info_keys if self.standing else ():
            so_far = [_mean_so_far(key, infos_of(copy)) for copy in range(self.copies)]
            measures[STANDING + key] = np.array(so_far)
        return measures

    def render(self) -> np.ndarray:
        """The first copy, as RGB."""
        raise UserError("This environment cannot be rendered, so no video can be recorded.")


def _mean_so_far(key: str, infos: Sequence[Mapping[str, Any]]) -> float:
    """NaN where the key is not a number yet."""
    with contextlib.suppress(UserError):
        if values := [one_number(info[key], key) for info in infos if key in info]:
            return sum(values) / len(values)
    return np.nan
