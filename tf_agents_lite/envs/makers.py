"""Makes one copy of a Python environment, with its wrappers. A subprocess needs no TensorFlow."""

import dataclasses
import importlib.util
import inspect
import pkgutil
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import gymnasium
from gymnasium.wrappers import TimeLimit

from tf_agents_lite.envs import builtin
from tf_agents_lite.errors import UserError, missing_extra
from tf_agents_lite.interface.specs import Reading
from tf_agents_lite.settings.secrets import without_secrets
from tf_agents_lite.settings.user_code import EXTRAS, import_module, import_name


@dataclasses.dataclass(frozen=True)
class EnvRequest:
    name: str
    kwargs: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    copies: int = 1
    vectorization: str = "sync"
    prefers_twin: bool = False  # A compiled twin may stand in for the environment.
    render: bool = False
    channel_size: int | None = None
    wrappers: Sequence[Any] = ()
    info_keys: Sequence[str] = ()
    imports: Sequence[str] = ()
    timeout_seconds: float | None = None
    with_state: bool = False
    reading: Reading = Reading()
    given: Any = None  # A function or an environment from Python, which `name` only describes.

    @property
    def is_object(self) -> bool:
        return self.given is not None and not callable(self.given)


def make_copy(request: EnvRequest) -> Any:
    env = request.given if request.is_object else _make_bare(request)
    if isinstance(env, gymnasium.Env):
        for name in ("observation_space", "action_space"):
            if not isinstance(found := getattr(env, name, None), gymnasium.Space):
                raise UserError(
                    f"The {name} of {request.name} is {found!r}. Set it to a space from "
                    "gymnasium.spaces, such as Box or Discrete."
                )
    for entry in request.wrappers:
        env = _wrapped(env, entry)
    return env


def time_limit(env: gymnasium.Env) -> int | None:
    """The shortest of the environment's time limits. An unregistered one has no `spec`."""
    limits = [x._max_episode_steps for x in layers_of(env) if isinstance(x, TimeLimit)]
    return min(limits, default=env.spec.max_episode_steps if env.spec else None)


def layers_of(env: Any) -> Iterator[Any]:
    """The environment's wrappers from the outermost in, and then the environment itself."""
    while env is not None:
        yield env
        env = getattr(env, "__dict__", {}).get("env")


def check_arguments(
    function: Callable[..., Any], kwargs: Mapping[str, Any], misfit: str, *arguments: Any
) -> None:
    signature = inspect.signature(function)
    try:
        signature.bind(*arguments, **kwargs)
    except TypeError as error:
        takes = ", ".join(list(signature.parameters)[len(arguments) :]) or "nothing"
        raise UserError(f"{misfit}: {error}. It takes {takes}.") from None


def _make_bare(request: EnvRequest) -> Any:
    module, colon, attribute = request.name.rpartition(":")
    factory, flag, kwargs = request.given, f"--env={request.name}", dict(request.kwargs)
    if factory is None and request.name.startswith("<"):
        raise UserError(
            f"The run was trained on {request.name}, which came from Python. Name an environment "
            "with --env, or pass it as env."
        )
    if factory is None and colon and callable(getattr(import_module(module, flag), attribute, 0)):
        factory = import_name(request.name, flag)
    if request.render and (factory is None or _accepts(factory, "render_mode")):
        kwargs["render_mode"] = "rgb_array"
    if factory is None:
        return _make_registered(request, kwargs)
    if request.vectorization == "native" and _accepts(factory, "num_envs"):
        kwargs["num_envs"] = request.copies
    check_arguments(factory, kwargs, f"--env_kwargs does not fit {request.name}")
    return factory(**kwargs)


def _make_registered(request: EnvRequest, kwargs: dict[str, Any]) -> Any:
    for name in request.imports:  # They may register it, and this may be a new process.
        import_module(name, f"--imports={name}")
    if form := pettingzoo_form(request.name):
        return _make_in_pettingzoo(form, request, kwargs)
    try:
        if request.vectorization == "native":
            return gymnasium.make_vec(request.name, request.copies, "vector_entry_point", **kwargs)
        return gymnasium.make(request.name, **{"disable_env_checker": True, **kwargs})
    except gymnasium.error.DependencyNotInstalled as error:
        for package, extra in EXTRAS.items():
            if package in str(error).lower():
                raise missing_extra(package, extra) from error
        raise UserError(f"--env={request.name}: {error}") from error
    except gymnasium.error.Error as error:
        known = f" The built-in families are {', '.join(families())}." * ("/" in request.name)
        raise UserError(f"--env={request.name}: {error}{known}") from error
    except TypeError as error:
        _refuse_unknown_argument(error, request)
        raise


def pettingzoo_form(name: str) -> str | None:
    """`parallel` or `aec`, if this is an id of PettingZoo's registry and not of Gymnasium's."""
    name = re.sub(r"_v(?=\d+$)", "-v", name.rpartition(":")[2])
    if name in gymnasium.registry or not re.search(r"-v\d+$", name):
        return None
    if not importlib.util.find_spec("pettingzoo"):
        if name.startswith(("butterfly/", "classic/", "sisl/")):
            raise missing_extra("pettingzoo", "pettingzoo")
        return None
    pettingzoo = importlib.import_module("pettingzoo")
    forms = (x for x in ("parallel", "aec") if name in getattr(pettingzoo, f"{x}_registry", ()))
    return next(forms, None)


def _make_in_pettingzoo(form: str, request: EnvRequest, kwargs: dict[str, Any]) -> Any:
    import pettingzoo
    from pettingzoo.env_registry.exceptions import PettingZooRegistryError

    try:
        return pettingzoo.make(form, request.name.rpartition(":")[2], **kwargs)
    except (PettingZooRegistryError, ModuleNotFoundError) as error:
        raise UserError(f"--env={request.name}: {error} {error.__cause__ or ''}".strip()) from error
    except TypeError as error:
        _refuse_unknown_argument(error, request)
        raise


def _refuse_unknown_argument(error: TypeError, request: EnvRequest) -> None:
    if any(f"unexpected keyword argument {name!r}" in str(error) for name in request.kwargs):
        cause = str(error).partition(" was raised from")[0]
        raise UserError(f"--env_kwargs does not fit {request.name}: {cause}") from error


def families() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(builtin.__path__)]


def _wrapped(env: Any, entry: Any) -> Any:
    pairs = list(entry.items()) if isinstance(entry, dict) else [(entry, {})]
    if len(pairs) != 1 or not isinstance(pairs[0][0], str) or not isinstance(pairs[0][1], dict):
        raise UserError(
            'Each item of --wrappers is "module:Wrapper" or {"module:Wrapper": {"name": 1}}, '
            f"unlike {without_secrets(entry)!r}."
        )
    name, kwargs = pairs[0]
    wrapper = import_name(name, f"{name} in --wrappers")
    if not callable(wrapper):
        raise UserError(f"{name} in --wrappers is no class or function.")
    check_arguments(wrapper, kwargs, f"--wrappers does not fit {name}", env)
    try:
        return wrapper(env, **kwargs)
    except (AssertionError, TypeError, ValueError) as error:  # How wrappers refuse a space.
        raise UserError(f"{name} in --wrappers cannot wrap {env}: {error!r}") from error


def _accepts(factory: Callable[..., Any], name: str) -> bool:
    try:
        inspect.signature(factory).bind_partial(**{name: None})
    except TypeError:
        return False
    return True
