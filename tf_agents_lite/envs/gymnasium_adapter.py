"""Gymnasium's vector environments, in each of their autoreset modes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv

from tf_agents_lite.envs.base import HostEnvironment
from tf_agents_lite.envs.infos import CopyInfos
from tf_agents_lite.envs.reported import STATISTICS, RewardScaling, reward_scalers
from tf_agents_lite.interface.masks import MASK_METHOD
from tf_agents_lite.interface.observations import Info, ObservationReader, agent_spec
from tf_agents_lite.interface.seeds import derive_seed
from tf_agents_lite.interface.spaces import ACTION, Leaves, SpaceLayout
from tf_agents_lite.interface.specs import SOLE_AGENT, EnvSpec, Reading
from tf_agents_lite.interface.steps import RAW_REWARD, ByAgent, Outcome, TimeStep


class GymnasiumEnvironment(HostEnvironment):
    gives_info = True

    def __init__(
        self,
        vector: VectorEnv,
        max_episode_steps: int | None = None,
        reading: Reading = Reading(),  # noqa: B008
        is_ours: bool = False,
    ) -> None:
        """A vector that `is_ours` has no wrappers, and its copies are `reported`."""
        self.frames_per_second = vector.metadata.get("render_fps") or self.frames_per_second
        self._vector, self.copies = vector, vector.num_envs
        self._mode = AutoresetMode(vector.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._actions = SpaceLayout(vector.single_action_space, ACTION)
        self._infos = CopyInfos(vector, is_ours)
        self._ask_masks = None if is_ours else _mask_method(vector)
        self._scaling = RewardScaling(scalers) if (scalers := reward_scalers(vector)) else None
        self._statistics: list[np.ndarray] = []  # Of each copy's own reward scalers.
        nested = vector.single_observation_space, vector.single_action_space
        agent = agent_spec(SOLE_AGENT, *nested, {}, Reading(early=reading.early))
        if agent.head_sizes and not agent.masked:
            first_info = self._split(vector.reset(seed=0)[1])[0]
            agent = agent_spec(SOLE_AGENT, *nested, first_info, reading)
        self._reader = ObservationReader(agent)
        self.spec = EnvSpec((agent,), max_episode_steps=max_episode_steps)
        self._everyone = np.ones((self.copies, 1), bool)

    def reset(self, seed: int, episodes: np.ndarray) -> TimeStep:
        self._seed, self.episodes = seed, episodes.copy()
        self._resetting = np.zeros(self.copies, bool)
        seeds = self._episode_seeds(self._everyone[:, 0])
        each_its_own = isinstance(self._vector.unwrapped, SyncVectorEnv | AsyncVectorEnv)
        seeded: Any = seeds if each_its_own else derive_seed(seed, int(episodes.sum()))
        seen, info = self._vector.reset(seed=seeded)
        observation = self._reader.read_batch(seen, self._split(info), self._resetting)
        return TimeStep({SOLE_AGENT: observation}, self._everyone, self._everyone)

    def step(self, action: ByAgent) -> tuple[Outcome, TimeStep]:
        seen, reward, terminal, truncated, self.info = self._vector.step(
            self._actions.unflatten(action[SOLE_AGENT])
        )
        first = over = np.logical_or(terminal, truncated)
        infos, active = self._split(self.info), self._everyone
        observation = successor = self._reader.read_batch(seen, infos, over)
        if ended := np.count_nonzero(over):
            self.episodes += over
        if self._mode is AutoresetMode.NEXT_STEP:
            # The step after an episode's end only resets, so nobody acts in it.
            first, self._resetting, active = self._resetting, over, ~over[:, None]
        elif ended and self._mode is AutoresetMode.SAME_STEP:
            successor = self._final_observation(observation, infos, over)
            infos = [info.get("final_info", info) for info in infos]
        elif ended:
            observation = self._restart(successor, over)
        outcome = Outcome(
            next_observation={SOLE_AGENT: successor},
            reward=np.array(reward, np.float32)[:, None],
            last=over[:, None],
            terminal=np.array(terminal, bool)[:, None],
            episode_over=over,
            measures=self.info_measures(over, lambda n: [infos[n]]) | self._raw_rewards(infos),
        )
        return outcome, TimeStep({SOLE_AGENT: observation}, active, first[:, None])

    def arrays(self) -> dict[str, np.ndarray]:
        if self._scaling:
            return {STATISTICS: self._scaling.statistics()}
        return {STATISTICS: np.array(self._statistics)} if self._statistics else {}

    def restore(self, saved: Mapping[str, np.ndarray]) -> None:
        if STATISTICS in saved and self._scaling:
            self._scaling.restore(saved[STATISTICS])
        elif STATISTICS in saved:
            self._statistics = list(saved[STATISTICS])
            self._vector.unwrapped.set_attr(STATISTICS, self._statistics)  # type: ignore[attr-defined]

    def render(self) -> np.ndarray:
        frames = self._vector.render()
        return super().render() if not frames or frames[0] is None else np.asarray(frames[0])

    def close(self) -> None:
        self._vector.close()

    def _split(self, info: Any) -> Sequence[Info]:
        infos = self._infos.split(info)
        if self._ask_masks is None:
            return infos
        return [{**own, MASK_METHOD: x} for own, x in zip(infos, self._ask_masks(), strict=True)]

    def _raw_rewards(self, infos: Sequence[Info]) -> Leaves:
        if self._scaling:
            return {RAW_REWARD: self._scaling.earned()}
        if self._statistics or RAW_REWARD in infos[0]:
            # A step that only resets a copy has neither.
            before = self._statistics or [np.zeros(0)] * self.copies
            self._statistics = [x.get(STATISTICS, before[n]) for n, x in enumerate(infos)]
            return {RAW_REWARD: np.array([info.get(RAW_REWARD, 0) for info in infos], float)}
        return {}

    def _episode_seeds(self, wanted: np.ndarray) -> list[int | None]:
        return [
            derive_seed(self._seed, copy, self.episodes[copy]) if wanted[copy] else None
            for copy in range(self.copies)
        ]

    def _restart(self, successor: Leaves, over: np.ndarray) -> Leaves:
        seeds: Any = self._episode_seeds(over)
        seen, info = self._vector.reset(seed=seeds, options={"reset_mask": over})
        observation = self._reader.read_batch(seen, self._split(info), ~over)
        for name, leaf in observation.items():
            leaf[~over] = successor[name][~over]
        return observation

    def _final_observation(self, seen: Leaves, infos: Sequence[Info], over: np.ndarray) -> Leaves:
        successor = {name: leaf.copy() for name, leaf in seen.items()}
        for copy in np.flatnonzero(over).tolist():
            final = infos[copy]["final_obs"], infos[copy].get("final_info", {})
            for name, leaf in self._reader.read(*final, live=False).items():
                successor[name][copy] = leaf
        return successor


def _mask_method(vector: Any) -> Any:
    """What gives every copy's mask, for a vector whose copies we cannot wrap."""
    inner = vector.unwrapped
    if isinstance(inner, AsyncVectorEnv) and inner.call("has_wrapper_attr", MASK_METHOD)[0]:
        return lambda: inner.call(MASK_METHOD)
    return getattr(vector, MASK_METHOD, None) or getattr(inner, MASK_METHOD, None)
