"""Refuses sizes that no machine could train, before anything of that size is built."""

import itertools
import math

from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.config import AgentConfig, ReplayConfig
from tf_agents_lite.interface.spaces import is_image
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.machine import require_memory
from tf_agents_lite.settings.run import RunConfig

_WIDTHS = ("hidden_sizes", "branch_sizes", "encoder_sizes", "encoder_filters")
_MOST = {
    **dict.fromkeys(("num_envs", "num_eval_envs", "cpc_code_size", *_WIDTHS), 65_536),
    **dict.fromkeys(("lstm_size", "bins"), 8_192),
    **dict.fromkeys(("num_actors", "threads", "history_length", "ring_size"), 4_096),
    **dict.fromkeys(("ensemble_size", "pool_size"), 128),
    **dict.fromkeys(("batch_size", "unroll_length", "delivery_steps"), 1_048_576),
}
_MOST_LAYERS, _MOST_PROCESSES, _MOST_ROUND_STEPS = 256, 1_024, 1 << 24
# Four bytes, in two networks with a target, a gradient and Adam's two moments each.
_BYTES_PER_WEIGHT = 4 * 2 * 5


def check_sizes(run: RunConfig, config: AgentConfig) -> None:
    values = vars(run) | vars(config)
    for name, most in _MOST.items():
        given = values.get(name) or ()
        if (largest := max(given, default=0) if isinstance(given, tuple) else given) > most:
            raise UserError(f"--{name} may be at most {most:,}, not {largest:,}.")
    for name in _WIDTHS:
        if len(widths := values.get(name, ())) > _MOST_LAYERS:
            raise UserError(f"--{name} may have at most {_MOST_LAYERS} layers.")
        weights = sum(a * b for a, b in itertools.pairwise(widths))
        require_memory(weights * _BYTES_PER_WEIGHT, f"--{name}={','.join(map(str, widths))}")
    if run.vectorization == "async" and config.num_envs > _MOST_PROCESSES:
        raise UserError(f"With --vectorization=async, --num_envs may be at most {_MOST_PROCESSES}.")
    if (steps := config.num_envs * config.steps_per_collect()) > _MOST_ROUND_STEPS:
        raise UserError(
            f"At most {_MOST_ROUND_STEPS:,} steps may come between updates, not {steps:,}. Lower "
            "--num_envs, --unroll_length or --update_period_steps."
        )


def check_team(config: AgentConfig, spec: EnvSpec) -> None:
    if len(spec.agents) > config.most_agents():
        raise UserError(
            f"The environment has {len(spec.agents)} agents. With these flags {config.algorithm} "
            f"takes at most {config.most_agents()}."
        )
    if isinstance(config, ReplayConfig):  # The least that it needs. Replay itself checks exactly.
        leaves = [x for agent in spec for x in agent.observation.values() if not is_image(x)]
        row = 2 * sum(math.prod(x.shape) * min(x.dtype.itemsize, 4) for x in leaves)
        row //= len(spec.agents) if config.pools_agents else 1
        require_memory(config.replay_capacity * row, f"--replay_capacity={config.replay_capacity}")
