"""Reads one agent's observations, with its action mask wherever the environment keeps it."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import optree
from gymnasium import spaces

from tf_agents_lite.errors import MaskAppeared, UserError
from tf_agents_lite.interface.masks import MASK_METHOD, joined_mask
from tf_agents_lite.interface.spaces import ACTION, ACTION_MASK, OBSERVATION, Leaves, SpaceLayout
from tf_agents_lite.interface.specs import LATER, METHOD, PARTS, AgentSpec, Reading

Info = Mapping[str, Any]


def agent_spec(
    name: str, seen: spaces.Space, moves: spaces.Space, first_info: Info, reading: Reading
) -> AgentSpec:
    """The agent of a Python environment that has these spaces."""
    layout, action = SpaceLayout(seen, OBSERVATION), SpaceLayout(moves, ACTION).spaces
    # By PettingZoo's convention, adversary_0 and adversary_1 are one side.
    side = name.rstrip("0123456789").rstrip("_")

    def having(leaves: Mapping[str, Any]) -> AgentSpec:
        return AgentSpec(name, dict(leaves), action, side, nested=(seen, moves))

    size, leaves = sum(having({}).head_sizes), layout.spaces
    if size and _holds_mask(seen) and seen[ACTION_MASK].shape != (size,):  # type: ignore[index]
        parts = {leaf for leaf, path in layout.paths.items() if path[0] == ACTION_MASK}
        dropped = {ACTION_MASK} if reading.early else parts
        return having({k: x for k, x in leaves.items() if k not in dropped}).with_mask(PARTS)
    for key, source in ((ACTION_MASK, ""), (MASK_METHOD, METHOD)):
        if first_info.get(key) is not None:
            return having(leaves).with_mask(source)
    return having(leaves).with_mask(LATER) if name in reading.masked else having(leaves)


class ObservationReader:
    """Raises MaskAppeared if an agent that has no mask in its spec is given one."""

    def __init__(self, spec: AgentSpec) -> None:
        assert spec.nested is not None
        self.spec, self.layout = spec, SpaceLayout(spec.nested[0], OBSERVATION)
        self._actions = spec.nested[1]
        self._in_observation = _holds_mask(spec.nested[0])
        self.needs_info = spec.masked and not self._in_observation
        self._dropped = [name for name in self.layout.spaces if name not in spec.observation]
        self._starts = np.cumsum([0, *spec.head_sizes[:-1]])

    def read(self, observation: Any, info: Info, live: bool = True) -> Leaves:
        """An agent that is not `live` will not act on it, and so needs no mask."""
        leaves = self.layout.flatten(observation)
        if self._looks_for_mask([info]):
            given = observation[ACTION_MASK] if self._in_observation else self._in(info, live)
            leaves[ACTION_MASK] = self._joined(given)
        return self._tidied(leaves) if self.spec.masked else leaves

    def read_batch(self, observation: Any, infos: Sequence[Info], ended: np.ndarray) -> Leaves:
        """The same for the copies of a vector environment."""
        leaves = self.layout.flatten(observation)
        if self._looks_for_mask(infos):
            given = [
                optree.tree_map(operator.itemgetter(copy), observation[ACTION_MASK])
                if self._in_observation
                else self._in(info, not ended[copy])
                for copy, info in enumerate(infos)
            ]
            leaves[ACTION_MASK] = np.stack(list(map(self._joined, given)))
        return self._tidied(leaves) if self.spec.masked else leaves

    def lacks_mask(self, info: Info) -> bool:
        """Whether a mask is missing that the environment has so far always given."""
        return self.spec.mask_from != LATER and ACTION_MASK not in info and MASK_METHOD not in info

    def _looks_for_mask(self, infos: Sequence[Info]) -> bool:
        if self.spec.masked:
            return self.needs_info or self.spec.mask_from in (PARTS, LATER)
        for info in infos if self.spec.head_sizes else ():
            if info.get(ACTION_MASK) is not None or info.get(MASK_METHOD) is not None:
                raise MaskAppeared(self.spec.name)
        return False

    def _in(self, info: Info, live: bool) -> Any:
        if (mask := info.get(ACTION_MASK)) is not None:
            return mask
        if live and self.lacks_mask(info):
            raise UserError(
                f"Agent {self.spec.name!r} had an action_mask at the first reset, and its info now "
                "has none. Give one at every step, or None where every action is legal."
            )
        return info.get(MASK_METHOD)

    def _joined(self, mask: Any) -> np.ndarray:
        return joined_mask(self._actions, mask, self.spec.name).astype(np.int8)

    def _tidied(self, leaves: Leaves) -> Leaves:
        for name in self._dropped:
            del leaves[name]
        if len(self._starts) > 1:
            # As in Gymnasium, a part that is allowed nothing takes its first choice.
            mask = leaves[ACTION_MASK]
            allowed = np.logical_or.reduceat(mask > 0, self._starts, -1)
            unused = ~allowed & allowed.any(-1, keepdims=True)
            mask[..., self._starts] = np.where(unused, 1, mask[..., self._starts])
        return leaves


def _holds_mask(space: spaces.Space) -> bool:
    return isinstance(space, spaces.Dict) and ACTION_MASK in space.spaces
