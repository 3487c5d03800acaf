"""The spaces of a PettingZoo environment's agents, for its Parallel and its AEC form."""

import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
import numpy as np

from tf_agents_lite.envs.observations import ObservationReader
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.spaces import ACTION, Leaves, SpaceLayout

_SPACES = ("observation_space", "action_space")


class PettingZooAgents:
    def __init__(self, env: Any, first_infos: Callable[[], Mapping[Any, Any]]) -> None:
        if not getattr(env, "possible_agents", None):
            raise UserError("The environment must list its agents in `possible_agents`.")
        infos = functools.cache(first_infos)
        for key, name in itertools.product(env.possible_agents, _SPACES):
            _require_space(env, name, key)
        self.index = {key: index for index, key in enumerate(env.possible_agents)}
        self._actions = {key: SpaceLayout(env.action_space(key), ACTION) for key in self.index}
        self._readers = {
            key: ObservationReader(
                str(key),
                env.observation_space(key),
                self._actions[key],
                functools.partial(lambda key: infos().get(key, {}), key),
            )
            for key in self.index
        }
        self.specs = tuple(reader.spec for reader in self._readers.values())

    def action(self, key: Any, batch: Leaves, row: int) -> Any:
        return self._actions[key].unflatten({name: leaf[row] for name, leaf in batch.items()})

    def features(self, key: Any, value: Any) -> np.ndarray:
        """An observation as one vector, without its mask."""
        reader = self._readers[key]
        leaves = reader.layout.flatten(value)
        return np.concatenate([leaves[name] for name in reader.spec.features], axis=None)

    def write(self, key: Any, value: Any, info: Mapping[str, Any], batch: Leaves, row: int) -> None:
        self._readers[key].layout.check(value, f"agent {key!r}")
        for name, leaf in self._readers[key].read(value, info).items():
            if leaf.shape != batch[name].shape[1:]:
                raise UserError(
                    f"Agent {key!r} got {name} of shape {leaf.shape}, "
                    f"and its actions need {batch[name].shape[1:]}."
                )
            batch[name][row] = leaf


def _require_space(env: Any, name: str, key: Any) -> None:
    try:
        space = getattr(env, name)(key)
    except (AttributeError, KeyError, TypeError) as error:
        space = error
    if not isinstance(space, gymnasium.Space):
        raise UserError(
            f"The environment's {name}({key!r}) gave {space!r}. It must be a method that returns "
            "a space from gymnasium.spaces."
        )
