"""Picks the buffer for the kind of experience that a config asks for."""

from pathlib import Path

from tf_agents_lite.buffers.buffer import Buffer
from tf_agents_lite.buffers.replay import PrioritizedReplay, Replay
from tf_agents_lite.buffers.rounds import RoundBuffer
from tf_agents_lite.buffers.stores import open_store, run_id
from tf_agents_lite.buffers.turns import TurnBuffer
from tf_agents_lite.buffers.unrolls import UnrollBuffer
from tf_agents_lite.interface.config import (
    AgentConfig,
    PrioritizedReplayConfig,
    ReplayConfig,
    RoundConfig,
    UnrollConfig,
)
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.interface.steps import Steps


def make_buffer(
    config: AgentConfig, spec: EnvSpec, example: Steps, seed: int, root: Path
) -> Buffer:
    if isinstance(config, PrioritizedReplayConfig) and config.priority_alpha:
        return PrioritizedReplay(config, spec, example, seed)
    if isinstance(config, ReplayConfig):
        return Replay(config, spec, example, seed)
    if isinstance(config, UnrollConfig):
        return (TurnBuffer if spec.seats else UnrollBuffer)(config, example, seed)
    if isinstance(config, RoundConfig):
        store = open_store(config.trajectory_store, root, run_id(root))
        return RoundBuffer(config, spec, example, store, seed)
    raise TypeError(
        f"{type(config).__name__} must derive from ReplayConfig, UnrollConfig or RoundConfig."
    )
