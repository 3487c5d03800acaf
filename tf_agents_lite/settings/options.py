"""Frozen dataclasses as the one place for defaults, help and validation."""

import contextlib
import dataclasses
import decimal
import json
import os
import re
import types
import typing
import unicodedata
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

# The core alone: all of pydantic would add 10 MB and 0.1 s to every process.
from pydantic_core import SchemaValidator, ValidationError, core_schema

from tf_agents_lite.errors import UserError
from tf_agents_lite.settings.secrets import without_secrets
from tf_agents_lite.settings.user_code import name_of

# "length" is when training stops, "score" what the score means, and "summary" only how precise or
# detailed it is. Those last two make a finished run be scored again.
Effect = Literal["learning", "length", "score", "summary", "nothing"]

_KINDS = {int: "a whole number", float: "a finite number", bool: "true or false", str: "text"}
_JSON: dict[Any, str] = {dict: '{"name": 1}', list: '["name"]'}
_SCHEMAS: dict[type, Any] = {
    # A decimal reads 1e6 as whole, and keeps every digit of a large seed.
    int: core_schema.decimal_schema(decimal_places=0, max_digits=19, lt=decimal.Decimal(2**62)),
    float: core_schema.float_schema(allow_inf_nan=False),
    bool: core_schema.bool_schema(),
    str: core_schema.str_schema(strict=True),
}


