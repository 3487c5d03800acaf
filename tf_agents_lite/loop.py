"""Does the periodic work between a runner's rounds: logs, evaluations and checkpoints."""

import contextlib
import dataclasses
import math
import sys
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from tf_agents_lite import files
from tf_agents_lite.assembly import assemble
from tf_agents_lite.errors import Interrupted, MaskAppeared, UserError, warn
from tf_agents_lite.evaluation.baselines import RandomPolicy
from tf_agents_lite.evaluation.evaluator import merit
from tf_agents_lite.evaluation.sources import require_same_spaces
from tf_agents_lite.interface.config import AgentConfig, ReplayConfig, ScheduleConfig
from tf_agents_lite.interface.seeds import derive_seed
from tf_agents_lite.interface.variables import read_arrays
from tf_agents_lite.networks.source import UserNetworks
from tf_agents_lite.runs import loading, run_folder
from tf_agents_lite.runs.checkpoints import AGENT, TRAINING, Checkpoints, opened, read_state
from tf_agents_lite.runs.label import Label
from tf_agents_lite.runs.progress import Progress
from tf_agents_lite.runs.provenance import device, provenance
from tf_agents_lite.runs.resuming import check_networks
from tf_agents_lite.runs.signals import StopRequest
from tf_agents_lite.runs.starting_point import starting_point
from tf_agents_lite.settings.folder import FORMAT_VERSION, RunFolder
from tf_agents_lite.settings.run import RunConfig
from tf_agents_lite.settings.secrets import without_secrets

# Is told of a "log", an "evaluation" or a "checkpoint", and returns whether to stop.
Listener = Callable[[str, dict[str, Any]], bool]


