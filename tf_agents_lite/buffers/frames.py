"""Holds each distinct frame once, however many stacked observations show it."""

import hashlib
import math

import numpy as np

from tf_agents_lite.interface.archive import Archive
from tf_agents_lite.interface.spaces import is_shortest_first

_NO_FRAME = 0  # What the rows of a new replay refer to.
_BOOKKEEPING_BYTES = 160  # A digest and its dict entry.


def holds_frames(row: np.ndarray) -> bool:
    return row.dtype == np.uint8 and row.ndim >= 2 and row.size >= 1024


class FramePool:
    """Splits images into planes, finds each by its content, and counts the rows that use it."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._planes_last = len(shape) == 3 and not is_shortest_first(shape)
        self.planes = 1 if len(shape) == 2 else shape[-1 if self._planes_last else 0]
        self._frames = np.zeros((1024, math.prod(shape) // self.planes), np.uint8)
        self._users = np.zeros(len(self._frames), np.int64)
        self._slots: dict[bytes, int] = {}
        self._free: list[int] = []
        self._used = _NO_FRAME + 1

    @property
    def bytes_per_step(self) -> int:
        """An estimate: each step shows one new frame, in colour if the planes come in threes."""
        new_planes = 3 if self.planes % 3 == 0 and len(self._shape) == 3 else 1
        return new_planes * (self._frames.shape[1] + _BOOKKEEPING_BYTES)

    def hold(self, images: np.ndarray) -> np.ndarray:
        """[rows, ...] to the slots of their planes, [rows, planes]."""
        planes = np.moveaxis(images, -1, 1) if self._planes_last else images
        flat = np.ascontiguousarray(planes).reshape(-1, self._frames.shape[1])
        slots = np.array([self._slot_of(plane) for plane in flat], np.int32)
        np.add.at(self._users, slots, 1)
        return slots.reshape(-1, self.planes)

    def release(self, slots: np.ndarray) -> None:
        slots = slots[slots != _NO_FRAME]
        np.subtract.at(self._users, slots, 1)
        for slot in np.unique(slots[self._users[slots] == 0]):
            del self._slots[_digest(self._frames[slot])]
            self._free.append(int(slot))

    def images(self, slots: np.ndarray) -> np.ndarray:
        if self._planes_last:
            planes = np.stack([self._frames[slots[..., i]] for i in range(self.planes)], -1)
        else:
            planes = self._frames[slots]
        return planes.reshape(*slots.shape[:-1], *self._shape)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"frames": self._frames[: self._used], "users": self._users[: self._used]}

    def restore(self, saved: Archive) -> None:
        users = saved["users"]
        self._used = len(users)
        self._reserve(self._used)
        self._users[: self._used] = users
        saved.read_into("frames", self._frames[: self._used])
        self._slots = {_digest(self._frames[slot]): int(slot) for slot in np.flatnonzero(users)}
        self._free = [int(slot) for slot in np.flatnonzero(users == 0) if slot != _NO_FRAME]

    def _slot_of(self, plane: np.ndarray) -> int:
        digest = _digest(plane)
        if digest not in self._slots:
            if not self._free:
                self._free.append(self._used)
                self._used += 1
                self._reserve(self._used)
            self._slots[digest] = self._free.pop()
            self._frames[self._slots[digest]] = plane
        return self._slots[digest]

    def _reserve(self, count: int) -> None:
        if count > len(self._frames):
            count += count // 16
            # In place, so that the allocator can remap the pages and not copy them.
            self._frames.resize((count, self._frames.shape[1]), refcheck=False)
            self._users.resize(count, refcheck=False)


def _digest(plane: np.ndarray) -> bytes:
    return hashlib.sha256(plane.data).digest()[:16]
