"""Environments with the mistakes that people make, and ones that fail or keep secrets."""

import os
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

SEEN = np.zeros(2, np.float32)
STEPS = {
    "four_values": (SEEN, 0.0, False, {}),
    "wrong_shape": (np.zeros(3, np.float32), 0.0, False, False, {}),
    "no_reward": (SEEN, None, False, False, {}),
    "reward_array": (SEEN, np.ones(2), False, False, {}),
    "no_info": (SEEN, 0.0, False, False, None),
}


class Mistaken(gymnasium.Env):
    action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, mistake):
        self.mistake = mistake
        box = spaces.Box(-1, 1, (2,))
        kinds = {"missing_key": spaces.Dict(a=box, b=box), "outside": spaces.Discrete(3)}
        if mistake != "no_space":
            self.observation_space = kinds.get(mistake, box)

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        firsts = {"one_value": SEEN, "missing_key": ({"a": SEEN}, {}), "outside": (0, {})}
        return firsts.get(self.mistake, (SEEN, {}))

    def step(self, action):
        self.steps += 1
        return STEPS.get(self.mistake, (self.steps, 0.0, False, False, {}))


gymnasium.register("Mistaken-v0", Mistaken, max_episode_steps=9)


class Plain(gymnasium.Env):
    """Episodes of two steps. It counts its open copies, and can fail once, at a given step."""

    observation_space = action_space = spaces.Box(-1, 1, (1,))
    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012
    open_copies = most_open = 0

    def __init__(self, fail=None, at=0, trigger=None, legs=None, render_mode=None, **secrets):
        self.fail, self.at, self.trigger, self.secrets = fail, at, trigger, secrets
        self.pay, self.total = next(iter(legs.values())) if legs else 0, 0
        self.render_mode = render_mode
        Plain.open_copies += 1
        Plain.most_open = max(Plain.most_open, Plain.open_copies)
        assert "***" not in str(secrets) and "${" not in str(secrets)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.np_random.uniform(-1, 1, 1).astype(np.float32), {}

    def step(self, action):
        self.steps, self.total = self.steps + 1, self.total + 1
        if self.total == self.at and (self.trigger is None or Path(self.trigger).exists()):
            if self.fail == "raise":
                raise RuntimeError(f"cannot reach {' '.join(self.secrets.values())}")
            os._exit(3) if self.fail == "exit" else time.sleep(3600)
        info = {"cost": 10 * self.steps, "tensorflow": "tensorflow" in sys.modules}
        return action, float(self.pay or action[0]), self.steps == 2, False, info

    def render(self):
        return np.full((8, 8, 3), 100 * self.steps, np.uint8)

    def close(self):
        Plain.open_copies -= 1


class Keyed(Plain):
    """Its observation's keys are awkward as the names of arguments."""

    seen = {key: np.float32([n / 3]) for n, key in enumerate(("self", "class", "Pos", "pos"))}  # noqa: RUF012
    observation_space = spaces.Dict(dict.fromkeys(seen, Plain.action_space))

    def reset(self, **options):
        return self.seen, super().reset(**options)[1]

    def step(self, action):
        return self.seen, *super().step(action)[1:]
