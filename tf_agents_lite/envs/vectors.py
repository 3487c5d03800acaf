"""Steps copies of a Gymnasium environment together."""

import contextlib
import functools
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv

from tf_agents_lite.envs.checks import Checked, explain
from tf_agents_lite.envs.gymnasium_adapter import GymnasiumEnvironment
from tf_agents_lite.envs.makers import EnvRequest, layers_of, time_limit
from tf_agents_lite.envs.reported import reported
from tf_agents_lite.envs.subprocesses import Subprocesses, checked_copy
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.spaces import ACTION, LeafSpace, SpaceLayout


def vectorize(first: gymnasium.Env, request: EnvRequest) -> GymnasiumEnvironment:
    limit, checked = time_limit(first), Checked(reported(first))
    SpaceLayout(first.action_space, ACTION)  # Gymnasium would trip over a space that we refuse.
    # No autoreset, so that every episode gets a seed of its own.
    shared: dict[str, Any] = {"autoreset_mode": AutoresetMode.DISABLED, "copy": False}
    vector: VectorEnv
    if request.vectorization == "async":
        first.close()
        vector = Subprocesses(functools.partial(checked_copy, request), request, **shared)
    else:
        others = [lambda: checked_copy(request)] * (request.copies - 1)
        plain = all(isinstance(x, LeafSpace) for x in (first.observation_space, first.action_space))
        vector = (_PlainCopies if plain else SyncVectorEnv)([lambda: checked, *others], **shared)
    return GymnasiumEnvironment(vector, limit, request.reading, is_ours=True)


def adopt(vector: VectorEnv, request: EnvRequest) -> GymnasiumEnvironment:
    """Takes a vector environment that the user has made."""
    if not all(hasattr(vector, f"single_{kind}_space") for kind in ("observation", "action")):
        raise UserError(
            f"--env={request.name} gave a {type(vector).__name__}, a vector environment without "
            "single_observation_space and single_action_space, as SuperSuit's are. Give the "
            "PettingZoo environment itself. With --share_networks, its agents share one policy."
        )
    inner, layers = vector.unwrapped, list(layers_of(vector))
    limit = vector.spec.max_episode_steps if vector.spec else None
    if isinstance(inner, SyncVectorEnv):
        limit = max(time_limit(copy) or 0 for copy in inner.envs) or limit
        layers += layers_of(inner.envs[0])
        inner.envs = list(map(reported, inner.envs))
    elif isinstance(inner, AsyncVectorEnv):
        if all(inner.call("has_wrapper_attr", "_max_episode_steps")):
            limit = max(inner.get_attr("_max_episode_steps"))
        for held, wrapper in (("obs_rms", "Observation"), ("return_rms", "Reward")):
            if inner.call("has_wrapper_attr", held)[0] and not request.reading.early:
                vector.close()
                raise UserError(
                    f"The subprocesses of --env={request.name} keep the running statistics of a "
                    f"Normalize{wrapper}, out of reach of checkpoints and scores. Give one "
                    "environment, with --num_envs and --vectorization=async."
                )
    env = GymnasiumEnvironment(vector, limit, request.reading)
    env.wrappers = list(layers_of(vector)) if request.reading.early else layers
    return env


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

    def _is_usual(self, seen: Any, reward: Any, ended: Any, _: Any, infos: Any) -> bool:
        space = self.observation_space
        kinds = "biuf" if isinstance(self.single_observation_space, gymnasium.spaces.Box) else "biu"
        fits = seen.shape == space.shape and seen.dtype.kind in kinds
        fits = fits and all(type(info) is dict for info in infos)
        return fits and reward.ndim == ended.ndim == 1 and reward.dtype.kind in "biuf"


def _batched(results: list[Any]) -> tuple[Any, ...]:
    seen, reward, terminated, truncated, infos = zip(*results, strict=True)
    ends = np.array([terminated, truncated], bool)
    return np.array(seen), np.array(reward), ends[0], ends[1], infos
