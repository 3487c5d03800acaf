"""Small real environments whose right answers are known. Runs name them as tests.toy_envs:NAME."""

import os
import time
from pathlib import Path

import gymnasium
import numpy as np
import pettingzoo
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from pettingzoo.utils import parallel_to_aec

SIGN = spaces.Box(-1, 1, (1,))

SPACES = {
    "box": lambda: spaces.Box(-1, 1, (2,)),
    "narrow_float64": lambda: spaces.Box(0, 0.1, (2,), np.float64),
    "uneven": lambda: spaces.Box(np.float32([0, -10]), np.float32([1, 30])),
    "constant": lambda: spaces.Box(np.float32([-1, 3]), np.float32([1, 3])),
    "unbounded": lambda: spaces.Box(np.float32([-1, -np.inf]), np.float32([1, 1])),
    "matrix": lambda: spaces.Box(-2, 2, (2, 2)),
    "discrete": lambda: spaces.Discrete(3, start=-1),
    "multi_discrete": lambda: spaces.MultiDiscrete([[2, 3], [4, 5]]),
    "multi_binary": lambda: spaces.MultiBinary(3),
    "tuple": lambda: spaces.Tuple((spaces.Discrete(2), spaces.Box(0, 5, (1,)))),
    "dict": lambda: spaces.Dict(
        a=spaces.Discrete(2), b=spaces.Discrete(5), c=spaces.Box(-1, 1, (2,))
    ),
    "nested": lambda: spaces.Dict(
        z=spaces.Box(-1, 1, (2,)), a=spaces.Tuple((spaces.Discrete(3, start=-1), SIGN))
    ),
    "far": lambda: spaces.Box(999, 1001, (2,)),
    "image": lambda: spaces.Box(0, 255, (36, 36, 3), np.uint8),
    "channels_first": lambda: spaces.Box(0, 255, (4, 36, 36), np.uint8),
    "tiny_image": lambda: spaces.Box(0, 255, (7, 7, 3), np.uint8),
    "text": lambda: spaces.Text(4),
}


def guess_reward(sign, action):
    """At best 1: for the choice that names the sign, or for the number that is half of it."""
    if np.ndim(action):
        return 1 - float(np.square(action[0] - sign / 2))
    return float(action == (sign > 0))


class Guess(gymnasium.Env):
    observation_space = SIGN

    def __init__(self, continuous=False):
        self.action_space = SIGN if continuous else spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.sign = self.np_random.choice([-1.0, 1.0])
        return np.float32([self.sign]), {}

    def step(self, action):
        return np.float32([0]), guess_reward(self.sign, action), True, False, {}


class Strict(gymnasium.Env):
    """Has any spaces, shuffles its Dict keys, and fails on an action outside its space or mask."""

    def __init__(self, observation="box", action="box", mask=None, length=4, best=None):
        self.observation_space, self.action_space = SPACES[observation](), SPACES[action]()
        self.mask, self.length, self.best = mask, length, best

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        self.steps = 0
        return self.look()

    def step(self, action):
        assert self.action_space.contains(action), action
        assert self.mask is None or self.mask[action + 1], action
        self.steps += 1
        reward = self.np_random.random()
        if self.best:
            space = self.action_space
            reward = -np.square((action - self.best) / (space.high - space.low)).sum()
        seen, info = self.look()
        return seen, reward, self.steps == self.length, False, info

    def look(self):
        seen, info = self.observation_space.sample(), {}
        if isinstance(seen, dict):
            seen = {str(key): seen[key] for key in self.np_random.permutation(list(seen))}
        if self.mask is not None:
            info["action_mask"] = np.int8(self.mask) * (self.steps < self.length)
        return seen, info


class Counter(gymnasium.Env):
    """Observes its step, and pays 1 for each until `length`."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,))

    def __init__(self, length=3, end="truncated", continuous=True, blind=False, fault=None, at=37):
        self.action_space = SIGN if continuous else spaces.Discrete(2)
        self.length, self.end, self.blind, self.fault, self.at = length, end, blind, fault, at
        self.total = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return np.float32([self.blind]), {}

    def step(self, action):
        self.steps, self.total = self.steps + 1, self.total + 1
        fault, over = self.total == self.at and self.fault, self.steps == self.length
        if fault == "raise":
            raise RuntimeError("the motor is on fire")
        seen = np.nan if fault == "observation" else self.blind or self.steps
        flags = (over and self.end in (name, "both") for name in ("terminated", "truncated"))
        return np.float32([seen]), np.nan if fault == "reward" else 1.0, *flags, {}


def uneven_copies(mode="Disabled", lengths=(3, 5)):
    makers = [lambda length=length: Counter(length) for length in lengths]
    return SyncVectorEnv(makers, autoreset_mode=AutoresetMode(mode))


class LateReward(Counter):
    """Pays on its last step alone, for that step's choice."""

    def step(self, action):
        seen, _, terminated, truncated, info = super().step(action)
        return seen, float(terminated and action == 1), terminated, truncated, info


