"""The flags that decide what a run learns. Runs are seeds of one thing only if these agree."""

import contextlib
import json
from collections.abc import Mapping, Sequence

from tf_agents_lite.agents.registry import algorithms
from tf_agents_lite.errors import UserError
from tf_agents_lite.settings.flagfile import read_flagfile
from tf_agents_lite.settings.folder import RunFolder
from tf_agents_lite.settings.options import Option
from tf_agents_lite.settings.resolve import options_of
from tf_agents_lite.settings.run import RunConfig
from tf_agents_lite.settings.secrets import hide_secrets

# A run may resume with other values of these, yet they change what it learns.
_RESUMABLE_BUT_DECISIVE = (
    *("num_env_steps", "num_episodes", "stop_at_return", "schedule_steps", "init_from"),
    *("num_actors", "eval_env_kwargs", "max_eval_episode_steps"),
)
DIGESTS = ("code", "models")  # Of the user's own, from run.json. No flag shows them.


def read_flags(folder: RunFolder) -> dict[str, str]:
    settings = read_flagfile(folder.flags)
    return {name: "true" if value is None else value for name, value, _ in settings}


def learning_flags(flags: Mapping[str, str]) -> dict[str, str]:
    """Spells each value one way, and gives flags that are newer than the run their defaults."""
    options = _options(flags.get("algorithm", ""))
    learning = {name: option.format(option.default) for name, option in options.items()}
    learning |= flags
    for name, option in options.items():
        with contextlib.suppress(UserError):  # Another version may have allowed the value.
            value = option.parse(learning[name])
            # Format 1 stored a dict's keys sorted.
            sorted_keys = json.loads(json.dumps(value, sort_keys=True))
            learning[name] = option.show(sorted_keys if isinstance(value, dict) else value)
        if name == "seed" or (option.resumable and name not in _RESUMABLE_BUT_DECISIVE):
            del learning[name]
    if learning["init_from"] != "none":
        learning["init_from"] = "another run"  # Each seed may start from its own folder.
    return {name: x if name in options else hide_secrets(x) for name, x in sorted(learning.items())}


def differing_names(flag_sets: Sequence[Mapping[str, str]]) -> list[str]:
    names = sorted(set().union(*flag_sets))
    return [name for name in names if len({flags.get(name) for flags in flag_sets}) > 1]


def default_name(flags: Mapping[str, str]) -> str:
    return f"{flags.get('algorithm')} on {flags.get('env')}"


def _options(algorithm: str) -> dict[str, Option]:
    config = algorithms().get(algorithm)  # Of an algorithm unknown here, every flag counts.
    return options_of(RunConfig, config) if config else options_of(RunConfig)
