"""Builds an agent, new or from a run folder."""

import contextlib
import dataclasses
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import tensorflow as tf

from tf_agents_lite import files
from tf_agents_lite.agents.registry import check_env
from tf_agents_lite.envs.factory import EnvRequest, make_env
from tf_agents_lite.errors import UserError, warn
from tf_agents_lite.interface.agent import Agent
from tf_agents_lite.interface.config import AgentConfig
from tf_agents_lite.interface.randomness import seed_global_generators
from tf_agents_lite.interface.seeds import derive_seed
from tf_agents_lite.interface.specs import EnvSpec, Reading
from tf_agents_lite.interface.variables import assign_arrays, named_variables
from tf_agents_lite.networks.source import Networks, UserNetworks
from tf_agents_lite.networks.user_models import take_up_weights
from tf_agents_lite.runs.checkpoints import AGENT, opened, read_state
from tf_agents_lite.runs.fingerprints import agent_class_of
from tf_agents_lite.runs.own_networks import OwnNetworks
from tf_agents_lite.runs.resuming import check_networks
from tf_agents_lite.runs.run_folder import read_run, read_spec
from tf_agents_lite.runs.starting_point import saved_agent, starting_point
from tf_agents_lite.settings.folder import RunFolder
from tf_agents_lite.settings.run import RunConfig
from tf_agents_lite.settings.user_code import import_name

_NEW = Reading()


class Loaded(NamedTuple):
    run: RunConfig
    agent: Agent
    networks: OwnNetworks


def env_request(run: RunConfig, reading: Reading = _NEW) -> EnvRequest:
    return EnvRequest(
        run.env_name,
        run.env_kwargs,
        vectorization=run.python_vectorization,
        channel_size=run.channel_size,
        wrappers=run.wrappers,
        info_keys=run.info_keys,
        imports=run.imports,
        timeout_seconds=run.env_timeout_seconds,
        reading=reading,
        given=None if isinstance(run.env, str) else run.env,
    )


def training_request(run: RunConfig, config: AgentConfig, reading: Reading = _NEW) -> EnvRequest:
    return dataclasses.replace(
        env_request(run, reading),
        copies=config.num_envs,
        with_state=config.reads_state,
        # Evaluation never plays in a twin, so it cannot borrow one.
        prefers_twin=run.vectorization == "auto" and run.num_eval_envs != 0,
    )


def evaluation_request(run: RunConfig, reading: Reading) -> EnvRequest:
    kwargs = run.env_kwargs | run.eval_env_kwargs
    return dataclasses.replace(env_request(run, reading), kwargs=kwargs)


def known_reading(folder: RunFolder, run: RunConfig) -> Reading:
    """That of the weights which the run goes on from."""
    if not files.numbered(folder.checkpoints):
        if not run.init_from:
            return _NEW
        source = read_spec(starting_point(run.init_from).folder)
        return Reading(early=source is None or source.early)
    spec = read_spec(folder)
    return spec.reading if spec else Reading(early=True)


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
    pretrained: bool = False,
) -> Agent:
    check_env(config, spec)
    seed_global_generators(derive_seed(seed, "weights"))
    source = networks if isinstance(networks, Networks) else Networks(networks)
    try:
        agent = agent_class_of(config)(config, spec, source)
    except (MemoryError, tf.errors.ResourceExhaustedError):
        raise UserError("The networks do not fit in memory. Lower --hidden_sizes.") from None
    source.check_all_used()
    agent.policy.pretrained = pretrained
    return agent


def load_run(
    root: Path,
    best: bool = False,
    networks: UserNetworks | str | None = None,
    imports: Sequence[str] = (),
    masked: Collection[str] = (),
) -> Loaded:
    """The `masked` agents take an action mask, whether or not they had one in training."""
    folder = RunFolder(root)
    run, config = read_run(folder, imports)
    check_networks(folder, networks := user_networks(networks or run.networks))
    if (spec := read_spec(folder)) is None:
        with contextlib.closing(make_env(env_request(run, Reading(early=True)))) as env:
            spec = env.spec
    source, checkpoint = Networks(networks), saved_agent(root, best)
    agent = build_agent(config, spec.reading.with_masks(masked).of(spec), run.seed, source)
    restore_agent(agent, checkpoint)
    (own := OwnNetworks(agent, source)).check(folder, checkpoint, with_policy=True)
    return Loaded(run, agent, own)


def restore_agent(agent: Agent, checkpoint: Path, weights_only: bool = False) -> None:
    """`weights_only` is for a new run, whose counters and optimizers start afresh."""
    version = int(read_state(checkpoint)["format_version"])
    variables, every = named_variables(agent, weights_only, version), named_variables(agent)
    given = {id(weight.value) for weight in agent.given_weights() if weights_only}
    with opened(checkpoint / AGENT) as saved:
        unused = [x for x in saved if x not in every and "optimizer" not in x]
        if unused and weights_only:
            hint = " It was trained with a --normalize flag." * ("moments" in unused[0])
            raise UserError(f"this run has no use for its {unused[0]}.{hint}")
        assign_arrays({k: x for k, x in variables.items() if id(x) not in given}, saved)
    take_up_weights(agent)
    if unsaved := sorted(named_variables(agent, weights_only).keys() - variables.keys()):
        warn(
            f"{checkpoint} is in format {version}, which did not store variables such as "
            f"{unsaved[0]}. {len(unsaved)} such variables keep their initial values."
        )
