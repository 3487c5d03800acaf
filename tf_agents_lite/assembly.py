"""Builds a run's parts, and refuses those that do not fit together before the first step."""

import contextlib
from typing import Any, NamedTuple

from tf_agents_lite.buffers.buffer import Buffer
from tf_agents_lite.buffers.factory import make_buffer
from tf_agents_lite.envs.base import Environment
from tf_agents_lite.envs.factory import make_env
from tf_agents_lite.errors import UserError
from tf_agents_lite.evaluation.evaluator import Evaluator
from tf_agents_lite.evaluation.sources import require_same_spaces
from tf_agents_lite.interface.agent import Agent
from tf_agents_lite.interface.config import AgentConfig
from tf_agents_lite.interface.episodes import together
from tf_agents_lite.interface.policy import Mode
from tf_agents_lite.interface.seeds import derive_seed
from tf_agents_lite.interface.specs import SOLE_AGENT, Reading
from tf_agents_lite.networks.source import Networks, UserNetworks
from tf_agents_lite.runners.collector import blank_steps, make_collector
from tf_agents_lite.runners.factory import fastest_runner
from tf_agents_lite.runners.host import OverlappingRunner
from tf_agents_lite.runners.learner import Learner
from tf_agents_lite.runners.runner import Runner
from tf_agents_lite.runs import loading
from tf_agents_lite.runs.limits import check_team
from tf_agents_lite.runs.own_networks import OwnNetworks
from tf_agents_lite.selfplay.tables import TablePrintingLearner
from tf_agents_lite.serving.saved_model import Exporter
from tf_agents_lite.settings.folder import RunFolder
from tf_agents_lite.settings.run import RunConfig

_MOMENTS = {"mean", "var", "count"}  # The attributes of a RunningMeanStd, which many people copy.


class Parts(NamedTuple):
    agent: Agent
    runner: Runner
    evaluator: Evaluator
    exporter: Exporter
    evaluation_borrows: bool  # It plays in the training environment.
    networks: OwnNetworks
    twin_note: str


def assemble(
    run: RunConfig,
    config: AgentConfig,
    folder: RunFolder,
    networks: UserNetworks,
    reading: Reading,
    cleanup: contextlib.ExitStack,
) -> Parts:
    """`cleanup` gets what needs closing."""

    def closing(resource: Any) -> Any:
        return cleanup.enter_context(contextlib.closing(resource))

    def build_agent(source: Networks) -> Agent:
        return loading.build_agent(config, env.spec, run.seed, source, bool(run.init_from))

    env = make_env(loading.training_request(run, config, reading))
    if not run.env_is_object:  # That one is its caller's to close.
        closing(env)
    _check_environment(env, run)
    check_team(config, env.spec)
    agent = build_agent(source := Networks(networks))
    own, exporter = OwnNetworks(agent, source), Exporter(agent)
    if own:
        exporter.rehearse(run)
    example = blank_steps(agent.policy, env.copies, config.steps_per_collect())
    buffer = make_buffer(config, env.spec, example, derive_seed(run.seed, "feed"), folder.root)
    learner = _learner(agent, run, closing(buffer), source if own else None)
    runner: Runner
    if run.num_actors:
        from tf_agents_lite.cluster import connected
        from tf_agents_lite.runners.remote.runner import RemoteRunner

        client = cleanup.enter_context(connected(run, run.num_actors))
        runner = RemoteRunner(learner, buffer, client, run, networks, folder.root)
    else:
        actor = build_agent(source.again()) if run.overlap_updates else agent
        acting = config.steps_per_collect(), learner.mode, config.discount
        collector = make_collector(env, actor.policy, Mode.EXPLORE, *acting)
        if run.overlap_updates:
            runner = OverlappingRunner(learner, buffer, collector)
        else:
            runner = fastest_runner(learner, buffer, collector, example, run.log_period_steps)
    closing(runner)
    together(dict.fromkeys(run.info_keys), dict.fromkeys(learner.metric_names) | runner.metrics())
    borrows = run.num_eval_envs == 0 or run.env_is_object
    scoring = run.num_eval_envs, run.max_eval_episode_steps, env if borrows else None
    request = loading.evaluation_request(run, env.spec.reading)
    evaluator = closing(Evaluator(request, learner.mode == "eager", *scoring))
    if run.eval_env_kwargs:
        require_same_spaces(evaluator.env.spec, env.spec, f"{run.env_name} with --eval_env_kwargs")
    return Parts(agent, runner, evaluator, exporter, borrows, own, env.twin_note)


def _learner(agent: Agent, run: RunConfig, buffer: Buffer, users: Networks | None) -> Learner:
    """Prepared, and in graph mode by default if XLA cannot compile the user's code."""
    config, mode = agent.config, agent.config.compile_mode(run.compile, len(agent.spec.agents))
    learner_class = TablePrintingLearner if agent.table_period else Learner
    # A remote actor sends the steps of several rounds together.
    rounds = config.steps_per_delivery() // config.steps_per_collect() if run.num_actors else 1

    def prepared(mode: str) -> Learner:
        learner = learner_class(agent, mode, derive_seed(run.seed, "update"))
        learner.prepare(buffer.example, buffer.most_at_once * rounds)
        return learner

    if mode != "xla" or users is None:
        return prepared(mode)
    obstacle = users.layer_without_jit()
    if not obstacle:
        learner = prepared(mode)
        if not (obstacle := learner.xla_obstacle(buffer.example)):
            return learner
    if run.compile:
        raise UserError(f"--compile=xla cannot compile {obstacle}. Give --compile=graph.")
    return prepared("graph")


def _check_environment(env: Environment, run: RunConfig) -> None:
    if run.stop_at_return is not None and env.spec.seats[1:] and not env.spec.general_sum:
        raise UserError(
            "--stop_at_return does not work in turn-based games, where the players' returns "
            "cancel out in self-play."
        )
    for wrapper in env.wrappers:
        held, name = getattr(wrapper, "__dict__", {}), type(wrapper).__name__
        running = {k for k, x in held.items() if set(getattr(x, "__dict__", ())) >= _MOMENTS}
        running = set() if env.spec.early else running - {"return_rms"}
        if (running or "obs_rms" in held) and getattr(wrapper, "update_running_mean", True):
            raise UserError(
                f"{name} keeps running statistics, which evaluation, checkpoints and the export "
                "would lack. Remove it, and give --normalize_observations."
            )
        if "return_rms" in held and env.spec.players != (SOLE_AGENT,) and not env.spec.early:
            raise UserError(
                f"{name} scales a team's rewards by running statistics, so no score would be of "
                "the raw rewards. Remove it. PPO and MAPPO have --normalize_rewards."
            )
