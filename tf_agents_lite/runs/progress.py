"""What a run has done so far: its clocks, its rows of metrics and its progress bar."""

import contextlib
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import psutil
import tqdm

from tf_agents_lite.interface.episodes import Episodes, join, summarize, together
from tf_agents_lite.runs.logs import MetricsLog, flatten
from tf_agents_lite.settings.folder import RunFolder
from tf_agents_lite.settings.run import RunConfig

_BAR_STEPS = 10
_PARTS = ("environment", "policy", "replay", "update")
_SOLO_REPEATS = ("return_best_agent", "return_by_agent")


class Progress:
    def __init__(
        self,
        run: RunConfig,
        folder: RunFolder,
        players: Sequence[str],
        saved: Mapping[str, float],
        started: tuple[float, float],
    ) -> None:
        """`saved` is an earlier `state()`. `started` is this start, on the wall and CPU clocks."""
        self._players, self._saved = players, saved
        self._started: tuple[float, float] | None = started
        self.env_steps = int(saved.get("env_steps", 0))
        self.episodes = int(saved.get("episodes", 0))
        self._unlogged: list[Episodes] = []
        self._log = MetricsLog(folder, self.env_steps if saved else -1)
        self._shown = run.progress

    @contextlib.contextmanager
    def running(self, budget: int) -> Iterator[None]:
        """The clocks run only within this, and since the start."""
        self._started = self._started or (time.perf_counter(), time.process_time())
        self._bar = tqdm.tqdm(
            total=budget,
            initial=min(self.env_steps, budget),
            unit="step",
            unit_scale=True,
            disable=not self._shown,
            mininterval=0.5 if sys.stderr.isatty() else 10,
            miniters=1,
            dynamic_ncols=True,
        )
        try:
            yield
        finally:
            self.close_bar()
            self._saved, self._started = {**self._saved, **self.state()}, None

    def advance(self, env_steps: int, finished: list[Episodes]) -> None:
        self.env_steps = env_steps
        if env_steps >= min(self._bar.n + _BAR_STEPS, self._bar.total):
            self._bar.update(min(env_steps, self._bar.total) - self._bar.n)
        for part in finished:
            self._unlogged.append(part)
            self.episodes += len(part.copy)

    def log_training(self, train_steps: int, metrics: Mapping[str, float]) -> dict[str, Any]:
        values: dict[str, Any] = {**metrics, "memory_mb": psutil.Process().memory_info().rss >> 20}
        if self._unlogged:
            values = together(values, summarize(join(self._unlogged).totals, self._players))
            self._unlogged = []
            self._bar.set_postfix({"return": f"{values['return_mean']:.4g}"}, refresh=False)
        return self._write("train", values, episodes=self.episodes, train_steps=train_steps)

    def log_evaluation(self, summary: Mapping[str, Any]) -> None:
        self._write("eval", summary)

    def state(self) -> dict[str, float]:
        now = time.perf_counter(), time.process_time()
        wall, cpu = (end - start for start, end in zip(self._started or now, now, strict=True))
        return {
            "env_steps": self.env_steps,
            "episodes": self.episodes,
            "wall_seconds": round(self._saved.get("wall_seconds", 0) + wall, 3),
            "cpu_seconds": round(self._saved.get("cpu_seconds", 0) + cpu, 3),
        }

    def profile(self, seconds: Mapping[str, float]) -> dict[str, float]:
        """A runner's seconds, added to those from before the resume."""
        return {
            f"{part}_seconds": self._saved.get(f"{part}_seconds", 0.0) + seconds.get(part, 0.0)
            for part in (*_PARTS, "compile")
        }

    def speed(self, seconds: Mapping[str, float]) -> dict[str, Any]:
        """Without start-up, compiling, evaluation and checkpoints."""
        profile = self.profile(seconds)
        parts = {part: profile[f"{part}_seconds"] for part in _PARTS}
        return {
            "steps_per_second": self.env_steps / sum(parts.values()),
            "compile_seconds": round(profile["compile_seconds"], 3),
            "profile_seconds": {part: round(value, 4) for part, value in parts.items()},
        }

    def close_bar(self) -> None:
        self._bar.close()

    def _write(self, prefix: str, values: Mapping[str, Any], **counts: int) -> dict[str, Any]:
        if len(self._players) == 1:
            values = {name: value for name, value in values.items() if name not in _SOLO_REPEATS}
        where = {"env_steps": self.env_steps, "wall_seconds": self.state()["wall_seconds"]}
        self._log.write(row := where | counts | flatten(prefix, values))
        return row
