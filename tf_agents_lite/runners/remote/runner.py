"""The learner's side of remote actors: versioned weights out, and steps in."""

import dataclasses
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tf_agents_lite.buffers.buffer import Buffer, Rollout
from tf_agents_lite.buffers.stores import run_id
from tf_agents_lite.cluster import RemoteObject
from tf_agents_lite.errors import ActorsFailed, MaskAppeared, UserError
from tf_agents_lite.interface.archive import Archive
from tf_agents_lite.interface.episodes import Episodes
from tf_agents_lite.interface.seeds import derive_seed
from tf_agents_lite.networks.source import UserNetworks
from tf_agents_lite.runners.collector import acting_variables
from tf_agents_lite.runners.learner import Learner
from tf_agents_lite.runners.remote.actor import unpack
from tf_agents_lite.runners.remote.fleet import Fleet
from tf_agents_lite.runners.runner import Runner
from tf_agents_lite.settings.run import RunConfig

_ACTOR = "tf_agents_lite.runners.remote.actor:Actor"
_LAG_TURNS = 10


class _Request(NamedTuple):
    round: int
    version: int  # The updates behind the weights.
    deliveries: int  # Those that had arrived.


class RemoteRunner(Runner):
    def __init__(
        self,
        learner: Learner,
        buffer: Buffer,
        client: Any,
        run: RunConfig,
        networks: UserNetworks,
        root: Path,
    ) -> None:
        super().__init__(learner, buffer)
        self._client = client
        self._agent = agent = learner.agent
        self._variables = acting_variables(agent.policy)
        # A file in the run folder is out of another machine's reach.
        reachable = not run.scheduler or getattr(agent.config, "trajectory_store", "") != "sqlite"
        store = (root.resolve(), run_id(root)) if reachable else None
        models = {} if run.networks else dict(networks)
        as_learner = dataclasses.replace(run, compile=learner.mode)
        self._setup = as_learner, agent.config, models, agent.spec.reading, store
        self._fleet = Fleet(client, run, self._spawn)
        self._lag_limit = run.actor_lag_limit or _LAG_TURNS * run.num_actors
        self._spawned = self._deliveries = self._dropped = 0
        self._lags: list[int] = []

    def start(self, seed: int, env_steps: int = 0, saved: Archive | None = None) -> None:
        super().start(seed, env_steps, saved)
        self._seed = derive_seed(seed, env_steps)

    def advance(self, until: int) -> list[Episodes]:
        started = time.perf_counter()
        arrived = self._receive()
        self._seconds["environment"] += time.perf_counter() - started
        if arrived is None:
            return []
        self._learn(self._store(arrived[0]))
        return arrived[1]

    def _receive(self) -> tuple[Rollout, list[Episodes]] | None:
        try:
            self._ask_idle_actors()
            received = self._fleet.receive()
            if received is None:
                return None
            (rank, delivery), request = received, received[0].request
            fresh = self._deliveries - request.deliveries <= self._lag_limit
            before = self.env_steps
            self._deliveries += 1
            self.env_steps += delivery.env_steps if fresh else 0
            self._agent.policy.env_steps.assign(self.env_steps)
            self._ask_idle_actors()  # So that it acts while the learner learns.
        except UserError as error:
            self.acting_failed = True
            raise (error if isinstance(error, MaskAppeared) else ActorsFailed(str(error))) from None
        if not fresh:
            self._dropped += 1
            return None
        self._lags.append(int(self._agent.train_steps) - request.version)
        awaited = min((x.request.round for x in self._fleet.ranks if x.future), default=self.rounds)
        steps: Any = delivery.steps and unpack(*delivery.steps)
        rollout = Rollout(
            steps, before, self.env_steps, request.round, awaited, self._lags[-1], rank.number
        )
        return rollout, delivery.episodes

    def metrics(self) -> dict[str, float]:
        lags, self._lags = self._lags or [0], []
        return super().metrics() | {
            "actors": sum(1 for rank in self._fleet.ranks if rank.actor and rank.delivered),
            "actor_lag": float(np.mean(lags)),
            "actor_lag_max": max(lags),
            "actor_queue": self._fleet.waiting,
            "actor_restarts": self._fleet.restarts,
            "actor_drops": self._dropped,
        }

    def _spawn(self, worker: str, rank: int) -> RemoteObject:
        self._spawned += 1
        seed = derive_seed(self._seed, self._spawned)
        return RemoteObject(self._client, worker, _ACTOR, *self._setup, rank, seed)

    def _ask_idle_actors(self) -> None:
        for rank in self._fleet.idle():
            self._agent.policy.rounds.assign(self.rounds)
            weights = {name: variable.numpy() for name, variable in self._variables.items()}
            request = _Request(self.rounds, int(self._agent.train_steps), self._deliveries)
            self._fleet.ask(rank, request, weights, self.rounds)
            self.rounds += 1
