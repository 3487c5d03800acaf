"""Gymnasium spaces as flat dicts of named leaves."""

import json
import re
import reprlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from tf_agents_lite.errors import UserError

Leaves = dict[str, Any]
LeafSpace = spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
LeafSpaces = dict[str, Any]

ACTION = "action"
ACTION_MASK = "action_mask"
OBSERVATION = "observation"
MESSAGE, HEARD = "message", "messages"  # The leaves of a message channel: said, and heard.
SILENCE = -1

# Names that an exported signature uses for other inputs.
_RESERVED = re.compile(r"seed$|action$|messages$|state_|[^A-Za-z]|$")


class EarlyBox(spaces.Box):
    """A Box of a run that began before format 3, whose weights expect that format's reading.

    As an image, it is not standardised, and its axes are told apart by their sizes alone. As an
    action with one bound, it is centred on 0.
    """


class SpaceLayout:
    """Converts between the values of a space, batched or not, and their named leaves.

    A plain space has one leaf, named `root`. A leaf of a Dict or Tuple is named by its path, as
    in `arm_0`, and Dict keys are sorted, so their order in the environment does not matter.
    """

    def __init__(self, space: spaces.Space, root: str) -> None:
        self.space, self._root = space, root
        self.paths: dict[str, tuple[Any, ...]] = {}
        self.spaces: LeafSpaces = {}
        for path, leaf in _walk(space, ()):
            name = _leaf_name(path, root)
            if not isinstance(leaf, LeafSpace):
                raise UserError(
                    f"The {root} space holds {leaf}. Supported are Box, Discrete, MultiDiscrete "
                    "and MultiBinary, alone or in a Dict or Tuple. A wrapper can convert it: "
                    f"{_helpful_wrapper(space, path, leaf, root)}."
                )
            if name in self.spaces:
                raise UserError(f"Two parts of the {root} space are both named {name!r}.")
            self.paths[name], self.spaces[name] = path, leaf
        if not self.spaces:
            raise UserError(f"The {root} space is empty.")
        self._dtypes = {name: stored_dtype(leaf) for name, leaf in self.spaces.items()}

    def flatten(self, value: Any) -> Leaves:
        """Copies the leaves, since environments reuse their buffers."""
        leaves = {}
        for name, path in self.paths.items():
            leaf = value
            for key in path:
                leaf = leaf[key]
            leaves[name] = np.array(leaf, self._dtypes[name])
        return leaves

    def parts(self, value: Any, whose: str) -> Iterator[tuple[str, Any, str]]:
        """Each leaf's name, its part of a user's value, and that part's place in words."""
        for name, path in self.paths.items():
            leaf, place = value, self._root
            for key in path:
                try:
                    leaf = leaf[key]
                except (LookupError, TypeError):
                    has = f"the keys {list(leaf)}" if isinstance(leaf, Mapping) else described(leaf)
                    raise UserError(
                        f"The {place} of {whose} has {has}, and its space also needs {key!r}."
                    ) from None
                place += f"[{key!r}]"
            yield name, leaf, place

    def check(self, value: Any, whose: str) -> None:
        """Says how one value, without a batch axis, does not have the form of the space."""
        for name, leaf, place in self.parts(value, whose):
            if not _fits(leaf, space := self.spaces[name]):
                raise UserError(
                    f"The {place} of {whose} is {described(leaf)}. Its space, {space}, needs "
                    f"{'' if isinstance(space, spaces.Box) else 'whole '}numbers of shape "
                    f"{space.shape}."
                )

    def unflatten(self, leaves: Mapping[str, Any]) -> Any:
        return _rebuild(self.space, (leaves[name] for name in self.paths))


def described(value: Any) -> str:
    """What a user's code gave, in a few words."""
    if isinstance(value, np.ndarray) and value.ndim:
        return f"an array of shape {value.shape} and type {value.dtype}"
    if isinstance(value, list | tuple):
        return f"a {type(value).__name__} of {len(value)} values"
    return reprlib.repr(value)


