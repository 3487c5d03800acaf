"""Keeps passwords, tokens and keys out of what people share, and reads them from variables."""

import collections
import contextlib
import json
import os
import re
import urllib.parse
from collections.abc import Callable, Iterable
from typing import Any

from tf_agents_lite.errors import UserError

HIDDEN = "***"

_SECRET_ENDINGS = (
    *("password", "passwd", "passphrase", "pwd", "secret", "token", "credential", "cookie"),
    *("auth", "authorization", "signature", "apikey", "accesskey", "secretkey", "privatekey"),
)
_SECRET_WORDS = {"key", "keys", "pass", "pin", "sig"}
# As in obs_key, which names a part of an observation.
_PARTS = {"obs", "observation", "state", "goal", "info", "reward", "action", "mask", "image"}
_PARTS |= {"filter", "sort"}
_VARIABLE = re.compile(r"\$\{env:([^}]*)\}")
_IN_URL = re.compile(r"(?<=://)([^:/@\s]*):(\S*)(?=@)|(?<=://)()([\w-]{20,})(?=@)")
_ASSIGNED = re.compile(r"(?<![\w.-])([\w.-]++)=(?![\w+]+://)([^\s&;\"']+)")
_QUOTED = re.compile(r"""(?<![\w.-])([\w.-]++)\\?["']\s*:\s*\\?["']([^"']+)""")
_BEFORE_BRACKET = re.compile(r"""(?<![\w.-])([\w.-]++)\\?["']?\s*[:=]\s*(?=[\[{])""")
_PROPERTY = re.compile(r"(?<=[=,])([A-Z_]++):([^\s&,\"']+)")  # MongoDB's authMechanismProperties.
_OPENING, _MASKED = "${env:", "${env\0"  # A variable's colon must not read as a password's.
_SHORTEST = 4  # Replacing a shorter secret everywhere would garble a message.

_met: set[str] = set()  # The secrets that this process has been given.


def without_secrets(value: Any, name: str = "") -> Any:
    """Masks any text or JSON value for display. `name` is the flag or the key that it is under."""

    def hide(item: Any) -> Any:
        if isinstance(item, str) and not _gives_nothing_away(item):
            _met.add(item)
            return HIDDEN
        is_code = type(item) is int and name.lower().endswith(("password", "secret", "pin"))
        return HIDDEN if is_code else item

    if _names_a_secret(name):
        return _mapped(hide, value)
    if isinstance(value, dict):
        return {key: without_secrets(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [without_secrets(item) for item in value]
    if not isinstance(value, str):
        return value
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(value), dict | list):
            masked = without_secrets(parsed)
            return value if masked == parsed else json.dumps(masked)
    return _in_text(value)


def told_apart(values: Iterable[str], name: str = "") -> dict[str, str]:
    """Masks each value. Where only their secrets differ, those are numbered."""
    shown = {value: without_secrets(value, name) for value in values}
    alike = collections.defaultdict(list)
    for value, text in shown.items():
        alike[text].append(value)
    for text, namesakes in alike.items():
        for number, value in enumerate(namesakes if namesakes[1:] else (), 1):
            shown[value] = text.replace(HIDDEN, f"{HIDDEN}{number}")
    return shown


def scrubbed(message: str) -> str:
    """For an error from other people's code, which may quote a secret without its name."""
    for secret in sorted(_met, key=len, reverse=True):
        message = message.replace(secret, HIDDEN) if len(secret) >= _SHORTEST else message
    return without_secrets(message)


def setting_variables(value: Any) -> dict[str, str | None]:
    """The variables that a JSON value reads, except where a secret stands, with their values."""
    text = json.dumps(without_secrets(_mapped(_as_literal, value)))
    return {name: os.getenv(name) for name in re.findall(r"env_variable<([^>]*)>", text)}


def _as_literal(item: Any) -> Any:
    return _VARIABLE.sub(r"env_variable<\1>", item) if isinstance(item, str) else item


def _in_text(text: str) -> str:
    """Hides the secrets in URLs, and the values that follow a secret's name."""

    def hide(match: re.Match[str]) -> str:
        name, value = (part for part in match.groups() if part is not None)
        is_harmless = _gives_nothing_away(value.replace(_MASKED, _OPENING))
        if is_harmless or not (match.re is _IN_URL or _names_a_secret(name)):
            return match[0]
        _met.update([value, urllib.parse.unquote(value)])
        return match[0].removesuffix(value) + HIDDEN

    text = text.replace(_OPENING, _MASKED)
    for opening in reversed(list(_BEFORE_BRACKET.finditer(text))):
        if _names_a_secret(opening[1]):
            text = f'{text[: opening.end()]}"{HIDDEN}"{_after_brackets(text[opening.end() :])}'
    for pattern in (_IN_URL, _QUOTED, _ASSIGNED, _PROPERTY):
        text = pattern.sub(hide, text)
    return text.replace(_MASKED, _OPENING)


def _after_brackets(text: str) -> str:
    """What follows the list or the dict at the text's start."""
    depth = 0
    for token in re.finditer(r""""[^"]*"|'[^']*'|[][{}]""", text):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if not depth:
            return text[token.end() :]
    return ""


def with_variables(value: Any, flag: str) -> Any:
    """A JSON value with each ${env:NAME} replaced by that environment variable."""

    def read(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise UserError(f"--{flag} reads the environment variable {match[1]}, which is unset.")
        _met.add(os.environ[match[1]])
        return os.environ[match[1]]

    without_secrets(value)  # So that `scrubbed` knows them.
    return _mapped(lambda x: _VARIABLE.sub(read, x) if isinstance(x, str) else x, value)


def _gives_nothing_away(text: str) -> bool:
    return text.lower() in ("true", "false", "none") or bool(_VARIABLE.fullmatch(text))


def _names_a_secret(name: str) -> bool:
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    if not words or (len(words) > 1 and words[-2] in _PARTS):
        return False
    return words[-1] in _SECRET_WORDS or words[-1].removesuffix("s").endswith(_SECRET_ENDINGS)


def _mapped(change: Callable[[Any], Any], value: Any) -> Any:
    """optree would do, but for the order of the keys."""
    if isinstance(value, dict):
        return {key: _mapped(change, item) for key, item in value.items()}
    return [_mapped(change, item) for item in value] if isinstance(value, list) else change(value)
