"""Builds a run's parts, and does the periodic work between its runner's rounds."""

import contextlib
import math
import sys
from pathlib import Path
from typing import Any

from tf_agents_lite import files
from tf_agents_lite.buffers.factory import make_buffer
from tf_agents_lite.envs.factory import make_env
from tf_agents_lite.errors import ActorsFailed, Interrupted, UserError
from tf_agents_lite.evaluation.baselines import RandomPolicy
from tf_agents_lite.evaluation.evaluator import Evaluator, merit
from tf_agents_lite.interface.config import AgentConfig
from tf_agents_lite.interface.policy import Mode
from tf_agents_lite.interface.seeds import derive_seed
from tf_agents_lite.interface.variables import read_arrays
from tf_agents_lite.networks.source import Networks, UserNetworks
from tf_agents_lite.runners.collector import blank_steps, make_collector
from tf_agents_lite.runners.factory import fastest_runner, suits_lean_compiler
from tf_agents_lite.runners.host import OverlappingRunner
from tf_agents_lite.runners.learner import Learner
from tf_agents_lite.runners.runner import Runner
from tf_agents_lite.runs import loading, run_folder
from tf_agents_lite.runs.checkpoints import AGENT, TRAINING, Checkpoints, opened, read_state
from tf_agents_lite.runs.progress import Progress
from tf_agents_lite.runs.provenance import device, provenance
from tf_agents_lite.runs.signals import StopRequest
from tf_agents_lite.runtime import use_lean_compiler
from tf_agents_lite.selfplay.tables import TablePrintingLearner
from tf_agents_lite.serving.saved_model import export_next_version
from tf_agents_lite.settings.folder import FORMAT_VERSION, RunFolder
from tf_agents_lite.settings.run import RunConfig


