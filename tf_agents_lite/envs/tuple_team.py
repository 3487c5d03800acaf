"""Gymnasium environments whose Tuple spaces and list of rewards stand for several agents."""

import copy
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from tf_agents_lite.envs.checks import call
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.spaces import ACTION_MASK, described


def is_team(env: gymnasium.Env) -> bool:
    """One agent may have Tuples too. Unless the environment counts its agents, a step tells."""
    seen, moves = env.observation_space, env.action_space
    if not isinstance(seen, spaces.Tuple) or not isinstance(moves, spaces.Tuple):
        return False
    if len(seen) != len(moves):
        return False
    if getattr(env.unwrapped, "n_agents", None) == len(moves):
        return True
    if len(moves) == 1 or ACTION_MASK in call(env, "reset", seed=0)[1]:
        return False
    moves = copy.deepcopy(moves)
    moves.seed(0)
    return np.shape(call(env, "step", moves.sample())[1]) == (len(moves),)


class TupleTeam:
    """Has the methods of a PettingZoo Parallel environment. The agents end together."""

    def __init__(self, env: Any) -> None:
        self._env, self.unwrapped = env, self
        self.possible_agents = [f"agent_{index}" for index in range(len(env.action_space))]
        self.max_cycles = env.spec.max_episode_steps if env.spec else None
        self.render, self.close = env.render, env.close

    def observation_space(self, agent: str) -> spaces.Space:
        return self._env.observation_space[self.possible_agents.index(agent)]

    def action_space(self, agent: str) -> spaces.Space:
        return self._env.action_space[self.possible_agents.index(agent)]

    def reset(self, seed: int) -> tuple[Any, Any]:
        self.agents = self.possible_agents
        seen, info = call(self._env, "reset", seed=seed)
        return self._by_agent(seen, "observation"), dict.fromkeys(self.agents, info)

    def step(self, actions: dict[str, Any]) -> tuple[Any, ...]:
        seen, reward, *ends, info = call(self._env, "step", tuple(actions.values()))
        terminated, truncated = (bool(np.all(flag)) for flag in ends)
        self.agents = [] if terminated or truncated else self.possible_agents
        reward = [reward] * len(actions) if np.isscalar(reward) else reward  # A common reward.
        shared = (dict.fromkeys(actions, value) for value in (terminated, truncated, info))
        return self._by_agent(seen, "observation"), self._by_agent(reward, "reward"), *shared

    def _by_agent(self, values: Any, name: str) -> dict[str, Any]:
        try:
            return dict(zip(self.possible_agents, values, strict=True))
        except (TypeError, ValueError):
            raise UserError(
                f"The environment gave {described(values)} as its {name}, and not one for each "
                f"of its {len(self.possible_agents)} agents."
            ) from None
