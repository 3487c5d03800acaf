"""Action masks: any that a space's `sample` takes, as one row of legal choices."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.spaces import ACTION_MASK, Leaves, choices, described
from tf_agents_lite.interface.specs import AgentSpec

MASK_METHOD = "action_masks"  # Of sb3-contrib. Its result travels in an info under the same name.
# A MultiBinary's mask forces a bit to 0 or to 1, or with 2 leaves it free.
_BIT_CHOICES = np.array([[1, 0], [0, 1], [1, 1]])


def joined_mask(space: spaces.Space, mask: Any, whose: str) -> np.ndarray:
    """1 for each legal choice, one head after the other. That joined form is taken too."""
    try:
        row = _joined(space, mask)
    except ValueError as error:
        raise UserError(f"The action_mask of agent {whose!r} has {error}.") from None
    if np.count_nonzero(row != (row == 1)):
        raise UserError(
            f"The action_mask of agent {whose!r} has {row[row != (row == 1)][0]}. It must have 1 "
            "for a legal choice and 0 for any other."
        )
    return row


def require_legal(agent: AgentSpec, seen: Leaves, action: Leaves, rows: np.ndarray) -> None:
    """A user's policy may overlook the mask, and many games answer that by just ending."""
    for name, offsets in agent.mask_offsets.items() if agent.masked else ():
        chosen = action[name].reshape(len(action[name]), -1)[rows]
        if not (legal := seen[ACTION_MASK][rows[:, None], chosen + offsets] > 0).all():
            raise UserError(
                f"The policy made the illegal move {chosen[legal.all(1).argmin()].squeeze()} for "
                f"agent {agent.name!r}. It must heed the action_mask among its inputs."
            )


def _joined(space: Any, mask: Any) -> np.ndarray:
    size = mask_size(space)
    if mask is None:
        return np.ones(size, np.int8)
    if (numbers := _numbers(mask)) is not None:
        if numbers.size == size:
            return numbers.ravel()
        fits = isinstance(space, spaces.MultiBinary) and numbers.shape == space.shape
        if fits and np.isin(numbers, (0, 1, 2)).all():
            return _BIT_CHOICES[numbers.astype(int)].ravel()
    if isinstance(space, spaces.Dict) and isinstance(mask, Mapping):
        if unknown := [key for key in mask if key not in space.spaces]:
            raise ValueError(f"the key {unknown[0]!r}, which is no part of {space}")
        return np.concatenate([_joined(space[x], mask.get(x)) for x in sorted(space, key=str)])
    has_parts = isinstance(space, spaces.Tuple | spaces.MultiDiscrete)
    is_list = isinstance(mask, tuple | list) or (isinstance(mask, np.ndarray) and mask.ndim)
    if has_parts and is_list and len(mask) == len(space):
        return np.concatenate([_joined(space[n], part) for n, part in enumerate(mask)])
    raise ValueError(f"{described(mask)} for {space}, which has {size} choices")


def mask_size(space: Any) -> int:
    """The number of choices in all its heads."""
    if isinstance(space, spaces.Discrete):
        return space.n
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return sum(map(mask_size, space.values() if isinstance(space, spaces.Dict) else space))
    return 0 if isinstance(space, spaces.Box) else choices(space)[0].sum()


def _numbers(mask: Any) -> np.ndarray | None:
    try:
        array = np.asarray(mask)
    except ValueError:  # Its parts differ in length.
        return None
    return array if array.dtype.kind in "biuf" else None
