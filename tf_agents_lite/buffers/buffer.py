"""The interface between the runners and every kind of stored experience."""

import abc
import itertools
import json
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import optree

from tf_agents_lite.interface.archive import Archive
from tf_agents_lite.interface.spaces import ACTION_MASK
from tf_agents_lite.interface.steps import Steps


class Rollout(NamedTuple):
    """Steps, with their place in the run."""

    steps: Steps  # None where the actor has written the round to the trajectory store itself.
    before: int  # The run's environment steps without these.
    after: int
    round: int  # Counts the requests for steps.
    oldest_awaited: int  # The first round that has yet to arrive.
    lag: int = 0  # Updates since the weights that acted.
    rank: int = 0  # Which actor acted.


class Buffer(abc.ABC):
    """`add` takes steps and says how many updates are due, and `sample` gives their batches."""

    example: Any  # A batch that has the shapes of all the others.
    most_at_once = 1  # The batches that are worth sampling for one call of the learner.
    updates_singly = False  # Whether this is a replay in which no rollout pays for two updates.

    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    @abc.abstractmethod
    def add(self, rollout: Rollout) -> int: ...

    @abc.abstractmethod
    def sample(self, count: int) -> Any:
        """The next batches, stacked on a new first axis."""

    def start(self, next_round: int) -> None:  # noqa: B027
        """Called once the run knows where it goes on from."""

    def reprioritize(self, priorities: Any) -> None:  # noqa: B027
        """Takes any priorities that the update gave to the last batch."""

    def metrics(self) -> dict[str, float]:
        return {}

    def arrays(self) -> dict[str, np.ndarray]:
        """Everything that `restore` needs. Large arrays are views, not copies."""
        return {"random_state": np.array(json.dumps(self._rng.bit_generator.state))}

    def restore(self, saved: Archive, unmasked: Collection[str] = ()) -> None:
        """The `unmasked` agents had no action mask yet, so all their saved choices were legal."""
        self._rng.bit_generator.state = json.loads(str(saved["random_state"]))

    def close(self) -> None:  # noqa: B027
        """Ends any connection."""


def stacked(nests: Sequence[Any]) -> Any:
    """Nests of arrays as one nest, with a new first axis. A lone one is not copied."""
    leaves, structure = optree.tree_flatten(nests[0])
    if len(nests) == 1:
        return structure.unflatten([leaf[None] for leaf in leaves])
    return structure.unflatten(map(np.array, zip(*map(optree.tree_leaves, nests), strict=True)))


def unsaved_masks(example: Any, unmasked: Collection[str]) -> list[bool]:
    """For each leaf, whether it is the mask of one of these agents."""
    paths = optree.tree_paths(example)
    return [x[-1] == ACTION_MASK and any(agent in x[:-1] for agent in unmasked) for x in paths]


def restored(example: Any, unmasked: Collection[str], saved: Archive) -> Any:
    """Steps in the form of the example, from their numbered leaves."""
    leaves, structure = optree.tree_flatten(example)
    numbers, rows = itertools.count(), saved["0"].shape[: example.reward.ndim - 1]
    return structure.unflatten(
        np.ones((*rows, leaf.shape[-1]), leaf.dtype) if unsaved else saved[str(next(numbers))]
        for leaf, unsaved in zip(leaves, unsaved_masks(example, unmasked), strict=True)
    )
