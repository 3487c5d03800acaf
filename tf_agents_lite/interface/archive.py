"""Named arrays in one .npz file, never pickled."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

_CHUNK_BYTES = 1 << 22


class Archive(Mapping[str, np.ndarray]):
    """The arrays of an open `np.load` whose names start with the prefix, read on demand."""

    def __init__(self, file: Any, prefix: str = "") -> None:
        self._file, self._prefix = file, prefix
        self._names = [name.removeprefix(prefix) for name in file if name.startswith(prefix)]

    def under(self, name: str) -> "Archive":
        return Archive(self._file, f"{self._prefix}{name}/")

    def __getitem__(self, name: str) -> np.ndarray:
        return self._file[self._prefix + name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def read_into(self, name: str, destination: np.ndarray) -> None:
        """Fills a contiguous array without holding a second copy of it."""
        with self._file.zip.open(f"{self._prefix}{name}.npy") as member:
            np.lib.format.read_magic(member)
            shape, _, dtype = np.lib.format.read_array_header_1_0(member)
            if (shape, dtype) != (destination.shape, destination.dtype):
                raise ValueError(
                    f"{name} is {dtype}{shape}, not {destination.dtype}{destination.shape}"
                )
            flat = destination.reshape(-1).view(np.uint8).data
            for start in range(0, len(flat), _CHUNK_BYTES):
                flat[start : start + _CHUNK_BYTES] = member.read(_CHUNK_BYTES)


def prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The names that `Archive.under(prefix)` reads back."""
    return {f"{prefix}/{name}": array for name, array in arrays.items()}
