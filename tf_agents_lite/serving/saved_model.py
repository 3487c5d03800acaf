"""Writes a SavedModel, and plays it back against the live policy before it counts as written."""

import contextlib
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf

from tf_agents_lite import files
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.agent import Agent
from tf_agents_lite.interface.policy import Mode
from tf_agents_lite.interface.stored_spec import spec_to_json
from tf_agents_lite.interface.variables import instances_in
from tf_agents_lite.serving import onnx_models, tflite
from tf_agents_lite.serving.probes import check_outputs, probe_inputs
from tf_agents_lite.serving.signatures import GREEDY, Signature, signature_name, signatures
from tf_agents_lite.settings.folder import FORMAT_VERSION
from tf_agents_lite.settings.run import RunConfig
from tf_agents_lite.settings.secrets import without_secrets

DESCRIPTION = Path("assets.extra", "policy.json")


class Exporter:
    """Traces the signatures at once, so that a policy that cannot be exported fails early."""

    def __init__(self, agent: Agent, with_critic: bool = False) -> None:
        self._agent, self._offered = agent, signatures(agent, with_critic)
        self._concrete = {name: _trace(signature) for name, signature in self._offered.items()}

    def rehearse(self, run: RunConfig) -> None:
        """Writes and checks an export, to refuse the user's code now if that cannot be done."""
        with tempfile.TemporaryDirectory() as scratch:
            self.write(run, Path(scratch))

    def write(self, run: RunConfig, base: Path, lite: bool = False, onnx: bool = False) -> Path:
        """Writes `base/N` for the next free N."""
        spec, offered = self._agent.spec, self._offered
        earlier = files.numbered(base)
        destination = base / str(int(earlier[-1].name) + 1 if earlier else 1)
        with files.committed(destination) as scratch:
            self._save(scratch, destination)
            files.write_json(scratch / DESCRIPTION, _describe(self._agent, run, self._concrete))
            # A GPU may round to 10 bits, and otherwise in a graph than outside one.
            with tf.device("CPU"):
                loaded = tf.saved_model.load(str(scratch))
                probes = {name: probe_inputs(spec, x.inputs) for name, x in offered.items()}
                live = {name: x.function(probes[name]) for name, x in offered.items()}
                for name in offered:
                    outputs = loaded.signatures[name](**probes[name])
                    check_outputs(f"Signature {name}", outputs, live[name])
            greedy = [signature_name(spec.names, name, GREEDY) for name in spec.names]
            cases = {name: (probes[name], live[name]) for name in greedy}
            if lite:
                tflite.convert(scratch, cases)
            if onnx:
                onnx_models.convert(scratch, offered, cases)
        return destination

    def restate_evaluation(self, run: RunConfig, base: Path) -> None:
        """Makes the exports of a run that is scored again name its new settings."""
        for path in (export / DESCRIPTION for export in files.numbered(base)):
            if path.exists():
                files.write_json(path, files.read_json(path) | _evaluation(self._agent, run))

    def has_signatures_of(self, export: Path) -> bool:
        with contextlib.suppress(UserError, KeyError, TypeError):
            described = files.read_json(export / DESCRIPTION)["signatures"]
            return all(described.get(k) == x for k, x in _signatures(self._concrete).items())
        return False

    def _save(self, scratch: Path, destination: Path) -> None:
        module, functions = tf.Module(), self._concrete.values()
        module.weights = list({id(v): v for f in functions for v in f.variables}.values())
        module.tables = instances_in(self._agent, tf.saved_model.experimental.TrackableResource)
        if any(map(_calls_python, functions)):
            raise UserError(
                "The policy calls Python through tf.numpy_function or tf.py_function, which an "
                "export cannot hold. Write that part in TensorFlow or Keras ops."
            )
        try:
            tf.saved_model.save(module, str(scratch), self._concrete)
        except tf.errors.OpError as error:
            raise UserError(f"Cannot write {destination}: {error.message}") from error
        except AssertionError as error:
            raise UserError(
                "The policy uses a table or another resource that no attribute of a layer or of "
                f"the agent leads to, so it cannot be exported. {str(error)[:300]}"
            ) from error


def _calls_python(function: Any) -> bool:
    graph = function.graph.as_graph_def()
    nodes = [*graph.node, *(node for inner in graph.library.function for node in inner.node_def)]
    return any("PyFunc" in node.op for node in nodes)


def _trace(signature: Signature) -> Any:
    function = tf.function(lambda **inputs: signature.function(inputs), autograph=False)
    return function.get_concrete_function(**signature.inputs)


def _describe(agent: Agent, run: RunConfig, concrete: Mapping[str, Any]) -> dict[str, Any]:
    policy = agent.policy
    applied = "the environment and the wrappers" if run.wrappers else "the environment"
    return {
        "format_version": FORMAT_VERSION,
        "algorithm": agent.config.algorithm,
        "env": without_secrets(run.env_name),
        "env_kwargs": without_secrets(run.env_kwargs),
        "wrappers": without_secrets(run.wrappers),
        "imports": run.imports,
        **_evaluation(agent, run),
        "vectorization": run.python_vectorization,
        "channel_size": run.channel_size,
        "seed": run.seed,
        "env_steps": int(policy.env_steps),
        "eval_mode": str(policy.eval_mode),
        "preprocessing": agent.spec.preprocessing or f"None beyond {applied} named here.",
        "agents": {
            spec.name: {
                "observation": {name: str(leaf) for name, leaf in spec.observation.items()},
                "action": {name: str(leaf) for name, leaf in spec.action.items()},
                "soft_actions": spec.soft_actions,
                "state_sizes": policy.state_sizes(spec.name, Mode.GREEDY),
                "seen_actions": dict(policy.seen_actions(spec.name)),
            }
            for spec in agent.spec
        },
        "signatures": _signatures(concrete),
        "spaces": spec_to_json(agent.spec),
    }


def _evaluation(agent: Agent, run: RunConfig) -> dict[str, Any]:
    return {
        "eval_env_kwargs": without_secrets(run.eval_env_kwargs),
        "info_keys": run.info_keys,
        "num_eval_envs": agent.config.num_envs if run.num_eval_envs == 0 else run.num_eval_envs,
        "max_eval_episode_steps": run.max_eval_episode_steps,
    }


def _signatures(concrete: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: {
            "inputs": _tensors(function.structured_input_signature[1]),
            "outputs": _tensors(function.structured_outputs),
        }
        for name, function in concrete.items()
    }


def _tensors(named: Mapping[str, Any]) -> dict[str, Any]:
    return {name: {"dtype": x.dtype.name, "shape": x.shape.as_list()} for name, x in named.items()}
