"""What a run is: its flags, code, networks and environment, as exact text by name.

Resuming, skipping and pooling all compare these. Secrets are masked only where a part is shown.
No TensorFlow here.
"""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

from tf_agents_lite.agents.registry import algorithms, class_name, exact_flags
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.config import AgentConfig, with_schedule
from tf_agents_lite.runs.fingerprints import digests
from tf_agents_lite.settings.flagfile import read_flagfile
from tf_agents_lite.settings.folder import RunFolder
from tf_agents_lite.settings.options import Option
from tf_agents_lite.settings.resolve import options_of
from tf_agents_lite.settings.run import RunConfig
from tf_agents_lite.settings.secrets import without_secrets

Identity = dict[str, str]
NONE = "none"
# The parts that run.json holds and no flag shows, with what to call them.
OWN_PARTS = {
    "config_class": "config class",
    "code": "code",
    "imported_code": "imported code",
    "env_code": "environment code or variables",
    "env_arguments": "environment arguments",
    "models": "models",
    "model_code": "code in the models",
    "started_from": "starting weights",
    "history": "history",
}


def of_command(run: RunConfig, config: AgentConfig) -> Identity:
    """All but what needs the networks to be built, or the run to have begun."""
    flags = exact_flags(run, with_schedule(config, run.num_env_steps))
    own = {"config_class": class_name(config), **digests(run, config)}
    return of_flags(flags, type(config)) | _own_parts(own)


def of_folder(folder: RunFolder, config_class: type[AgentConfig] | None = None) -> Identity:
    """A part that an earlier format did not store is absent."""
    manifest = folder.read_manifest() if folder.manifest.exists() else {}
    if manifest.get("networks") and "models" not in manifest:  # Format 1 has only their roles.
        manifest["models"] = ",".join(manifest["networks"])
    return of_flags(stored_flags(folder), config_class) | _own_parts(manifest)


def of_flags(flags: Mapping[str, str], config_class: type[AgentConfig] | None = None) -> Identity:
    """Spells each value one way, and gives flags that are newer than the run their defaults."""
    options = options_for(flags, config_class)
    identity = {name: x.format(x.default) for name, x in options.items()} | dict(flags)
    for name, option in options.items():
        with contextlib.suppress(UserError):  # Another version may have allowed the value.
            value = option.parse(identity[name])
            if value is None and identity["init_from"] == NONE:
                value = option.fallback
            # The order of keyword arguments means nothing, unlike that within their values.
            value = dict(sorted(value.items())) if isinstance(value, dict) else value
            identity[name] = option.format(value)
        if option.affects == "nothing":
            del identity[name]
    return dict(sorted(identity.items()))


def method_of(identity: Identity) -> Identity:
    """What the seeds of one method have in common."""
    options = options_for(identity)
    method = {
        name: text
        for name, text in identity.items()
        if name != "seed"
        and (name not in options or options[name].affects != "summary")
        and (name not in OWN_PARTS or text != NONE)
    }
    if method["vectorization"] == "auto":  # A compiled twin sets the same task.
        method["vectorization"] = "sync"
    # Each seed may start from its own folder. `started_from` says of which method.
    return method | ({"init_from": "another run"} if method["init_from"] != NONE else {})


def options_for(
    flags: Mapping[str, str], config_class: type[AgentConfig] | None = None
) -> dict[str, Option]:
    """Of an algorithm that is unknown here, only those of every run. So all its flags count."""
    config_class = config_class or algorithms().get(flags.get("algorithm", ""))
    return options_of(RunConfig, config_class) if config_class else options_of(RunConfig)


def stored_flags(folder: RunFolder) -> dict[str, str]:
    settings = read_flagfile(folder.flags)
    return {name: "true" if value is None else value for name, value, _ in settings}


def differing_names(identities: Sequence[Mapping[str, str]]) -> list[str]:
    names = sorted(set().union(*identities))
    return [name for name in names if len({each.get(name) for each in identities}) > 1]


def default_name(flags: Mapping[str, str]) -> str:
    return without_secrets(f"{flags.get('algorithm')} on {flags.get('env')}")


def _own_parts(manifest: Mapping[str, Any]) -> Identity:
    parts = {name: str(manifest[name] or NONE) for name in OWN_PARTS if name in manifest}
    if "config_class" in parts:  # A script's class is the same once the script is imported.
        parts["config_class"] = parts["config_class"].rpartition(":")[2]
    return parts
