"""A PettingZoo environment's `state()`, for a centralised critic."""

from typing import Any

import numpy as np
from gymnasium import spaces

from tf_agents_lite.envs.makers import layers_of
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.spaces import described


def state_space(env: Any) -> spaces.Box | None:
    """That of an environment that has been reset. None if it has no such method."""
    # An attribute of that name hides the method, as in PettingZoo's tutorial.
    if not all(callable(getattr(x, "state", None)) for x in (*layers_of(env), env.unwrapped)):
        return None
    try:
        state = _as_array(env)
    except NotImplementedError:
        return None
    return state_box(state.shape, state.dtype)


def state_box(shape: tuple[int, ...], dtype: Any) -> spaces.Box:
    if dtype == np.uint8:
        return spaces.Box(0, 255, shape, np.uint8)
    return spaces.Box(-np.inf, np.inf, shape)


def read_state(env: Any, space: spaces.Box) -> np.ndarray:
    state = _as_array(env)
    if state.shape != space.shape or (space.dtype == np.uint8 != state.dtype):
        raise _refusal(f"gave {described(state)}, and at first {space.shape} of {space.dtype}")
    return state


def _as_array(env: Any) -> np.ndarray:
    try:
        given = env.state()
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise _refusal(f"raised {error!r}") from error
    try:
        if (state := np.asarray(given)).dtype.kind in "biuf" and state.size:
            return state
    except ValueError:  # Its rows differ in length.
        pass
    raise _refusal(f"gave {described(given)}")


def _refusal(what: str) -> UserError:
    return UserError(
        f"The environment's state() {what}. It must give one array of numbers, of one shape and "
        "type. With --nouse_state, the critic sees every agent's observation in its place."
    )