class Slow(Counter):
    """Sleeps in each step. The copy that takes the `trigger` file then exits or hangs."""

    def __init__(self, seconds=0.0, trigger=None, then="exit"):
        super().__init__(length=5, continuous=False)
        self.seconds, self.trigger, self.then = seconds, trigger and Path(trigger), then

    def step(self, action):
        time.sleep(self.seconds)
        if self.trigger and self.total == 40 and self.trigger.exists():
            try:
                self.trigger.unlink()
            except FileNotFoundError:
                return super().step(action)
            os._exit(1) if self.then == "exit" else time.sleep(3600)
        return super().step(action)


class Pair(pettingzoo.ParallelEnv):
    """Two agents, each in its own copy of the environment named `each`."""

    possible_agents, render_mode = ("agent", "other"), None

    def __init__(self, each, **kwargs):
        self.metadata = {}
        self.envs = {agent: globals()[each](**kwargs) for agent in self.possible_agents}

    def observation_space(self, agent):
        return self.envs[agent].observation_space

    def action_space(self, agent):
        return self.envs[agent].action_space

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return self.by_field(self.envs[agent].reset(seed=seed) for agent in self.agents)

    def step(self, actions):
        fields = self.by_field(self.envs[agent].step(actions[agent]) for agent in self.agents)
        self.agents = [] if fields[2]["agent"] or fields[3]["agent"] else self.agents
        return fields

    def by_field(self, results):
        return [dict(zip(self.possible_agents, x, strict=True)) for x in zip(*results, strict=True)]


def in_turns(each, **kwargs):
    return parallel_to_aec(Pair(each, **kwargs))


class TeamGuess(pettingzoo.ParallelEnv):
    """Each of two agents plays `Guess` on a sign of its own, with two and with three choices."""

    possible_agents = ("first", "second")

    def __init__(self, length=1):
        self.metadata, self.length = {}, length
        self.action_spaces = {"first": spaces.Discrete(2), "second": spaces.Discrete(3)}

    def observation_space(self, agent):
        return SIGN

    def action_space(self, agent):
        return self.action_spaces[agent]

    def reset(self, seed=None, options=None):
        self.agents, self.steps = list(self.possible_agents), 0
        drawn = np.random.default_rng(seed).choice([-1.0, 1.0], 2)
        self.signs = {agent: np.float32([x]) for agent, x in zip(self.agents, drawn, strict=True)}
        return self.signs, {agent: {} for agent in self.agents}

    def step(self, actions):
        self.steps += 1
        rewards = {agent: guess_reward(self.signs[agent][0], x) for agent, x in actions.items()}
        self.agents = self.agents if self.steps < self.length else []
        over, never = dict.fromkeys(actions, not self.agents), dict.fromkeys(actions, False)
        return self.signs, rewards, over, never, {agent: {} for agent in actions}


class ComingAndGoing(pettingzoo.ParallelEnv):
    """A ends at step 2, C joins for step 3, and B and C are cut off at step 5. Step t pays t."""

    possible_agents = ("A", "B", "C")

    def __init__(self):
        self.metadata = {}

    def observation_space(self, agent):
        return spaces.Box(0, 9, (1,))

    def action_space(self, agent):
        return {"A": SIGN, "B": spaces.Discrete(2), "C": spaces.MultiDiscrete([2, 3])}[agent]

    def reset(self, seed=None, options=None):
        self.agents, self.steps = ["A", "B"], 0
        return {agent: np.float32([0]) for agent in self.agents}, {"A": {}, "B": {}}

    def step(self, actions):
        assert sorted(actions) == self.agents
        assert all(self.action_space(agent).contains(x) for agent, x in actions.items())
        self.steps += 1
        self.agents = {2: ["B", "C"], 5: []}.get(self.steps, self.agents)
        seen = {agent: np.float32([self.steps]) for agent in {*actions, *self.agents}}
        terminated = {agent: agent == "A" and self.steps == 2 for agent in seen}
        rewards, truncated = (
            dict.fromkeys(actions, self.steps),
            dict.fromkeys(seen, self.steps == 5),
        )
        return seen, rewards, terminated, truncated, {agent: {} for agent in seen}


class TurnGuess(pettingzoo.AECEnv):
    """Two players play `Guess` in turn. With `fold`, a first choice of 0 ends the hand at once."""

    possible_agents = ("first", "second")

    def __init__(self, fold=False):
        self.metadata, self.fold = {}, fold

    def observation_space(self, agent):
        return SIGN

    def action_space(self, agent):
        return spaces.Discrete(2)

    def observe(self, agent):
        return np.float32([self.signs[agent]])

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection = list(self.possible_agents), "first"
        self.signs = dict(
            zip(self.agents, np.random.default_rng(seed).choice([-1, 1], 2), strict=True)
        )
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))
        self.infos = {agent: {} for agent in self.agents}

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover]:
            return self._was_dead_step(action)
        self.rewards = dict.fromkeys(self.agents, 0) | {
            mover: guess_reward(self.signs[mover], action)
        }
        if self.fold:
            self.rewards = {"first": -1, "second": 1} if action == 0 else {"first": 0, "second": 0}
        self._accumulate_rewards()
        over = mover == "second" or (self.fold and action == 0)
        self.terminations, self.agent_selection = dict.fromkeys(self.agents, over), "second"
