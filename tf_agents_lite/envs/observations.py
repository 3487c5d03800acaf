"""Reads one agent's observation, with its action mask wherever the environment keeps it."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.spaces import ACTION_MASK, OBSERVATION, Leaves, SpaceLayout
from tf_agents_lite.interface.specs import AgentSpec


class ObservationReader:
    def __init__(
        self,
        agent: str,
        space: spaces.Space,
        actions: SpaceLayout,
        first_info: Callable[[], Mapping[str, Any]],
    ) -> None:
        """`first_info` is called only if the agent's actions could be masked from there."""
        self.layout = SpaceLayout(space, OBSERVATION)
        # By PettingZoo's convention, adversary_0 and adversary_1 are one side.
        side = agent.rstrip("0123456789").rstrip("_")
        nested = space, actions.space
        self.spec = spec = AgentSpec(agent, self.layout.spaces, actions.spaces, side, nested=nested)
        self._mask_in_info = (
            bool(spec.head_sizes) and not spec.masked and ACTION_MASK in first_info()
        )
        if self._mask_in_info:
            mask = {ACTION_MASK: spaces.MultiBinary(sum(spec.head_sizes))}
            self.spec = dataclasses.replace(spec, observation=spec.observation | mask)

    def read(self, observation: Any, info: Mapping[str, Any]) -> Leaves:
        leaves = self.layout.flatten(observation)
        if self._mask_in_info:
            if ACTION_MASK not in info:
                raise UserError(
                    f"The info of agent {self.spec.name!r} had an action_mask at the first reset, "
                    "and now has none. Give one at every step."
                )
            leaves[ACTION_MASK] = np.array(info[ACTION_MASK], np.int8)
        return leaves
