"""Sets a new command against what its folder already holds. No TensorFlow here."""

import dataclasses
import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tf_agents_lite import files
from tf_agents_lite.agents.registry import is_built_in
from tf_agents_lite.errors import UserError, warn
from tf_agents_lite.interface.config import AgentConfig, ScheduleConfig, with_schedule
from tf_agents_lite.runs import identity
from tf_agents_lite.runs.identity import NONE, OWN_PARTS, Identity
from tf_agents_lite.runs.migrations import former_defaults
from tf_agents_lite.settings.folder import RunFolder, is_complete
from tf_agents_lite.settings.options import Effect, describe
from tf_agents_lite.settings.resolve import OptionsT, options_of
from tf_agents_lite.settings.run import RunConfig
from tf_agents_lite.settings.secrets import told_apart, without_secrets

_FIXED_PARTS = ("algorithm", "config_class", "env_arguments")
_UNSETTLED = "schedule_steps", NONE  # It says nothing of how long the schedule was.
_ELSEWHERE = "Choose another --root_dir; --init_from keeps the weights."


class Change(NamedTuple):
    """A part of a run's identity in which a command differs from its folder."""

    name: str
    before: str
    now: str
    affects: Effect
    resumable: bool

    def shown(self) -> tuple[str, str]:
        """The two values, without secrets."""
        masked = told_apart([self.before, self.now], self.name)
        return masked[self.before], masked[self.now]

    def __str__(self) -> str:
        if self.name in OWN_PARTS:
            return f"other {OWN_PARTS[self.name]}"
        return "--{}={}, not {}".format(self.name, *self.shown())


def settled(
    folder: RunFolder, run: RunConfig, config: AgentConfig, has_networks: bool = False
) -> tuple[RunConfig, AgentConfig]:
    """Refuses what the folder's run cannot go on with, and fills in what it remembers."""
    begun = _has_begun(folder)
    run, config = completed(folder, run, config, begun, has_networks)
    if begun:
        for change in changes(folder, identity.of_command(run, config), type(config)):
            if not change.resumable:
                raise UserError(f"{_cannot_resume(folder, change)} {_ELSEWHERE}")
    return run, config


def completed(
    folder: RunFolder, run: RunConfig, config: AgentConfig, begun: bool, has_networks: bool = False
) -> tuple[RunConfig, AgentConfig]:
    """Fills in what was not given: from the folder's run if it has `begun`, else as a new run's."""
    earlier = identity.stored_flags(folder) if begun else {}
    options, module = describe(RunConfig), type(config).__module__
    first = options["init_from"].parse(earlier.get("init_from", NONE))
    if begun and run.init_from:
        if not (first and Path(first).resolve() == Path(run.init_from).resolve()):
            raise UserError(
                f"{folder.root} already has trained weights, so --init_from={run.init_from} would "
                "do nothing. Choose another --root_dir."
            )
        run = dataclasses.replace(run, init_from=first)
    if run.vectorization == "auto":  # A run stays where it began.
        run = dataclasses.replace(run, vectorization=earlier.get("vectorization", "auto"))
    imports = run.imports or options["imports"].parse(earlier.get("imports", ""))
    if not is_built_in(type(config)) and module not in ("__main__", *imports):
        imports = (*imports, module)
    networks = None if has_networks else options["networks"].parse(earlier.get("networks", NONE))
    run = dataclasses.replace(run, imports=imports, networks=run.networks or networks)
    run = _filled(dataclasses.replace(run, root_dir=str(folder.root)), earlier, is_new=True)
    config = _filled(_with_former_defaults(folder, config, earlier), earlier, not run.init_from)
    return run, with_schedule(config, run.num_env_steps)


def changes(folder: RunFolder, now: Identity, config_class: type[AgentConfig]) -> list[Change]:
    """Where both know a part. The algorithm comes first, since its flags then differ too."""
    before, options = identity.of_folder(folder, config_class), options_of(RunConfig, config_class)
    if folder.manifest.exists() and folder.read_manifest()["format_version"] == 1:
        before, now = (x | {"env_kwargs": _as_in_format_1(x["env_kwargs"])} for x in (before, now))
        before.pop("models", None)
    found = []
    for name in dict.fromkeys([*_FIXED_PARTS, *now]):
        if name not in before or name not in now or (name, before[name]) == _UNSETTLED:
            continue
        # Format 2 joined the digests of a run whose code had changed.
        was = before[name].rpartition("+")[2] if name in OWN_PARTS else before[name]
        if was != now[name]:
            option = options.get(name)
            affects = option.affects if option else "learning"
            resumable = option.resumable if option else name not in _FIXED_PARTS
            found.append(Change(name, was, now[name], affects, resumable or affects != "learning"))
    return found


