"""For worlds: many rounds of acting, storing and updating in one compiled call.

It draws the same batches as the host runner, and so makes the same run. XLA would copy a replay
that was passed to it, so the host draws a call's positions beforehand and gathers the rows that
exist. The rows that the call itself will write are gathered inside it.
"""

import time
from typing import Any, NamedTuple

import numpy as np
import optree
import tensorflow as tf

from tf_agents_lite.buffers.buffer import Buffer
from tf_agents_lite.buffers.replay import Batch, PrioritizedReplay, Replay, transitions
from tf_agents_lite.buffers.unrolls import UnrollBuffer
from tf_agents_lite.interface.compiled import Compiled, Stack, merged
from tf_agents_lite.interface.episodes import Episodes
from tf_agents_lite.interface.internals import written_variables
from tf_agents_lite.interface.steps import Steps
from tf_agents_lite.runners.collector import Collector, WorldCollector
from tf_agents_lite.runners.host import HostRunner
from tf_agents_lite.runners.learner import CALL_BYTES, Learner, Tally, finite, size_in_bytes
from tf_agents_lite.runners.runner import book

_FEWEST_ROUNDS, _MOST_ROUNDS = 4, 250
_PLAN_BYTES = 16 << 20
_ANY = 2**30  # No limit on a call's updates.
_CALL_SECONDS = 0.5  # A signal is heard only between calls.


class Plan(NamedTuple):
    """A call's draws from replay, for up to R rounds and U updates."""

    ends: Any  # [R]. The updates that are made by the end of each round.
    stored: Batch  # [U, B, ...]. The drawn rows, where replay already holds them.
    fresh: Any  # [U, B]. Their places among the rows that the call writes; else negative.


def rounds_at_once(buffer: Buffer, collector: Collector, example: Steps) -> int:
    """How many rounds a call has room for, or 0 where fusing is impossible or gains nothing."""
    if isinstance(buffer, Replay) and not isinstance(buffer, PrioritizedReplay):
        batches = buffer.most_at_once * size_in_bytes(buffer.example)
        rounds = _PLAN_BYTES // (batches + size_in_bytes(example))
    elif isinstance(buffer, UnrollBuffer) and buffer.passes_through:
        rounds = CALL_BYTES // size_in_bytes(example)
    else:
        return 0
    rounds = min(rounds, _MOST_ROUNDS)
    return rounds if isinstance(collector, WorldCollector) and rounds >= _FEWEST_ROUNDS else 0


class FusedRunner(HostRunner):
    collector: WorldCollector

    def __init__(self, learner: Learner, buffer: Buffer, collector: Collector, room: int) -> None:
        """`room` is at most `rounds_at_once`. A call pays for all of it, used or not."""
        super().__init__(learner, buffer, collector)
        self.compiled, self._room, self._pace = Compiled(self._rounds, "xla"), room, 1
        self._replay = buffer if isinstance(buffer, Replay) else None

    def advance(self, until: int) -> list[Episodes]:
        started, each = time.perf_counter(), self.collector.steps_at_once
        count = min(self._pace, -(-(until - self.env_steps) // each))
        plan = self._plan(self._replay, count) if self._replay else None
        played, recorded, tally = self.compiled(np.array([count, _ANY], np.float32), plan)
        if tally.failed:
            self.compiled(np.array([played, tally.count - 1], np.float32), plan)
        steps, rows = optree.tree_map(lambda x: x[:played].reshape(-1, *x.shape[2:]), recorded)
        self.collector.accept(steps)  # First, since a world's NaN is also behind an update's.
        self.learner.record(tally)
        if self._replay:
            self._replay.store(rows)
        self.env_steps, self.rounds = self.collector.env_steps, self.rounds + count
        finished = self._tracker.add(steps)
        seconds = time.perf_counter() - started
        self._seconds["replay"] += seconds
        self._pace = min(self._room, 1 + int(count * _CALL_SECONDS / seconds))
        return finished

    def metrics(self) -> dict[str, float]:
        # An unroll is learned from as soon as it is played, and never passes through the buffer.
        return super().metrics() | ({} if self._replay else {"policy_lag": 0.0})

    def seconds(self) -> dict[str, float]:
        seconds = super().seconds()
        book(seconds, self.compiled, "update", within="replay")
        return seconds

    def _plan(self, replay: Replay, count: int) -> Plan:
        ring, each = replay.ring, self.collector.steps_at_once
        rows_each = each * (len(self.learner.agent.spec.names) if replay.config.pools_agents else 1)
        starts = range(self.env_steps, self.env_steps + count * each, each)
        due = [replay.due(before, before + each) for before in starts] + [0] * (self._room - count)
        # The rows that the call has written by each of its updates.
        written = np.repeat(rows_each * np.arange(1, self._room + 1), due)
        written, made = written.reshape(-1, *[1] * len(replay.shape)), len(written)
        positions, fresh = np.zeros((2, self._room * replay.most_at_once, *replay.shape), np.int32)
        positions[:made] = drawn = replay.positions(made, ring.added + written)
        # A position holds the latest row whose number it is, modulo the capacity.
        fresh[:made] = written - 1 - (ring.added + written - 1 - drawn) % ring.capacity
        return Plan(np.cumsum(due, dtype=np.int32), ring.get(positions), fresh)

    def _rounds(self, limits: tf.Tensor, plan: Plan | None) -> tuple[tf.Tensor, Any, Tally]:
        rounds, most_updates = tf.unstack(tf.cast(limits, tf.int32))
        play = tf.function(self._play, autograph=False).get_concrete_function()
        steps, rows = play.structured_outputs
        record = Stack((steps._replace(initial_state={}), rows), self._room)
        guard = self.learner.guard(written_variables(play))

        def goes_on(index: tf.Tensor, _: Any, tally: Tally) -> tf.Tensor:
            return (index < rounds) & finite(tally.latest)

        def one_round(index: tf.Tensor, columns: Any, tally: Tally) -> tuple[Any, ...]:
            steps, rows = play()
            columns = record.write(columns, index, (steps._replace(initial_state={}), rows))

            def batch_at(update: tf.Tensor) -> Any:
                if plan is None:
                    return steps._replace(measures={})
                return _batch(plan, record.read(columns)[1], update)

            end = tf.minimum(index + 1 if plan is None else plan.ends[index], most_updates)
            tally = self.learner.updates(tally, end, batch_at)
            return index + 1, columns, tally

        start = 0, record.empty, self.learner.no_updates()
        played, columns, tally = tf.while_loop(goes_on, one_round, start)
        return played, record.read(columns), guard(tally)

    def _play(self) -> tuple[Steps, Batch]:
        """One unroll, and the rows that replay gets from it."""
        steps, spec = self.collector.unroll(), self.learner.agent.spec
        if not self._replay:
            return steps, {}
        rows = transitions(spec, steps, merged, tf.cast(merged(steps.active), tf.float32))
        if self._replay.config.pools_agents:
            rows = {spec.names[0]: optree.tree_map(lambda *x: tf.concat(x, 0), *rows.values())}
        return steps, rows


def _batch(plan: Plan, written: Batch, update: tf.Tensor) -> Batch:
    fresh = plan.fresh[update]

    def rows(stored: tf.Tensor, written: tf.Tensor) -> tf.Tensor:
        is_fresh = tf.reshape(fresh >= 0, [*fresh.shape] + [1] * (written.shape.rank - 2))
        return tf.where(is_fresh, tf.gather(merged(written), tf.maximum(fresh, 0)), stored[update])

    return optree.tree_map(rows, plan.stored, written)
