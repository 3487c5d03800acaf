"""Keeps what a folder says of its run true, as the run begins, resumes and is scored again."""

import dataclasses
from typing import Any

from tf_agents_lite import files
from tf_agents_lite.errors import warn
from tf_agents_lite.interface.config import AgentConfig
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.runs import identity, resuming, run_folder
from tf_agents_lite.runs.identity import NONE, OWN_PARTS, Identity
from tf_agents_lite.runs.migrations import begun_in_format
from tf_agents_lite.runs.starting_point import starting_point
from tf_agents_lite.settings.folder import FORMAT_VERSION, RunFolder
from tf_agents_lite.settings.run import RunConfig


class Label:
    def __init__(
        self, folder: RunFolder, run: RunConfig, config: AgentConfig, models: Identity, roles: Any
    ) -> None:
        """`models` is the part that the built networks give, and `roles` are the user's."""
        self._folder, self._config = folder, config
        now = identity.of_command(run, config) | models
        self._own: dict[str, Any] = {"networks": sorted(roles)}
        if files.numbered(folder.checkpoints):
            manifest = folder.read_manifest()
            self._own["begun_in_format"] = begun_in_format(manifest)
            now |= {name: manifest.get(name) or NONE for name in ("started_from", "history")}
        else:
            self._own["begun_in_format"] = FORMAT_VERSION
            now |= {"started_from": starting_point(run.init_from).method} if run.init_from else {}
            resuming.check_nothing_is_lost(folder, config, now)
        self._now = now

    def begin(self, run: RunConfig, env_steps: int, trains: bool) -> RunConfig:
        """Notes what has changed since `env_steps` were trained. Gives the run as it is to be."""
        folder = self._folder
        if not env_steps:
            return run
        if not trains:
            resuming.finished_summary(folder, run, self._config, self._now)
            # A shorter budget does not undo the steps that were taken.
            budget = int(identity.stored_flags(folder)["num_env_steps"])
            run = dataclasses.replace(
                run, num_env_steps=max(run.num_env_steps, min(budget, env_steps))
            )
        for change in resuming.changes(folder, self._now, type(self._config)):
            if change.affects == "learning" and change.name != "history":
                warn(f"{folder.root} resumes with {_instead(change)}, so reports keep it apart.")
                before = f"{change.name} was {change.shown()[0]} up to step {env_steps}"
                so_far = self._now["history"]
                self._now["history"] = before if so_far == NONE else f"{so_far}; {before}"
        return run

    def write(self, run: RunConfig, spec: EnvSpec) -> None:
        parts = {name: self._now.get(name, NONE) for name in OWN_PARTS}
        own = self._own | {name: None if text == NONE else text for name, text in parts.items()}
        run_folder.record(self._folder, run, self._config, spec, own)


def _instead(change: resuming.Change) -> str:
    return str(change) if change.name in OWN_PARTS else f"--{change.name}={change.shown()[1]}"
