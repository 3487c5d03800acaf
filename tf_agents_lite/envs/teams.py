"""Adapts environments with several agents, in this process or with each copy in a subprocess."""

import functools
import operator
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import gymnasium
import numpy as np
import optree

from tf_agents_lite.envs.aec_adapter import AECTables
from tf_agents_lite.envs.base import HostEnvironment
from tf_agents_lite.envs.makers import EnvRequest, make_copy
from tf_agents_lite.envs.parallel_adapter import ParallelEnvironment
from tf_agents_lite.envs.reported import reported
from tf_agents_lite.envs.subprocesses import HostedObjects
from tf_agents_lite.envs.tables import Tables
from tf_agents_lite.envs.tuple_team import TupleTeam
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.spaces import Leaves
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.interface.steps import ByAgent, Outcome, TimeStep


def adapt_team(first: Any, request: EnvRequest) -> HostEnvironment:
    """`first` is PettingZoo's, or a Gymnasium environment with a tuple of agents."""
    if request.vectorization == "native":
        raise UserError("An environment with several agents has no --vectorization=native.")
    if request.vectorization == "sync":
        return _adapter([first, *(make_copy(request) for _ in range(request.copies - 1))], request)
    (local := _adapter([first], request)).close()
    return (_HostedTables if isinstance(local, Tables) else _HostedParallel)(local.spec, request)


def _adapter(envs: Sequence[Any], request: EnvRequest, first_copy: int = 0) -> HostEnvironment:
    if isinstance(envs[0], gymnasium.Env):
        teams = [TupleTeam(reported(env)) for env in envs]
        return ParallelEnvironment(teams, request.reading, False, first_copy)
    if isinstance(envs[0], sys.modules["pettingzoo"].AECEnv):
        return AECTables(envs, request.reading)
    return ParallelEnvironment(envs, request.reading, request.with_state, first_copy)


def _one_copy(request: EnvRequest, copy: int) -> HostEnvironment:
    env = _adapter([make_copy(request)], request, copy)
    env.info_keys = request.info_keys
    return env


class _Hosted(HostEnvironment):
    """Each subprocess has the usual adapter around one copy, so its checks run there too."""

    gives_info = True

    def __init__(self, spec: EnvSpec, request: EnvRequest) -> None:
        self.spec, self.copies = spec, request.copies
        self._adapters = HostedObjects(functools.partial(_one_copy, request), request)

    def close(self) -> None:
        self._adapters.close()

    def _rows(self, nest: Any) -> list[Any]:
        rows = (operator.itemgetter(slice(copy, copy + 1)) for copy in range(self.copies))
        return [optree.tree_map(row, nest) for row in rows]


class _HostedParallel(_Hosted):
    def reset(self, seed: int, episodes: np.ndarray) -> TimeStep:
        self.episodes = episodes.copy()
        calls = [operator.methodcaller("reset", seed, own) for own in self._rows(episodes)]
        return _joined(self._adapters.apply(calls))

    def step(self, action: ByAgent) -> tuple[Outcome, TimeStep]:
        calls = [functools.partial(_step, own, self.standing) for own in self._rows(action)]
        outcome, time_step = _joined(self._adapters.apply(calls))
        self.episodes += outcome.episode_over
        return outcome, time_step


class _HostedTables(_Hosted, Tables):
    def deal(self, rng: np.random.Generator) -> None:
        seeds = AECTables.seeds(rng, self.copies)
        self._adapters.apply([operator.methodcaller("begin", [seed]) for seed in seeds])

    def view(self) -> tuple[np.ndarray, Leaves]:
        mover, observation, self.cut_off = _joined(self._adapters.apply([_view] * self.copies))
        return mover, observation

    def play(self, tables: np.ndarray, action: Leaves) -> np.ndarray:
        calls = [
            operator.methodcaller("play", np.flatnonzero([table in tables]), own)
            for table, own in enumerate(self._rows(action))
        ]
        return _joined(self._adapters.apply(calls))

    def infos(self, table: int) -> list[Any]:
        asked = [
            operator.methodcaller("infos", 0) if x == table else None for x in range(self.copies)
        ]
        return self._adapters.apply(asked)[table]


def _step(action: ByAgent, standing: bool, env: HostEnvironment) -> tuple[Outcome, TimeStep]:
    env.standing = standing
    return env.step(action)


def _view(env: AECTables) -> tuple[Any, ...]:
    return *env.view(), env.cut_off


def _joined(nests: Iterable[Any]) -> Any:
    return optree.tree_map(lambda *rows: np.concatenate(rows), *nests)
