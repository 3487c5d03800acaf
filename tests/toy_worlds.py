"""Small worlds as a user would write them, with Python versions of two."""

import gymnasium
import numpy as np
import tensorflow as tf
from gymnasium import spaces
from pettingzoo import ParallelEnv

import tf_agents_lite as tfal


class Walk(tfal.World):
    """Left, stay or right on a line of cells. A step off the line is illegal, and costs 100."""

    action_space = spaces.Discrete(3, start=-1)
    max_episode_steps = 6

    def __init__(self, cells=4):
        self.cells, self.observation_space = cells, spaces.Discrete(cells)

    def start(self, random):
        return {"cell": random.integers([self.copies], self.cells - 1)}

    def observe(self, state):
        return state["cell"]

    def action_mask(self, state):
        return state["cell"][:, None] + [-1, 0, 1] >= 0

    def advance(self, state, action, random):
        cell = state["cell"] + action
        reward = tf.where(cell < 0, -100, -1)
        there = tf.equal(cell, self.cells - 1)
        return tfal.Advance({"cell": tf.maximum(cell, 0)}, reward, there, {"falls": cell < 0})

    def final_measures(self, state):
        return {"last_cell": state["cell"]}

    def draw(self, state):
        return np.full((8, 8, 3), 40 * state["cell"] + state["step"], np.uint8)


class PythonWalk(gymnasium.Env):
    observation_space, action_space = spaces.Discrete(4), Walk.action_space

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.steps = self.np_random.integers(3), 0
        return self.cell, {}

    def step(self, action):
        self.cell, self.steps = self.cell + action, self.steps + 1
        return self.cell, -1, self.cell == 3, self.steps == 6, {}

    def action_masks(self):
        return [self.cell > 0, True, True]


class Drift(tfal.World):
    """It never ends by itself, and has nested spaces and noise."""

    observation_space = spaces.Dict(
        {"place": spaces.Box(-9, 9, (2,)), "wind": spaces.Tuple([spaces.Discrete(2)])}
    )
    action_space = spaces.Dict({"push": spaces.Box(-1, 1, (2,), np.float64)})

    def start(self, random):
        return {"place": random.normal([self.copies, 2]), "wind": np.zeros(self.copies, bool)}

    def observe(self, state):
        return {"place": state["place"], "wind": (state["wind"],)}

    def advance(self, state, action, random):
        state["place"] = 0.5 * state["place"] + action["push"]
        wind = random.uniform([self.copies]) < 0.5
        return tfal.Advance({"wind": wind}, -tf.norm(state["place"], axis=1))


class Guess(tfal.World):
    """Each agent earns 1 for naming the bit that it sees. The first has a third choice, masked."""

    agents = ("seer_1", "seer_0")
    observation_space = spaces.Box(0, 1, (1,))
    max_episode_steps = 3

    def __init__(self):
        self.action_space = {"seer_1": spaces.Discrete(3), "seer_0": spaces.Discrete(2)}

    def start(self, random):
        return {"bits": random.integers([self.copies, 2], 2)}

    def observe(self, state):
        return {name: state["bits"][:, n : n + 1] for n, name in enumerate(self.agents)}

    def action_mask(self, state):
        return {"seer_1": np.tile([True, True, False], [self.copies, 1])}

    def global_state(self, state):
        return tf.concat([state["bits"], state["step"][:, None]], 1)

    def advance(self, state, action, random):
        right = {x: tf.equal(action[x], state["bits"][:, n]) for n, x in enumerate(self.agents)}
        return tfal.Advance({"bits": 1 - state["bits"]}, right)


class PythonGuess(ParallelEnv):
    possible_agents = Guess.agents

    def observation_space(self, agent):
        return Guess.observation_space

    def action_space(self, agent):
        return Guess().action_space[agent]

    def reset(self, seed=None, options=None):
        self.agents, self.steps = list(self.possible_agents), 0
        self.bits = np.random.default_rng(seed).integers(2, size=2)
        return self._seen()

    def step(self, actions):
        names, self.steps = self.agents, self.steps + 1
        rewards = {x: float(actions[x] == self.bits[n]) for n, x in enumerate(names)}
        self.bits, self.agents = 1 - self.bits, names * (self.steps < 3)
        seen, infos = self._seen()
        ends = dict.fromkeys(names, False), dict.fromkeys(names, self.steps == 3)
        return seen, rewards, *ends, infos

    def state(self):
        return np.array([*self.bits, self.steps])

    def _seen(self):
        seen = dict(zip(self.possible_agents, np.float32(self.bits)[:, None], strict=True))
        return seen, {"seer_1": {"action_mask": [1, 1, 0]}, "seer_0": {}}
