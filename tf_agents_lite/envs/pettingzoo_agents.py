"""A PettingZoo environment's agents, and the rules that its Parallel and AEC forms share."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import gymnasium
import numpy as np

from tf_agents_lite.envs.checks import one_number
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.observations import ObservationReader, agent_spec
from tf_agents_lite.interface.spaces import ACTION, Leaves, SpaceLayout, described
from tf_agents_lite.interface.specs import LATER, AgentSpec, Reading

_SPACES = ("observation_space", "action_space")


class PettingZooAgents:
    def __init__(self, env: Any) -> None:
        if not getattr(env, "possible_agents", None):
            raise UserError("The environment must list its agents in `possible_agents`.")
        for key, name in itertools.product(env.possible_agents, _SPACES):
            _require_space(env, name, key)
        self.index = {key: index for index, key in enumerate(env.possible_agents)}
        self._spaces = {key: [getattr(env, x)(key) for x in _SPACES] for key in self.index}
        self._actions = {key: SpaceLayout(x[1], ACTION) for key, x in self._spaces.items()}

    def find_masks(self, infos: Mapping[Any, Any], reading: Reading) -> tuple[AgentSpec, ...]:
        """Settles the specs. Agents with equal spaces get masks together, to stay equal."""
        own = {
            key: agent_spec(str(key), seen, moves, self.info(infos, key), reading)
            for key, (seen, moves) in self._spaces.items()
        }
        masked = [spec.nested for spec in own.values() if spec.masked]
        own = {key: x.with_mask(LATER) if x.nested in masked else x for key, x in own.items()}
        self._readers = {key: ObservationReader(spec) for key, spec in own.items()}
        return tuple(own.values())

    def action(self, key: Any, batch: Leaves, row: int) -> Any:
        return self._actions[key].unflatten({name: leaf[row] for name, leaf in batch.items()})

    def features(self, key: Any, value: Any) -> np.ndarray:
        """An observation as one vector, without its mask."""
        reader = self._readers[key]
        leaves = reader.read(value, {}, live=False)
        return np.concatenate([leaves[name] for name in reader.spec.features], axis=None)

    def read(self, key: Any, value: Any, infos: Mapping[Any, Any], live: bool) -> Leaves:
        self._readers[key].layout.check(value, f"agent {key!r}")
        return self._readers[key].read(value, self.info(infos, key), live)

    def info(self, infos: Mapping[Any, Any], key: Any) -> Mapping[str, Any]:
        info = infos.get(key, {})
        if type(info) is not dict and not isinstance(info, Mapping):
            raise UserError(f"The info of agent {key!r} is {described(info)}, and not a dict.")
        return info

    def present(self, env: Any) -> list[Any]:
        """The environment's `agents`."""
        if (agents := getattr(env, "agents", None)) is None:
            raise UserError("The environment must list the agents that are in play in `agents`.")
        self.require_known(agents, "`agents`")
        return list(agents)

    def require_known(self, keys: Iterable[Any], where: str) -> None:
        for key in keys:
            if key not in self.index:
                raise UserError(
                    f"The environment has {key!r} in its {where}, and not in `possible_agents`."
                )

    def require_by_agent(self, **returned: Any) -> None:
        for name, value in returned.items():
            if type(value) is not dict and not isinstance(value, Mapping):
                raise UserError(
                    f"The environment gave {described(value)} as its {name}, and not a dict by "
                    "agent."
                )
            if not value.keys() <= self.index.keys() and name not in ("observations", "infos"):
                self.require_known(value, name)


def is_set(flags: Mapping[Any, Any], key: Any, name: str) -> bool:
    """An agent's entry in the terminations or the truncations."""
    flag = flags.get(key, False)
    return flag if type(flag) is bool else bool(one_number(flag, f"{name}[{key!r}]"))


def put(leaves: Leaves, batch: Leaves, row: int) -> None:
    for name, leaf in leaves.items():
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
