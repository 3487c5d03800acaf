"""PettingZoo AEC environments, as tables."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from tf_agents_lite.envs.checks import explain, one_number
from tf_agents_lite.envs.pettingzoo_agents import PettingZooAgents, is_set, put
from tf_agents_lite.envs.tables import NOBODY, Tables
from tf_agents_lite.errors import MaskAppeared, UserError
from tf_agents_lite.interface.spaces import Leaves, zeros
from tf_agents_lite.interface.specs import HIDDEN, SOLE_AGENT, EnvSpec, Reading


class AECTables(Tables):
    """What is hidden from a player is what the other players observe."""

    gives_info = True

    def __init__(self, envs: Sequence[Any], reading: Reading) -> None:
        self._envs, self.copies = envs, len(envs)
        self._agents = PettingZooAgents(envs[0])
        self._reset(envs[0], 0)
        seats = tuple(map(str, self._agents.index))
        # The mover's info stands for all, since the others need no mask until it is their turn.
        infos = dict.fromkeys(self._agents.index, envs[0].infos.get(envs[0].agent_selection, {}))
        reading = reading.with_masks(seats if reading.masked else ())
        first, *others = self._agents.find_masks(infos, reading)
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
        self.spec = EnvSpec((player,), seats=seats)

    def deal(self, rng: np.random.Generator) -> None:
        self.begin(self.seeds(rng, self.copies))

    @staticmethod
    def seeds(rng: np.random.Generator, count: int) -> list[int]:
        return [int(rng.integers(2**31)) for _ in range(count)]

    def begin(self, seeds: Sequence[int]) -> None:
        self._unpaid = np.zeros((self.copies, len(self.spec.seats)))
        self._movers: list[Any] = [None] * self.copies
        self._last_infos: list[dict[Any, Any]] = [{} for _ in self._envs]
        # The seat and the last observation of each player who was cut off, until it is shown.
        self._final_views: list[list[tuple[int, Leaves]]] = [[] for _ in self._envs]
        for table, env in enumerate(self._envs):
            self._reset(env, seeds[table])
            self._settle(table)

    def view(self) -> tuple[np.ndarray, Leaves]:
        player = self.spec.agents[0]
        mover, observation = np.full(self.copies, NOBODY), zeros(player.leaves, self.copies)
        self.cut_off = np.array(list(map(bool, self._final_views)))
        for table, (env, key) in enumerate(zip(self._envs, self._movers, strict=True)):
            if self._final_views[table]:
                mover[table], leaves = self._final_views[table].pop(0)
                put(leaves, observation, table)
            elif key is not None:
                mover[table] = self._agents.index[key]
                put(self._read(env, key, live=True), observation, table)
                others = (other for other in self._agents.index if other != key)
                for place, other in enumerate(others):
                    if other in env.agents and (seen := env.observe(other)) is not None:
                        features = self._agents.features(other, seen)
                        observation[HIDDEN][table].reshape(-1, self._view_size)[place] = features
        return mover, observation

    def play(self, tables: np.ndarray, action: Leaves) -> np.ndarray:
        for table in tables:
            self._envs[table].step(self._agents.action(self._movers[table], action, table))
            self._settle(table)
        reward, self._unpaid = self._unpaid, np.zeros_like(self._unpaid)
        return reward

    def infos(self, table: int) -> list[Any]:
        infos = {**self._envs[table].infos, **self._last_infos[table]}
        return [self._agents.info(infos, key) for key in self._agents.index if key in infos]

    def render(self) -> np.ndarray:
        frame = self._envs[0].render()
        return super().render() if frame is None else frame

    def close(self) -> None:
        for env in self._envs:
            env.close()

    def _reset(self, env: Any, seed: int) -> None:
        try:
            env.reset(seed=seed)
        except TypeError as error:
            explain(error, "reset")
            raise
        self._require_attributes(env)
        if not self._agents.present(env):
            raise UserError("The environment's `agents` is empty after a reset.")

    def _require_attributes(self, env: Any) -> None:
        names = ("rewards", "terminations", "truncations", "infos")
        self._agents.require_by_agent(**{name: getattr(env, name, None) for name in names})
        if not hasattr(env, "agent_selection"):
            raise UserError("An AEC environment must name who is to move in `agent_selection`.")

    def _read(self, env: Any, key: Any, live: bool) -> Leaves:
        try:
            return self._agents.read(key, env.observe(key), env.infos, live)
        except MaskAppeared:
            raise MaskAppeared(SOLE_AGENT) from None

    def _settle(self, table: int) -> None:
        """Notes the last move's own rewards, not `last()`'s running sum, and retires who is out."""
        env, retired = self._envs[table], self._last_infos[table]
        self._require_attributes(env)
        for key, reward in env.rewards.items():
            self._unpaid[table, self._agents.index[key]] += one_number(reward, "reward")
        self._movers[table], stepped_out = None, set()
        while present := self._agents.present(env):
            ended = [key for key in present if is_set(env.terminations, key, "terminations")]
            cut = [key for key in present if is_set(env.truncations, key, "truncations")]
            for key in (key for key in present if key in ended + cut and key not in retired):
                retired[key] = self._agents.info(env.infos, key)
                if key not in ended:
                    view = self._read(env, key, live=False)
                    self._final_views[table].append((self._agents.index[key], view))
            if set(present) == {*ended, *cut}:
                return
            if (key := env.agent_selection) not in present or key in stepped_out:
                raise UserError(
                    f"The environment's agent_selection is {key!r}, who is out of the game. "
                    "PettingZoo's AEC API needs it to name an agent that is in `agents`, and "
                    "step(None) to remove one that is done."
                )
            if key not in ended + cut:
                self._movers[table] = key
                return
            stepped_out.add(key)
            env.step(None)
