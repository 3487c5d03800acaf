"""Training from Python: all at once, or in steps. TensorFlow is imported by the first call."""

import contextlib
import dataclasses
import time
import weakref
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from tf_agents_lite.errors import Interrupted, UserError, heeding_masks
from tf_agents_lite.interface.config import AgentConfig
from tf_agents_lite.runs import identity, resuming
from tf_agents_lite.runs.limits import check_sizes
from tf_agents_lite.runs.run_folder import claimed
from tf_agents_lite.runtime import start_tensorflow
from tf_agents_lite.settings.folder import RunFolder
from tf_agents_lite.settings.run import RunConfig
from tf_agents_lite.settings.user_code import import_modules

if TYPE_CHECKING:
    from tf_agents_lite.interface.agent import Agent
    from tf_agents_lite.networks.source import UserNetworks


@dataclasses.dataclass(frozen=True)
class TrainResult:
    """What training returns.

    Attributes:
        root_dir: The run's folder.
        summary: The content of summary.json. The final scores are under `eval`.
        agent: The trained agent.
    """

    root_dir: Path
    summary: dict[str, Any]
    agent: "Agent"

    @property
    def saved_model(self) -> Path:
        """The folder of the exported policy."""
        return self.root_dir / self.summary["saved_model"]


@dataclasses.dataclass
class Event:
    """What a callback is told.

    Attributes:
        kind: What has just happened.
        env_steps: Environment steps so far.
        values: The row of metrics.jsonl, the evaluation's scores, or the checkpoint's `path`.
        agent: The agent that is being trained.
    """

    kind: Literal["log", "evaluation", "checkpoint"]
    env_steps: int
    values: dict[str, Any]
    agent: "Agent"
    stopping: bool = False

    def stop(self) -> None:
        """Ends the training, with a checkpoint, an export and a final evaluation as usual."""
        self.stopping = True


Callback = Callable[[Event], object]


def train(
    run: RunConfig,
    config: AgentConfig,
    networks: "UserNetworks | None" = None,
    callbacks: Iterable[Callback] = (),
) -> TrainResult:
    """Trains for `run.num_env_steps`, then exports and evaluates. An existing run resumes.

    Args:
        run: The environment, the length of training, the folder and the like.
        config: The algorithm's settings. Its class chooses the algorithm.
        networks: Keras models, or functions that build them, by the role that they replace.
        callbacks: Functions that get an `Event` after each log, evaluation and checkpoint.
    """
    started = time.perf_counter(), time.process_time()
    with claimed(run, config) as folder, contextlib.ExitStack() as cleanup:
        run, config = _prepared(folder, run, config, networks)
        if result := _finished(folder, run, config, networks):
            return result
        training = _Training(folder, run, config, networks, callbacks, cleanup, started)
        return TrainResult(folder.root, training.learn(run.num_env_steps, True), training.agent)


