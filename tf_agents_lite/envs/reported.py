"""Puts into `info` what an environment keeps elsewhere: its mask, and rewards before scaling."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from tf_agents_lite.envs.checks import call
from tf_agents_lite.envs.makers import layers_of
from tf_agents_lite.interface.masks import MASK_METHOD
from tf_agents_lite.interface.steps import RAW_REWARD

STATISTICS = "reward_statistics"
_RUNNING_RETURNS = ("discounted_reward", "accumulated_reward")  # Of one copy, and of a vector.


def reported(env: gymnasium.Env) -> gymnasium.Env:
    """The environment itself, if it has nothing more to report."""
    has_more = env.has_wrapper_attr(MASK_METHOD) or reward_scalers(env)
    return Reported(env) if has_more and not isinstance(env, Reported) else env


def reward_scalers(env: Any) -> list[Any]:
    """The wrappers that are like Gymnasium's NormalizeReward, from the outermost in."""
    return [layer for layer in layers_of(env) if "return_rms" in getattr(layer, "__dict__", ())]


class RewardScaling:
    """Listens beneath the reward scalers of an environment, or of a vector environment."""

    def __init__(self, scalers: list[Any]) -> None:
        self._earned: Any = 0.0
        self._places = [(x.return_rms, name) for x in scalers for name in ("mean", "var", "count")]
        self._places += [(x, name) for x in scalers for name in _RUNNING_RETURNS]
        self._places = [(owner, name) for owner, name in self._places if name in vars(owner)]
        step = scalers[-1].env.step

        def heard(action: Any) -> Any:
            result = step(action)
            self._earned = self._earned + result[1]
            return result

        scalers[-1].env.step = heard

    def earned(self) -> Any:
        """The raw reward since the last call."""
        earned, self._earned = self._earned, 0.0
        return earned

    def statistics(self) -> np.ndarray:
        return np.concatenate([getattr(*place) for place in self._places], axis=None)

    def restore(self, statistics: np.ndarray) -> None:
        for owner, name in self._places:
            shape = np.shape(getattr(owner, name))
            own, statistics = np.split(statistics, [int(np.prod(shape))])
            setattr(owner, name, own.reshape(shape).copy()[()])


class Reported(gymnasium.Wrapper):
    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        self._scaling = RewardScaling(scalers) if (scalers := reward_scalers(env)) else None
        self._has_masks = env.has_wrapper_attr(MASK_METHOD)

    @property
    def reward_statistics(self) -> np.ndarray | None:
        return self._scaling.statistics() if self._scaling else None

    @reward_statistics.setter
    def reward_statistics(self, statistics: np.ndarray) -> None:
        if self._scaling:
            self._scaling.restore(statistics)

    def reset(self, **arguments: Any) -> Any:
        seen, info = call(self.env, "reset", **arguments)
        if self._scaling:
            self._scaling.earned()  # A wrapper may take steps within a reset.
        return seen, self._with_mask(info)

    def step(self, action: Any) -> Any:
        seen, reward, terminated, truncated, info = call(self.env, "step", action)
        if self._scaling:
            scaling = {RAW_REWARD: self._scaling.earned(), STATISTICS: self._scaling.statistics()}
            info = {**info, **scaling}
        # A game that is over may have no moves to list.
        info = info if np.all(terminated) else self._with_mask(info)
        return seen, reward, terminated, truncated, info

    def _with_mask(self, info: Mapping[str, Any]) -> Mapping[str, Any]:
        if not self._has_masks:
            return info
        masks = self.env.get_wrapper_attr(MASK_METHOD)
        return {**info, MASK_METHOD: masks() if callable(masks) else masks}
