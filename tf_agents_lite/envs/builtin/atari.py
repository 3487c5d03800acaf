"""Atari games on ale-py's vector environment, as `atari/pong`, with IMPALA's preprocessing."""

import dataclasses
import inspect
from typing import Any

import gymnasium
import numpy as np

from tf_agents_lite.envs.base import Environment
from tf_agents_lite.envs.compiled import enlarged
from tf_agents_lite.envs.factory import EnvRequest
from tf_agents_lite.envs.gymnasium_adapter import GymnasiumEnvironment
from tf_agents_lite.errors import UserError, import_extra
from tf_agents_lite.interface.spaces import OBSERVATION
from tf_agents_lite.interface.specs import SOLE_AGENT
from tf_agents_lite.interface.steps import ByAgent, Outcome, TimeStep
from tf_agents_lite.settings.presets import nearest

# Rewards and episodes stay whole here, so that scores are those of whole games.
_FIXED = {"reward_clipping": False, "episodic_life": False, "life_loss_info": False}
_MOST_FRAMES, _FRAMES_PER_SECOND = 108_000, 60
_SET_HERE = {*_FIXED, "game", "num_envs", "batch_size", "autoreset_mode"}


class Atari(GymnasiumEnvironment):
    """A lost life ends the learner's episode, and the game goes on."""

    def __init__(self, vector: Any, settings: dict[str, Any], end_on_life_loss: bool) -> None:
        skip = settings.get("frameskip", 4)
        super().__init__(vector, settings.get("max_num_frames_per_episode", _MOST_FRAMES) // skip)
        self.frames_per_second = _FRAMES_PER_SECOND / skip
        self._end_on_life_loss = end_on_life_loss
        listed = ", ".join(f"{name}={value!r}" for name, value in settings.items())
        self.spec = dataclasses.replace(
            self.spec,
            preprocessing=f"Observations are those of ale_py.AtariVectorEnv({listed}). By default "
            "that repeats an action 4 times, and stacks the last 4 grey 84x84 frames.",
        )

    def reset(self, seed: int, episodes: np.ndarray) -> TimeStep:
        self._lives = np.zeros(self.copies, int)
        self._shown = super().reset(seed, episodes)
        return self._shown

    def step(self, action: ByAgent) -> tuple[Outcome, TimeStep]:
        outcome, self._shown = super().step(action)
        lives, self._lives = self._lives, np.array(self.info["lives"])
        lost = (self._lives < lives)[:, None] & ~self._shown.first & self._end_on_life_loss
        outcome = outcome._replace(last=outcome.last | lost, terminal=outcome.terminal | lost)
        return outcome, self._shown._replace(first=self._shown.first | lost)

    def render(self) -> np.ndarray:
        frame = self._shown.observation[SOLE_AGENT][OBSERVATION][0, -1]
        return enlarged(frame if frame.ndim == 3 else np.stack([frame] * 3, -1))


def make(name: str, request: EnvRequest) -> Environment:
    ale_py = import_extra("ale_py", "atari")
    # An id spells up_n_down as UpNDown. A game for two players has a ROM and no id.
    ids = {rom: f"ALE/{rom.title().replace('_', '')}-v5" for rom in ale_py.roms.get_all_rom_ids()}
    wanted = name.removesuffix("-v5").replace("_", "").lower()
    game = next((rom for rom in ids if rom.replace("_", "") == wanted), None)
    if game is None:
        raise UserError(f"Unknown --env={request.name}.{nearest(name.lower(), ids, 'atari/')}")
    if ids[game] not in gymnasium.registry:
        raise UserError(f"--env={request.name} is a game for several players, which ale-py lacks.")
    kwargs = dict(request.kwargs)
    end_on_life_loss = bool(kwargs.pop("end_on_life_loss", True))
    known = inspect.signature(ale_py.AtariVectorEnv).parameters.keys() - _SET_HERE
    if unknown := sorted(kwargs.keys() - known):
        raise UserError(
            f"--env_kwargs does not fit {request.name}: {unknown[0]!r} is none of "
            f"end_on_life_loss, {', '.join(sorted(known))}."
        )
    sticky = {"repeat_action_probability": 0.25} if name.endswith("-v5") else {}
    settings = {"game": game, "use_fire_reset": False} | _FIXED | sticky | kwargs
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    vector = ale_py.AtariVectorEnv(num_envs=request.copies, **settings)
    return Atari(vector, settings, end_on_life_loss)
