"""A message channel for any environment whose agents act at once.

A speaker's action gains the leaf `message`. A listener's observation gains `messages`: what each
other speaker said in the step before, or SILENCE.
"""

import dataclasses
from typing import Any

import numpy as np
import tensorflow as tf
from gymnasium import spaces

from tf_agents_lite.envs.base import Environment, HostEnvironment
from tf_agents_lite.envs.compiled import CompiledEnvironment
from tf_agents_lite.envs.world import Advance, State
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.seeds import derive_seed
from tf_agents_lite.interface.spaces import ACTION, ACTION_MASK, HEARD, MESSAGE, SILENCE, Leaves
from tf_agents_lite.interface.specs import AgentSpec
from tf_agents_lite.interface.steps import ByAgent, Outcome, TimeStep


def with_channel(env: Environment, symbols: int) -> Environment:
    if env.spec.seats or len(env.spec.agents) < 2:
        raise UserError("--channel_size needs two or more agents that act simultaneously.")
    return (_WorldChannel if isinstance(env, CompiledEnvironment) else _HostChannel)(env, symbols)


class _Channel(Environment):
    """`fault` is `cut`, for silence, or `scrambled`, for uniformly random symbols."""

    def __init__(self, inner: Any, symbols: int, fault: str = "") -> None:
        self._inner, self._symbols, self._fault = inner, symbols, fault
        self.frames_per_second, self.wrappers = inner.frames_per_second, inner.wrappers
        self.info_keys = inner.info_keys
        self._speakers = inner.speakers or inner.spec.names
        self._sources = {
            name: [index for index, speaker in enumerate(self._speakers) if speaker != name]
            for name in inner.spec.names
        }
        agents = tuple(map(self._extended, inner.spec))
        self.spec = dataclasses.replace(inner.spec, agents=agents, common_state=False)

    @property
    def copies(self) -> int:
        return self._inner.copies

    @copies.setter
    def copies(self, count: int) -> None:
        self._inner.copies = count

    @property
    def standing(self) -> bool:
        return self._inner.standing

    @standing.setter
    def standing(self, wanted: bool) -> None:
        self._inner.standing = wanted

    def variants(self) -> dict[str, Environment]:
        faults = ("cut", "scrambled")
        return {f"channel_{x}": type(self)(self._inner, self._symbols, x) for x in faults}

    def close(self) -> None:
        self._inner.close()

    def _extended(self, agent: AgentSpec) -> AgentSpec:
        observation, action = dict(agent.observation), dict(agent.action)
        if count := len(self._sources[agent.name]):
            observation[HEARD] = spaces.MultiDiscrete(
                [self._symbols + 1] * count, np.int32, start=[SILENCE] * count
            )
        if agent.name in self._speakers:
            action[MESSAGE] = spaces.Discrete(self._symbols)
            if agent.masked:
                observation[ACTION_MASK] = spaces.MultiBinary(sum(agent.head_sizes) + self._symbols)
        return dataclasses.replace(
            agent, observation=observation, action=action, soft_actions=False, nested=None
        )

    def _hearing(self, observation: ByAgent, said: Any, ops: Any) -> ByAgent:
        """`said` is [B, speakers]. `ops` is NumPy, or TensorFlow's likeness of it."""
        seen = {name: dict(leaves) for name, leaves in observation.items()}
        for agent in self.spec:
            own = seen[agent.name]
            if agent.hears:
                own[HEARD] = ops.stack([said[:, index] for index in self._sources[agent.name]], 1)
            if agent.speaks and agent.masked:
                free = ops.ones([self.copies, self._symbols], np.int8)
                own[ACTION_MASK] = ops.concatenate(
                    [ops.asarray(own[ACTION_MASK], np.int8), free], 1
                )
        return seen


class _WorldChannel(_Channel, CompiledEnvironment):
    def start(self, random: Random) -> State:
        silence = tf.fill([self.copies, len(self._speakers)], SILENCE)
        return self._inner.start(random) | {"said": silence}

    def observe(self, state: State) -> ByAgent:
        return self._hearing(self._inner.observe(state), state["said"], tf.experimental.numpy)

    def advance(self, state: State, action: ByAgent, random: Random) -> Advance:
        said = tf.cast(tf.stack([action[name][MESSAGE] for name in self._speakers], 1), tf.int32)
        if self._fault == "cut":
            said = tf.fill(said.shape, SILENCE)
        elif self._fault:
            said = random.integers(said.shape, self._symbols)
        moves = {agent.name: _as_taken(agent, action[agent.name]) for agent in self._inner.spec}
        result = self._inner.advance(state, moves, random)
        return result._replace(state=result.state | {"said": said})

    def final_measures(self, state: State) -> Leaves:
        return self._inner.final_measures(state)

    def draw(self, state: dict[str, np.ndarray]) -> np.ndarray:
        return self._inner.draw(state)

    def require_xla(self) -> None:
        self._inner.require_xla()


class _HostChannel(_Channel, HostEnvironment):
    @property
    def episodes(self) -> np.ndarray:  # type: ignore[override]
        return self._inner.episodes

    def reset(self, seed: int, episodes: np.ndarray) -> TimeStep:
        self._rng = np.random.default_rng(derive_seed(seed, "channel"))
        silence = np.full((self.copies, len(self._speakers)), SILENCE, np.int32)
        return self._present(self._inner.reset(seed, episodes), silence)

    def step(self, action: ByAgent) -> tuple[Outcome, TimeStep]:
        said = np.stack([action[name][MESSAGE] for name in self._speakers], 1).astype(np.int32)
        if self._fault == "scrambled":
            said = self._rng.integers(self._symbols, size=said.shape, dtype=np.int32)
        said[~self._speaking | (self._fault == "cut")] = SILENCE
        outcome, time_step = self._inner.step(action)
        outcome = outcome._replace(
            next_observation=self._hearing(outcome.next_observation, said, np)
        )
        said[outcome.episode_over] = SILENCE
        return outcome, self._present(time_step, said)

    def render(self) -> np.ndarray:
        return self._inner.render()

    def _present(self, time_step: TimeStep, said: np.ndarray) -> TimeStep:
        self._speaking = time_step.active[:, [self.spec.names.index(x) for x in self._speakers]]
        return time_step._replace(observation=self._hearing(time_step.observation, said, np))


def _as_taken(agent: AgentSpec, action: Leaves) -> Leaves:
    """A world that takes probability vectors gets the choices one-hot."""
    if not agent.soft_actions:
        return action
    chosen = tf.unstack(tf.reshape(action[ACTION], [-1, len(agent.head_sizes)]), axis=1)
    return {ACTION: tf.concat(list(map(tf.one_hot, chosen, agent.head_sizes)), 1)}
