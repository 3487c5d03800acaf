"""Builds an agent, new or from a run folder."""

import contextlib
import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

import tensorflow as tf

from tf_agents_lite.agents.registry import check_env
from tf_agents_lite.envs.factory import EnvRequest, make_env
from tf_agents_lite.errors import UserError, warn
from tf_agents_lite.interface.agent import Agent
from tf_agents_lite.interface.config import AgentConfig
from tf_agents_lite.interface.randomness import seed_global_generators
from tf_agents_lite.interface.seeds import derive_seed
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.interface.variables import assign_arrays, named_variables
from tf_agents_lite.networks.source import Networks, UserNetworks
from tf_agents_lite.runs.checkpoints import AGENT, Checkpoints, opened, read_state
from tf_agents_lite.runs.fingerprints import agent_class_of
from tf_agents_lite.runs.resuming import check_networks
from tf_agents_lite.runs.run_folder import read_run, read_spec
from tf_agents_lite.settings.folder import RunFolder
from tf_agents_lite.settings.run import RunConfig
from tf_agents_lite.settings.user_code import import_name


def env_request(run: RunConfig, copies: int = 1) -> EnvRequest:
    return EnvRequest(
        run.env_name,
        run.env_kwargs,
        copies,
        run.vectorization,
        channel_size=run.channel_size,
        wrappers=run.wrappers,
        info_keys=run.info_keys,
        imports=run.imports,
        timeout_seconds=run.env_timeout_seconds,
        given=None if isinstance(run.env, str) else run.env,
    )


def training_request(run: RunConfig, config: AgentConfig) -> EnvRequest:
    return dataclasses.replace(env_request(run, config.num_envs), with_state=config.reads_state)


def evaluation_request(run: RunConfig) -> EnvRequest:
    return dataclasses.replace(env_request(run), kwargs=run.env_kwargs | run.eval_env_kwargs)


def user_networks(networks: UserNetworks | str | None) -> UserNetworks:
    """The mapping itself, also where `module:NAME` names it."""
    if not isinstance(networks, str):
        return networks or {}
    found = import_name(networks, f"--networks={networks}")
    if not isinstance(found, Mapping):
        raise UserError(
            f"--networks={networks} is a {type(found).__name__}. It must be a dict from a role to "
            'a Keras model or to a function that builds one, as in {"actor": make_actor}.'
        )
    return found


def build_agent(
    config: AgentConfig,
    spec: EnvSpec,
    seed: int = 0,
    networks: UserNetworks | Networks | None = None,
) -> Agent:
    check_env(config, spec)
    seed_global_generators(derive_seed(seed, "weights"))
    source = networks if isinstance(networks, Networks) else Networks(networks)
    try:
        agent = agent_class_of(config)(config, spec, source)
    except (MemoryError, tf.errors.ResourceExhaustedError):
        raise UserError("The networks do not fit in memory. Lower --hidden_sizes.") from None
    source.check_all_used()
    return agent


def load_run(
    root: Path,
    best: bool = False,
    networks: UserNetworks | str | None = None,
    imports: Sequence[str] = (),
) -> tuple[RunConfig, Agent]:
    folder = RunFolder(root)
    run, config = read_run(folder, imports)
    check_networks(folder, networks := user_networks(networks or run.networks))
    if (spec := read_spec(folder)) is None:
        with contextlib.closing(make_env(env_request(run))) as env:
            spec = env.spec
    agent = build_agent(config, spec, run.seed, networks)
    restore_agent(agent, saved_agent(root, best))
    return run, agent


def saved_agent(root: Path, best: bool = False) -> Path:
    """The folder that holds a run's latest weights, or its best."""
    folder = RunFolder(root)
    folder.read_manifest()
    checkpoint = Checkpoints(folder.best if best else folder.checkpoints, (AGENT,)).latest()
    if checkpoint is None:
        kind = "best policy, which --eval_period_steps picks" if best else "checkpoint yet"
        raise UserError(f"{root} has no {kind}.")
    return checkpoint


def restore_agent(agent: Agent, checkpoint: Path, weights_only: bool = False) -> None:
    version = int(read_state(checkpoint)["format_version"])
    variables = named_variables(agent, weights_only, version)
    with opened(checkpoint / AGENT) as saved:
        assign_arrays(variables, saved)
    if unsaved := sorted(named_variables(agent, weights_only).keys() - variables.keys()):
        warn(
            f"{checkpoint} is in format {version}, which did not store variables such as "
            f"{unsaved[0]}. {len(unsaved)} such variables keep their initial values."
        )
