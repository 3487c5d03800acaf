"""Reinforcement-learning algorithms on TensorFlow 2 and Keras 3, true to their original code.

Importing this package imports no TensorFlow; the first use of `train` or its like does.
"""

import importlib
from typing import Any

__version__ = "0.1.0"

_PUBLIC = {
    "UserError": "errors",
    "NumericsError": "errors",
    "RunConfig": "settings.run",
    "DDPGConfig": "agents.ddpg.config",
    "MADDPGConfig": "agents.maddpg.config",
    "MATD3Config": "agents.maddpg.config",
    "TD3Config": "agents.maddpg.config",
    "ImpalaConfig": "agents.vtrace.config",
    "APPOConfig": "agents.vtrace.config",
    "ImpactConfig": "agents.vtrace.config",
    "CommImpalaConfig": "agents.vtrace.config",
    "MaskedACConfig": "agents.masked_ac.config",
    "BDQConfig": "agents.bdq.config",
    "DQNConfig": "agents.bdq.config",
    "IndependentQConfig": "agents.bdq.config",
    "BilevelConfig": "agents.bilevel.config",
    "PPOConfig": "agents.ppo.config",
    "MAPPOConfig": "agents.ppo.config",
    "SACConfig": "agents.sac.config",
    "World": "envs.world",
    "Advance": "envs.world",
    "Random": "interface.randomness",
    "check_world": "envs.world_comparison",
    "load_preset": "api",
    "train": "trainer",
    "Trainer": "trainer",
    "Event": "trainer",
    "read_metrics": "results",
    "plot": "results",
    "load": "api",
    "evaluate": "api",
    "export": "api",
    "play": "api",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_PUBLIC[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_PUBLIC})
