"""Finds the compiled twin of a Gymnasium environment, where the two would play alike."""

import importlib.util
import inspect
import sys
from collections.abc import Mapping
from typing import Any

import gymnasium
from gymnasium.wrappers import OrderEnforcing, TimeLimit

from tf_agents_lite.envs import classic_control
from tf_agents_lite.envs.makers import EnvRequest, layers_of, time_limit
from tf_agents_lite.envs.world import World

_HOME = "gymnasium.envs.classic_control."
_TWINS: dict[str, type[World]] = {
    _HOME + "acrobot.AcrobotEnv": classic_control.Acrobot,
    _HOME + "cartpole.CartPoleEnv": classic_control.CartPole,
    _HOME + "continuous_mountain_car.Continuous_MountainCarEnv": (
        classic_control.MountainCarContinuous
    ),
    _HOME + "mountain_car.MountainCarEnv": classic_control.MountainCar,
    _HOME + "pendulum.PendulumEnv": classic_control.Pendulum,
}


def twin_of(env: Any) -> World | None:
    """With the environment's spaces and time limit. See `difference` before using it."""
    kind = type(env.unwrapped) if isinstance(env, gymnasium.Env) else type(None)
    if (twin_class := _TWINS.get(f"{kind.__module__}.{kind.__qualname__}")) is None:
        return None
    twin = twin_class()
    twin.observation_space, twin.action_space = env.observation_space, env.action_space
    twin.max_episode_steps = time_limit(env)
    return twin


def difference(env: gymnasium.Env, request: EnvRequest) -> str | None:
    """What the environment has and its twin lacks."""
    *wrappers, bare = layers_of(env)
    if request.given is not None or not bare.spec or bare.spec.id != request.name.split(":")[-1]:
        return "your own way to make it"
    if request.info_keys:
        return "--info_keys"
    if added := [x for x in wrappers if type(x) not in (TimeLimit, OrderEnforcing)]:
        return f"the wrapper {type(added[0]).__name__}"
    if request.wrappers:  # A function among them may have changed the environment itself.
        return "--wrappers"
    if bare.spec.entry_point != f"{type(bare).__module__}:{type(bare).__name__}":
        return "its registered entry point"
    if bare.spec.kwargs:
        return f"the keyword argument {min(bare.spec.kwargs)}"
    if patched := _patched(type(bare)):
        return f"your change to Gymnasium's {patched}"
    return None


def _patched(kind: type) -> str | None:
    """A constant or a function that differs from a fresh load of the class's module."""
    module: Any = sys.modules[kind.__module__]
    fresh = importlib.util.module_from_spec(module.__spec__)
    module.__loader__.exec_module(fresh)
    for used, original in ((module, fresh), (kind, getattr(fresh, kind.__name__))):
        now, before = _rules(vars(used)), _rules(vars(original))
        if changed := [name for name in now | before if now.get(name) != before.get(name)]:
            return changed[0]
    return None


def _rules(namespace: Mapping[str, Any]) -> dict[str, Any]:
    """The plain values and the functions' code."""
    plain = {k: x for k, x in namespace.items() if isinstance(x, int | float | str | list)}
    functions = {k: x for k, x in namespace.items() if inspect.isfunction(x)}
    return {k: x for k, x in plain.items() if not k.startswith("__")} | {
        name: (x.__code__, x.__defaults__) for name, x in functions.items()
    }
