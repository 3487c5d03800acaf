"""Tells whether the user's networks are still those that a checkpoint's weights belong to.

Their settings would not show an edit to a `call` method, and they change with Keras's version. So
a checkpoint keeps what the networks gave on fixed inputs, and loading repeats that.
"""

import collections
import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from tf_agents_lite import files
from tf_agents_lite.agents.registry import is_built_in
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.agent import Agent
from tf_agents_lite.interface.archive import prefixed
from tf_agents_lite.networks.source import Networks
from tf_agents_lite.networks.user_models import all_layers, responses
from tf_agents_lite.runs.checkpoints import PROBES, opened, read_state
from tf_agents_lite.runs.fingerprints import code_of, digest
from tf_agents_lite.runs.identity import NONE, Identity
from tf_agents_lite.serving.probes import probe_inputs
from tf_agents_lite.serving.signatures import greedy_signature
from tf_agents_lite.settings.folder import RunFolder


class OwnNetworks:
    """Those that the user gave, or all of an algorithm that is the user's."""

    def __init__(self, agent: Agent, source: Networks) -> None:
        self._agent, self._source = agent, source
        self._own_agent = not is_built_in(type(agent))
        self._models = [x for x in source.built if x.is_users or self._own_agent]

    def __bool__(self) -> bool:
        return self._own_agent or bool(self._models)

    def identity(self) -> Identity:
        layers = [
            x for built in self._source.built if built.is_users for x in all_layers(built.model)
        ]
        functions = [getattr(x, name, None) for x in layers for name in ("activation", "function")]
        code = code_of([*map(type, layers), *filter(callable, functions)])
        return {"models": self._forms() or NONE, "model_code": digest(code) or NONE}

    def archives(self) -> dict[str, dict[str, np.ndarray]]:
        """What a checkpoint of the present weights keeps."""
        if not self:
            return {}
        arrays = {name: output for name, output, _ in self._responses()}
        for index, name in enumerate(self._agent.spec.names if self._own_agent else ()):
            inputs = probe_inputs(self._agent.spec, greedy_signature(self._agent, name).inputs)
            arrays |= prefixed(f"seen/{index}", {k: x.numpy() for k, x in inputs.items()})
            arrays |= prefixed(f"policy/{index}", self._decisions(name, inputs))
        return {PROBES: arrays}

    def check(self, folder: RunFolder, checkpoint: Path, with_policy: bool) -> None:
        """Call it once the weights are restored. A run that trains on may change its policy."""
        if changed := next(self._changed(folder, checkpoint, with_policy), None):
            raise UserError(
                f"The weights in {checkpoint} belong to another network: {changed} no longer "
                "computes what it did in training. Restore that code. The exports under "
                f"{folder.saved_model} need none, and --init_from trains a new run on the weights."
            )

    def _changed(self, folder: RunFolder, checkpoint: Path, with_policy: bool) -> Iterator[str]:
        if not (checkpoint / PROBES).exists():
            if read_state(checkpoint)["format_version"] == 2 and self._other_settings(folder):
                yield "one of your networks"
            return
        with opened(checkpoint / PROBES) as saved:
            for name, output, tolerance in self._responses():
                if name in saved and _differ(output, saved[name], tolerance):
                    yield "the {1} network of agent {2!r}".format(*name.split("/"))
            for index, name in enumerate(self._agent.spec.names if with_policy else ()):
                inputs, then = (saved.under(f"{x}/{index}") for x in ("seen", "policy"))
                if inputs.keys() == greedy_signature(self._agent, name).inputs.keys():
                    now = self._decisions(name, inputs)
                    if any(_differ(now[key], then[key], 1e-2) for key in now.keys() & then.keys()):
                        yield f"the policy of agent {name!r}"

    def _other_settings(self, folder: RunFolder) -> bool:
        """Format 2 kept only a digest of the layers' settings, which holds for one Keras."""
        with contextlib.suppress(UserError, KeyError):
            if files.read_json(folder.summary)["versions"]["keras"] != keras.__version__:
                return False
        return str(folder.read_manifest().get("models")).split("+")[-1] != str(self._forms())

    def _forms(self) -> str | None:
        return digest(sorted(self._source.forms))

    def _responses(self) -> Iterator[tuple[str, np.ndarray, float]]:
        counts: collections.Counter[str] = collections.Counter()
        for role, agent, model, inputs, _ in self._models:
            counts[name := f"model/{role}/{agent}"] += 1
            coarse = any(x.compute_dtype.endswith("16") for x in all_layers(model))
            for scale, output in responses(model, inputs).items():
                yield f"{name}/{counts[name]}/{scale}", output, 5e-2 if coarse else 1e-3

    def _decisions(self, agent: str, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        with tf.device("CPU"):
            given = {name: tf.convert_to_tensor(value) for name, value in inputs.items()}
            outputs = greedy_signature(self._agent, agent).function(given)
        return {name: np.asarray(value) for name, value in outputs.items()}


def _differ(now: np.ndarray, then: np.ndarray, tolerance: float) -> bool:
    """One row may differ, since rounding on another CPU can tip a choice."""
    if now.shape != then.shape:
        return True
    now, then = (x.reshape(len(x), -1).astype(float) for x in (now, then))
    reach = tolerance * np.abs(then[np.isfinite(then)]).max(initial=1e-3)
    return bool(np.sum(~np.isclose(now, then, 0, reach, equal_nan=True).all(1)) > 1)