class Trainer:
    """A run that is trained in steps. It resumes what `run.root_dir` holds.

    It takes the arguments of `train`. Its environments stay open until `close`, or the end of a
    `with` block.
    """

    def __init__(
        self,
        run: RunConfig,
        config: AgentConfig,
        networks: "UserNetworks | None" = None,
        callbacks: Iterable[Callback] = (),
    ) -> None:
        started = time.perf_counter(), time.process_time()
        with claimed(run, config) as folder, contextlib.ExitStack() as cleanup:
            self.run, self.config = prepared = _prepared(folder, run, config, networks)
            self._training = _Training(folder, *prepared, networks, callbacks, cleanup, started)
            self._finalizer = weakref.finalize(self, cleanup.pop_all().close)
        self.root_dir, self._asked = folder.root, self.env_steps

    @property
    def agent(self) -> "Agent":
        """The agent that is being trained."""
        return self._training.agent

    @property
    def env_steps(self) -> int:
        """Environment steps so far."""
        return self._training.loop.env_steps

    def learn(self, steps: int | None = None, finish: bool = True) -> TrainResult:
        """Trains for so many more environment steps, by default to `run.num_env_steps`.

        It ends with a checkpoint, an export and a final evaluation. With `finish=False` it ends
        with the checkpoint alone, and the result's summary is empty.
        """
        if steps is not None and (steps != int(steps) or steps < 1):
            raise UserError(f"steps must be a whole number of at least 1, not {steps!r}.")
        if not self._finalizer.alive:
            raise UserError(
                f"This Trainer is closed. To resume, make a new one with root_dir={self.root_dir}."
            )
        budget = self.run.num_env_steps if steps is None else self.env_steps + int(steps)
        # Each call ends with a whole rollout, and what that adds is no reason to refuse the next.
        asked = budget if steps is None else min(self._asked, self.env_steps) + int(steps)
        if budget > self.env_steps:
            resuming.check_schedule(self.config, asked)
        self._asked = asked
        with claimed(self.run, self.config) as folder:
            if resuming.saved_steps(folder) != self._training.loop.saved_steps:
                raise UserError(
                    f"Another program or Trainer has changed {self.root_dir}. Make a new Trainer "
                    "to resume from it."
                )
            try:
                summary = self._training.learn(budget, finish)
            except Interrupted:
                raise
            except BaseException:
                self.close()  # It may have stopped in the middle of a round.
                raise
        return TrainResult(self.root_dir, summary, self.agent)

    def close(self) -> None:
        """Closes the environments and the logs."""
        self._finalizer()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Training:
    """The loop, with the callbacks and the global random numbers that are the run's own."""

    def __init__(
        self,
        folder: RunFolder,
        run: RunConfig,
        config: AgentConfig,
        networks: "UserNetworks | None",
        callbacks: Iterable[Callback],
        cleanup: contextlib.ExitStack,
        started: tuple[float, float],
    ) -> None:
        from tf_agents_lite.interface.randomness import OwnGenerators
        from tf_agents_lite.loop import TrainingLoop
        from tf_agents_lite.runs.loading import user_networks

        self._callbacks = [callbacks] if callable(callbacks) else list(callbacks)
        if not all(map(callable, self._callbacks)):
            raise UserError("Each of the callbacks must be a function that takes an Event.")
        self._generators = OwnGenerators()
        self._cleanup = cleanup.enter_context(contextlib.ExitStack())

        def build(masked: frozenset[str]) -> None:
            self._cleanup.close()
            clocks = (time.perf_counter(), time.process_time()) if masked else started
            self.loop = TrainingLoop(run, config, folder, models, self._cleanup, clocks, masked)

        self._build = build
        with self._generators:
            models = user_networks(networks or run.networks)
            heeding_masks(build)

    @property
    def agent(self) -> "Agent":
        return self.loop.agent

    def learn(self, budget: int, finish: bool) -> dict[str, Any]:
        """When a mask first appears, the loop saves, and is built anew with room for the mask."""

        def attempt(masked: frozenset[str]) -> dict[str, Any]:
            until = self.loop.env_steps if masked and self.loop.told_to_stop else budget
            if masked:
                self._build(masked | self.agent.spec.masked)
            return self.loop.learn(until, self._tell, finish)

        with self._generators:
            return heeding_masks(attempt)

    def _tell(self, kind: Any, values: dict[str, Any]) -> bool:
        event = Event(kind, self.loop.env_steps, values, self.agent)
        for callback in self._callbacks:
            callback(event)
        return event.stopping


def _prepared(
    folder: RunFolder, run: RunConfig, config: AgentConfig, networks: "UserNetworks | None"
) -> tuple[RunConfig, AgentConfig]:
    if networks and run.networks:
        raise UserError("Give the networks once: as an argument, or by name in the RunConfig.")
    check_sizes(run, config)
    start_tensorflow(run.threads, config.default_threads(), 1 + run.overlap_updates)
    import_modules(run.imports)
    return resuming.settled(folder, run, config, bool(networks))


def _finished(
    folder: RunFolder, run: RunConfig, config: AgentConfig, networks: "UserNetworks | None"
) -> TrainResult | None:
    """The folder's result, if this call would add nothing to it."""
    from tf_agents_lite.interface.randomness import OwnGenerators
    from tf_agents_lite.runs.loading import load_run

    now = identity.of_command(run, config)
    try:
        summary = resuming.finished_summary(folder, run, config, now)
    except UserError:
        if networks or run.networks:  # A changed network is the plainer cause.
            with OwnGenerators():
                load_run(folder.root, False, networks or run.networks, run.imports)
        raise
    if summary is None:
        if run.num_env_steps > resuming.saved_steps(folder):
            resuming.check_schedule(config, run.num_env_steps)
        return None
    renamed = run.name and run.name != identity.stored_flags(folder).get("name")
    exported = folder.root / summary.get("saved_model", "") / "saved_model.pb"
    if renamed or not exported.exists() or resuming.scores_again(folder, config, now):
        return None
    with OwnGenerators():
        loaded = load_run(folder.root, False, networks or run.networks, run.imports)
    resuming.finished_summary(folder, run, config, loaded.networks.identity())
    return TrainResult(folder.root, summary, loaded.agent)