def option(default: Any, help: str, **rules: Any) -> Any:
    """Declares a field of a config class, which is then also a flag.

    Args:
        default: The value if none is given.
        help: The flag's text in --help.
        **rules: The limits `above`, `at_least`, `at_most` and `choices`. With `resumable=True`,
            the value may change when a run resumes. With `affects="nothing"` it may too, and
            runs that differ in it still count as seeds of one method.
    """
    metadata = {"help": help, **rules}
    if isinstance(default, dict | list):
        return dataclasses.field(default_factory=default.copy, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


@dataclasses.dataclass(frozen=True)
class Option:
    """One field: its type, its limits, and its form as a flag's text."""

    name: str
    kind: Any
    optional: bool
    default: Any
    help: str
    at_least: float | None = None
    above: float | None = None
    at_most: float | None = None
    choices: tuple[str, ...] | None = None
    path: bool = False
    resumable: bool = False  # Though it affects learning, it may change when a run resumes.
    affects: Effect = "learning"
    remembered: bool = False  # A resume that leaves it at None keeps the run's value.
    fallback: Any = None  # What None stands for in a new run.
    takes_objects: bool = False  # From Python it may also be a function or an object.

    def __post_init__(self) -> None:
        if self.affects not in typing.get_args(Effect):
            raise TypeError(f"`affects` of {self.name} must be one of {typing.get_args(Effect)}.")

    def check(self, value: Any) -> Any:
        """Returns the value in its canonical type, or raises a UserError."""
        if value is None and self.optional:
            return None
        if self.takes_objects and (callable(value) or hasattr(value, "step")):
            return value
        if self.kind in _JSON:
            return self._check_json(value)
        if not typing.get_args(self.kind):
            return self._check_item(value, self.kind)
        if not isinstance(value, list | tuple):
            raise self._refuse(value, "a list")
        return tuple(self._check_item(item, typing.get_args(self.kind)[0]) for item in value)

    def parse(self, text: str) -> Any:
        """Reads a flag's text."""
        if self.optional and text.lower() in ("", "none", "null"):
            return None
        if self.kind in _JSON:
            try:
                given = json.loads(text, object_pairs_hook=_unique_keys) if text else self.kind()
                return self.check(given)
            except (ValueError, RecursionError) as error:
                raise self._refuse(text, f"JSON such as {_JSON[self.kind]} ({error})") from None
        if not typing.get_args(self.kind):
            return self.check(text)
        inner = re.sub(r"^\s*[\[(](.*)[\])]\s*$", r"\1", text).strip().removesuffix(",")
        return self.check([item.strip().strip("'\"") for item in inner.split(",") if inner])

    def format(self, value: Any) -> str:
        """The text that `parse` reads back."""
        if isinstance(value, dict | list):
            return json.dumps(value)
        if self.takes_objects and not isinstance(value, str):
            return name_of(value)
        if isinstance(value, tuple):
            return ",".join(map(self.format, value))
        return str(value).lower() if value is None or isinstance(value, bool) else str(value)

    def show(self, value: Any) -> str:
        """The same text without secrets, for whatever people may share."""
        if isinstance(value, dict | list | str):
            return self.format(without_secrets(value, self.name))
        return without_secrets(self.format(value))

    def _check_json(self, value: Any) -> Any:
        with contextlib.suppress(TypeError, ValueError):
            if isinstance(value, Mapping if self.kind is dict else list | tuple):
                return json.loads(json.dumps(self.kind(value), allow_nan=False))
        raise self._refuse(value, f"JSON such as {_JSON[self.kind]}, whose numbers are finite")

    def _check_item(self, value: Any, kind: type) -> Any:
        if self.path and isinstance(value, str | os.PathLike):
            value = os.path.expanduser(value)
        for character in value if isinstance(value, str) and kind is str else ():
            if not character.isprintable() and unicodedata.category(character) != "Zs":
                what = f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
                raise self._refuse(value, f"text without the invisible character {what}")
        if isinstance(value, bool) and kind is not bool:
            raise self._refuse(value, _KINDS[kind])
        rules = {"ge": self.at_least, "gt": self.above, "le": self.at_most}
        limits = {rule: limit for rule, limit in rules.items() if limit is not None}
        try:
            validator = SchemaValidator(_SCHEMAS[kind] | limits)
            value = kind(validator.validate_python(str(value) if kind is int else value))
        except ValidationError as error:
            broken = {
                "greater_than_equal": f"at least {self.at_least}",
                "greater_than": f"above {self.above}",
                "less_than_equal": f"at most {self.at_most}",
            }
            raise self._refuse(value, broken.get(error.errors()[0]["type"], _KINDS[kind])) from None
        if self.choices is not None and value not in self.choices:
            raise self._refuse(value, "one of " + ", ".join(self.choices))
        return value

    def _refuse(self, value: Any, wanted: str) -> UserError:
        return UserError(without_secrets(f"--{self.name} must be {wanted}, not {value!r}."))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """Base of every configuration.

    A subclass changes an inherited default with a plain `name: type = value`; the help and the
    limits carry over. Rules that span fields go in `validate`.
    """

    fixed: ClassVar[tuple[str, ...]] = ()  # Inherited fields that keep their default: no flags.

    def __post_init__(self) -> None:
        for name in self.fixed:
            if getattr(self, name) != getattr(type(self), name):
                raise UserError(f"{type(self).__name__} has no option {name}.")
        for name, described in describe(type(self)).items():
            object.__setattr__(self, name, described.check(getattr(self, name)))
        self.validate()

    def validate(self) -> None:
        """Raises a UserError if the fields contradict one another."""

    def value_of(self, name: str) -> Any:
        """A field's value, or the fallback that None stands for."""
        value = getattr(self, name)
        return _inherited_metadata(type(self), name)["fallback"] if value is None else value

    def as_text(self) -> dict[str, str]:
        """Every field as a flag's text, safe to log."""
        return {name: x.show(getattr(self, name)) for name, x in describe(type(self)).items()}


def describe(options: Any) -> dict[str, Option]:
    hints = typing.get_type_hints(options)
    described = {}
    for field in dataclasses.fields(options):
        if field.name in options.fixed:
            continue
        kind = hints[field.name]
        union = typing.get_origin(kind) in (types.UnionType, typing.Union)
        optional = union and types.NoneType in typing.get_args(kind)
        kind = typing.get_args(kind)[0] if union else kind
        kind = typing.get_origin(kind) if typing.get_origin(kind) in _JSON else kind
        factory = field.default_factory
        default = field.default if factory is dataclasses.MISSING else factory()
        described[field.name] = Option(
            field.name, kind, optional, default, **_inherited_metadata(options, field.name)
        )
    return described


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    keys = [key for key, _ in pairs]
    if len(set(keys)) < len(keys):
        raise ValueError(f"{next(key for key in keys if keys.count(key) > 1)} is given twice")
    return dict(pairs)


def _inherited_metadata(options: type, name: str) -> Mapping[str, Any]:
    for base in options.__mro__:
        field = getattr(base, "__dataclass_fields__", {}).get(name)
        if field is not None and field.metadata:
            return field.metadata
    raise TypeError(f"{options.__name__}.{name} must be declared with option(default, help).")
