"""Imports the modules and the names that flags point to."""

import functools
import importlib
import sys
from collections.abc import Iterable
from types import ModuleType
from typing import Any

from tf_agents_lite.errors import UserError, missing_extra
from tf_agents_lite.runtime import start_tensorflow
from tf_agents_lite.settings.presets import nearest

# The extra that brings each package in which environments live.
EXTRAS = {"mujoco": "mujoco", "pygame": "video", "pettingzoo": "pettingzoo", "mpe2": "pettingzoo"}


def import_modules(names: Iterable[str]) -> None:
    """Those of --imports, which may define algorithms."""
    for name in names:
        if name not in sys.modules:
            start_tensorflow()  # First, so that the module does not start it with other settings.
        import_module(name, f"--imports={name}")


def import_module(name: str, flag: str) -> ModuleType:
    """`flag` is what the user typed, for a message."""
    if name.endswith(".py") or not all(part.isidentifier() for part in name.split(".")):
        raise UserError(f"{flag}: write a module as `import` does, as my_code or package.module.")
    # A stranger's run folder could name os:system, and give its argument in --env_kwargs.
    if name.partition(".")[0] in sys.stdlib_module_names:
        raise UserError(f"{flag} is part of Python itself, and no code of yours.")
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        missing = error.name or ""
        if missing in EXTRAS:
            raise missing_extra(missing, EXTRAS[missing]) from error
        if (name + ".").startswith(missing + "."):
            raise UserError(f"{flag}: there is no module {missing!r}.") from error
        raise


def import_name(path: str, flag: str) -> Any:
    """What `module:name` names."""
    module_name, colon, name = path.rpartition(":")
    if not colon:
        raise UserError(f"{flag}: write it as module:name.")
    module = import_module(module_name, flag)
    if not hasattr(module, name):
        raise UserError(f"{flag}: {module_name} has no {name}.{nearest(name, dir(module))}")
    found = getattr(module, name)
    home = str(getattr(found, "__module__", "")).partition(".")[0]
    if callable(found) and home in sys.stdlib_module_names and type(found) is not functools.partial:
        raise UserError(f"{flag} is part of Python itself, and no code of yours.")
    return found


def name_of(value: Any) -> str:
    """`module:name` where another process can import it by that, and else `<a description>`."""
    module, name = getattr(value, "__module__", ""), getattr(value, "__qualname__", "")
    if module != "__main__" and getattr(sys.modules.get(module), name, None) is value:
        return f"{module}:{name}"
    inner = getattr(value, "unwrapped", value)
    described = getattr(getattr(value, "spec", None), "id", None) or type(inner).__name__
    return f"<{name.rpartition('.')[2].strip('<>') or described}>"
