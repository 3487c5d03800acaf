"""Claims a run folder, and reads back the flags that made it. No TensorFlow here."""

import contextlib
import itertools
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import filelock

from tf_agents_lite import files
from tf_agents_lite.agents.registry import (
    built_in,
    class_name,
    configure,
    exact_flags,
    import_named_modules,
    stored_class,
)
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.config import AgentConfig
from tf_agents_lite.interface.specs import EnvSpec
from tf_agents_lite.interface.stored_spec import spec_from_json, spec_to_json
from tf_agents_lite.runs.provenance import commit
from tf_agents_lite.settings.flagfile import Setting, format_flagfile, read_flagfile
from tf_agents_lite.settings.folder import FORMAT_VERSION, RunFolder
from tf_agents_lite.settings.run import RunConfig
from tf_agents_lite.settings.secrets import without_secrets

_LOCK = ".lock"


@contextlib.contextmanager
def claimed(run: RunConfig, config: AgentConfig) -> Iterator[RunFolder]:
    """The run's folder, locked."""
    try:
        root = Path(run.root_dir) if run.root_dir else _new_folder(config.algorithm)
        was_there = bool(run.root_dir) and root.exists()
        root.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(root / _LOCK, blocking=False)
        lock.acquire()
    except filelock.Timeout:
        raise UserError(f"Another process is training in --root_dir={root}.") from None
    except OSError as error:
        raise UserError(f"Cannot use --root_dir={run.root_dir}: {error.strerror}.") from error
    folder = RunFolder(root)
    try:
        yield folder
    finally:
        unused = not was_there and not folder.manifest.exists()
        for path in set(root.glob("*")) - {root / _LOCK} if unused else ():
            files.remove(path)
        lock.release()  # First, since Windows cannot remove a file that is open.
        if unused:
            with contextlib.suppress(OSError):  # Another process may have claimed it since.
                (root / _LOCK).unlink(missing_ok=True)
                root.rmdir()


def record(
    folder: RunFolder, run: RunConfig, config: AgentConfig, spec: EnvSpec, own: dict[str, Any]
) -> None:
    """`own` has the parts of the run's identity that no flag shows."""
    flags = exact_flags(run, config)
    del flags["root_dir"]  # It is wherever this file is.
    if "trajectory_store" in flags:  # It may change on a resume, so it can be given again.
        flags["trajectory_store"] = without_secrets(flags["trajectory_store"])
    manifest = {"format_version": FORMAT_VERSION, "commit": commit(), **own}
    files.write_json(folder.manifest, manifest | {"config_class": class_name(config)})
    files.write_json(folder.spaces, spec_to_json(spec))
    write_flags(folder, flags)


def write_flags(folder: RunFolder, flags: Mapping[str, str]) -> None:
    """Only its owner may read a file that holds a secret."""
    private = any(without_secrets(text, name) != text for name, text in flags.items())
    with files.committed(folder.flags) as scratch:
        scratch.touch(0o600 if private else 0o666)
        scratch.write_text(format_flagfile(flags), encoding="utf-8")


def read_run(folder: RunFolder, imports: Sequence[str] = ()) -> tuple[RunConfig, AgentConfig]:
    """The run's configs. `imports` take the place of those that it remembers."""
    named = folder.read_manifest().get("config_class")
    settings = read_flagfile(folder.flags)
    settings += [Setting("imports", ",".join(imports))] if imports else []
    if named or imports:  # A built-in algorithm needs none of those that the run remembers.
        import_named_modules(settings)
    return configure(settings, config_class=stored_class(named) if named else built_in(settings))


def read_spec(folder: RunFolder) -> EnvSpec | None:
    """A run of format 1 has none."""
    if not folder.spaces.exists():
        return None
    try:
        return spec_from_json(files.read_json(folder.spaces))
    except (LookupError, TypeError, ValueError, AssertionError) as error:
        raise UserError(f"{folder.spaces} is damaged: {error!r}") from None


def remembered(settings: Sequence[Setting]) -> list[Setting]:
    """The --imports of the run that these settings resume, to be put before them."""
    roots = [x.value for x in settings if x.name == "root_dir" and x.value]
    if not roots or not (folder := RunFolder(Path(roots[-1]).expanduser())).manifest.exists():
        return []
    if not files.numbered(folder.checkpoints):
        return []
    return [x for x in read_flagfile(folder.flags) if x.name == "imports"]


def _new_folder(algorithm: str) -> Path:
    stem = f"{algorithm}-{time.strftime('%Y%m%d-%H%M%S')}"
    for attempt in itertools.count(1):
        root = Path("runs", stem if attempt == 1 else f"{stem}-{attempt}")
        with contextlib.suppress(FileExistsError):
            root.mkdir(parents=True)
            break
    return root
