"""Writes that either happen whole or not at all, whenever the process dies."""

import codecs
import contextlib
import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tf_agents_lite.errors import UserError

PARTIAL_PREFIX = ".partial-"


@contextlib.contextmanager
def committed(destination: Path) -> Iterator[Path]:
    """Yields a scratch path for a file or a folder, and renames it into place on success."""
    scratch = destination.with_name(PARTIAL_PREFIX + destination.name)
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        remove(scratch)
        yield scratch
        for path in [*scratch.rglob("*"), scratch]:
            _flush(path)
        os.replace(scratch, destination)
        _flush(destination.parent)
    except OSError as error:
        raise UserError(f"Cannot write {destination}: {error.strerror or error}.") from error
    finally:
        with contextlib.suppress(OSError):
            remove(scratch)


def write_text(path: Path, text: str) -> None:
    with committed(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_all(contents: Mapping[str, bytes], folder: Path, *ours: str) -> None:
    """Also removes what an earlier call wrote, which matches the patterns `ours`."""
    for name, content in contents.items():
        with committed(folder / name) as scratch:
            scratch.write_bytes(content)
    earlier = {path for pattern in ours for path in folder.glob(pattern)}
    for path in earlier - {folder / name for name in contents}:
        path.unlink()


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2) + "\n")


def read_text(path: Path, most_bytes: int | None = None, save_as: str = "UTF-8") -> str:
    """Reads a file that a person saved, which on Windows may have a BOM or be in UTF-16."""
    try:
        with path.open("rb") as file:
            content = file.read(most_bytes)
            if file.read(1):
                raise UserError(f"{path} is larger than {most_bytes} bytes.")
        wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        with contextlib.suppress(UnicodeDecodeError):
            if "\0" not in (text := content.decode("utf-16" if wide else "utf-8-sig")):
                return text
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    raise UserError(f"{path} is not UTF-8 or UTF-16 text. Save it as {save_as}.")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot read {path}: {error}") from error


def file_name(label: str) -> str:
    """The label itself where that is safe; different labels get different names."""
    safe = re.sub(r"[^A-Za-z0-9_+@=.-]|^[.-]|\.$", "_", label)[:120]
    return safe if safe == label else f"{safe}-{hashlib.sha256(label.encode()).hexdigest()[:8]}"


def numbered(folder: Path) -> list[Path]:
    """The entries that are named by a number, lowest first."""
    paths = [path for path in folder.glob("*") if path.name.isdecimal()]
    return sorted(paths, key=lambda path: int(path.name))


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _flush(path: Path) -> None:
    if os.name == "nt":  # Windows cannot sync a folder or a file opened for reading.
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