def stored_dtype(space: spaces.Space) -> np.dtype:
    """Networks compute in float32, so real observations are stored as such."""
    dtype = np.dtype(space.dtype)
    return np.dtype(np.float32) if dtype.kind == "f" else dtype


def zeros(leaves: LeafSpaces, *batch: int) -> Leaves:
    return {
        name: np.zeros((*batch, *space.shape), stored_dtype(space))
        for name, space in leaves.items()
    }


def choices(space: spaces.Space) -> tuple[np.ndarray, np.ndarray]:
    """The size and the first value of each choice in a discrete space, flattened."""
    if isinstance(space, spaces.Discrete):
        return np.array([space.n]), np.array([space.start])
    if isinstance(space, spaces.MultiDiscrete):
        return space.nvec.ravel(), space.start.ravel()
    count = int(np.prod(space.shape or ()))
    return np.full(count, 2), np.zeros(count, int)


def is_image(space: spaces.Space) -> bool:
    """A Box of three or four axes, or a Box of bytes with two."""
    if not isinstance(space, spaces.Box):
        return False
    return len(space.shape) in (3, 4) or (len(space.shape) == 2 and space.dtype == np.uint8)


def channels_first(image: spaces.Box) -> bool:
    """Whether an image, or each frame of a stack, has its channels before its height and width."""
    first, second, third = shape = image.shape[-3:]
    if isinstance(image, EarlyBox):
        return len(image.shape) == 3 and is_shortest_first(shape)
    return is_shortest_first(shape) or (first != second == third and (third > 4 or first < third))


def is_shortest_first(shape: tuple[int, ...]) -> bool:
    """Of three axes, unless the last is as short as a colour's."""
    return shape[0] < min(shape[1:]) and shape[2] > 4


def _fits(value: Any, space: Any) -> bool:
    try:
        array = np.asarray(value)
    except ValueError:
        return False
    if array.shape != space.shape or array.dtype.kind not in "biuf":
        return False
    return array.dtype.kind != "f" or isinstance(space, spaces.Box) or not np.any(array % 1)


def _helpful_wrapper(space: spaces.Space, path: tuple[Any, ...], leaf: Any, root: str) -> str:
    if root != OBSERVATION:
        return "see gymnasium.wrappers:TransformAction and --wrappers"
    wrapper: Any = None
    if type(leaf).__name__ == "MissionSpace":
        wrapper = "minigrid.wrappers:ImgObsWrapper"
    elif isinstance(space, spaces.Dict) and len(space.spaces) > 1:
        others = [key for key in space.spaces if key != path[0]]
        wrapper = {"gymnasium.wrappers:FilterObservation": {"filter_keys": others}}
    elif isinstance(leaf, spaces.Text | spaces.OneOf):
        wrapper = "gymnasium.wrappers:FlattenObservation"
    if wrapper is None:
        return "see gymnasium.wrappers:TransformObservation and --wrappers"
    return f"--wrappers='{json.dumps([wrapper])}'"


def _walk(space: spaces.Space, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if isinstance(space, spaces.Dict):
        for key in sorted(space.spaces, key=str):
            yield from _walk(space[key], (*path, key))
    elif isinstance(space, spaces.Tuple):
        for index, part in enumerate(space.spaces):
            yield from _walk(part, (*path, index))
    else:
        yield path, space


def _rebuild(space: spaces.Space, leaves: Iterator[Any]) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _rebuild(space[key], leaves) for key in sorted(space.spaces, key=str)}
    if isinstance(space, spaces.Tuple):
        return tuple(_rebuild(part, leaves) for part in space.spaces)
    return next(leaves)


def _leaf_name(path: tuple[Any, ...], root: str) -> str:
    name = re.sub(r"\W", "_", "_".join(map(str, path)), flags=re.ASCII)
    if not path:
        return root
    return f"{root}_{name}" if root == ACTION or _RESERVED.match(name) else name
