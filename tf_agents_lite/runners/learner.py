"""Compiles an agent's update, runs many in one call, and guards each."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import optree
import tensorflow as tf

from tf_agents_lite.errors import NumericsError, UserError
from tf_agents_lite.interface.agent import Agent
from tf_agents_lite.interface.compiled import Compiled, xla_obstacle
from tf_agents_lite.interface.internals import written_variables
from tf_agents_lite.interface.kernels import quick_kernels
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.variables import variables_of

CALL_BYTES = 4 << 20  # The batches of one call. Beyond this, copying costs more than calling.


class Tally(NamedTuple):
    """How a call's updates went."""

    count: Any  # The updates that were tried.
    totals: Any  # Each metric's sum.
    latest: Any  # The last update's metrics.

    @property
    def failed(self) -> bool:
        """Outside a compiled call: whether the last metrics are not finite, so it was undone."""
        return not math.isfinite(sum(self.latest.tolist()))


class Learner:
    """An update with a NaN or infinite metric changes nothing, and raises.

    Its whole call is undone, and made again without it. Undoing it alone would take a copy of every
    variable at each update.
    """

    def __init__(
        self, agent: Agent, mode: str, seed: int, noise: Callable[[int, Any], Random] = Random
    ) -> None:
        self.agent, self.mode, self._seed, self._noise = agent, mode, seed, noise
        self.compiled = Compiled(self.updates_on, mode)
        self.most_at_once, self.may_loop = 0, True  # Until `prepare`.
        self.metric_names: list[str] = []
        self._totals: Any = 0.0
        self._count = 0

    def prepare(self, example: Any, most_at_once: int = 1) -> None:
        """Traces the update on a batch's shapes. Keras optimizers build their slots meanwhile."""
        started = time.perf_counter()
        specs = optree.tree_map(lambda x: tf.TensorSpec(x.shape, x.dtype), example)
        # A loop's gradient takes a form that XLA can compile only if it is traced for XLA.
        function = tf.function(self._update, autograph=False, jit_compile=self.mode == "xla")
        try:
            with quick_kernels():
                traced = function.get_concrete_function(specs)
        except Exception:
            if self.mode != "eager":
                raise
            self._changed = variables_of(self.agent)  # It only runs eagerly.
        else:
            self._changed = _saved(self.agent, written_variables(traced))
            # Inside a loop, XLA's convolutions take four times as long on a CPU.
            self.may_loop = not any("Conv" in op.type for op in traced.graph.get_operations())
        room = CALL_BYTES // size_in_bytes(example) if self.may_loop else 1
        self.most_at_once = max(1, min(most_at_once, room))
        self._run = self._update if self.mode == "eager" else traced
        self.trace_seconds = time.perf_counter() - started

    def xla_obstacle(self, example: Any) -> str | None:
        """An operation of the update that XLA lacks, if there is one."""
        return xla_obstacle(self._update, example)

    def step(self, batches: Any) -> np.ndarray | None:
        """One update for each batch of the first axis, in one call. A lone one gives priorities."""
        if self.most_at_once == 1:
            tally, priorities = self.compiled(batches)
        else:
            count = len(optree.tree_leaves(batches)[0])
            if count < self.most_at_once:  # So that one trace serves every count.
                repeated = np.arange(self.most_at_once) % count
                batches = optree.tree_map(lambda leaf: leaf[repeated], batches)
            tally, priorities = self.compiled(batches, np.array(count, np.float32))
            if tally.failed:
                self.compiled(batches, np.array(tally.count - 1, np.float32))
        self.record(tally)
        return priorities

    def __call__(self, batch: Any) -> np.ndarray | None:
        """One update."""
        if not self.most_at_once:
            self.prepare(batch)
        return self.step(optree.tree_map(lambda leaf: np.asarray(leaf)[None], batch))

    def record(self, tally: Tally) -> None:
        """Takes a call's result."""
        if tally.failed:
            self._raise(tally.latest)
        self._totals += tally.totals
        self._count += int(tally.count)

    def drain_metrics(self) -> dict[str, float]:
        """Each metric's mean over the updates since the last call."""
        means = (self._totals / self._count).tolist() if self._count else []
        self._totals, self._count = 0.0, 0
        return dict(zip(self.metric_names, means, strict=False))

    def no_updates(self) -> Tally:
        zeros = tf.zeros([len(self.metric_names) or 1])
        return Tally(tf.constant(0), zeros, zeros)

    def updates(self, tally: Tally, end: tf.Tensor, batch_at: Callable[[tf.Tensor], Any]) -> Tally:
        """Within a compiled call: goes on updating until `end` are made, or one fails."""

        def update(tally: Tally) -> tuple[Tally]:
            metrics, _ = self._run(batch_at(tally.count))
            return (Tally(tally.count + 1, tally.totals + metrics, metrics),)

        return tf.while_loop(lambda x: (x.count < end) & finite(x.latest), update, (tally,))[0]

    def updates_on(self, batches: Any, count: tf.Tensor | None = None) -> tuple[Tally, Any]:
        def batch_at(index: tf.Tensor | int) -> Any:
            return optree.tree_map(lambda leaf: leaf[index], batches)

        guard = self.guard()
        if count is None:  # XLA's loops copy what they carry, so a lone update has none.
            metrics, priorities = self._run(batch_at(0))
            return guard(Tally(tf.ones([]), metrics, metrics)), priorities
        return guard(self.updates(self.no_updates(), tf.cast(count, tf.int32), batch_at)), None

    def guard(self, others: Sequence[tf.Variable] = ()) -> Callable[[Tally], Tally]:
        """Within a compiled call: what puts the variables back as they are now, if a tally fails.

        XLA drops check_numerics, so the failure is reported outside, by `record`.
        """
        variables = list({id(x): x for x in (*self._changed, *others)}.values())
        before = [variable.read_value() for variable in variables]

        def undo_if_failed(tally: Tally) -> Tally:
            kept = finite(tally.latest)
            for variable, value in zip(variables, before, strict=True):
                variable.assign(tf.where(kept, variable, value))
            return tally

        return undo_if_failed

    def _update(self, batch: Any) -> tuple[tf.Tensor, tf.Tensor | None]:
        step = self.agent.train_steps.assign_add(1)
        update = self.agent.update(batch, self._noise(self._seed, step))
        self.metric_names = list(update.metrics)
        metrics = tf.stack([tf.cast(value, tf.float32) for value in update.metrics.values()])
        return metrics, update.priorities

    def _raise(self, metrics: np.ndarray) -> None:
        for name, value in zip(self.metric_names, metrics, strict=True):
            try:
                tf.debugging.check_numerics(value, name)
            except tf.errors.InvalidArgumentError:
                raise NumericsError(
                    f"{name} is {'NaN' if np.isnan(value) else 'Inf'} at update "
                    f"{int(self.agent.train_steps) + 1}. The update was withheld, and the last "
                    "checkpoint stands. A lower learning rate or smaller rewards may help."
                ) from None


def finite(metrics: tf.Tensor) -> tf.Tensor:
    return tf.reduce_all(tf.math.is_finite(metrics))


def size_in_bytes(nest: Any) -> int:
    return sum(leaf.nbytes for leaf in optree.tree_leaves(nest))


def _saved(agent: Agent, changed: list[tf.Variable]) -> list[tf.Variable]:
    saved = [id(variable) for variable in variables_of(agent)]
    for variable in changed:
        if id(variable) not in saved:
            raise UserError(
                f"The update changes the variable {variable.name} of shape {variable.shape}, "
                f"which no attribute of {type(agent).__name__} leads to, so a checkpoint would "
                "miss it. Keep it, or the object that owns it, in an attribute of the agent. For "
                "keras.random, pass a keras.random.SeedGenerator that the layer keeps."
            )
    return sorted(changed, key=lambda variable: saved.index(id(variable)))