class TrainingLoop:
    def __init__(
        self,
        run: RunConfig,
        config: AgentConfig,
        folder: RunFolder,
        networks: UserNetworks,
        cleanup: contextlib.ExitStack,
        started: tuple[float, float],
        masked: Collection[str] = (),
    ) -> None:
        """Builds everything and restores the last checkpoint. `cleanup` gets what needs closing.

        The `masked` agents take an action mask, though the first reset may not give them one.
        """
        self._run, self._folder = run, folder
        self._checkpoint: Path | None = None  # The latest.
        self._checkpoints = Checkpoints(folder.checkpoints)
        self._best = Checkpoints(folder.best, (AGENT,))
        if files.numbered(folder.checkpoints):
            check_networks(folder, networks)
        reading = loading.known_reading(folder, run).with_masks(masked)
        self._parts = parts = assemble(run, config, folder, networks, reading, cleanup)
        self.agent, self._runner, self.told_to_stop = parts.agent, parts.runner, False
        self._label = Label(folder, run, config, parts.networks.identity(), networks)

        saved = self._restore()
        self.saved_steps = int(saved.get("env_steps", 0))
        self._latest_return = saved.get("eval_return")
        self._logged = True  # --num_episodes is checked at rows of metrics, and at a resume.
        self._best_merit = self._best_so_far() if saved else -math.inf
        if not saved:
            files.remove(folder.best)  # From a start that never reached a checkpoint.
            self._record()
        if run.progress:
            print(f"Training on {device()}.", file=sys.stderr)
        if parts.twin_note:
            print(parts.twin_note, file=sys.stderr)
        self._progress = Progress(run, folder, self.agent.spec.players, saved, started)

    @property
    def env_steps(self) -> int:
        return self._progress.env_steps

    def learn(self, budget: int, listener: Listener, finish: bool) -> dict[str, Any]:
        """Runs until `budget` steps in all, and saves. `finish` exports, and gives the summary."""
        self._run = dataclasses.replace(self._run, num_env_steps=budget)
        self._listener, self.told_to_stop = listener, False
        self._run = self._label.begin(self._run, self.env_steps, trains := self._goes_on())
        if trains:
            self._note_schedule()
            self._record()
        elif self._checkpoint:  # Nothing is trained, so the policy must be the one that was.
            self._parts.networks.check(self._folder, self._checkpoint, with_policy=True)
        with self._progress.running(budget):
            with StopRequest() as stop:
                while not stop.signals and self._goes_on():
                    before = self.env_steps
                    self._run_until(self._next_pause(before), stop)
                    self._periodic_work(before)
                self._save()
            if stop.signals:
                raise Interrupted(
                    f"Stopped by {stop.signals[0]} at step {self.env_steps}, with a checkpoint. "
                    f"The same command with --root_dir={self._folder.root} resumes."
                )
            if self.told_to_stop:
                self._run = dataclasses.replace(self._run, num_env_steps=self.env_steps)
            self._progress.close_bar()
            summary = self._finish() if finish else {}
        if trains or finish:
            self._record()  # After the summary, so that no new scoring flag stands by an old score.
        return summary

    def _goes_on(self) -> bool:
        stopped = self.told_to_stop or self._stopped_by()
        return self.env_steps < self._run.num_env_steps and not stopped

    def _stopped_by(self) -> dict[str, str]:
        """The flags whose early stop is reached."""
        episodes = self._progress.episodes if self._logged else None
        reached = {"num_episodes": episodes, "stop_at_return": self._latest_return}
        return {
            name: str(goal)
            for name, value in reached.items()
            if value is not None
            and (goal := getattr(self._run, name)) is not None
            and value >= goal
        }

    def _next_pause(self, env_steps: int) -> int:
        """The next step at which a row of metrics, an evaluation or a checkpoint is due."""
        run = self._run
        periods = run.log_period_steps, run.eval_period_steps, run.checkpoint_period_steps
        return min(run.num_env_steps, *((env_steps // x + 1) * x for x in periods if x))

    def _run_until(self, env_steps: int, stop: StopRequest) -> None:
        with self._saving_on_error(lambda: self._runner.acting_failed):
            while self._runner.env_steps < env_steps and not stop.signals:
                finished = self._runner.advance(env_steps)
                self._progress.advance(self._runner.env_steps, finished)
        self._runner.settle()

    @contextlib.contextmanager
    def _saving_on_error(self, is_sound: Callable[[], bool]) -> Iterator[None]:
        """The user's own error is the one to show, even if the checkpoint fails too."""
        try:
            yield
        except Exception as failure:
            if is_sound() and self.env_steps > self.saved_steps:
                try:
                    self._runner.settle()
                    self._listener = lambda *_: False
                    self._save()
                    if not isinstance(failure, MaskAppeared):
                        warn(f"The run failed. It has a checkpoint of step {self.env_steps}.")
                except UserError as error:
                    if isinstance(failure, MaskAppeared):  # The run would go on from an older one.
                        raise
                    warn(f"The run failed, and so did its checkpoint. {error}")
            raise

    def _periodic_work(self, before: int) -> None:
        run, now = self._run, self.env_steps

        def due(period: int) -> bool:
            return period > 0 and now // period > before // period

        self._logged = due(run.log_period_steps) or now >= run.num_env_steps
        with self._saving_on_error(lambda: True):
            if self._logged:
                self._log()
            if due(run.eval_period_steps):
                self._evaluate()
        if due(run.checkpoint_period_steps):
            self._save()

    def _log(self) -> None:
        profile = self._progress.profile(self._runner.seconds()) if self._run.profile else {}
        metrics = self._runner.metrics() | profile
        self._tell("log", self._progress.log_training(int(self.agent.train_steps), metrics))

    def _evaluate(self) -> None:
        agent, episodes = self.agent, self._run.eval_episodes
        with self._evaluating():
            score = self._parts.evaluator.score(
                agent.policy, self._seed("evaluation"), episodes, agent
            )
        self._progress.log_evaluation(score)
        self._latest_return = score["return_mean"]
        if merit(score, agent.spec) > self._best_merit:
            self._best_merit = merit(score, agent.spec)
            state = {"env_steps": self.env_steps, "merit": self._best_merit}
            self._best.save(state, self._weights(), keep=1)
        self._tell("evaluation", score)

    def _evaluating(self) -> contextlib.AbstractContextManager[None]:
        borrows = self._parts.evaluation_borrows
        return self._runner.lending_environment() if borrows else contextlib.nullcontext()

    def _tell(self, kind: str, values: dict[str, Any]) -> None:
        self.told_to_stop |= self._listener(kind, values)

    def _save(self) -> None:
        if self.env_steps == self.saved_steps:
            return
        state = self._progress.state() | self._progress.profile(self._runner.seconds())
        state |= {} if self._latest_return is None else {"eval_return": self._latest_return}
        archives = self._weights() | {TRAINING: self._runner.arrays()}
        path = self._checkpoints.save(state, archives, self._run.value_of("keep_checkpoints"))
        self.saved_steps, self._checkpoint = self.env_steps, path
        self._tell("checkpoint", {"path": path})

    def _weights(self) -> dict[str, dict[str, Any]]:
        return {AGENT: read_arrays(self.agent)} | self._parts.networks.archives()

    def _restore(self) -> dict[str, float]:
        checkpoint = self._checkpoint = self._checkpoints.latest(set_damaged_aside=True)
        if checkpoint is None:
            if self._run.init_from:
                source = starting_point(self._run.init_from).checkpoint
                loading.restore_agent(self.agent, source, weights_only=True)
            self._runner.start(self._seed("collect"))
            return {}
        if trained := run_folder.read_spec(self._folder):
            require_same_spaces(self.agent.spec, trained, self._run.env_name)
        loading.restore_agent(self.agent, checkpoint)
        self._parts.networks.check(self._folder, checkpoint, with_policy=False)
        state = read_state(checkpoint)
        with opened(checkpoint / TRAINING) as saved:
            self._runner.start(self._seed("collect"), int(state["env_steps"]), saved)
        return state

    def _record(self) -> None:
        self._label.write(self._run, self.agent.spec)

    def _note_schedule(self) -> None:
        config = self.agent.config
        ends = config.schedule_ends() if isinstance(config, ScheduleConfig) else {}
        if ends and self.env_steps and self._run.num_env_steps > config.schedule_steps:
            listed = " ".join(f"--{name}={value:g}" for name, value in ends.items())
            warn(f"After --schedule_steps={config.schedule_steps}, the run trains with {listed}.")

    def _check_trained(self) -> None:
        if not int(self.agent.train_steps):
            config = self.agent.config
            replays = isinstance(config, ReplayConfig)
            other = f", or lower --warmup_steps={config.warmup_steps}" if replays else ""
            warn(
                f"The run ended at step {self.env_steps}, before its first gradient step, so the "
                f"policy has its initial weights. Raise --num_env_steps{other}."
            )

    def _best_so_far(self) -> float:
        with contextlib.suppress(UserError):  # A damaged one gives way to the next.
            if best := self._best.latest():
                return read_state(best)["merit"]
        return -math.inf

    def _finish(self) -> dict[str, Any]:
        run, agent, evaluator = self._run, self.agent, self._parts.evaluator
        self._check_trained()
        exporter, kept = self._parts.exporter, self._current_export()
        if kept and exporter.has_signatures_of(kept):
            exported = kept
        else:
            exported = exporter.write(run, self._folder.saved_model)
        seed = self._seed("final")
        with self._evaluating():
            score = evaluator.full_score(agent.policy, seed, run.final_eval_episodes, agent)
            baseline = evaluator.score(RandomPolicy(agent.spec), seed, score["episodes"])
        summary = {
            "format_version": FORMAT_VERSION,
            "algorithm": agent.config.algorithm,
            "env": without_secrets(run.env_name),
            "seed": run.seed,
            **self._progress.state(),
            **({"stopped_by": stops} if (stops := self._stopped_by()) else {}),
            "train_steps": int(agent.train_steps),
            **self._progress.speed(self._runner.seconds()),
            "eval": score,
            "random": baseline,
            "saved_model": exported.relative_to(self._folder.root).as_posix(),
            **provenance(),
        }
        if kept:
            exporter.restate_evaluation(run, self._folder.saved_model)
        files.write_json(self._folder.summary, summary)
        return summary

    def _current_export(self) -> Path | None:
        """That of these very weights, where a finished run is only scored again."""
        with contextlib.suppress(UserError, KeyError, TypeError):
            summary = files.read_json(self._folder.summary)
            path = self._folder.root / summary["saved_model"]
            if summary["env_steps"] == self.env_steps and path.is_dir():
                return path
        return None

    def _seed(self, purpose: str) -> int:
        return derive_seed(self._run.seed, purpose)
