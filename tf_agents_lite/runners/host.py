"""Acts, steps the environment and stores the steps, then makes the round's updates in one call."""

import contextlib
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from tf_agents_lite.buffers.buffer import Buffer, Rollout
from tf_agents_lite.interface.archive import Archive, prefixed
from tf_agents_lite.interface.compiled import Compiled
from tf_agents_lite.interface.episodes import Episodes, EpisodeTracker
from tf_agents_lite.interface.seeds import derive_seed
from tf_agents_lite.interface.variables import assign_arrays, named_variables, read_arrays
from tf_agents_lite.runners.collector import Collector, HostCollector, acting_variables
from tf_agents_lite.runners.learner import Learner
from tf_agents_lite.runners.runner import Runner, book


class HostRunner(Runner):
    def __init__(self, learner: Learner, buffer: Buffer, collector: Collector) -> None:
        super().__init__(learner, buffer)
        self.collector, self._tracker = collector, EpisodeTracker()

    def advance(self, until: int) -> list[Episodes]:
        rollout, finished = self.collect()
        self._learn(self._store(rollout))
        return finished

    def collect(self) -> tuple[Rollout, list[Episodes]]:
        started, before = time.perf_counter(), self.env_steps
        try:
            steps = self.collector.collect()
        except Exception:
            if isinstance(self.collector, HostCollector):
                self.collector.rewind(before)
                self.acting_failed = True
            raise
        self.env_steps, self.rounds = self.collector.env_steps, self.rounds + 1
        finished = self._tracker.add(steps)
        self._seconds["environment"] += time.perf_counter() - started
        return Rollout(steps, before, self.env_steps, self.rounds - 1, self.rounds), finished

    def start(self, seed: int, env_steps: int = 0, saved: Archive | None = None) -> None:
        super().start(seed, env_steps, saved)
        self.collector.reset(derive_seed(seed, env_steps) if env_steps else seed)
        self.collector.env_steps = env_steps
        if saved is not None and self.collector.can_restore(saved.under("collector")):
            self.collector.restore(saved.under("collector"))
            if self.collector.resumes_mid_episode:
                self._tracker.running.update(saved.under("episodes"))

    @contextlib.contextmanager
    def lending_environment(self) -> Iterator[None]:
        if not isinstance(self.collector, HostCollector):  # A world's state is in the collector.
            yield
            return
        episodes = self.collector.arrays()["episodes"].copy()
        yield
        self.collector.restart(episodes)
        self._tracker = EpisodeTracker()

    def arrays(self) -> dict[str, np.ndarray]:
        collector = prefixed("collector", self.collector.arrays())
        return super().arrays() | collector | prefixed("episodes", self._tracker.running)

    def seconds(self) -> dict[str, float]:
        seconds = super().seconds()
        book(seconds, self.collector.compiled, "policy", within="environment")
        return seconds


class StepwiseRunner(HostRunner):
    """For one update after each step of a Python environment. The same call picks the next action.

    A call of its own for acting would add a tenth to such a step.
    """

    collector: HostCollector

    def __init__(self, learner: Learner, buffer: Buffer, collector: HostCollector) -> None:
        super().__init__(learner, buffer, collector)
        self.compiled = Compiled(self._update_and_act, learner.mode)

    def settle(self) -> None:
        self.collector.take_back()

    def seconds(self) -> dict[str, float]:
        seconds = super().seconds()
        book(seconds, self.compiled, "update", within="replay")
        return seconds

    def _update(self, batches: Any) -> np.ndarray | None:
        collector = self.collector
        inputs = batches, collector.time_step, collector.reward
        tally, priorities, collector.ahead = self.compiled(*inputs)
        self.learner.record(tally)
        return priorities

    def _update_and_act(self, batches: Any, *inputs: Any) -> tuple[Any, ...]:
        return *self.learner.updates_on(batches), self.collector.act(*inputs)


class OverlappingRunner(HostRunner):
    """A second thread makes a round's updates while the next round is played.

    The collector acts by its own copy of the policy, which takes the weights between rounds. So
    they are always one round old, and a seed still repeats its run.
    """

    def __init__(self, learner: Learner, buffer: Buffer, collector: Collector) -> None:
        super().__init__(learner, buffer, collector)
        self._acting = acting_variables(collector.policy)
        self._learned = named_variables(learner.agent.policy)
        self._thread = ThreadPoolExecutor(1)
        self._learning: Future[None] | None = None

    def advance(self, until: int) -> list[Episodes]:
        rollout, finished = self.collect()
        self.settle()
        self._exchange()
        self._learning = self._thread.submit(self._learn, self._store(rollout))
        if not self.learner.compiled.seconds:  # It is compiling, which is no time of a round.
            self._learning.result()
        return finished

    def settle(self) -> None:
        started = time.perf_counter()
        if self._learning:
            self._learning.result()
        self._seconds["waiting"] += time.perf_counter() - started

    def start(self, seed: int, env_steps: int = 0, saved: Archive | None = None) -> None:
        super().start(seed, env_steps, saved)
        own = named_variables(self.collector.policy)
        assign_arrays(own, read_arrays(self.learner.agent.policy))
        if saved is not None and saved.under("acting"):
            assign_arrays(self._acting, saved.under("acting"))

    def close(self) -> None:
        self._thread.shutdown()

    def arrays(self) -> dict[str, np.ndarray]:
        return super().arrays() | prefixed("acting", read_arrays(self._acting))

    def seconds(self) -> dict[str, float]:
        """Only the time for which acting waited counts as `update`."""
        seconds = super().seconds()
        return seconds | {"replay": 0.0, "update": seconds.pop("waiting", 0.0)}

    def _exchange(self) -> None:
        """Counters go to the learner, and its weights to the actor."""
        actor, policy = self.collector.policy, self.learner.agent.policy
        policy.env_steps.assign(actor.env_steps)
        policy.rounds.assign(actor.rounds)
        for name, variable in self._acting.items():
            variable.assign(self._learned[name])
