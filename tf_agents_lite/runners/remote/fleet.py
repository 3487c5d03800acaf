"""Keeps one actor alive for each rank: places it, notices its failure, and replaces it."""

import collections
import contextlib
import dataclasses
import queue
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any

from tf_agents_lite.cluster import RemoteObject, as_user_error, worker_threads
from tf_agents_lite.errors import UserError, warn
from tf_agents_lite.runners.remote.actor import Delivery
from tf_agents_lite.settings.run import RunConfig
from tf_agents_lite.settings.secrets import scrubbed

START_SECONDS = 180  # Beyond the timeout, for importing and compiling.
_FORGIVEN_AFTER = 100  # Deliveries in a row that clear a rank's failures.
_CHECK_SECONDS = 0.5


@dataclasses.dataclass(eq=False)
class Rank:
    number: int
    actor: RemoteObject | None = None
    future: Any = None  # At most one request is out, so an actor cannot outrun the learner.
    request: Any = None  # The caller's note on it.
    deadline: float = 0.0
    delivered: int = 0  # By this actor.
    failures: int = 0


class Fleet:
    def __init__(
        self, client: Any, run: RunConfig, spawn: Callable[[str, int], RemoteObject]
    ) -> None:
        """`spawn` builds a rank's actor on a worker."""
        self._client, self._run, self._spawn = client, run, spawn
        self.ranks = [Rank(number) for number in range(run.num_actors)]
        self.restarts = 0
        self._finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._hung: set[str] = set()
        self._checked, self._staffed = 0.0, time.monotonic()

    @property
    def waiting(self) -> int:
        """Deliveries that are ready for the learner."""
        return self._finished.qsize()

    def idle(self) -> list[Rank]:
        """The ranks that have an actor and no request."""
        if time.monotonic() - self._checked > _CHECK_SECONDS:
            self._check()
        return [rank for rank in self.ranks if rank.actor and not rank.future]

    def ask(self, rank: Rank, request: Any, *arguments: Any) -> None:
        assert rank.actor is not None
        allowed = self._run.actor_timeout_seconds + (0 if rank.delivered else START_SECONDS)
        rank.request, rank.deadline = request, time.monotonic() + allowed
        rank.future = rank.actor.call("collect", *arguments)
        rank.future.add_done_callback(self._finished.put)

    def receive(self) -> tuple[Rank, Delivery] | None:
        """The earliest delivery, or None if none comes soon."""
        try:
            future = self._finished.get(timeout=_CHECK_SECONDS)
        except queue.Empty:
            return None
        # A replaced actor's answer belongs to no rank, so nothing is counted twice.
        rank = next((rank for rank in self.ranks if rank.future is future), None)
        if rank is None or rank.actor is None:
            return None
        try:
            delivery = future.result(timeout=_CHECK_SECONDS if future.status != "finished" else 60)
        except Exception as error:
            if fatal := as_user_error(error, rank.actor.worker):
                raise fatal from None
            lost = isinstance(error, TimeoutError) and future.status != "error"
            cause = "".join(traceback.format_exception(error)).rstrip()
            self._replace(rank, "Its worker died." if lost else cause)
            return None
        if delivery.serial != rank.delivered:
            self._replace(rank, "Its worker was restarted.")
            return None
        rank.future, rank.delivered = None, rank.delivered + 1
        if rank.delivered >= _FORGIVEN_AFTER:
            rank.failures = 0
        return rank, delivery

    def _check(self) -> None:
        workers, now = worker_threads(self._client), time.monotonic()
        self._checked = now
        for rank in self.ranks:
            if rank.actor and rank.actor.worker not in workers:
                self._replace(rank, f"Its worker {rank.actor.worker} died.")
            elif rank.actor and rank.future and not rank.future.done() and now > rank.deadline:
                self._restart_worker(rank.actor.worker)
                limit = self._run.actor_timeout_seconds
                self._replace(rank, f"It hung for over --actor_timeout_seconds={limit:g}.")
        self._hung &= workers.keys()
        free = collections.Counter({k: n for k, n in workers.items() if k not in self._hung})
        free.subtract(rank.actor.worker for rank in self.ranks if rank.actor)
        for rank in self.ranks:
            if rank.actor is None and (+free):
                worker = free.most_common(1)[0][0]
                free[worker] -= 1
                rank.actor, rank.delivered = self._spawn(worker, rank.number), 0
        if any(rank.actor for rank in self.ranks):
            self._staffed = now
        elif now - self._staffed > self._run.worker_wait_seconds:
            limit = self._run.worker_wait_seconds
            raise UserError(f"The cluster had no free worker for --worker_wait_seconds={limit:g}.")

    def _replace(self, rank: Rank, cause: str) -> None:
        rank.actor = rank.future = None
        rank.failures += 1
        if rank.failures > self._run.actor_restarts:
            raise UserError(
                f"Actor {rank.number} failed {rank.failures} times, beyond "
                f"--actor_restarts={self._run.actor_restarts}. The last time:\n{cause}"
            )
        self.restarts += 1
        warn(scrubbed(f"Actor {rank.number} is replaced. {cause.splitlines()[-1]}"))

    def _restart_worker(self, worker: str) -> None:
        """Only its nanny can end a hung thread. A worker without one is not used again."""

        def restart() -> None:
            with contextlib.suppress(Exception):
                self._client.restart_workers([worker], timeout=10, raise_for_error=False)

        self._hung.add(worker)
        threading.Thread(target=restart, daemon=True).start()
