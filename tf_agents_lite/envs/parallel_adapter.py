"""PettingZoo Parallel environments, whose agents may leave and join."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from tf_agents_lite.envs.base import HostEnvironment
from tf_agents_lite.envs.checks import call, one_number
from tf_agents_lite.envs.pettingzoo_agents import PettingZooAgents
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.seeds import derive_seed
from tf_agents_lite.interface.spaces import described, zeros
from tf_agents_lite.interface.specs import HIDDEN, EnvSpec
from tf_agents_lite.interface.steps import ByAgent, Outcome, TimeStep


class ParallelEnvironment(HostEnvironment):
    """An absent agent observes zeros, and its action is dropped."""

    gives_info = True

    def __init__(self, envs: Sequence[Any], with_state: bool = False) -> None:
        self._envs, self.copies = envs, len(envs)
        self._agents = PettingZooAgents(envs[0], lambda: call(envs[0], "reset", seed=0)[1])
        limit = getattr(envs[0].unwrapped, "max_cycles", None)
        first, *others = self._agents.specs
        first = dataclasses.replace(first, hidden=_state_space(envs[0]) if with_state else None)
        self.spec = EnvSpec((first, *others), max_episode_steps=limit)
        self._last_infos: dict[int, dict[Any, Any]] = {}

    def reset(self, seed: int, episodes: np.ndarray) -> TimeStep:
        self._seed, self.episodes = seed, episodes.copy()
        time_step = TimeStep(self._blank(), self._flags(), self._flags())
        for copy in range(self.copies):
            self._start(copy, time_step)
        return time_step

    def step(self, action: ByAgent) -> tuple[Outcome, TimeStep]:
        reward, over = self._flags().astype(np.float32), np.zeros(self.copies, bool)
        outcome = Outcome(self._blank(), reward, self._flags(), self._flags(), over, {})
        time_step = TimeStep(self._blank(), self._flags(), self._flags())
        for copy, env in enumerate(self._envs):
            acting = list(env.agents)
            given = {key: self._agents.action(key, action[str(key)], copy) for key in acting}
            seen, rewards, terminals, truncations, infos = call(env, "step", given)
            _require_dicts(observations=seen, rewards=rewards, terminations=terminals)
            for key in acting:
                cell = copy, self._agents.index[key]
                outcome.terminal[cell] = terminals.get(key, False)
                ended = truncations.get(key, False) or key not in env.agents
                outcome.last[cell] = outcome.terminal[cell] or ended
            for key, earned in rewards.items():
                outcome.reward[copy, self._agents.index[key]] = one_number(earned, "reward")
            if self.info_keys:  # An agent that has left keeps its last one.
                self._last_infos[copy] |= infos
            self._write(outcome.next_observation, copy, seen, infos)
            over[copy] = not env.agents
            if not over[copy]:
                self._present(copy, time_step, seen, infos, acting)
        measures = self.info_measures(over, lambda copy: list(self._last_infos[copy].values()))
        for ended in np.flatnonzero(over).tolist():
            self.episodes[ended] += 1
            self._start(ended, time_step)
        return outcome._replace(measures=measures), time_step

    def render(self) -> np.ndarray:
        frame = self._envs[0].render()
        return super().render() if frame is None else frame

    def close(self) -> None:
        for env in self._envs:
            env.close()

    def _start(self, copy: int, time_step: TimeStep) -> None:
        seed = derive_seed(self._seed, copy, self.episodes[copy])
        seen, infos = call(self._envs[copy], "reset", seed=seed)
        _require_dicts(observations=seen)
        self._last_infos[copy] = {}
        self._present(copy, time_step, seen, infos, before=[])

    def _present(self, copy: int, time_step: TimeStep, seen: Any, infos: Any, before: Any) -> None:
        acting = self._envs[copy].agents
        if unseen := [key for key in acting if key not in seen]:
            raise UserError(
                f"Agent {unseen[0]!r} is in the environment's `agents`, but the environment gave "
                "it no observation."
            )
        self._write(time_step.observation, copy, {key: seen[key] for key in acting}, infos)
        for key in acting:
            time_step.active[copy, self._agents.index[key]] = True
            time_step.first[copy, self._agents.index[key]] = key not in before

    def _write(self, observation: ByAgent, copy: int, seen: Any, infos: Any) -> None:
        for key, value in seen.items():
            if key in self._agents.index:
                self._agents.write(key, value, infos.get(key, {}), observation[str(key)], copy)
        if (first := self.spec.agents[0]).hidden is not None:
            observation[first.name][HIDDEN][copy] = self._envs[copy].state()

    def _blank(self) -> ByAgent:
        return {agent.name: zeros(agent.leaves, self.copies) for agent in self.spec}

    def _flags(self) -> np.ndarray:
        return np.zeros((self.copies, len(self.spec.agents)), bool)


def _state_space(env: Any) -> spaces.Box | None:
    call(env, "reset", seed=0)
    try:
        state = np.asarray(env.state())
    except NotImplementedError:
        return None
    if state.dtype == np.uint8:
        return spaces.Box(0, 255, state.shape, np.uint8)
    return spaces.Box(-np.inf, np.inf, state.shape)


def _require_dicts(**returned: Any) -> None:
    for name, value in returned.items():
        if not isinstance(value, Mapping):
            raise UserError(
                f"The environment gave {described(value)} as its {name}, and not a dict by agent."
            )
