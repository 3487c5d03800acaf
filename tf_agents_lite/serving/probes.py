"""Inputs on which an export is compared with the live policy."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.spaces import Leaves
from tf_agents_lite.interface.specs import EnvSpec

_ROWS = 7


def probe_inputs(spec: EnvSpec, inputs: Mapping[str, tf.TensorSpec]) -> Leaves:
    """Draws from the spaces where an input has one, and small numbers elsewhere."""
    rng = np.random.default_rng(0)
    spaces = [pair for agent in spec for pair in (agent.observation | agent.action).items()]
    probes = {}
    for name, tensor in inputs.items():
        shape = [_ROWS if size is None else size for size in tensor.shape]
        fitting = [leaf for key, leaf in spaces if key == name and list(leaf.shape) == shape[1:]]
        if fitting and getattr(fitting[0], "dtype", np.dtype(int)).kind != "f":
            space = copy.deepcopy(fitting[0])
            space.seed(0)
            value = np.array([space.sample() for _ in range(_ROWS)])
        elif tensor.dtype.is_floating:
            low, high = (fitting[0].low, fitting[0].high) if fitting else (-np.inf, np.inf)
            centre = np.clip(0, np.add(low, 1), np.subtract(high, 1))
            value = np.clip(centre + rng.normal(size=shape), low, high)
        else:
            value = rng.integers(2, size=shape) if shape else np.array(_ROWS)
        probes[name] = tf.constant(value.astype(tensor.dtype.as_numpy_dtype))
    return probes


def check_outputs(title: str, actual: Mapping[str, Any], live: Mapping[str, Any]) -> None:
    for name, expected in live.items():
        given, expected = np.asarray(actual[name]), np.asarray(expected)
        tolerance = 1e-4 * max(1.0, float(np.abs(expected).max())) * (expected.dtype.kind == "f")
        if given.shape != expected.shape or not np.allclose(given, expected, 0, tolerance):
            raise UserError(
                f"{title} gives another {name} than the trained policy does, so the export was "
                "discarded. A layer that is random outside training would cause that."
            )