def finished_summary(
    folder: RunFolder, run: RunConfig, config: AgentConfig, now: Identity
) -> dict[str, Any] | None:
    """The summary, if this command would train no further. It must then be of this very run."""
    try:
        summary = files.read_json(folder.summary)
        if not is_complete(summary, run.as_text()) or summary["env_steps"] < saved_steps(folder):
            return None
    except (UserError, KeyError, TypeError, AttributeError):  # A damaged one is written again.
        return None
    for change in changes(folder, now, type(config)):
        if change.affects == "learning":
            raise UserError(
                f"{folder.root} holds a finished run with {change}, so its score is not this "
                "command's. Choose another --root_dir, or remove it."
            )
    return summary


def scores_again(folder: RunFolder, config: AgentConfig, now: Identity) -> bool:
    return any(x.affects in ("score", "summary") for x in changes(folder, now, type(config)))


def check_nothing_is_lost(folder: RunFolder, config: AgentConfig, now: Identity) -> None:
    """A run without a checkpoint starts afresh, which replaces its metrics and its best policy."""
    logged = folder.metrics.exists() and folder.metrics.stat().st_size
    if folder.manifest.exists() and (logged or files.numbered(folder.best)):
        for change in changes(folder, now, type(config)):
            # Its schedule follows its length, which may change.
            if change.affects == "learning" and change.name != "schedule_steps":
                raise UserError(
                    f"{folder.root} holds the metrics of a run with {change}, which ended before "
                    "its first checkpoint. Choose another --root_dir, or remove it."
                )


def check_schedule(config: AgentConfig, budget: int) -> None:
    if isinstance(config, ScheduleConfig):
        config.check_schedule(budget)


def saved_steps(folder: RunFolder) -> int:
    return max((int(path.name) for path in files.numbered(folder.checkpoints)), default=0)


def check_networks(folder: RunFolder, roles: Collection[str]) -> None:
    if (recorded := folder.read_manifest().get("networks", [])) != sorted(roles):
        raise UserError(
            f"{folder.root} was trained with the user's networks {recorded}, not {sorted(roles)}. "
            "Name the same ones with --networks, or from Python pass the same `networks`. Its "
            f"exports under {folder.saved_model} need none."
        )


def _has_begun(folder: RunFolder) -> bool:
    if not folder.manifest.exists():
        for path in folder.contents():
            if path.exists():
                raise UserError(
                    f"{folder.root} is not a run folder, and training there would replace {path}. "
                    "Choose another --root_dir."
                )
        return False
    folder.read_manifest()
    if not files.numbered(folder.checkpoints) and folder.summary.exists():
        raise UserError(
            f"{folder.root} has results, but no checkpoint to resume from. Choose another "
            "--root_dir."
        )
    return bool(files.numbered(folder.checkpoints))


def _filled(given: OptionsT, earlier: Mapping[str, str], is_new: bool) -> OptionsT:
    """Unless its weights are new, a value that they hold stays None, and so comes from them."""
    filled = {}
    for name, option in describe(type(given)).items():
        if getattr(given, name) is None:
            value = option.parse(earlier.get(name, NONE)) if option.remembered else None
            applies = is_new or option.affects != "learning"
            filled[name] = option.fallback if value is None and applies else value
    return dataclasses.replace(given, **filled)


def _with_former_defaults(
    folder: RunFolder, config: AgentConfig, earlier: Mapping[str, str]
) -> AgentConfig:
    """The command that began a run goes on with it, though a default has changed since."""
    if not earlier or not folder.manifest.exists():
        return config
    options, kept = describe(type(config)), dict[str, Any]()
    for name, former in former_defaults(folder.read_manifest(), type(config)).items():
        stored = options[name].parse(earlier[name])
        if stored == former != getattr(config, name) == options[name].default:
            kept[name] = stored
    if kept:
        listed = " ".join(f"--{name}={options[name].format(x)}" for name, x in kept.items())
        warn(f"{folder.root} keeps the defaults that it was started with: {listed}.")
    return dataclasses.replace(config, **kept)


def _cannot_resume(folder: RunFolder, change: Change) -> str:
    before, now = change.shown()
    if change.name == "config_class":
        before, now = ("the built-in one" if name == NONE else name for name in (before, now))
        return f"The config class of {folder.root} is {before}, so it cannot resume with {now}."
    if change.name in OWN_PARTS:
        return f"{folder.root} was started with {change}, so it cannot resume with these."
    flag = f"--{change.name}"
    return f"{folder.root} was started with {flag}={before} and cannot resume with {flag}={now}."


def _as_in_format_1(kwargs: str) -> str:
    """It hid passwords, and sorted the keys."""
    return json.dumps(without_secrets(json.loads(kwargs)), sort_keys=True)
