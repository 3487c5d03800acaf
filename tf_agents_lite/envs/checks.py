"""Names the usual mistakes in what an environment's `reset` and `step` return."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.spaces import OBSERVATION, SpaceLayout, described

_RETURNS = {
    "reset": ("observation", "info"),
    "step": ("observation", "reward", "terminated", "truncated", "info"),
}


class Checked(gymnasium.Wrapper):
    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        self._layout = SpaceLayout(env.observation_space, OBSERVATION)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        # A vector that resets only some of its copies passes them {}.
        result = call(self.env, "reset", seed=seed, options=options or None)
        self._layout.check(result[0], "the environment's reset")
        return result

    def step(self, action: Any) -> Any:
        return self.check_step(call(self.env, "step", action))

    def check_step(self, result: Any) -> Any:
        seen, reward, terminated, truncated, info = check_form("step", result)
        self._layout.check(seen, "the environment's step")
        flags = {"terminated": terminated, "truncated": truncated}
        ends = (bool(one_number(value, name)) for name, value in flags.items())
        return seen, one_number(reward, "reward"), *ends, info


def call(env: Any, method: str, *arguments: Any, **keywords: Any) -> Any:
    try:
        return check_form(method, getattr(env, method)(*arguments, **keywords))
    except (TypeError, ValueError) as error:
        explain(error, method)
        raise


def explain(error: Exception, method: str) -> None:
    """Raises a UserError where a wrapper has tripped over the old Gym API."""
    text, frame = str(error), error.__traceback__
    while frame and frame.tb_next:
        frame = frame.tb_next
    home = frame.tb_frame.f_globals.get("__name__", "") if frame else ""
    if "reset() got an unexpected keyword argument" in text:
        raise UserError(
            f"{text}. Gymnasium and PettingZoo call reset(seed=..., options=...)."
        ) from error
    if "unpack" in text and home.startswith(("gymnasium.", "pettingzoo.")):
        raise _wrong_form(method, f"values that a wrapper could not read ({text})") from error


def check_form(method: str, result: Any) -> Any:
    whole = isinstance(result, tuple | list) and len(result) == len(_RETURNS[method])
    if not whole:
        raise _wrong_form(method, described(result))
    if not isinstance(result[-1], Mapping):
        raise _wrong_form(method, f"{described(result[-1])} in the place of the info dict")
    return result


def one_number(value: Any, name: str) -> float:
    try:
        if not isinstance(value, str):
            return float(np.asarray(value).item())
    except (TypeError, ValueError):
        pass
    raise UserError(f"The environment gave {described(value)} as its {name}, and not one number.")


def _wrong_form(method: str, given: str) -> UserError:
    return UserError(
        f"The environment's {method} returned {given}. It must return "
        f"({', '.join(_RETURNS[method])}). The old Gym API's form is not supported."
    )
