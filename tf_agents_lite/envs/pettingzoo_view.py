"""Shows a built-in world as a PettingZoo Parallel environment, for use with other libraries."""

import copy
from typing import Any

import numpy as np
import optree
from gymnasium import spaces
from gymnasium.utils import seeding

from tf_agents_lite.envs.compiled import CompiledEnvironment
from tf_agents_lite.envs.factory import EnvRequest, make_env
from tf_agents_lite.errors import UserError, import_extra
from tf_agents_lite.interface.compiled import Compiled
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.spaces import ACTION, OBSERVATION, choices
from tf_agents_lite.interface.specs import AgentSpec
from tf_agents_lite.interface.steps import ByAgent

ParallelEnv: Any = import_extra("pettingzoo", "pettingzoo").ParallelEnv


def parallel_env(
    name: str, soft_actions: bool = False, render_mode: str | None = None, **kwargs: Any
) -> "WorldView":
    """A built-in environment, such as `mpe/simple_spread`, with PettingZoo's Parallel API.

    With `soft_actions`, a particle environment takes probability vectors, as the original did.
    The other keyword arguments go to the environment.
    """
    world = make_env(EnvRequest(name, kwargs))
    if not isinstance(world, CompiledEnvironment):
        raise UserError(f"{name} is not a built-in environment.")
    return WorldView(world, name, soft_actions, render_mode)


class WorldView(ParallelEnv):
    def __init__(
        self, world: CompiledEnvironment, name: str, soft: bool, render_mode: str | None
    ) -> None:
        self.metadata = {"name": name, "render_modes": ["rgb_array"]}
        self.render_mode, self.max_cycles = render_mode, world.spec.max_episode_steps
        self.possible_agents, self.agents = list(world.spec.names), list[str]()
        self._world, self._soft = world, soft
        self._observation_spaces = {
            agent.name: _space(agent.observation, OBSERVATION) for agent in world.spec
        }
        self._action_spaces = {
            agent.name: spaces.Box(0, 1, (sum(agent.head_sizes),))
            if soft and agent.soft_actions
            else _space(agent.action, ACTION)
            for agent in world.spec
        }
        self._rng = seeding.np_random()[0]
        self._reset = Compiled(self._first_state, "graph")
        self._step = Compiled(lambda state, a, seed: world.step(state, a, Random(seed)), "xla")

    def observation_space(self, agent: str) -> spaces.Space:
        return self._observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self._action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        if seed is not None:
            self._rng = seeding.np_random(seed)[0]
        self.agents = list(self.possible_agents)
        self._state, observation = self._reset(self._next_seed())
        return _unbatched(observation), {agent: {} for agent in self.agents}

    def step(self, actions: dict[str, Any]) -> tuple[Any, ...]:
        if not self.agents:
            raise UserError("No episode is running. Call reset first.")
        given = {spec.name: self._batched(spec, actions[spec.name]) for spec in self._world.spec}
        state, outcome = self._step(self._state, given, self._next_seed())
        names, cut = self.agents, outcome.last & ~outcome.terminal
        if outcome.episode_over[0]:
            self.agents = []
        else:
            self._state = state
        by_agent = (
            dict(zip(names, row[0].tolist(), strict=True))
            for row in (outcome.reward, outcome.terminal, cut)
        )
        return _unbatched(outcome.next_observation), *by_agent, {name: {} for name in names}

    def render(self) -> np.ndarray:
        return self._world.draw({name: value[0] for name, value in self._state.items()})

    def _first_state(self, seed: Any) -> Any:
        state = self._world.reset(Random(seed))
        return state, self._world.observe(state)

    def _next_seed(self) -> np.ndarray:
        return np.asarray(self._rng.integers(2**31))

    def _batched(self, spec: AgentSpec, action: Any) -> dict[str, np.ndarray]:
        if spec.soft_actions:
            if not self._soft:
                parts = zip(choices(spec.action[ACTION])[0], np.ravel(action), strict=True)
                action = np.concatenate([np.eye(size)[choice] for size, choice in parts])
            return {ACTION: np.asarray(action, np.float32)[None]}
        leaves = {ACTION: action} if list(spec.action) == [ACTION] else action
        return {name: np.asarray(leaves[name], x.dtype)[None] for name, x in spec.action.items()}


def _space(leaves: dict[str, Any], root: str) -> spaces.Space:
    return copy.deepcopy(leaves[root] if list(leaves) == [root] else spaces.Dict(leaves))


def _unbatched(observation: ByAgent) -> dict[str, Any]:
    rows = optree.tree_map(lambda leaf: leaf[0], observation)
    return {agent: x[OBSERVATION] if list(x) == [OBSERVATION] else x for agent, x in rows.items()}