class Trainer:
    def __init__(
        self,
        run: RunConfig,
        config: AgentConfig,
        folder: RunFolder,
        networks: UserNetworks,
        cleanup: contextlib.ExitStack,
        started: tuple[float, float],
    ) -> None:
        """Builds everything and restores the last checkpoint. `cleanup` gets what needs closing."""
        self._run, self._folder = run, folder

        def closing(resource: Any) -> Any:
            return cleanup.enter_context(contextlib.closing(resource))

        request = loading.env_request(run, config.num_envs)
        env = closing(make_env(request))
        source, compile = Networks(networks), config.compile_mode(run.compile)
        self.agent = loading.build_agent(config, env.spec, run.seed, source)
        example = blank_steps(self.agent.policy, env.copies, config.steps_per_collect())
        # Local actors would inherit the choice, and their unrolls are longer.
        if suits_lean_compiler(example) and not run.num_actors:
            use_lean_compiler()
        buffer = closing(make_buffer(config, env.spec, example, self._seed("feed"), folder.root))
        learner_class = TablePrintingLearner if self.agent.table_period else Learner
        learner = learner_class(self.agent, compile, self._seed("update"))
        # A remote actor sends the steps of several rounds together.
        rounds = config.steps_per_delivery() // config.steps_per_collect() if run.num_actors else 1
        learner.prepare(buffer.example, buffer.most_at_once * rounds)

        self._runner: Runner
        if run.num_actors:
            from tf_agents_lite.cluster import connected
            from tf_agents_lite.runners.remote.runner import RemoteRunner

            client = cleanup.enter_context(connected(run, run.num_actors))
            self._runner = RemoteRunner(learner, buffer, client, run, networks, folder.root)
        else:
            actor = self.agent
            if run.overlap_updates:
                actor = loading.build_agent(config, env.spec, run.seed, source)
            collector = make_collector(
                env, actor.policy, Mode.EXPLORE, config.steps_per_collect(), compile
            )
            if run.overlap_updates:
                self._runner = OverlappingRunner(learner, buffer, collector)
            else:
                self._runner = fastest_runner(learner, buffer, collector, example)
        closing(self._runner)
        self._evaluator = closing(Evaluator(request, eager=compile == "eager"))
        self._checkpoints = Checkpoints(folder.checkpoints)
        self._best = Checkpoints(folder.best, (AGENT,))

        saved = self._restore()
        self._saved_steps = saved.get("env_steps", 0)
        self._best_merit = self._best_so_far() if saved else -math.inf
        run_folder.record(folder, run, config, networks)
        if run.progress:
            print(f"Training on {device()}.", file=sys.stderr)
        self._progress = closing(Progress(run, folder, env.spec.players, saved, started))

    def train(self) -> dict[str, Any]:
        """Runs to the budget, exports, evaluates, and returns the summary."""
        with StopRequest() as stop:
            try:
                while not stop.signals and self._progress.env_steps < self._run.num_env_steps:
                    before = self._progress.env_steps
                    self._run_until(self._next_pause(before), stop)
                    self._periodic_work(before)
            except ActorsFailed:
                self._save()
                raise
            self._save()
        if stop.signals:
            raise Interrupted(
                f"Stopped by {stop.signals[0]} at step {self._progress.env_steps}, with a "
                f"checkpoint. The same command with --root_dir={self._folder.root} resumes."
            )
        self._progress.close()
        return self._finish()

    def _next_pause(self, env_steps: int) -> int:
        """The next step at which a row of metrics, an evaluation or a checkpoint is due."""
        run = self._run
        periods = run.log_period_steps, run.eval_period_steps, run.checkpoint_period_steps
        return min(run.num_env_steps, *((env_steps // x + 1) * x for x in periods if x))

    def _run_until(self, env_steps: int, stop: StopRequest) -> None:
        while self._runner.env_steps < env_steps and not stop.signals:
            finished = self._runner.advance(env_steps)
            self._progress.advance(self._runner.env_steps, finished)
        self._runner.settle()

    def _periodic_work(self, before: int) -> None:
        run, now = self._run, self._progress.env_steps

        def due(period: int) -> bool:
            return period > 0 and now // period > before // period

        if due(run.log_period_steps) or now >= run.num_env_steps:
            profile = self._progress.profile(self._runner.seconds()) if run.profile else {}
            metrics = self._runner.metrics() | profile
            self._progress.log_training(int(self.agent.train_steps), metrics)
        if due(run.eval_period_steps):
            self._evaluate()
        if due(run.checkpoint_period_steps):
            self._save()

    def _evaluate(self) -> None:
        seed, env_steps = self._seed("evaluation"), self._progress.env_steps
        summary = self._evaluator.score(
            self.agent.policy, seed, self._run.eval_episodes, self.agent
        )
        self._progress.log_evaluation(summary)
        if merit(summary) > self._best_merit:
            self._best_merit = merit(summary)
            state = {"env_steps": env_steps, "merit": self._best_merit}
            self._best.save(state, {AGENT: read_arrays(self.agent)}, keep=1)

    def _save(self) -> None:
        if self._progress.env_steps == self._saved_steps:
            return
        self._checkpoints.save(
            self._progress.state() | self._progress.profile(self._runner.seconds()),
            {AGENT: read_arrays(self.agent), TRAINING: self._runner.arrays()},
            self._run.keep_checkpoints,
        )
        self._saved_steps = self._progress.env_steps

    def _restore(self) -> dict[str, float]:
        checkpoint = self._checkpoints.latest(set_damaged_aside=True)
        if checkpoint is None:
            if self._run.init_from:
                source = loading.saved_agent(Path(self._run.init_from))
                loading.restore_agent(self.agent, source, weights_only=True)
            self._runner.start(self._seed("collect"))
            return {}
        loading.restore_agent(self.agent, checkpoint)
        state = read_state(checkpoint)
        with opened(checkpoint / TRAINING) as saved:
            self._runner.start(self._seed("collect"), int(state["env_steps"]), saved)
        return state

    def _best_so_far(self) -> float:
        with contextlib.suppress(UserError):  # A damaged one gives way to the next.
            if best := self._best.latest():
                return read_state(best)["merit"]
        return -math.inf

    def _finish(self) -> dict[str, Any]:
        run, agent = self._run, self.agent
        exported = export_next_version(agent, run, self._folder.saved_model)
        seed = self._seed("final")
        score = self._evaluator.full_score(agent.policy, seed, run.final_eval_episodes, agent)
        baseline = self._evaluator.score(RandomPolicy(agent.spec), seed, score["episodes"])
        summary = {
            "format_version": FORMAT_VERSION,
            "algorithm": agent.config.algorithm,
            "env": run.env,
            "seed": run.seed,
            **self._progress.state(),
            "train_steps": int(agent.train_steps),
            **self._progress.speed(self._runner.seconds()),
            "eval": score,
            "random": baseline,
            "saved_model": exported.relative_to(self._folder.root).as_posix(),
            **provenance(),
        }
        files.write_json(self._folder.summary, summary)
        return summary

    def _seed(self, purpose: str) -> int:
        return derive_seed(self._run.seed, purpose)
