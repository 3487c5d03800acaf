"""Gymnasium environments whose Tuple spaces and list of rewards stand for several agents."""

import copy
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from tf_agents_lite.envs.checks import call
from tf_agents_lite.envs.makers import time_limit
from tf_agents_lite.envs.reported import reported
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.masks import MASK_METHOD, joined_mask, mask_size
from tf_agents_lite.interface.observations import Info
from tf_agents_lite.interface.spaces import ACTION, ACTION_MASK, SpaceLayout, choices, described
from tf_agents_lite.interface.specs import SOLE_AGENT


def is_team(env: gymnasium.Env) -> bool:
    """One agent may have Tuples too. Unless the environment counts its agents, a step tells."""
    seen, moves = env.observation_space, env.action_space
    if not isinstance(seen, spaces.Tuple) or not isinstance(moves, spaces.Tuple):
        return False
    if len(seen) != len(moves):
        return False
    if getattr(env.unwrapped, "n_agents", None) == len(moves):
        return True
    if len(moves) == 1:
        return False
    env, moves = reported(env), copy.deepcopy(moves)
    moves.seed(0)
    first, info = call(env, "reset", seed=0)
    return np.shape(call(env, "step", _legal_move(moves, first, info))[1]) == (len(moves),)


def _legal_move(moves: spaces.Tuple, seen: Any, info: Info) -> Any:
    mask = info.get(ACTION_MASK, info.get(MASK_METHOD))
    if mask is None:
        mask = [x.get(ACTION_MASK) if isinstance(x, Mapping) else None for x in seen]
    layout = SpaceLayout(moves, ACTION)
    legal, move = joined_mask(moves, mask, SOLE_AGENT), layout.flatten(moves.sample())
    for name, leaf in layout.spaces.items():
        if not isinstance(leaf, spaces.Box):
            sizes, starts = choices(leaf)
            *heads, legal = np.split(legal, np.cumsum(sizes))
            move[name] = (starts + list(map(np.argmax, heads))).reshape(leaf.shape)[()]
    return layout.unflatten(move)


class TupleTeam:
    """Has the methods of a PettingZoo Parallel environment. The agents end together."""

    def __init__(self, env: Any) -> None:
        self._env, self.unwrapped = env, self
        self.possible_agents = [f"agent_{index}" for index in range(len(env.action_space))]
        self.max_cycles = time_limit(env)
        self.render, self.close = env.render, env.close

    def observation_space(self, agent: str) -> spaces.Space:
        return self._env.observation_space[self.possible_agents.index(agent)]

    def action_space(self, agent: str) -> spaces.Space:
        return self._env.action_space[self.possible_agents.index(agent)]

    def reset(self, seed: int) -> tuple[Any, Any]:
        self.agents = self.possible_agents
        seen, info = call(self._env, "reset", seed=seed)
        return self._by_agent(seen, "observation"), self._infos(info)

    def step(self, actions: dict[str, Any]) -> tuple[Any, ...]:
        seen, reward, *ends, info = call(self._env, "step", tuple(actions.values()))
        terminated, truncated = (bool(np.all(flag)) for flag in ends)
        self.agents = [] if terminated or truncated else self.possible_agents
        reward = [reward] * len(actions) if np.isscalar(reward) else reward  # A common reward.
        seen, reward = self._by_agent(seen, "observation"), self._by_agent(reward, "reward")
        ends = (dict.fromkeys(actions, value) for value in (terminated, truncated))
        return seen, reward, *ends, self._infos(info)

    def _infos(self, info: Info) -> dict[str, Info]:
        """The info for each agent, with its own part of any mask."""
        key = next((x for x in (ACTION_MASK, MASK_METHOD) if info.get(x) is not None), None)
        if key is None:
            return dict.fromkeys(self.possible_agents, info)
        moves, mask = self._env.action_space, info[key]
        sizes = list(map(mask_size, moves))
        # One row that is as long as each agent's own holds for them all.
        if all(np.isscalar(x) for x in mask) and set(sizes) == {len(mask)}:
            return dict.fromkeys(self.possible_agents, info)
        parts = np.split(joined_mask(moves, mask, "the team"), np.cumsum(sizes)[:-1])
        return {name: {**info, key: x} for name, x in self._by_agent(parts, "mask").items()}

    def _by_agent(self, values: Any, name: str) -> dict[str, Any]:
        try:
            return dict(zip(self.possible_agents, values, strict=True))
        except (TypeError, ValueError):
            raise UserError(
                f"The environment gave {described(values)} as its {name}, and not one for each "
                f"of its {len(self.possible_agents)} agents."
            ) from None
