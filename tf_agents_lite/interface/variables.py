"""Finds and names every variable that an object owns, so that no list of them is kept by hand."""

import enum
import itertools
import sys
import types
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_agents_lite.errors import UserError

_KERAS_STATE = keras.optimizers.Optimizer | keras.metrics.Metric
_FOREIGN = sys.stdlib_module_names | {"tensorflow", "keras", "numpy", "gymnasium"}


class Stateful:
    """Marks our own classes that hold variables."""


class Joined:
    """Vectors that are found and stored as one variable, so that a file is blind to their split."""

    trainable = False

    def __init__(self, parts: list[tf.Variable]) -> None:
        self._parts, self._sizes = parts, [part.shape[0] for part in parts]
        self.shape, self.dtype = tf.TensorShape([sum(self._sizes)]), parts[0].dtype

    def __iter__(self) -> Iterator[tf.Variable]:
        return iter(self._parts)

    def numpy(self) -> np.ndarray:
        return np.concatenate([part.numpy() for part in self])

    def assign(self, value: np.ndarray) -> None:
        for part, own in zip(
            self, np.split(value, np.cumsum(self._sizes[:-1], 0, int)), strict=True
        ):
            part.assign(own)


class _Reach(enum.IntEnum):
    """How far a search goes. A variable keeps the name that the narrowest search gives it."""

    FORMAT_1 = 1  # Keras layers and containers, under public attributes of `Stateful` objects.
    PUBLIC = 2  # Also Keras optimizers and metrics, generators, tf.Modules and users' objects.
    PRIVATE = 3


def named_variables(
    owner: Any, weights_only: bool = False, format_version: int = 2
) -> dict[str, tf.Variable]:
    """Each variable once, under the first path of public attributes that reaches it.

    Those behind private attributes are numbered, so that a rename loses nothing. `weights_only`
    leaves out counters and optimizer slots. `format_version=1` gives what that format stored.
    """
    found: dict[int, tuple[str, tf.Variable]] = {}
    numbers = itertools.count()
    for reach in _Reach if format_version > 1 else [_Reach.FORMAT_1]:
        for path, variable, is_weight in _search(owner, "", reach, {}, False):
            if id(variable) not in found:
                name = f"_private/{next(numbers)}" if reach is _Reach.PRIVATE else path[1:]
                found[id(variable)] = name if is_weight or not weights_only else "", variable
    return {name: variable for name, variable in found.values() if name}


def variables_of(owner: Any) -> list[tf.Variable]:
    """Those that operations read and write, with each `Joined` taken apart."""
    found = named_variables(owner).values()
    return [part for x in found for part in (x if isinstance(x, Joined) else [x])]


def named_models(owner: Any, agent: str, team: Collection[str]) -> dict[str, keras.Layer]:
    """The models behind public attributes, by those attributes' names. Not other agents'."""
    found: dict[str, keras.Layer] = {}
    seen: dict[int, Any] = {}

    def search(value: Any, path: list[str]) -> None:
        if id(value) in seen:
            return
        seen[id(value)] = value
        if isinstance(value, keras.Layer):
            names = ("_".join(path[start:]) for start in reversed(range(len(path))))
            found[next((x for x in names if x not in found and x[0].isalpha()), "model")] = value
            return
        by_agent = isinstance(value, Mapping) and set(value) <= set(team)
        for name, child in _children(value, _Reach.PUBLIC):
            if not by_agent:
                search(child, [*path, str(name)])
            elif name == agent or len(value) == 1:
                search(child, path)

    search(owner, [])
    return found


def instances_in(owner: Any, kind: type) -> list[Any]:
    """Those that its attributes lead to, within Keras layers too."""
    found, seen, waiting = [], dict[int, Any](), [owner]
    while waiting:
        if id(value := waiting.pop()) not in seen:
            seen[id(value)] = value
            if isinstance(value, kind):
                found.append(value)
            elif isinstance(value, keras.Layer):
                waiting += vars(value).values()
            else:
                waiting += (child for _, child in _children(value, _Reach.PRIVATE))
    return found


def read_arrays(owner: Any) -> dict[str, np.ndarray]:
    """NumPy's files have no bfloat16, so that is widened."""
    variables = named_variables(owner).items()
    return {
        name: np.asarray(x.numpy(), np.float32 if x.dtype == tf.bfloat16 else None)
        for name, x in variables
    }


def assign_arrays(variables: Mapping[str, tf.Variable], arrays: Mapping[str, np.ndarray]) -> None:
    """Assigns every variable, or none if the arrays do not fit."""
    values = {}
    for name, variable in variables.items():
        if name not in arrays:
            raise UserError(f"the saved weights have no {name}.")
        values[name] = arrays[name]
        if values[name].shape != tuple(variable.shape):
            raise UserError(
                f"{name} was saved with shape {values[name].shape}, "
                f"and here it has {tuple(variable.shape)}."
            )
    for name, variable in variables.items():
        variable.assign(values[name].astype(variable.dtype.as_numpy_dtype, copy=False))


def _search(
    value: Any, path: str, reach: _Reach, seen: dict[int, Any], in_model: bool
) -> Iterator[tuple[str, tf.Variable, bool]]:
    """Each variable with its path, and whether it is a model's weight or is trainable."""
    value = value.value if isinstance(value, keras.Variable) else value
    if id(value) in seen:
        return
    seen[id(value)] = value
    if isinstance(value, tf.Variable | Joined):
        yield path, value, in_model or value.trainable
        return
    in_model |= isinstance(value, keras.Layer | tf.Module)
    in_model &= not isinstance(value, _KERAS_STATE)
    for name, child in _children(value, reach):
        yield from _search(child, f"{path}/{name}", reach, seen, in_model)


def _children(value: Any, reach: _Reach) -> list[tuple[Any, Any]]:
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, list | tuple):
        return list(enumerate(value))
    if isinstance(value, keras.Layer):
        own = reach > _Reach.FORMAT_1 and getattr(getattr(value, "optimizer", None), "built", False)
        return [*enumerate(value.variables), *([("optimizer", value.optimizer)] if own else [])]
    if reach is _Reach.FORMAT_1 and not isinstance(value, Stateful):
        return []
    if isinstance(value, _KERAS_STATE):
        return list(enumerate(value.variables))
    if isinstance(value, keras.random.SeedGenerator | tf.random.Generator):
        return [("state", value.state)]
    foreign = type(value).__module__.partition(".")[0] in _FOREIGN
    if foreign and not isinstance(value, tf.Module | types.SimpleNamespace):
        return []
    attributes = list(getattr(value, "__dict__", {}).items())
    if reach is _Reach.PRIVATE:
        return attributes
    # By name, so that saved paths do not depend on the order of a constructor's lines.
    return sorted((name, child) for name, child in attributes if name[0] != "_")
