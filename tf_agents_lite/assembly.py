"""Builds a run's parts, and refuses those that do not fit together before the first step."""

import contextlib
from typing import Any, NamedTuple

from tf_agents_lite.buffers.factory import make_buffer
from tf_agents_lite.envs.base import Environment
from tf_agents_lite.envs.factory import make_env
from tf_agents_lite.errors import UserError, warn
from tf_agents_lite.evaluation.evaluator import Evaluator
from tf_agents_lite.evaluation.sources import require_same_spaces
from tf_agents_lite.interface.agent import Agent
from tf_agents_lite.interface.config import AgentConfig
from tf_agents_lite.interface.policy import Mode
from tf_agents_lite.interface.seeds import derive_seed
from tf_agents_lite.networks.source import Networks, UserNetworks
from tf_agents_lite.runners.collector import blank_steps, make_collector
from tf_agents_lite.runners.factory import fastest_runner, suits_lean_compiler
from tf_agents_lite.runners.host import OverlappingRunner
from tf_agents_lite.runners.learner import Learner
from tf_agents_lite.runners.runner import Runner
from tf_agents_lite.runs import loading
from tf_agents_lite.runs.fingerprints import digest
from tf_agents_lite.runs.limits import check_team
from tf_agents_lite.runtime import use_lean_compiler
from tf_agents_lite.selfplay.tables import TablePrintingLearner
from tf_agents_lite.serving.saved_model import Exporter
from tf_agents_lite.settings.folder import RunFolder
from tf_agents_lite.settings.run import RunConfig


class Parts(NamedTuple):
    agent: Agent
    runner: Runner
    evaluator: Evaluator
    exporter: Exporter
    evaluation_borrows: bool  # It plays in the training environment.
    models_digest: str | None  # Of the user's networks.


def assemble(
    run: RunConfig,
    config: AgentConfig,
    folder: RunFolder,
    networks: UserNetworks,
    cleanup: contextlib.ExitStack,
) -> Parts:
    """`cleanup` gets what needs closing."""

    def closing(resource: Any) -> Any:
        return cleanup.enter_context(contextlib.closing(resource))

    env = make_env(loading.training_request(run, config))
    if not run.env_is_object:  # That one is its caller's to close.
        closing(env)
    _check_environment(env, run)
    check_team(config, env.spec)
    source, compile = Networks(networks), config.compile_mode(run.compile)
    agent = loading.build_agent(config, env.spec, run.seed, source)
    example = blank_steps(agent.policy, env.copies, config.steps_per_collect())
    # Local actors would inherit the choice, and their unrolls are longer.
    if suits_lean_compiler(example) and not run.num_actors:
        use_lean_compiler()
    buffer = make_buffer(config, env.spec, example, derive_seed(run.seed, "feed"), folder.root)
    closing(buffer)
    learner_class = TablePrintingLearner if agent.table_period else Learner
    learner = learner_class(agent, compile, derive_seed(run.seed, "update"))
    # A remote actor sends the steps of several rounds together.
    rounds = config.steps_per_delivery() // config.steps_per_collect() if run.num_actors else 1
    learner.prepare(buffer.example, buffer.most_at_once * rounds)

    runner: Runner
    if run.num_actors:
        from tf_agents_lite.cluster import connected
        from tf_agents_lite.runners.remote.runner import RemoteRunner

        client = cleanup.enter_context(connected(run, run.num_actors))
        runner = RemoteRunner(learner, buffer, client, run, networks, folder.root)
    else:
        actor = agent
        if run.overlap_updates:
            actor = loading.build_agent(config, env.spec, run.seed, source)
        length = config.steps_per_collect()
        collector = make_collector(env, actor.policy, Mode.EXPLORE, length, compile)
        if run.overlap_updates:
            runner = OverlappingRunner(learner, buffer, collector)
        else:
            runner = fastest_runner(learner, buffer, collector, example)
    closing(runner)

    borrows = run.num_eval_envs == 0 or run.env_is_object
    scoring = run.num_eval_envs, run.max_eval_episode_steps, env if borrows else None
    evaluator = closing(Evaluator(loading.evaluation_request(run), compile == "eager", *scoring))
    if run.eval_env_kwargs:
        require_same_spaces(evaluator.env.spec, env.spec, f"{run.env_name} with --eval_env_kwargs")
    return Parts(agent, runner, evaluator, Exporter(agent), borrows, digest(sorted(source.forms)))


def _check_environment(env: Environment, run: RunConfig) -> None:
    if run.stop_at_return is not None and env.spec.seats:
        raise UserError(
            "--stop_at_return does not work in turn-based games, where the players' returns "
            "cancel out in self-play."
        )
    for wrapper in env.wrappers:
        held, name = getattr(wrapper, "__dict__", ()), type(wrapper).__name__
        if "obs_rms" in held and getattr(wrapper, "update_running_mean", True):
            raise UserError(
                f"{name} keeps running statistics, which evaluation, checkpoints and the export "
                "would lack. Remove it, and give --normalize_observations."
            )
        if "return_rms" in held:
            warn(f"{name} scales the returns that training logs, and starts afresh on a resume.")
