"""An actor: the ordinary collector and policy, on a Dask worker, and what it sends back."""

import itertools
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import optree

from tf_agents_lite.buffers.decisions import to_columns
from tf_agents_lite.buffers.stores import open_store
from tf_agents_lite.envs.factory import make_env
from tf_agents_lite.interface.config import AgentConfig, RoundConfig
from tf_agents_lite.interface.episodes import Episodes, EpisodeTracker
from tf_agents_lite.interface.policy import Mode
from tf_agents_lite.interface.specs import Reading
from tf_agents_lite.interface.steps import Steps
from tf_agents_lite.interface.variables import named_variables
from tf_agents_lite.runners.collector import make_collector
from tf_agents_lite.runs import loading
from tf_agents_lite.settings.run import RunConfig
from tf_agents_lite.settings.user_code import import_modules


class Delivery(NamedTuple):
    serial: int  # The actor's own count, which shows one that was silently started anew.
    env_steps: int
    episodes: list[Episodes]
    steps: Any  # Packed; None where the actor wrote them to the trajectory store.


def pack(steps: Steps) -> tuple[Steps, list[tuple[np.ndarray, np.ndarray]]]:
    """Halves an unroll, by keeping only the next observations that no later step shows."""
    novel = []
    if steps.next_observation:
        pairs = (optree.tree_leaves(x) for x in (steps.observation, steps.next_observation))
        for seen, successor in zip(*pairs, strict=True):
            differs = (np.roll(seen, -1, 0) != successor).reshape(*seen.shape[:2], -1).any(-1)
            novel.append((differs, successor[differs]))
    return steps._replace(next_observation={}, measures={}), novel


def unpack(steps: Steps, novel: list[tuple[np.ndarray, np.ndarray]]) -> Steps:
    if not novel:
        return steps
    leaves, structure = optree.tree_flatten(steps.observation)
    successors = [np.roll(seen, -1, 0) for seen in leaves]
    for successor, (differs, rows) in zip(successors, novel, strict=True):
        successor[differs] = rows
    return steps._replace(next_observation=structure.unflatten(successors))


class Actor:
    def __init__(
        self,
        run: RunConfig,
        config: AgentConfig,
        networks: Any,
        reading: Reading,
        store: tuple[Path, str] | None,
        rank: int,
        seed: int,
    ) -> None:
        """`store` is the run's folder and id, if this rank is to write its rounds itself."""
        import_modules(run.imports)
        networks = loading.user_networks(run.networks or networks)
        env = make_env(loading.training_request(run, config, reading))
        weakref.finalize(self, env.close)
        policy = loading.build_agent(
            config, env.spec, run.seed, networks, bool(run.init_from)
        ).policy
        self._spec, self._rank, self._variables = env.spec, rank, named_variables(policy)
        acting = config.steps_per_delivery(), config.compile_mode(run.compile), config.discount
        self._collector = make_collector(env, policy, Mode.EXPLORE, *acting)
        self._collector.reset(seed)
        self._tracker, self._serials = EpisodeTracker(), itertools.count()
        self._store = None
        if store and isinstance(config, RoundConfig):
            self._store = open_store(config.trajectory_store, *store)
            weakref.finalize(self, self._store.close)

    def collect(self, weights: Mapping[str, np.ndarray], training_round: int) -> Delivery:
        for name, value in weights.items():
            self._variables[name].assign(value)
        before, steps = self._collector.env_steps, self._collector.collect()
        if self._store:
            self._store.write(training_round, self._rank, to_columns(self._spec, steps))
        taken, episodes = self._collector.env_steps - before, self._tracker.add(steps)
        return Delivery(next(self._serials), taken, episodes, None if self._store else pack(steps))
