"""What a run that began in an earlier format needs in order to go on as it was."""

from collections.abc import Mapping
from typing import Any

from tf_agents_lite.interface.config import AgentConfig

_IMPALA = {"num_envs": 32, "learning_rate": 5e-4}
# By algorithm, the defaults that format 3 changed.
_BEFORE_FORMAT_3: dict[str, dict[str, Any]] = {
    "dqn": {
        "learning_rate": 1e-4,
        "warmup_steps": 50_000,
        "target_update_period": 10_000,
        "epsilon_steps": 1_000_000,
    },
    "impala": _IMPALA,
    "appo": _IMPALA,
    "impact": _IMPALA,
    "comm_impala": _IMPALA
    | {"entropy_coeff": 0.01, "sender_bias_coeff": 0.1, "sender_lambda": 3.0},
}


def begun_in_format(manifest: Mapping[str, Any]) -> int:
    return manifest.get("begun_in_format", manifest["format_version"])


def former_defaults(manifest: Mapping[str, Any], config_class: type[AgentConfig]) -> dict[str, Any]:
    """The defaults when the run began, where today's differ. A user's subclass inherits them."""
    names = (vars(cls).get("algorithm") for cls in config_class.__mro__)
    former = next((_BEFORE_FORMAT_3[name] for name in names if name in _BEFORE_FORMAT_3), {})
    return former if begun_in_format(manifest) < 3 else {}
