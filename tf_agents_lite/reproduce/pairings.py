"""Plays a suite's pairings: teams whose sides were trained in different runs.

A pairing's folder has the flags.cfg and summary.json of a run, so reports read it as one.
"""

import hashlib
import json
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tf_agents_lite import files
from tf_agents_lite.errors import UserError
from tf_agents_lite.files import file_name
from tf_agents_lite.reports.inputs.suites import Entry, base_name
from tf_agents_lite.reports.scores.results import SIDES
from tf_agents_lite.reports.scores.runs import DIRTY, FoundRun, read_runs
from tf_agents_lite.reproduce.job import cause_of, child_environment
from tf_agents_lite.runs.identity import differing_names
from tf_agents_lite.runs.provenance import commit
from tf_agents_lite.runs.run_folder import write_flags
from tf_agents_lite.settings.folder import RunFolder


class Game(NamedTuple):
    name: str
    folder: RunFolder
    host: FoundRun
    guests: dict[str, FoundRun]  # By side.

    def __str__(self) -> str:
        return f"{self.name} seed {self.host.run.seed}"

    @property
    def players(self) -> list[FoundRun]:
        return [self.host, *self.guests.values()]

    @property
    def fingerprint(self) -> str:
        """Changes when a player is trained further or anew, or the tree becomes clean."""
        summaries = [files.read_json(_folder(player).summary) for player in self.players]
        facts = [summaries, list(self.guests), DIRTY in str(commit())]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def games_to_play(entries: Sequence[Entry], root: Path) -> Iterator[Game]:
    """One for each seed that all of a pairing's players have finished, unless it is played."""
    pairings = [entry for entry in entries if entry.host]
    found = read_runs([root])[0] if pairings and root.is_dir() else []
    finished = {(x.name, x.run.seed): x for x in found if x.run.finished}
    for pairing in pairings:
        for (name, seed), host in finished.items():
            point = name.removeprefix(base_name(name))  # Of a sweep.
            keys = {side: (guest + point, seed) for side, guest in pairing.sides}
            if base_name(name) == pairing.host and finished.keys() >= set(keys.values()):
                folder = RunFolder(root / file_name(pairing.name + point) / f"seed_{seed}")
                guests = {side: finished[key] for side, key in keys.items()}
                if not _is_played(game := Game(pairing.name + point, folder, host, guests)):
                    yield game


def play(game: Game) -> None:
    """Plays as many episodes as the host's final evaluation did, from the same starts."""
    if game.folder.manifest.exists():
        raise UserError(f"{game.folder.root} holds a trained run. Give the pairing another name.")
    host = files.read_json(_folder(game.host).summary)
    files.remove(game.folder.root)  # A failure must not leave the score of older policies.
    sides = ",".join(f"{side}={_folder(guest).root}" for side, guest in game.guests.items())
    flags = [f"--root_dir={_folder(game.host).root}", f"--sides={sides}"]
    flags.append(f"--episodes={host['eval']['episodes']}")
    done = subprocess.run(
        [sys.executable, "-P", "-m", "tf_agents_lite.cli.evaluate", *flags],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        env=child_environment(),
    )
    if done.returncode:
        raise UserError(cause_of(done.returncode, done.stderr.splitlines()))
    commits = filter(None, [*(player.run.setup["commit"] for player in game.players), commit()])
    kept = ("format_version", "env_steps", "episodes", "versions", "hardware", "random")
    summary = {key: host[key] for key in kept if key in host} | {
        "commit": ", ".join(dict.fromkeys(commits)) or None,
        "players": game.fingerprint,
        # An environment may print too. The score is last, and the one unindented JSON object.
        "eval": json.loads(re.findall(r"(?ms)^\{$.*?^\}$", done.stdout)[-1]),
    }
    own = {"name": game.name, "seed": str(game.host.run.seed), SIDES: _describe_sides(game)}
    with files.committed(game.folder.root) as scratch:
        folder = RunFolder(scratch)
        files.write_json(folder.summary, summary)
        write_flags(folder, game.host.flags | own)
        folder.metrics.touch()


def _is_played(game: Game) -> bool:
    try:
        return files.read_json(game.folder.summary)["players"] == game.fingerprint
    except (UserError, LookupError, TypeError):
        return False


def _describe_sides(game: Game) -> str:
    """With the guests' own flags, so that seeds against unlike guests are not pooled."""
    parts = []
    for side, guest in game.guests.items():
        names = differing_names([game.host.flags, guest.flags])
        own = [f"{name}={guest.flags[name]}" for name in names if name in guest.flags]
        parts.append(" ".join([f"{side}={guest.name}", *own]))
    return "; ".join(parts)


def _folder(player: FoundRun) -> RunFolder:
    assert player.run.folder is not None
    return RunFolder(player.run.folder)
