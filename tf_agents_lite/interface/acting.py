"""An agent at one environment, in that environment's own terms: no batches and no leaves."""

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import optree
from gymnasium import spaces

from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.compiled import Compiled
from tf_agents_lite.interface.observations import ObservationReader
from tf_agents_lite.interface.policy import Mode
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.spaces import (
    ACTION,
    OBSERVATION,
    Leaves,
    SpaceLayout,
    described,
    zeros,
)
from tf_agents_lite.interface.specs import AgentSpec
from tf_agents_lite.interface.steps import ByAgent, TimeStep

if TYPE_CHECKING:
    from tf_agents_lite.interface.agent import Agent


class Acting:
    """Carries the policy's state from one call to the next."""

    def __init__(self, agent: "Agent") -> None:
        self._agent, self._spec, self._policy = agent, agent.spec, agent.policy
        # A built-in world has neither: its observations and actions are the leaves themselves.
        self._readers = {x.name: ObservationReader(x) for x in agent.spec if x.nested}
        self._actions = {x.name: SpaceLayout(x.nested[1], ACTION) for x in agent.spec if x.nested}
        self._decide = functools.cache(
            lambda mode: Compiled(functools.partial(self._step, mode), "graph")
        )
        self._values = Compiled(self._estimates, "graph")
        self.seed = self._steps = 0
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        self._state = optree.tree_map(np.asarray, self._policy.initial_state(1, Mode.GREEDY))
        if seed is not None:
            self.seed, self._steps = seed, 0

    def act(self, given: "Given", deterministic: bool | None, soft_actions: bool) -> Any:
        sampled = (
            self._policy.eval_mode is Mode.SAMPLE if deterministic is None else not deterministic
        )
        time_step, reward = self._read(given)
        self._steps += 1
        noise = np.array([self.seed, self._steps])
        decide = self._decide(Mode.SAMPLE if sampled else Mode.GREEDY)
        action, self._state = decide(time_step, self._state, reward, noise)
        taken = {x.name: self._taken(x, action[x.name], soft_actions) for x in self._spec}
        return self._as_given(taken, given.observation)

    def value(self, given: "Given") -> Any:
        time_step, reward = self._read(given)
        values = self._values(time_step, self._state, reward)
        return self._as_given({k: float(x[0]) for k, x in values.items()}, given.observation)

    def _step(
        self, mode: Mode, time_step: TimeStep, state: ByAgent, reward: Any, noise: Any
    ) -> Any:
        state = self._policy.rewarded(state, reward)
        decision = self._policy.step(time_step, state, Random(noise[0], noise[1]), mode)
        return decision.action, decision.state

    def _estimates(self, time_step: TimeStep, state: ByAgent, reward: Any) -> Leaves:
        state = self._policy.rewarded(state, reward)
        action = self._policy.step(time_step, state, Random(0), Mode.GREEDY).action
        carried = self._policy.carried(time_step, state)
        return {
            name: self._agent.state_value(name, time_step.observation, action, carried[name])
            for name in self._spec.names
        }

    def _read(self, given: "Given") -> tuple[TimeStep, np.ndarray]:
        spec, seen = self._spec, self._by_agent(given.observation, "observation")
        infos = given.info if self._is_team and isinstance(given.observation, Mapping) else None
        infos = {str(k): x for k, x in infos.items()} if infos else dict.fromkeys(seen, given.info)
        observation = {agent.name: zeros(agent.leaves, 1) for agent in spec}
        for name, value in seen.items():
            observation[name] |= self._leaves(spec[name], value, infos.get(name))
        active = [name in seen for name in spec.names]
        if spec.seats:
            recurrent = any(self._state.values())
            if given.player is None and recurrent:
                raise UserError(
                    "This policy is recurrent and keeps a state for each player, so say who "
                    f"moves, as in player={spec.seats[0]!r}."
                )
            if given.player not in (None, *spec.seats):
                raise UserError(f"player must be one of {spec.seats}, not {given.player!r}.")
            active = [seat == (given.player or spec.seats[0]) for seat in spec.seats]
        elif given.player is not None:
            raise UserError("The argument player applies only to turn-based games.")
        rewards = {} if given.reward is None else self._by_agent(given.reward, "reward")
        reward = np.array([[rewards.get(name, 0) for name in spec.players]], np.float32)
        return TimeStep(observation, np.array([active]), np.zeros(reward.shape, bool)), reward

    @property
    def _is_team(self) -> bool:
        return len(self._spec.agents) > 1

    def _by_agent(self, given: Any, what: str) -> dict[str, Any]:
        names = self._spec.names
        if not self._is_team:
            return {names[0]: given}
        if isinstance(given, Mapping) and set(map(str, given)) <= set(names):
            return {str(key): value for key, value in given.items()}
        if isinstance(given, tuple | list | np.ndarray) and len(given) == len(names):
            return dict(zip(names, given, strict=True))
        raise UserError(
            f"The {what} must be a dict with keys among {names}, not {described(given)}."
        )

    def _as_given(self, results: dict[str, Any], observation: Any) -> Any:
        if not self._is_team:
            return results[self._spec.names[0]]
        if isinstance(observation, Mapping):
            return {key: results[str(key)] for key in observation}
        return tuple(results.values())

    def _leaves(self, agent: AgentSpec, value: Any, info: Mapping[str, Any] | None) -> Leaves:
        if (reader := self._readers.get(agent.name)) is None:
            leaves = dict(value) if isinstance(value, Mapping) else {OBSERVATION: value}
            SpaceLayout(spaces.Dict(agent.observation), OBSERVATION).check(leaves, agent.name)
        else:
            reader.layout.check(value, agent.name)
            if reader.needs_info and (info is None or reader.lacks_mask(info)):
                raise UserError(
                    "The action_mask is in the environment's info. Pass that as info. For a mask "
                    'from a method, pass {"action_mask": env.action_masks()}.'
                )
            leaves = reader.read(value, info or {})
        blank = zeros(agent.observation)
        return {name: np.asarray(leaves[name], x.dtype)[None] for name, x in blank.items()}

    def _taken(self, agent: AgentSpec, batch: Leaves, soft: bool) -> Any:
        leaves, layout = {name: x[0] for name, x in batch.items()}, self._actions.get(agent.name)
        if agent.soft_actions and not soft:
            heads = np.split(leaves[ACTION], np.cumsum(agent.head_sizes)[:-1])
            return np.array([head.argmax() for head in heads]).reshape(agent.action[ACTION].shape)[
                ()
            ]
        if layout is None:
            return leaves[ACTION] if list(leaves) == [ACTION] else leaves
        return layout.unflatten(leaves)


class Given(NamedTuple):
    """What the environment gave."""

    observation: Any
    info: Any
    reward: Any
    player: str | None
