"""Environments that use, or break, the corners of Gymnasium's and PettingZoo's contracts."""

import gymnasium
import numpy as np
import pettingzoo
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.wrappers.utils import RunningMeanStd

ONE = np.ones(1, np.float32)
UNIT = spaces.Box(0, 1, (1,))
LOCKS = {
    "discrete": lambda: spaces.Discrete(4, start=-1),
    "multi_discrete": lambda: spaces.MultiDiscrete([[2, 3], [4, 2]]),
    "multi_binary": lambda: spaces.MultiBinary(3),
    "dict": lambda: spaces.Dict(turn=spaces.Discrete(4), push=spaces.Discrete(2)),
    "tuple": lambda: spaces.Tuple((spaces.Discrete(3), spaces.Box(-1, 1, (1,)))),
}


def only(space, action):
    """The mask that `space.sample` takes, and that allows just this action."""
    if isinstance(space, spaces.Dict):
        return {key: only(part, action[key]) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(map(only, space, action))
    if isinstance(space, spaces.MultiDiscrete):
        return tuple(only(space[index], part) for index, part in enumerate(action))
    if isinstance(space, spaces.Discrete):
        return np.eye(space.n, dtype=np.int8)[action - space.start]
    return np.int8(action) if isinstance(space, spaces.MultiBinary) else None


def listed(mask):
    if isinstance(mask, dict):
        return {key: listed(part) for key, part in mask.items()}
    return list(map(listed, mask)) if isinstance(mask, tuple) else np.asarray(mask).tolist()


def space_of(mask):
    if isinstance(mask, dict):
        return spaces.Dict({key: space_of(part) for key, part in mask.items()})
    if isinstance(mask, tuple):
        return spaces.Tuple(map(space_of, mask))
    return spaces.Box(0, 2, mask.shape, np.int8)


class Lock(gymnasium.Env):
    """Four steps with one legal action each. Any other pays 1, so a learner would find it.

    `where` is where the mask is. The first `free` steps of this copy have none.
    """

    def __init__(self, action="discrete", where="info", free=0):
        self.action_space, self.where, self.free = LOCKS[action](), where, free
        self.observation_space = UNIT
        if where == "observation":
            mask = space_of(only(self.action_space, self.action_space.sample()))
            self.observation_space = spaces.Dict(observation=UNIT, action_mask=mask)
        if where == "method":
            self.action_masks = lambda: only(self.action_space, self.key) == 1

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.action_space.seed(int(self.np_random.integers(2**31)))
        self.steps = 0
        return self.look()

    def step(self, action):
        space = self.action_space
        illegal = self.free <= 0 and listed(only(space, action)) != listed(only(space, self.key))
        self.steps, self.free = self.steps + 1, self.free - 1
        seen, info = self.look()
        return seen, float(illegal), self.steps == 4, False, info

    def look(self):
        self.key = self.action_space.sample()
        mask = only(self.action_space, self.key)
        if self.where == "observation":
            return {"observation": ONE, "action_mask": mask}, {}
        if self.where == "method" or self.steps == 4 or self.free > 0:
            return ONE, {}
        if self.where == "at_reset" and self.steps:
            return ONE, {}
        return ONE, {"action_mask": listed(mask) if self.where == "list" else mask}


def vector_of(each, mode="NextStep", processes=False, wrapped=None, **kwargs):
    kind = globals()[each]

    def make():
        env = kind(**kwargs)
        return getattr(gymnasium.wrappers, wrapped)(env) if wrapped else env

    options = {"autoreset_mode": AutoresetMode(mode)} | ({"context": "spawn"} if processes else {})
    return (AsyncVectorEnv if processes else SyncVectorEnv)([make] * 2, **options)


class LockTeam(gymnasium.Env):
    """Two locks as a team of Tuples, with one mask for the whole Tuple."""

    observation_space = spaces.Tuple((UNIT, UNIT))

    def __init__(self):
        self.locks = Lock(), Lock()
        self.action_space = spaces.Tuple(lock.action_space for lock in self.locks)

    def reset(self, *, seed=None, options=None):
        seen, infos = zip(*(x.reset(seed=seed + n) for n, x in enumerate(self.locks)), strict=True)
        return seen, self.joined(infos)

    def step(self, action):
        seen, reward, over, _, infos = zip(*map(Lock.step, self.locks, action), strict=True)
        return seen, list(reward), over[0], False, self.joined(infos)

    def joined(self, infos):
        return {"action_mask": tuple(info["action_mask"] for info in infos)} if infos[0] else {}


class Crew(pettingzoo.ParallelEnv):
    """Two agents, and five steps that pay 1 each. `breach` is how it breaks the contract."""

    possible_agents, render_mode = ["a", "b"], None

    def __init__(self, breach=None, state=None):
        self.metadata, self.breach, self.kind_of_state = {"name": "crew"}, breach, state
        if state == "attribute":
            self.state = {"a": 0}

    def observation_space(self, agent):
        return UNIT

    def action_space(self, agent):
        return spaces.Discrete(2)

    def state(self):
        kinds = {"dict": {"a": ONE}, "none": None, "ragged": [[1], [1, 2]], "text": "north"}
        return (kinds | {"growing": np.ones(1 + self.steps)}).get(self.kind_of_state, ONE)

    def reset(self, seed=None, options=None):
        self.agents, self.steps = [] if self.breach == "nobody" else ["a", "b"], 0
        return self.each(ONE), self.each({})

    def step(self, actions):
        self.steps += 1
        over, breach = self.steps == 5, self.breach if self.steps == 2 else None
        seen, rewards, ended, cut, infos = map(self.each, (ONE, 1.0, over, False, {}))
        if self.breach == "keeps_b" and self.steps >= 2:
            ended["b"], rewards["b"] = True, float(self.steps == 2)
        if breach in ("revives", "unseen_cut"):
            (ended if breach == "revives" else cut)["b"] = True
        if breach in ("vanishes", "unseen_cut"):
            self.agents = ["a"]
        if breach in ("unseen", "unseen_cut"):
            del seen["b"]
        if breach == "unpaid":
            del rewards["b"]
        if breach == "stranger":
            self.agents = ["a", "b", "c"]
        if breach == "all_key":
            ended["__all__"] = False
        if over and self.breach != "keeps_all":
            self.agents = []
        infos = {"no_infos": None, "odd_info": self.each(3)}.get(breach, infos)
        return seen, rewards, ended, False if breach == "one_flag" else cut, infos

    def each(self, value):
        return dict.fromkeys(self.agents, value)


class Latecomer(Crew):
    """b joins after two steps, with a mask in its info. An illegal move pays it 1."""

    def reset(self, seed=None, options=None):
        self.agents, self.steps, self.rng = ["a"], 0, np.random.default_rng(seed)
        return self.each(ONE), self.each({})

    def step(self, actions):
        self.steps += 1
        rewards = {name: float(name == "b" and x != self.key) for name, x in actions.items()}
        self.key, over = self.rng.integers(2), self.steps == 5
        self.agents = ["a", "b"][: 1 + (self.steps >= 2)]
        infos = {"a": {}, "b": {"action_mask": np.eye(2, dtype=np.int8)[self.key]}}
        result = self.each(ONE), rewards, self.each(over), self.each(False), infos
        self.agents = [] if over else self.agents
        return result


class Volunteer(Crew):
    """b may leave at the first step. At the third, both get 10 if it did, and else 1."""

    def step(self, actions):
        self.steps += 1
        over, leaves = self.steps == 3, self.steps == 1 and actions["b"] == 1
        rewards = dict.fromkeys("ab", over * (1.0 if "b" in actions else 10.0))
        ended = self.each(over) | ({"b": True} if leaves else {})
        result = self.each(ONE / (1 + self.steps)), rewards, ended, self.each(False), self.each({})
        self.agents = [name for name in self.agents if not ended[name]]
        return result


class Duel(pettingzoo.AECEnv):
    """Players alternate for `moves` moves, and see their count. Only the mover has a mask.

    A legal move pays `pay`, and an illegal one 100.
    """

    possible_agents = ("left", "right")

    def __init__(self, moves=4, end="terminations", pay=0.0, free=0):
        self.metadata, self.moves, self.end, self.pay, self.free = {}, moves, end, pay, free

    def observation_space(self, agent):
        return spaces.Box(0, 99, (1,))

    def action_space(self, agent):
        return spaces.Discrete(3)

    def observe(self, agent):
        return ONE * self.made

    def reset(self, seed=None, options=None):
        self.agents, self.made = list(self.possible_agents), 0
        self.rng, self.rewards = np.random.default_rng(seed), dict.fromkeys(self.agents, 0)
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in "ab")
        self.hand_over()

    def step(self, action):
        legal = self.made < self.free or action == self.key
        self.rewards = dict.fromkeys(self.agents, 0)
        self.rewards[self.agent_selection] = self.pay if legal else 100
        self.made += 1
        setattr(self, self.end, dict.fromkeys(self.agents, self.made == self.moves))
        self.hand_over()

    def hand_over(self):
        self.agent_selection, self.key = self.agents[self.made % 2], self.rng.integers(3)
        self.infos = {agent: {} for agent in self.agents}
        if self.made >= self.free:
            self.infos[self.agent_selection]["action_mask"] = np.eye(3, dtype=np.int8)[self.key]


