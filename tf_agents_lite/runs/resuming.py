"""Sets a new command against what its folder already holds. No TensorFlow here."""

import contextlib
import dataclasses
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from tf_agents_lite import files
from tf_agents_lite.agents.registry import class_name, flags_as_text, is_built_in
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.config import AgentConfig, with_schedule
from tf_agents_lite.runs.run_folder import read_run
from tf_agents_lite.settings.folder import RunFolder, is_complete
from tf_agents_lite.settings.resolve import options_of
from tf_agents_lite.settings.run import SCORING_FLAGS, RunConfig
from tf_agents_lite.settings.secrets import without_secrets


def settled(
    folder: RunFolder, run: RunConfig, config: AgentConfig, has_networks: bool
) -> tuple[RunConfig, AgentConfig]:
    """Refuses what the folder's run cannot go on with, and fills in what it remembers."""
    module = type(config).__module__
    if not is_built_in(type(config)) and module not in ("__main__", *run.imports):
        run = dataclasses.replace(run, imports=(*run.imports, module))
    run = dataclasses.replace(run, root_dir=str(folder.root))
    if not _has_begun(folder):
        return run, with_schedule(config, run.num_env_steps)
    _check_class(folder, config)
    earlier_run, earlier = read_run(folder, run.imports)
    first, given = earlier_run.init_from, run.init_from
    if given and not (first and Path(first).resolve() == Path(given).resolve()):
        raise UserError(
            f"{folder.root} already has trained weights, so --init_from={given} would do nothing. "
            "Choose another --root_dir."
        )
    networks = run.networks or (None if has_networks else earlier_run.networks)
    imports = run.imports or earlier_run.imports
    run = dataclasses.replace(run, init_from=first, networks=networks, imports=imports)
    config = with_schedule(config, run.num_env_steps, earlier)
    _check_flags(folder, (earlier_run, earlier), (run, config))
    return run, config


def check_networks(folder: RunFolder, roles: Collection[str]) -> None:
    if (recorded := folder.read_manifest().get("networks", [])) != sorted(roles):
        raise UserError(
            f"{folder.root} was trained with the user's networks {recorded}, not {sorted(roles)}. "
            "Name the same ones with --networks, or from Python pass the same `networks`. Its "
            f"exports under {folder.saved_model} need none."
        )


def finished_summary(folder: RunFolder, run: RunConfig) -> dict[str, Any] | None:
    """The summary, if this command would add nothing to it."""
    with contextlib.suppress(UserError, KeyError, TypeError):  # A damaged one is written again.
        summary, earlier = files.read_json(folder.summary), read_run(folder, run.imports)[0]
        same = all(getattr(run, x) == getattr(earlier, x) for x in (*SCORING_FLAGS, "name"))
        exported = (folder.root / summary["saved_model"]).is_dir()
        if same and exported and is_complete(summary, run.as_text()):
            return summary
    return None


def _has_begun(folder: RunFolder) -> bool:
    """A run that has saved no checkpoint starts afresh, with any flags."""
    if not folder.manifest.exists():
        for path in folder.contents():
            if path.exists():
                raise UserError(f"{folder.root} is no run folder, and a run would replace {path}.")
        return False
    folder.read_manifest()
    if not files.numbered(folder.checkpoints) and folder.summary.exists():
        raise UserError(f"{folder.root} has results, but no checkpoint to resume from.")
    return bool(files.numbered(folder.checkpoints))


def _check_class(folder: RunFolder, config: AgentConfig) -> None:
    now = class_name(config)
    names = folder.read_manifest().get("config_class", now), now
    before, now = (name.partition(":")[2] if name else "the built-in one" for name in names)
    if before != now:
        raise UserError(
            f"The config class of {folder.root} is {before}, so it cannot resume with {now}. "
            "Choose another --root_dir; --init_from keeps the weights."
        )


def _check_flags(
    folder: RunFolder, before: tuple[RunConfig, AgentConfig], now: tuple[RunConfig, AgentConfig]
) -> None:
    options, shown = options_of(RunConfig, type(now[1])), flags_as_text(*before)
    format_1 = folder.read_manifest()["format_version"] == 1
    for name, text in flags_as_text(*now).items():
        if name in options and options[name].resumable:
            continue
        same = text == shown[name]
        if name in ("env_kwargs", "wrappers"):
            values = [getattr(run, name) for run, _ in (before, now)]
            # Format 1 stored the keys sorted, and passwords hidden.
            values = without_secrets(values) if format_1 else values
            same = len({json.dumps(value, sort_keys=format_1) for value in values}) == 1
        if not same:
            other = f"--{name}={text}" if text != shown[name] else "another secret in it"
            raise UserError(
                f"{folder.root} was started with --{name}={shown[name]} and cannot resume with "
                f"{other}. Choose another --root_dir; --init_from keeps the weights."
            )
