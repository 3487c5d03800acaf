"""Loads a policy from a run folder or from a SavedModel, alone or side by side with others."""

import contextlib
import dataclasses
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tf_agents_lite.envs.factory import EnvRequest, make_env
from tf_agents_lite.errors import MaskAppeared, UserError
from tf_agents_lite.evaluation.cross_play import MixedPolicy
from tf_agents_lite.interface.agent import Agent
from tf_agents_lite.interface.policy import Policy
from tf_agents_lite.interface.specs import EnvSpec, Reading
from tf_agents_lite.interface.stored_spec import spec_from_json
from tf_agents_lite.networks.source import UserNetworks
from tf_agents_lite.runs.loading import evaluation_request, load_run
from tf_agents_lite.serving.exported_policy import ExportedPolicy, find_export, read_description
from tf_agents_lite.settings.secrets import HIDDEN
from tf_agents_lite.settings.user_code import name_of

_OF_THE_REQUEST = ("vectorization", "channel_size", "wrappers", "info_keys")


class Source(NamedTuple):
    policy: Policy
    request: EnvRequest  # The environment to play in.
    seed: int
    agent: Agent | None
    copies: int | None = None
    longest: int | None = None


def load_source(
    path: Path,
    best: bool = False,
    networks: UserNetworks | str | None = None,
    imports: Sequence[str] = (),
    elsewhere: Callable[[EnvRequest], EnvRequest] = lambda request: request,
    masked: Collection[str] = (),
) -> Source:
    """`elsewhere` may change the environment from that of the run's own evaluation.

    A run's `masked` agents take an action mask. An export takes only those that it was made with.
    """
    export = find_export(path)
    if export is None:
        run, agent, _ = load_run(path, best, networks, imports, masked)
        copies = agent.config.num_envs if run.num_eval_envs == 0 else run.num_eval_envs
        request = elsewhere(evaluation_request(run, agent.spec.reading))
        return Source(agent.policy, request, run.seed, agent, copies, run.max_eval_episode_steps)
    for flag, given in (("best", best), ("networks", networks)):
        if given:
            raise UserError(f"--{flag} needs a run folder, and {path} is a SavedModel.")
    about = read_description(export)
    how = {name: about[name] for name in _OF_THE_REQUEST if name in about}
    kwargs = about["env_kwargs"] | about.get("eval_env_kwargs", {})
    imports = imports or about.get("imports", ())
    request = elsewhere(EnvRequest(about["env"], kwargs, imports=imports, **how))
    if "spaces" in about:
        spec = spec_from_json(about["spaces"])
    else:  # Format 1.
        early = Reading(early=True)
        with contextlib.closing(make_env(dataclasses.replace(request, reading=early))) as env:
            spec = env.spec
    request = dataclasses.replace(request, reading=spec.reading)
    policy = ExportedPolicy(export, spec)
    scoring = about.get("num_eval_envs"), about.get("max_eval_episode_steps")
    return Source(policy, request, about["seed"], None, *scoring)


def with_sides(source: Source, sides: Mapping[str, Path], best: bool) -> Source:
    """The same team, with each named side or agent taken from another run or export."""
    spec = source.policy.spec
    if spec.seats:
        raise UserError(
            "--sides needs agents that act simultaneously, and these players take turns."
        )
    policies = dict.fromkeys(spec.names, source.policy)
    for side, path in sides.items():
        guest = load_source(path, best, masked=spec.masked).policy
        if unheeded := guest.spec.masked & set(spec.names) - spec.masked:
            raise MaskAppeared(*sorted(unheeded))
        for name in spec.select((side,), "sides"):
            if name not in guest.spec.names or not guest.spec[name].same_spaces(spec[name]):
                raise UserError(f"{path} has no agent {name!r} with the spaces of this run.")
            policies[name] = guest
    return source._replace(policy=MixedPolicy(spec, policies), agent=None)


def changed(request: EnvRequest, env: Any, **given: Any) -> EnvRequest:
    """Another named environment starts without the arguments of the first."""
    if env is not None:
        name, made = (env, None) if isinstance(env, str) else (name_of(env), env)
        bare: dict[str, Any] = {} if made is not None else {"kwargs": {}}
        request = dataclasses.replace(request, name=name, given=made, **bare)
    request = dataclasses.replace(request, **{k: v for k, v in given.items() if v is not None})
    if HIDDEN in json.dumps([dict(request.kwargs), request.wrappers]):
        raise UserError(
            "A secret in the environment's settings was not stored with this policy. Give "
            "--env_kwargs or --wrappers again, in full."
        )
    return request


def require_same_spaces(spec: EnvSpec, trained: EnvSpec, name: str) -> None:
    """Masks aside, on which no weight depends."""
    seen, known = ([(x.name, x.features, x.action) for x in each] for each in (spec, trained))
    if seen != known:
        raise UserError(f"--env={name} has other agents or spaces than the policy.")
