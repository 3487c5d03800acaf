"""Numbered folders of arrays, each committed by a rename."""

import contextlib
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from tf_agents_lite import files
from tf_agents_lite.errors import NumericsError, UserError, warn
from tf_agents_lite.interface.archive import Archive
from tf_agents_lite.settings.folder import FORMAT_VERSION, check_format

AGENT, TRAINING = "agent.npz", "training.npz"
PROBES = "probes.npz"  # Only with the user's own networks or algorithm.
_STATE = "state.json"


class Checkpoints:
    """Each holds state.json and its archives, and is named by its environment steps."""

    def __init__(self, folder: Path, archives: tuple[str, ...] = (AGENT, TRAINING)) -> None:
        self._folder, self._archives = folder, archives

    def save(
        self, state: dict[str, float], archives: Mapping[str, Mapping[str, np.ndarray]], keep: int
    ) -> Path:
        for name, array in archives[AGENT].items():
            if not np.isfinite(array).all():
                raise NumericsError(f"{name} is not finite, so no checkpoint was written.")
        destination = self._folder / f"{state['env_steps']:012d}"
        for abandoned in self._folder.glob(files.PARTIAL_PREFIX + "*"):
            files.remove(abandoned)
        with files.committed(destination) as scratch:
            scratch.mkdir()
            for name, arrays in archives.items():
                np.savez(scratch / name, allow_pickle=False, **arrays)
            files.write_json(scratch / _STATE, {"format_version": FORMAT_VERSION, **state})
            _discard(destination)
        others = [path for path in files.numbered(self._folder) if path != destination]
        for old in others[: 1 - keep or None]:
            _discard(old)
        return destination

    def latest(self, set_damaged_aside: bool = False) -> Path | None:
        """The newest whole checkpoint. It is an error if there are only damaged ones."""
        damaged: dict[Path, str] = {}
        for path in reversed(files.numbered(self._folder)):
            if problem := self._problem(path):
                damaged[path] = problem
                continue
            check_format(files.read_json(path / _STATE), path / _STATE)
            for skipped, problem in damaged.items():
                warn(f"{problem} Using {path} instead.")
                if set_damaged_aside:
                    aside = skipped.with_name(f"damaged-{skipped.name}")
                    files.remove(aside)
                    skipped.rename(aside)
            return path
        if damaged:
            raise UserError(f"No undamaged checkpoint is left. {' '.join(damaged.values())}")
        return None

    def whole(self, checkpoint: Path) -> Path:
        """This very one, unless it is damaged or in a newer format."""
        if problem := self._problem(checkpoint):
            raise UserError(problem)
        check_format(files.read_json(checkpoint / _STATE), checkpoint / _STATE)
        return checkpoint

    def _problem(self, checkpoint: Path) -> str | None:
        path = checkpoint / _STATE
        try:
            files.read_json(path)
            for name in [*self._archives, *(x.name for x in checkpoint.glob(PROBES))]:
                with zipfile.ZipFile(path := checkpoint / name) as archive:
                    if member := archive.testzip():
                        return f"{path} is damaged: {member} fails its checksum."
        except (UserError, OSError, EOFError, NotImplementedError, zipfile.BadZipFile) as error:
            return f"{path} is damaged or cut short ({error})."
        return None


def read_state(checkpoint: Path) -> dict[str, float]:
    return files.read_json(checkpoint / _STATE)


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Archive]:
    """An archive whose mismatches with this run become a message that names it."""
    with np.load(path) as file:
        try:
            yield Archive(file)
        except (UserError, KeyError, ValueError) as error:
            raise UserError(f"{path} does not fit this run: {error}") from error


def _discard(checkpoint: Path) -> None:
    # Renamed first, so that a kill never leaves a numbered folder half removed.
    if checkpoint.exists():
        files.remove(checkpoint.rename(checkpoint.with_name(files.PARTIAL_PREFIX + "old")))
