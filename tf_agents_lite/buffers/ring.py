"""A ring of transitions in one preallocated array."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import optree

from tf_agents_lite.buffers.frames import FramePool, holds_frames
from tf_agents_lite.interface.archive import Archive, prefixed
from tf_agents_lite.machine import require_memory


class Ring:
    """Rows of any nest of arrays. The oldest row makes way for the newest."""

    def __init__(self, example: Any, capacity: int) -> None:
        """`example` is a nest of arrays with a leading axis of rows."""
        leaves, self._structure = optree.tree_flatten(example)
        self.capacity, self.added = capacity, 0
        self._names = [str(index) for index in range(len(leaves))]
        rows = {name: leaf[0] for name, leaf in zip(self._names, leaves, strict=True)}
        pools = {row.shape: FramePool(row.shape) for row in rows.values() if holds_frames(row)}
        self._pools = {name: pools[row.shape] for name, row in rows.items() if holds_frames(row)}
        self._distinct_pools = list(pools.values())
        for name, pool in self._pools.items():
            rows[name] = np.zeros(pool.planes, np.int32)
        record = np.dtype([(name, row.dtype, row.shape) for name, row in rows.items()], align=True)
        # An observation and its successor are two leaves that show the same frames.
        frame_bytes = sum(pool.bytes_per_step for pool in self._pools.values()) // 2
        require_memory(capacity * (record.itemsize + frame_bytes), f"--replay_capacity={capacity}")
        self._records = np.zeros(capacity, record)
        self._columns = [self._records[name] for name in self._names]

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def add(self, rows: Any) -> np.ndarray:
        """Stores the rows, and returns their positions."""
        leaves = optree.tree_leaves(rows)
        count = len(leaves[0])
        if count > self.capacity:
            self.added += count - self.capacity
            leaves, count = [leaf[-self.capacity :] for leaf in leaves], self.capacity
        start = self.added % self.capacity
        positions, where = np.arange(start, start + count), slice(start, start + count)
        if start + count > self.capacity:
            where = positions = positions % self.capacity  # type: ignore[assignment]
        for name, column, leaf in zip(self._names, self._columns, leaves, strict=True):
            if name in self._pools:
                leaf, replaced = self._pools[name].hold(leaf), column[where]
                self._pools[name].release(replaced)
            column[where] = leaf
        self.added += count
        return positions

    def get(self, positions: np.ndarray) -> Any:
        """The rows at these positions, which may have any shape."""
        records = self._records.take(positions)
        return self._structure.unflatten(
            [
                self._pools[name].images(records[name]) if name in self._pools else records[name]
                for name in self._names
            ]
        )

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {"added": np.array(self.added), "records": self._filled_bytes()}
        for index, pool in enumerate(self._distinct_pools):
            arrays |= prefixed(f"frames{index}", pool.arrays())
        return arrays

    def restore(self, saved: Archive, unsaved: Sequence[bool] = ()) -> None:
        """The leaves that are marked in `unsaved` are filled with ones."""
        self.added = int(saved["added"])
        if any(unsaved):
            kept = [name for name, new in zip(self._names, unsaved, strict=True) if not new]
            form = np.dtype([(name, self._records.dtype[name]) for name in kept], align=True)
            saved.read_into("records", (records := np.zeros(len(self), form)).view(np.uint8))
            for name, column in zip(self._names, self._columns, strict=True):
                column[: len(self)] = records[name] if name in kept else 1
        else:
            saved.read_into("records", self._filled_bytes())
        for index, pool in enumerate(self._distinct_pools):
            pool.restore(saved.under(f"frames{index}"))

    def _filled_bytes(self) -> np.ndarray:
        return self._records[: len(self)].view(np.uint8)
