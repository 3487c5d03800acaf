"""PettingZoo AEC environments, as tables."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from tf_agents_lite.envs.checks import one_number
from tf_agents_lite.envs.pettingzoo_agents import PettingZooAgents
from tf_agents_lite.envs.tables import NOBODY, Tables
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.spaces import Leaves, zeros
from tf_agents_lite.interface.specs import HIDDEN, SOLE_AGENT, EnvSpec


class AECTables(Tables):
    """What is hidden from a player is what the other players observe."""

    gives_info = True

    def __init__(self, envs: Sequence[Any]) -> None:
        self._envs, self.copies = envs, len(envs)
        envs[0].reset(seed=0)
        self._agents = PettingZooAgents(envs[0], lambda: envs[0].infos)
        first, *others = self._agents.specs
        for other in others:
            if not other.same_spaces(first):
                raise UserError(
                    f"Players who take turns share one policy, but {other.name!r} has other spaces "
                    f"than {first.name!r}. If they act simultaneously, use the environment's "
                    "Parallel API."
                )
        self._view_size = sum(leaf.size for leaf in zeros(first.features).values())
        hidden = spaces.Box(-np.inf, np.inf, (len(others) * self._view_size,)) if others else None
        player = dataclasses.replace(first, name=SOLE_AGENT, side="", hidden=hidden)
        self.spec = EnvSpec((player,), seats=tuple(seat.name for seat in self._agents.specs))

    def deal(self, rng: np.random.Generator) -> None:
        self._unpaid = np.zeros((self.copies, len(self.spec.seats)))
        self.last_infos = [[] for _ in self._envs]
        for table, env in enumerate(self._envs):
            env.reset(seed=int(rng.integers(2**31)))
            self._settle(table)

    def view(self) -> tuple[np.ndarray, Leaves]:
        player = self.spec.agents[0]
        mover, observation = np.full(self.copies, NOBODY), zeros(player.leaves, self.copies)
        for table, env in enumerate(self._envs):
            if env.agents:
                key = env.agent_selection
                mover[table] = self._agents.index[key]
                self._agents.write(key, env.observe(key), env.infos[key], observation, table)
                others = (other for other in self._agents.index if other != key)
                for place, other in enumerate(others):
                    if other in env.agents:
                        seen = self._agents.features(other, env.observe(other))
                        observation[HIDDEN][table].reshape(-1, self._view_size)[place] = seen
        return mover, observation

    def play(self, tables: np.ndarray, action: Leaves) -> np.ndarray:
        for table in tables:
            env = self._envs[table]
            env.step(self._agents.action(env.agent_selection, action, table))
            self._settle(table)
        reward, self._unpaid = self._unpaid, np.zeros_like(self._unpaid)
        return reward

    def render(self) -> np.ndarray:
        frame = self._envs[0].render()
        return super().render() if frame is None else frame

    def close(self) -> None:
        for env in self._envs:
            env.close()

    def _settle(self, table: int) -> None:
        """Notes the last move's own rewards, not `last()`'s running sum, and retires who is out."""
        env = self._envs[table]
        for key, reward in env.rewards.items():
            self._unpaid[table, self._agents.index[key]] += one_number(reward, "reward")
        while env.agents and any(
            x[env.agent_selection] for x in (env.terminations, env.truncations)
        ):
            self.last_infos[table].append(env.infos[env.agent_selection])
            env.step(None)
