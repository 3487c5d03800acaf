"""Makes the environment that `--env` names."""

import dataclasses
import importlib
import sys
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium

from tf_agents_lite.envs import builtin
from tf_agents_lite.envs.base import Environment
from tf_agents_lite.envs.channel import with_channel
from tf_agents_lite.envs.makers import (
    EnvRequest,
    check_arguments,
    families,
    layers_of,
    make_copy,
    pettingzoo_form,
)
from tf_agents_lite.envs.teams import adapt_team
from tf_agents_lite.envs.tuple_team import is_team
from tf_agents_lite.envs.twins import difference, twin_of
from tf_agents_lite.envs.vectors import adopt, vectorize
from tf_agents_lite.envs.world import World
from tf_agents_lite.envs.world_adapter import WorldAdapter, adapted_world
from tf_agents_lite.errors import UserError, warn
from tf_agents_lite.interface.specs import Reading
from tf_agents_lite.settings.presets import nearest
from tf_agents_lite.settings.secrets import with_variables

_FAMILY_ALIASES = {"ALE": "atari"}


def make_env(request: EnvRequest) -> Environment:
    kwargs = with_variables(dict(request.kwargs), "env_kwargs")
    wrappers = with_variables(list(request.wrappers), "wrappers")
    env = _make_plain(dataclasses.replace(request, kwargs=kwargs, wrappers=wrappers))
    if request.info_keys:
        env.measure_info(request.info_keys)
    symbols = env.channel_size if request.channel_size is None else request.channel_size
    env = with_channel(env, symbols) if symbols else env
    if request.reading.early:
        env.spec = Reading(early=True).of(env.spec)
    return env


def make_builtin(
    members: Mapping[str, Callable[..., Environment]], name: str, request: EnvRequest
) -> Environment:
    """Builds one member of a family from its keyword arguments."""
    if name not in members:
        hint = nearest(name, members) or f" There are {', '.join(members)}."
        raise UserError(f"Unknown --env={request.name}.{hint}")
    check_arguments(members[name], request.kwargs, f"--env_kwargs does not fit {request.name}")
    world = members[name](**request.kwargs)
    world.copies = request.copies
    return world


def _make_plain(request: EnvRequest) -> Environment:
    family, slash, member = request.name.partition("/")
    is_ours = family in _FAMILY_ALIASES or (
        family in families() and not pettingzoo_form(request.name)
    )
    family = _FAMILY_ALIASES.get(family, family)
    if slash and is_ours:
        if request.wrappers:
            raise UserError(
                f"--wrappers is for Gymnasium and PettingZoo, and {request.name} is built in."
            )
        if request.vectorization != "sync":
            warn(f"{request.name} is built in, so --vectorization changes nothing.")
        module = importlib.import_module(f"{builtin.__name__}.{family}")
        if hasattr(module, "WORLDS"):
            return make_builtin(module.WORLDS, member, request)
        return module.make(member, request)

    first = make_copy(request)
    if isinstance(first, World):
        return adapted_world(first, request)
    if isinstance(first, Environment):
        first.copies = request.copies
        return first
    note = ""
    if request.prefers_twin and (twin := twin_of(first)):
        if not (lacking := difference(first, request)):
            first.close()
            return _as_twin(twin, request)
        note = f"{request.name} runs in Python, since its faster compiled twin lacks {lacking}."
    env = _adapted(first, request)
    env.twin_note = note
    env.frames_per_second = (
        getattr(first, "metadata", {}).get("render_fps") or env.frames_per_second
    )
    env.wrappers = env.wrappers or list(layers_of(first))
    return env


def _as_twin(twin: World, request: EnvRequest) -> Environment:
    env = WorldAdapter(twin, request.reading, with_state=False)
    env.copies = request.copies
    env.twin_note = (
        f"Training plays in a compiled twin of {request.name}, and evaluation in Gymnasium's own. "
        "--vectorization=sync trains in Gymnasium's too."
    )
    return env


def _adapted(first: Any, request: EnvRequest) -> Environment:
    if isinstance(first, gymnasium.vector.VectorEnv):
        return adopt(first, request)
    if request.is_object and (request.copies > 1 or request.vectorization != "sync"):
        raise UserError(
            "env is one environment object, so it needs num_envs=1 and no vectorization. For "
            "parallel environments, pass a function that makes one."
        )
    if isinstance(first, gymnasium.Env) and not is_team(first):
        return vectorize(first, request)
    pettingzoo: Any = sys.modules.get("pettingzoo")
    kinds = (pettingzoo.ParallelEnv, pettingzoo.AECEnv) if pettingzoo else ()
    if not isinstance(first, (gymnasium.Env, *kinds)):
        raise UserError(
            f"--env={request.name} gave a {type(first).__name__}, which is no Gymnasium or "
            "PettingZoo environment and no World. Derive it from gymnasium.Env. The shimmy "
            "package converts one of the old Gym."
        )
    return adapt_team(first, request)
