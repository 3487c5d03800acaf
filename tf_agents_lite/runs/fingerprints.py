"""Short digests of the user's code and environment, which no flag shows."""

import ast
import contextlib
import functools
import hashlib
import inspect
import json
import pkgutil
import sys
import types
from collections.abc import Iterable, Iterator
from typing import Any

from tf_agents_lite.agents.registry import is_built_in
from tf_agents_lite.errors import UserError
from tf_agents_lite.interface.config import AgentConfig
from tf_agents_lite.runs.provenance import uncommitted_changes
from tf_agents_lite.runs.recipes import Recipe, instructions
from tf_agents_lite.runs.user_modules import NOT_THE_USERS, source_of, with_imports
from tf_agents_lite.settings.run import RunConfig
from tf_agents_lite.settings.secrets import setting_variables
from tf_agents_lite.settings.user_code import import_module, import_name


def digests(run: RunConfig, config: AgentConfig) -> dict[str, str | None]:
    """Comments and layout do not count. Of a script or a notebook, only what the run uses does."""
    modules = set(run.imports)
    if run.networks:
        import_name(run.networks, f"--networks={run.networks}")
        modules.add(run.networks.rpartition(":")[0])
    parts = list(instructions(run.env)) if callable(run.env) else []
    classes = [] if is_built_in(type(config)) else [type(config), agent_class_of(config)]
    for cls in (base for own in classes for base in own.__mro__):
        if cls.__module__ == "__main__":
            parts += [x for member in vars(cls).values() for x in instructions(member)]
        elif cls.__module__.partition(".")[0] not in NOT_THE_USERS:
            modules.add(cls.__module__)
    parts += [_syntax(import_module(name, name)) for name in sorted(modules)]
    imported = [text for name, text in with_imports(modules).items() if name not in modules]
    imported += code_of(cls for cls in classes if cls.__module__ == "__main__")
    code = digest(filter(None, [*parts, uncommitted_changes()]))
    return {"code": code, "imported_code": digest(imported)} | _of_environment(run)


def code_of(subjects: Iterable[Any]) -> list[str]:
    """The user's own code behind these classes and functions."""
    recipe = Recipe(*subjects)
    return [*recipe.code, *with_imports(recipe.modules).values()]


def agent_class_of(config: AgentConfig) -> type:
    named = config.agent_class
    return pkgutil.resolve_name(named) if isinstance(named, str) else named


def digest(parts: Iterable[str]) -> str | None:
    text = "\n".join(parts)
    return hashlib.sha256(text.encode()).hexdigest()[:8] if text else None


def _of_environment(run: RunConfig) -> dict[str, str | None]:
    """A name's own text is a flag. An environment from Python has its arguments within it."""
    wrappers = (name for x in run.wrappers for name in (x if isinstance(x, dict) else [x]))
    modules = {str(name).rpartition(":")[0] for name in (run.env_name, *wrappers)}
    is_named = not run.env_name.startswith("<")
    recipe = Recipe(*_registered(run.env_name)) if is_named else Recipe(run.env)
    if is_named:
        modules |= {x.rpartition(":")[0] for x in _registered(run.env_name) if isinstance(x, str)}
    code = [*recipe.code, *with_imports(modules | recipe.modules).values()]
    variables = setting_variables([run.env_kwargs, run.eval_env_kwargs, run.wrappers])
    code += [json.dumps(variables)] * bool(variables) + recipe.values * is_named
    return {
        "env_code": _slow_digest("\n".join(code)),
        "env_arguments": None if is_named else _slow_digest("\n".join(recipe.values)),
    }


def _registered(name: str) -> Iterator[Any]:
    """What a Gymnasium id stands for, if it is registered with the user's own code."""
    module, _, name = name.rpartition(":")
    if module and name.isidentifier():  # A factory, whose module may be slow to import.
        return
    if source_of(module):
        with contextlib.suppress(UserError):  # Making the environment will say so.
            import_module(module, module)
    if spec := getattr(sys.modules.get("gymnasium"), "registry", {}).get(name):
        entry = spec.entry_point
        home = (
            entry.rpartition(":")[0] if isinstance(entry, str) else getattr(entry, "__module__", "")
        )
        if home == "__main__" or source_of(home):
            yield from (entry, spec.kwargs, spec.max_episode_steps)


@functools.cache
def _slow_digest(text: str) -> str | None:
    """The text may hold a password, which a quick hash would let someone guess."""
    if not text:
        return None
    return hashlib.scrypt(text.encode(), salt=b"tf_agents_lite", n=2**14, r=8, p=1, dklen=4).hex()


def _syntax(module: types.ModuleType) -> str:
    try:
        return ast.unparse(ast.parse(inspect.getsource(module)))
    except (OSError, TypeError):  # It is compiled, or an empty file.
        return module.__name__