class Picture(gymnasium.Env):
    """One step, on a random image."""

    action_space = spaces.Discrete(2)

    def __init__(self, shape=(3, 12, 12), dtype="uint8", high=255):
        self.observation_space = spaces.Box(0, high, tuple(shape), np.dtype(dtype))

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        self.image = self.observation_space.sample()
        return self.image, {}

    def step(self, action):
        return self.image, float(action == (self.image.flat[0] > 127)), True, False, {}


class Dial(gymnasium.Env):
    """One step, which costs the distance from `goal`. It overwrites the action that it is given."""

    observation_space = UNIT

    def __init__(self, low=-1.0, high=1.0, goal=0.5, dtype="float32"):
        self.action_space = spaces.Box(float(low), float(high), (1,), np.dtype(dtype))
        self.goal = goal

    def reset(self, *, seed=None, options=None):
        self.aim = self.goal if options is None else options["goal"]
        return ONE, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        chosen, action[:] = float(action[0]), 0
        return ONE, -abs(chosen - self.aim), True, False, {"chosen": chosen}


class Chatty(gymnasium.Env):
    """Pays -1 for each of `length` steps. Its info's types and shapes vary with the seed."""

    action_space = spaces.Discrete(2)

    def __init__(self, length=2, nested=False):
        self.length, self.seen = length, {"x": ONE} if nested else ONE
        self.observation_space = spaces.Dict(x=UNIT) if nested else UNIT

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.seen, {}

    def step(self, action):
        self.steps, lucky = self.steps + 1, self.np_random.integers(2)
        info = {"contacts": np.zeros(1 + lucky), "steps": self.steps, "lucky": float(lucky)}
        info |= {"share": 0.9 if lucky else 0, "temperature": 20}
        return self.seen, -1.0, self.steps == self.length, False, info


class Whitened(gymnasium.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.moments = RunningMeanStd(shape=(1,))

    def observation(self, observation):
        self.moments.update(observation[None])
        return observation - self.moments.mean


def supersuit_vector():
    import supersuit

    rows = supersuit.pettingzoo_env_to_vec_env_v1(Crew())
    return supersuit.concat_vec_envs_v1(rows, 2, num_cpus=0, base_class="gymnasium")
