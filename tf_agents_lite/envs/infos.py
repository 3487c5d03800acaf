"""Each copy's own `info`, from a vector environment."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv

from tf_agents_lite.interface.observations import Info


class CopyInfos:
    """Catches the infos before Gymnasium merges them.

    That merge gives a key the type and the shape that it has in the first copy, so it turns 0.9
    into 0 or fails. Someone else's vector still gets what can be merged, for its wrappers.
    """

    def __init__(self, vector: VectorEnv, is_ours: bool) -> None:
        self._caught: dict[int, Info] = {}
        self._empty: list[Info] = [{}] * vector.num_envs
        self._merger: Any = None if is_ours else VectorEnv()
        if self._merger:
            self._merger.num_envs = vector.num_envs
        if isinstance(vector.unwrapped, SyncVectorEnv | AsyncVectorEnv):
            vector.unwrapped._add_info = self._catch  # type: ignore[method-assign, assignment]

    def split(self, info: Any) -> Sequence[Info]:
        """`info` is what the vector's last `step` or `reset` returned."""
        caught, self._caught = self._caught, {}
        if isinstance(info, list | tuple):
            return info
        if not info and not caught:
            return self._empty
        return [_of_copy(info, n) | {**caught.get(n, {})} for n in range(len(self._empty))]

    def _catch(self, merged: dict[str, Any], info: Info, copy: int) -> dict[str, Any]:
        # With an autoreset in the same step, a copy gives two.
        self._caught[copy] = {**self._caught.get(copy, {}), **info}
        for key, value in info.items() if self._merger else ():
            with contextlib.suppress(TypeError, ValueError):
                self._merger._add_info(merged, {key: value}, copy)
        return merged


def _of_copy(info: Info, copy: int) -> dict[str, Any]:
    own: dict[str, Any] = {}
    for key, values in info.items():
        # Gymnasium marks the copies that gave a key under that key with an underscore before it.
        if str(key)[:1] == "_" or (f"_{key}" in info and not info[f"_{key}"][copy]):
            continue
        if isinstance(values, Mapping):
            own[key] = _of_copy(values, copy)
        elif isinstance(values, tuple):  # As Gymnasium batches a Tuple.
            own[key] = tuple(_of_copy(dict(enumerate(values)), copy).values())  # type: ignore[arg-type]
        elif isinstance(values, list) or np.ndim(values):
            own[key] = values[copy] if copy < len(values) else None
    return own
