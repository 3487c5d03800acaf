"""PettingZoo Parallel environments, whose agents may leave and join."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from tf_agents_lite.envs.base import HostEnvironment
from tf_agents_lite.envs.checks import call, one_number
from tf_agents_lite.envs.global_state import read_state, state_space
from tf_agents_lite.envs.pettingzoo_agents import PettingZooAgents, is_set, put
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.seeds import derive_seed
from tf_agents_lite.interface.spaces import zeros
from tf_agents_lite.interface.specs import HIDDEN, EnvSpec, Reading
from tf_agents_lite.interface.steps import ByAgent, Outcome, TimeStep


class ParallelEnvironment(HostEnvironment):
    """An absent agent observes zeros, and its action is dropped.

    An agent is in play while it is in `agents` and is neither terminated nor truncated.
    """

    gives_info = True

    def __init__(
        self, envs: Sequence[Any], reading: Reading, with_state: bool = False, first_copy: int = 0
    ) -> None:
        """`first_copy` is the number, for seeding, of the first of these among all the copies."""
        self._envs, self.copies, self._first_copy = envs, len(envs), first_copy
        self._agents = PettingZooAgents(envs[0])
        first, *others = self._agents.find_masks(call(envs[0], "reset", seed=0)[1], reading)
        first = dataclasses.replace(first, hidden=state_space(envs[0]) if with_state else None)
        limit = getattr(envs[0].unwrapped, "max_cycles", None)
        self.spec = EnvSpec((first, *others), max_episode_steps=limit)
        self._last_infos: dict[int, dict[Any, Any]] = {}
        self._playing: dict[int, list[Any]] = {}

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
        for copy in range(self.copies):
            self._step_copy(copy, action, outcome, time_step)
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
        env = self._envs[copy]
        seed = derive_seed(self._seed, self._first_copy + copy, self.episodes[copy])
        seen, infos = call(env, "reset", seed=seed)
        self._agents.require_by_agent(observations=seen)
        self._last_infos[copy], self._playing[copy] = {}, self._agents.present(env)
        if not self._playing[copy]:
            raise UserError("The environment's `agents` is empty after a reset.")
        self._present(copy, time_step, seen, infos, before=[])

    def _step_copy(self, copy: int, action: ByAgent, outcome: Outcome, following: TimeStep) -> None:
        env, agents, acted = self._envs[copy], self._agents, self._playing[copy]
        given = {key: agents.action(key, action[str(key)], copy) for key in env.agents}
        seen, rewards, terminals, cuts, infos = call(env, "step", dict(given))
        agents.require_by_agent(
            observations=seen, rewards=rewards, terminations=terminals, truncations=cuts
        )
        listed = agents.present(env)
        terminated = {key for key in terminals if is_set(terminals, key, "terminations")}
        done = terminated | {key for key in cuts if is_set(cuts, key, "truncations")}
        out = given.keys() - acted  # They are done, and were left in `agents`.
        for key in out - done:
            if key in listed and key in terminals:
                raise _breach(key, "was done, stayed in `agents`, and is no longer done")
        self._playing[copy] = playing = [x for x in listed if x not in done and x not in out]
        outcome.episode_over[copy] = not playing
        for key, earned in rewards.items():
            outcome.reward[copy, agents.index[key]] = one_number(earned, "reward")
        if self.info_keys:  # An agent that has left keeps its last one.
            self._last_infos[copy] |= {x: agents.info(infos, x) for x in agents.index if x in infos}
        self._present(copy, following, seen, infos, acted)
        for key in acted:
            if key not in rewards:
                raise _breach(key, "acted, and is not in the step's rewards")
            if key not in done and key not in playing:
                raise _breach(key, "left `agents`, and is neither terminated nor truncated")
            if key in done and key not in seen and key not in terminated:
                raise _breach(key, "was truncated, and got no last observation to bootstrap from")
            outcome.terminal[copy, agents.index[key]] = key in terminated
            outcome.last[copy, agents.index[key]] = key in done
        for name, leaves in following.observation.items():
            put({k: x[copy] for k, x in leaves.items()}, outcome.next_observation[name], copy)
        for key in done & seen.keys():
            leaves = agents.read(key, seen[key], infos, live=False)
            put(leaves, outcome.next_observation[str(key)], copy)
        if not playing and not terminated.issuperset(acted):
            self._write_state(outcome.next_observation, copy)

    def _present(self, copy: int, time_step: TimeStep, seen: Any, infos: Any, before: Any) -> None:
        for key in self._playing[copy]:
            if key not in seen:
                raise _breach(key, "is in `agents`, and the environment gave it no observation")
            leaves = self._agents.read(key, seen[key], infos, live=True)
            put(leaves, time_step.observation[str(key)], copy)
            time_step.active[copy, self._agents.index[key]] = True
            time_step.first[copy, self._agents.index[key]] = key not in before
        if self._playing[copy]:
            self._write_state(time_step.observation, copy)

    def _write_state(self, observation: ByAgent, copy: int) -> None:
        if (first := self.spec.agents[0]).hidden is not None:
            observation[first.name][HIDDEN][copy] = read_state(self._envs[copy], first.hidden)

    def _blank(self) -> ByAgent:
        return {agent.name: zeros(agent.leaves, self.copies) for agent in self.spec}

    def _flags(self) -> np.ndarray:
        return np.zeros((self.copies, len(self.spec.agents)), bool)


def _breach(key: Any, what: str) -> UserError:
    return UserError(f"Agent {key!r} {what}. PettingZoo's Parallel API does not allow that.")
