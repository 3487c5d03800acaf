"""Short digests of the user's code and networks, so that unlike runs are never taken as seeds."""

import ast
import hashlib
import inspect
import pkgutil
import sys
import types
from collections.abc import Iterable, Iterator
from typing import Any

from tf_agents_lite.agents.registry import is_built_in
from tf_agents_lite.interface.config import AgentConfig
from tf_agents_lite.runs.provenance import uncommitted_changes
from tf_agents_lite.settings.run import RunConfig
from tf_agents_lite.settings.user_code import import_module

_NOT_THE_USERS = sys.stdlib_module_names | {"tf_agents_lite"}


def code_digest(run: RunConfig, config: AgentConfig) -> str | None:
    """Of the modules of --imports and --networks, a user's own classes, and edits to this package.

    Comments and layout do not count. Of a script or a notebook only those classes count.
    """
    modules = {*run.imports, *([run.networks.rpartition(":")[0]] if run.networks else [])}
    parts = list(_instructions(run.env)) if callable(run.env) else []
    if not is_built_in(type(config)):
        for cls in (*type(config).__mro__, *agent_class_of(config).__mro__):
            if cls.__module__ == "__main__":
                parts += [x for member in vars(cls).values() for x in _instructions(member)]
            elif cls.__module__.partition(".")[0] not in _NOT_THE_USERS:
                modules.add(cls.__module__)
    parts += [_syntax(import_module(name, name)) for name in sorted(modules)]
    return digest(filter(None, [*parts, uncommitted_changes()]))


def agent_class_of(config: AgentConfig) -> type:
    named = config.agent_class
    return pkgutil.resolve_name(named) if isinstance(named, str) else named


def digest(parts: Iterable[str]) -> str | None:
    text = "\n".join(parts)
    return hashlib.sha256(text.encode()).hexdigest()[:8] if text else None


def _syntax(module: types.ModuleType) -> str:
    try:
        return ast.unparse(ast.parse(inspect.getsource(module)))
    except (OSError, TypeError):  # It is compiled, or an empty file.
        return module.__name__


def _instructions(function: Any) -> Iterator[str]:
    """A notebook's or a prompt's functions may have no source."""
    code = getattr(function, "__code__", function)
    if isinstance(code, types.CodeType):
        yield f"{code.co_code.hex()} {code.co_names}"
        for constant in code.co_consts:
            if isinstance(constant, types.CodeType):
                yield from _instructions(constant)
            else:
                yield repr(sorted(map(repr, constant)) if type(constant) is frozenset else constant)
