"""Steps copies of a Gymnasium environment together."""

import contextlib
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from tf_agents_lite.envs.checks import Checked, explain
from tf_agents_lite.envs.gymnasium_adapter import EACH_INFO, GymnasiumEnvironment
from tf_agents_lite.envs.makers import EnvRequest, make_copy
from tf_agents_lite.envs.subprocesses import Subprocesses
from tf_agents_lite.interface.spaces import ACTION, ACTION_MASK, LeafSpace, SpaceLayout


def vectorize(first: gymnasium.Env, request: EnvRequest) -> GymnasiumEnvironment:
    limit, checked = first.spec.max_episode_steps if first.spec else None, Checked(first)
    SpaceLayout(first.action_space, ACTION)  # Gymnasium would trip over a space that we refuse.
    # No autoreset, so that every episode gets a seed of its own.
    shared: dict[str, Any] = {"autoreset_mode": AutoresetMode.DISABLED, "copy": False}
    if request.vectorization == "async":
        first.close()
        return GymnasiumEnvironment(Subprocesses(request, **shared), limit)
    makers = [lambda: checked] + [lambda: Checked(make_copy(request))] * (request.copies - 1)
    plain = all(isinstance(x, LeafSpace) for x in (first.observation_space, first.action_space))
    return GymnasiumEnvironment((_PlainCopies if plain else SyncVectorEnv)(makers, **shared), limit)


class _PlainCopies(SyncVectorEnv):
    """For spaces without nesting. Batching in the general way costs as much as a small step.

    It checks the batch, and each copy's own result only if the batch is unusual.
    """

    envs: Any

    def step(self, actions: Any) -> Any:
        try:
            results = [checked.env.step(actions[copy]) for copy, checked in enumerate(self.envs)]
        except ValueError as error:
            explain(error, "step")
            raise
        with contextlib.suppress(TypeError, ValueError):
            if self._is_usual(*(batch := _batched(results))):
                return batch
        return _batched([env.check_step(x) for env, x in zip(self.envs, results, strict=True)])

    def _is_usual(self, seen: np.ndarray, reward: np.ndarray, ended: np.ndarray, *_: Any) -> bool:
        space = self.observation_space
        kinds = "biuf" if isinstance(self.single_observation_space, gymnasium.spaces.Box) else "biu"
        fits = seen.shape == space.shape and seen.dtype.kind in kinds
        return fits and reward.ndim == ended.ndim == 1 and reward.dtype.kind in "biuf"


def _batched(results: list[Any]) -> tuple[Any, ...]:
    seen, reward, terminated, truncated, infos = zip(*results, strict=True)
    masked = all(ACTION_MASK in info for info in infos)
    masks = {ACTION_MASK: [info[ACTION_MASK] for info in infos]} if masked else {}
    ends = np.array([terminated, truncated], bool)
    return np.array(seen), np.array(reward), ends[0], ends[1], masks | {EACH_INFO: infos}
