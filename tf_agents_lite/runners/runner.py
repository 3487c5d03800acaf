"""What the ways of taking turns between acting and learning have in common."""

import abc
import collections
import contextlib
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from tf_agents_lite.buffers.buffer import Buffer, Rollout
from tf_agents_lite.interface.archive import Archive, prefixed
from tf_agents_lite.interface.compiled import Compiled
from tf_agents_lite.interface.episodes import Episodes
from tf_agents_lite.runners.learner import Learner


class Runner(abc.ABC):
    """A round is one rollout, and the updates that it makes due."""

    def __init__(self, learner: Learner, buffer: Buffer) -> None:
        self.learner, self.buffer = learner, buffer
        self.env_steps = self.rounds = 0
        self.acting_failed = False  # An error came from acting, so all that was learned is sound.
        self._seconds: dict[str, float] = collections.defaultdict(float)

    @abc.abstractmethod
    def advance(self, until: int) -> list[Episodes]:
        """Runs some rounds, none past the one that reaches `until` steps. Gives what they ended."""

    def start(self, seed: int, env_steps: int = 0, saved: Archive | None = None) -> None:
        """Begins fresh episodes, or takes what it can use of a checkpoint."""
        self.env_steps = env_steps
        if saved is not None:
            self.rounds = int(saved["rounds"])
            spec = self.learner.agent.spec
            # Before format 3, a mask was only read as one array, from the first reset on.
            masked = saved.get("masked", [agent.name for agent in spec if not agent.mask_from])
            self.buffer.restore(saved.under("feed"), spec.masked - set(masked))
        self.buffer.start(self.rounds)

    def settle(self) -> None:  # noqa: B027
        """Waits for any update that is under way, so that the agent can be read."""

    @contextlib.contextmanager
    def lending_environment(self) -> Iterator[None]:
        """Within this, someone else may reset and step the runner's environment."""
        yield

    def close(self) -> None:  # noqa: B027
        """Ends any thread."""

    def arrays(self) -> dict[str, np.ndarray]:
        masked = np.array(sorted(self.learner.agent.spec.masked), str)
        return {"rounds": np.array(self.rounds), "masked": masked} | prefixed(
            "feed", self.buffer.arrays()
        )

    def metrics(self) -> dict[str, float]:
        return self.learner.drain_metrics() | self.buffer.metrics()

    def seconds(self) -> dict[str, float]:
        """Where the time went: `environment`, `policy`, `replay`, `update` and `compile`."""
        seconds = self._seconds.copy()
        book(seconds, self.learner.compiled, "update", within="replay")
        seconds["compile"] += self.learner.trace_seconds
        return seconds

    def _store(self, rollout: Rollout) -> int:
        started = time.perf_counter()
        due = self.buffer.add(rollout)
        self._seconds["replay"] += time.perf_counter() - started
        return due

    def _learn(self, due: int) -> None:
        started = time.perf_counter()
        while count := min(due, self.learner.most_at_once):
            self.buffer.reprioritize(self._update(self.buffer.sample(count)))
            due -= count
        self._seconds["replay"] += time.perf_counter() - started

    def _update(self, batches: Any) -> np.ndarray | None:
        return self.learner.step(batches)


def book(seconds: dict[str, float], compiled: Compiled, part: str, within: str) -> None:
    """Moves the time of compiled calls out of the part whose clock ran around them."""
    seconds[part] += compiled.seconds
    seconds["compile"] += compiled.compile_seconds
    seconds[within] -= compiled.seconds + compiled.compile_seconds
