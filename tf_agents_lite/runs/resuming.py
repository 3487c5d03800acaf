"""Sets a new command against what its folder already holds. No TensorFlow here."""

import contextlib
import dataclasses
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from tf_agents_lite import files
from tf_agents_lite.agents.registry import class_name, exact_flags, flags_as_text, is_built_in
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.config import AgentConfig, with_schedule
from tf_agents_lite.runs.run_folder import read_run
from tf_agents_lite.settings.folder import RunFolder, is_complete
from tf_agents_lite.settings.resolve import options_of
from tf_agents_lite.settings.run import SCORING_FLAGS, RunConfig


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
    options = options_of(RunConfig, type(now[1]))
    shown, exact = (
        [as_text(*x) for x in (before, now)] for as_text in (flags_as_text, exact_flags)
    )
    if folder.read_manifest()["format_version"] == 1:  # It hid passwords, and sorted the keys.
        exact = [
            x | {"env_kwargs": json.dumps(json.loads(x["env_kwargs"]), sort_keys=True)}
            for x in shown
        ]
    for name, text in exact[1].items():
        if text != exact[0][name] and not (name in options and options[name].resumable):
            first, given = (flags[name] for flags in shown)
            other = f"--{name}={given}" if given != first else "another secret in it"
            raise UserError(
                f"{folder.root} was started with --{name}={first} and cannot resume with "
                f"{other}. Choose another --root_dir; --init_from keeps the weights."
            )
