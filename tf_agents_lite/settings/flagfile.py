"""Reads command lines and flagfiles into a flat list of settings, and writes flagfiles.

absl's own reader is not used: it loses the flag after a BOM, keeps quotes and trailing comments
in values, and resolves an include from the working directory.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tf_agents_lite import files
from tf_agents_lite.errors import UserError
from tf_agents_lite.settings.folder import RunFolder
from tf_agents_lite.settings.presets import preset_names, preset_path
from tf_agents_lite.settings.secrets import without_secrets

MAX_BYTES = 1 << 20
MAX_DEPTH = 10
MAX_FILES = 100

_ARGUMENT = re.compile(r"--?([A-Za-z_][\w-]*)(?:=(.*))?", re.DOTALL)
_LINE = re.compile(r"--?([A-Za-z_][\w-]*)(?:(\s*=\s?|\s+)(.*))?")
_QUOTED = re.compile(r"""'((?:[^']|'')*+)'|"((?:[^"]|"")*+)\"""")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//\s).*")


class Setting(NamedTuple):
    name: str
    value: str | None  # None for a bare `--name`.
    origin: str = ""  # "FILE, line N: ", to put before a message.


def split_arguments(arguments: Sequence[str]) -> list[Setting]:
    """Splits a command line, without following its includes."""
    settings: list[Setting] = []
    for word in arguments:
        if match := _ARGUMENT.fullmatch(word):
            settings.append(Setting(match[1].replace("-", "_"), match[2]))
        elif settings and settings[-1].value is None:
            settings[-1] = settings[-1]._replace(value=word)
        else:
            raise UserError(
                f"{without_secrets(word)!r} is not a flag. Write flags as --name=value."
            )
    return settings


def read_arguments(arguments: Sequence[str]) -> list[Setting]:
    """Splits a command line and puts each flagfile's and preset's settings in its place."""
    return expand_includes(split_arguments(arguments))


def read_flagfile(path: Path) -> list[Setting]:
    return expand_includes([Setting("flagfile", str(path))])


def expand_includes(settings: Iterable[Setting]) -> list[Setting]:
    return list(_expand(settings, chain=(), opened=[]))


def format_flagfile(values: Mapping[str, str]) -> str:
    return "".join(f"--{name}={_quote(value)}\n" for name, value in values.items())


def _expand(
    settings: Iterable[Setting], chain: tuple[Path, ...], opened: list[Path]
) -> Iterator[Setting]:
    for setting in settings:
        if setting.name not in ("flagfile", "preset"):
            yield setting
            continue
        try:
            path = _included_path(setting, chain)
            opened.append(path)
            if len(opened) > MAX_FILES:
                raise UserError(f"More than {MAX_FILES} flagfiles are included.")
            lines = files.read_text(path, MAX_BYTES).splitlines()
        except UserError as error:
            raise UserError(f"{setting.origin}{error}") from None
        parsed = (_parse_line(line, f"{path}, line {n}: ") for n, line in enumerate(lines, 1))
        included = _expand(filter(None, parsed), (*chain, path), opened)
        if (folder := RunFolder(path.parent)).flags == path and folder.manifest.is_file():
            # A run's own flags continue that folder, wherever it has been copied or moved to.
            yield from (x for x in included if x.name != "root_dir")
            yield Setting("root_dir", str(folder.root), f"{path}: ")
        else:
            yield from included


def _included_path(setting: Setting, chain: tuple[Path, ...]) -> Path:
    if not setting.value:
        raise UserError(f"--{setting.name} needs a value.")
    if setting.name == "preset":
        path = preset_path(setting.value)
    else:
        path = (chain[-1].parent if chain else Path()) / os.path.expanduser(setting.value)
        if not os.path.lexists(path) and path.stem in preset_names():
            raise UserError(f"There is no file {path}. Did you mean --preset={path.stem}?")
    if path.resolve() in [including.resolve() for including in chain]:
        raise UserError(f"{path} includes itself.")
    if len(chain) >= MAX_DEPTH:
        raise UserError(f"Flagfiles are nested more than {MAX_DEPTH} deep.")
    return path


def _parse_line(line: str, origin: str) -> Setting | None:
    line = line.strip()
    if not line or line.startswith(("#", "//")):
        return None
    match = _LINE.fullmatch(line)
    if not match:
        raise UserError(f"{origin}expected --name=value, found {without_secrets(line)!r}.")
    name, separator, rest = match[1].replace("-", "_"), match[2] or "", (match[3] or "").strip()
    if "=" not in separator and not _COMMENT.sub("", rest):
        return Setting(name, None, origin)
    value, leftover = _split_value(rest)
    if _COMMENT.sub("", leftover).strip():
        raise UserError(
            f"{origin}words are left over after --{name}={without_secrets(value)}. "
            "Put one flag on a line, and quote a value that has spaces."
        )
    return Setting(name, value, origin)


def _split_value(text: str) -> tuple[str, str]:
    """Returns the value at the start of the text, and what follows it."""
    if quoted := _QUOTED.match(text):
        return quoted[0][1:-1].replace(text[0] * 2, text[0]), text[quoted.end() :]
    if re.match(r'\{|\[\s*["{]', text):
        try:
            end = json.JSONDecoder().raw_decode(text)[1]
        except (ValueError, RecursionError):
            end = len(text)  # The flag's own parser says what is wrong.
        return text[:end], text[end:]
    text = _COMMENT.sub("", text).strip()
    # Spaces belong to a value only beside a list's commas and brackets.
    gap = re.search(r"(?<![\s,\[(])\s+(?![\s,\])])", text)
    return (text[: gap.start()], text[gap.end() :]) if gap else (text, "")


def _quote(value: str) -> str:
    if re.fullmatch(r"[\w.,:/+*@-]*", value):
        return value
    return "'" + value.replace("'", "''") + "'"
