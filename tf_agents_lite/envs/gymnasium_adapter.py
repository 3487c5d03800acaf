"""Gymnasium's vector environments, in each of their autoreset modes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv

from tf_agents_lite.envs.base import HostEnvironment
from tf_agents_lite.envs.observations import ObservationReader
from tf_agents_lite.interface.seeds import derive_seed
from tf_agents_lite.interface.spaces import ACTION, Leaves, SpaceLayout
from tf_agents_lite.interface.specs import SOLE_AGENT, EnvSpec
from tf_agents_lite.interface.steps import ByAgent, Outcome, TimeStep

EACH_INFO = "_each"  # In a vector's info: the copies' own dicts, not joined into arrays.


class GymnasiumEnvironment(HostEnvironment):
    gives_info = True

    def __init__(self, vector: VectorEnv, max_episode_steps: int | None = None) -> None:
        self.frames_per_second = vector.metadata.get("render_fps") or self.frames_per_second
        self._vector, self.copies = vector, vector.num_envs
        self._mode = AutoresetMode(vector.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._actions = SpaceLayout(vector.single_action_space, ACTION)
        self._reader = ObservationReader(
            SOLE_AGENT,
            vector.single_observation_space,
            self._actions,
            lambda: vector.reset(seed=0)[1],
        )
        self.spec = EnvSpec((self._reader.spec,), max_episode_steps=max_episode_steps)
        self._everyone = np.ones((self.copies, 1), bool)

    def reset(self, seed: int, episodes: np.ndarray) -> TimeStep:
        self._seed, self.episodes = seed, episodes.copy()
        self._resetting = np.zeros(self.copies, bool)
        seeds = self._episode_seeds(self._everyone[:, 0])
        each_its_own = isinstance(self._vector.unwrapped, SyncVectorEnv | AsyncVectorEnv)
        seeded: Any = seeds if each_its_own else derive_seed(seed, int(episodes.sum()))
        observation = self._reader.read(*self._vector.reset(seed=seeded))
        return TimeStep({SOLE_AGENT: observation}, self._everyone, self._everyone)

    def step(self, action: ByAgent) -> tuple[Outcome, TimeStep]:
        raw, reward, terminal, truncated, self.info = self._vector.step(
            self._actions.unflatten(action[SOLE_AGENT])
        )
        observation = successor = self._reader.read(raw, self.info)
        first = over = terminal | truncated
        active = self._everyone
        if ended := np.count_nonzero(over):
            self.episodes += over
        measures = self.info_measures(over, lambda copy: [self._info_of(copy)])
        if self._mode is AutoresetMode.NEXT_STEP:
            # The step after an episode's end only resets, so nobody acts in it.
            first, self._resetting, active = self._resetting, over, ~over[:, None]
        elif ended and self._mode is AutoresetMode.SAME_STEP:
            successor = self._final_observation(observation, self.info, over)
        elif ended:
            observation = self._restart(successor, over)
        outcome = Outcome(
            next_observation={SOLE_AGENT: successor},
            reward=np.array(reward, np.float32)[:, None],
            last=over[:, None],
            terminal=np.array(terminal)[:, None],
            episode_over=over,
            measures=measures,
        )
        return outcome, TimeStep({SOLE_AGENT: observation}, active, first[:, None])

    def render(self) -> np.ndarray:
        frames = self._vector.render()
        return super().render() if not frames or frames[0] is None else np.asarray(frames[0])

    def close(self) -> None:
        self._vector.close()

    def _episode_seeds(self, wanted: np.ndarray) -> list[int | None]:
        return [
            derive_seed(self._seed, copy, self.episodes[copy]) if wanted[copy] else None
            for copy in range(self.copies)
        ]

    def _restart(self, successor: Leaves, over: np.ndarray) -> Leaves:
        seeds: Any = self._episode_seeds(over)
        observation = self._reader.read(
            *self._vector.reset(seed=seeds, options={"reset_mask": over})
        )
        for name, leaf in observation.items():
            leaf[~over] = successor[name][~over]
        return observation

    def _final_observation(self, observation: Leaves, info: Any, over: np.ndarray) -> Leaves:
        successor = {name: leaf.copy() for name, leaf in observation.items()}
        for copy in np.flatnonzero(over):
            for name, leaf in self._reader.layout.flatten(info["final_obs"][copy]).items():
                successor[name][copy] = leaf
        return successor

    def _info_of(self, copy: int) -> Mapping[str, Any]:
        if EACH_INFO in self.info:
            return self.info[EACH_INFO][copy]
        info = self.info.get("final_info", self.info)
        # Gymnasium marks the copies that gave a key under that key with an underscore before it.
        own = [key for key in info if key[0] != "_" and not isinstance(info[key], dict)]
        return {
            key: info[key][copy] for key in own if f"_{key}" not in info or info[f"_{key}"][copy]
        }
