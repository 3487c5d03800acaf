"""Describes a Python function or object by its code and by the values that it was given."""

import argparse
import contextlib
import dis
import enum
import functools
import hashlib
import inspect
import itertools
import os
import types
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from tf_agents_lite.runs.user_modules import source_of

_PLAIN = bool | int | float | complex | str | bytes | enum.Enum | np.generic | range | None
# Where Gymnasium's wrappers and environments keep what they were made with.
_RECORDED = ("_saved_kwargs", "_ezpickle_args", "_ezpickle_kwargs")
_CHANGING_METHODS = {"append", "extend", "insert", "add", "update", "setdefault", "pop", "clear"}
_DEEPEST = 12


class _Shared(NamedTuple):
    """A global's or a class's value, which counts as code and not as an argument."""

    value: Any


class Recipe:
    """Text that is the same in every process.

    It leaves out what is named for a seed, and what the code itself changes, such as a counter.

    Attributes:
        modules: The modules that define its parts.
        code: The instructions and the globals of the parts that no module has, as in a notebook.
        values: Its bound arguments, its closures' values, and its objects' arguments.
    """

    def __init__(self, *subjects: Any) -> None:
        self._changed: set[tuple[str, str]] = set()
        for _ in range(2):  # The first pass finds what is changed.
            self.modules, self.code, self.values = set[str](), list[str](), list[str]()
            self._seen: dict[int, Any] = {}
            for subject in subjects:
                self._add("", subject, self.values, 0)

    def _add(self, name: str, value: Any, lines: list[str], depth: int) -> None:
        if "seed" in name.lower() or name == "render_mode" or depth > _DEEPEST:
            return
        if isinstance(value, _Shared):
            self._add(name, value.value, self.code, depth)
        elif isinstance(value, _PLAIN | os.PathLike):
            lines.append(f"{name}={value!r}")
        elif isinstance(value, np.ndarray) and value.dtype != object:
            lines.append(f"{name}={value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}")
        elif id(value) not in self._seen:
            self._seen[id(value)] = value
            for key, part in self._parts(value):
                self._add(f"{key}", part, lines, depth + 1)

    def _parts(self, value: Any) -> Iterator[tuple[Any, Any]]:
        if isinstance(value, Mapping):
            yield from ((key if isinstance(key, _PLAIN) else "", x) for key, x in value.items())
        elif isinstance(value, set | frozenset):
            yield "", sorted(repr(x) for x in value if isinstance(x, _PLAIN))
        elif isinstance(value, list | tuple):
            yield from enumerate(value)
        elif isinstance(value, functools.partial):
            yield "", value.func
            yield from _named(value.func, value.args)
            yield from sorted(value.keywords.items())
        elif isinstance(value, types.MethodType):
            yield from (("", value.__func__), ("", value.__self__))
        elif isinstance(value, types.FunctionType):
            yield from self._of_function(value)
        elif isinstance(value, type):
            yield from self._of_class(value)
        elif isinstance(value, types.ModuleType):
            self.modules.add(value.__name__)
        else:
            yield "", type(value)
            yield from _arguments(value)

    def _of_function(self, function: types.FunctionType) -> Iterator[tuple[str, Any]]:
        code, module = function.__code__, function.__module__ or "__main__"
        if module != "__main__" and "<" not in function.__qualname__:
            self.modules.add(module)
            yield "", function.__qualname__
            return
        self.code += instructions(code)
        self._changed.update(_changed_by(code))
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # It is not assigned yet.
                if ("DEREF", name) not in self._changed:
                    yield name, cell.cell_contents
        yield from _named(function, function.__defaults__ or (), last=True)
        yield from (function.__kwdefaults__ or {}).items()
        if module == "__main__" or source_of(module):
            for name in (x.argval for x in _steps(code) if x.opname == "LOAD_GLOBAL"):
                if name in function.__globals__ and ("GLOBAL", name) not in self._changed:
                    yield name, _Shared(function.__globals__[name])

    def _of_class(self, cls: type) -> Iterator[tuple[str, Any]]:
        yield "", cls.__name__
        for base in cls.__mro__:
            if base.__module__ != "__main__" and "<" not in base.__qualname__:
                self.modules.add(base.__module__)
                continue
            for name, member in vars(base).items():
                member = getattr(member, "__func__", getattr(member, "fget", member))
                if isinstance(member, types.FunctionType):
                    yield name, member
                elif name[0] != "_" and ("ATTR", name) not in self._changed:
                    yield name, _Shared(member)


def instructions(function: Any) -> Iterator[str]:
    """A notebook's or a prompt's functions may have no source."""
    code = getattr(function, "__code__", function)
    if isinstance(code, types.CodeType):
        yield f"{code.co_code.hex()} {code.co_names}"
        for constant in code.co_consts:
            if isinstance(constant, types.CodeType):
                yield from instructions(constant)
            else:
                yield repr(sorted(map(repr, constant)) if type(constant) is frozenset else constant)


def _steps(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _steps(constant)


def _changed_by(code: types.CodeType) -> Iterator[tuple[str, str]]:
    """The kind and the name of each variable that it assigns, grows, or assigns an item of."""
    steps = list(_steps(code))
    for index, step in enumerate(steps):
        action, _, kind = step.opname.partition("_")
        grows = any(str(x.argval) in _CHANGING_METHODS for x in steps[index + 1 : index + 2])
        after_key = [x.opname for x in steps[index + 2 : index + 4]]
        # `name[key] += 1` copies both operands first.
        sets_item = after_key[:1] == ["STORE_SUBSCR"] or after_key == ["COPY", "COPY"]
        if kind in ("GLOBAL", "DEREF", "ATTR") and (action == "STORE" or grows or sets_item):
            yield kind, step.argval


@functools.cache
def _changed_in_use(cls: Any) -> set[str]:
    """The attributes that its methods change, other than its constructor and its setters."""
    methods = (x for base in cls.__mro__ for x in vars(base).values() if inspect.isfunction(x))
    used = (x.__code__ for x in methods if not x.__name__.startswith(("__", "set_")))
    return {name for code in used for kind, name in _changed_by(code) if kind == "ATTR"}


def _parameters(function: Any) -> list[str]:
    try:
        return list(inspect.signature(function).parameters)
    except (TypeError, ValueError):
        return []


def _named(function: Any, values: tuple[Any, ...], last: bool = False) -> Iterator[tuple[str, Any]]:
    """Positional values, from the first parameter on or up to the `last`."""
    names = _parameters(function)
    if last:
        names = names[: function.__code__.co_argcount][-len(values) :]
    return zip(itertools.chain(names, itertools.repeat("")), values, strict=False)


def _arguments(value: Any) -> Iterator[tuple[str, Any]]:
    """The attributes that are named as its constructors' parameters, and that stay as they are."""
    held = getattr(value, "__dict__", {})
    if isinstance(value, types.SimpleNamespace | argparse.Namespace):
        yield from held.items()
    kind: type = type(value)
    constructors = (vars(cls).get("__init__") for cls in kind.__mro__)
    names = [name for constructor in constructors for name in _parameters(constructor)]
    kept = held.keys() - _changed_in_use(kind)
    for name in dict.fromkeys([*names, *_RECORDED]):
        yield from ((name, held[key]) for key in (name, f"_{name}") if key in kept)
    yield "", getattr(held.get("spec"), "kwargs", None)
