"""A SavedModel as a policy, so that the ordinary collector can play it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf

from tf_agents_lite.errors import UserError
from tf_agents_lite.files import numbered, read_json
from tf_agents_lite.interface.kernels import as_two_if_alone
from tf_agents_lite.interface.policy import Decision, Mode, Policy, batch_size
from tf_agents_lite.interface.randomness import Random
from tf_agents_lite.interface.spaces import Leaves
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.serving import signatures
from tf_agents_lite.serving.saved_model import DESCRIPTION
from tf_agents_lite.settings.folder import check_format


def find_export(path: Path) -> Path | None:
    """The SavedModel at this path, or the newest numbered one in it."""
    candidates = [path, *reversed(numbered(path))]
    return next((found for found in candidates if (found / "saved_model.pb").is_file()), None)


def read_description(export: Path) -> dict[str, Any]:
    return check_format(read_json(export / DESCRIPTION), export / DESCRIPTION)


class ExportedPolicy(Policy):
    def __init__(self, export: Path, spec: EnvSpec) -> None:
        super().__init__(spec)
        description = read_description(export)
        self.eval_mode = Mode(description["eval_mode"])
        self._agents = description["agents"]
        for agent in spec:
            shown = {name: str(leaf) for name, leaf in agent.observation.items()}
            if self._agents.get(agent.name, {}).get("observation", {}).keys() != shown.keys():
                raise UserError(f"{export} has no policy for agent {agent.name!r} with {shown}.")
        try:
            self._model = tf.saved_model.load(str(export))
        except Exception as error:  # A damaged file raises OS, protobuf or op errors.
            raise UserError(f"Cannot load the SavedModel {export}: {error}") from error

    def act(
        self, agent: str, inputs: Leaves, state: Leaves, random: Random, mode: Mode
    ) -> Decision:
        given = inputs | {signatures.STATE + name: value for name, value in state.items()}
        kind = signatures.GREEDY if mode is Mode.GREEDY else signatures.SAMPLE
        if mode is not Mode.GREEDY:
            given[signatures.SEED] = random.integers([batch_size(inputs)], 1 << 24)
        given = {name: given[leaf] for leaf, name in signatures.input_names(given).items()}
        function = self._model.signatures[signatures.signature_name(self.spec.names, agent, kind)]
        specs = function.structured_input_signature[1]
        given = {name: tf.cast(given[name], x.dtype) for name, x in specs.items()}
        outputs = as_two_if_alone(lambda rows: function(**rows), given)
        return Decision(
            action={name: outputs[name] for name in self.spec[agent].action},
            state={name: outputs[signatures.STATE + name] for name in state},
            extras={name: x for name, x in outputs.items() if name == signatures.PROBABILITIES},
        )

    def state_sizes(self, agent: str, mode: Mode) -> dict[str, int]:
        return self._agents[agent]["state_sizes"]

    def seen_actions(self, agent: str) -> Mapping[str, str]:
        return self._agents[agent]["seen_actions"]
