"""The syntax of a user's modules, and of those of theirs that they import. Nothing is run."""

import ast
import contextlib
import importlib.machinery
import importlib.util
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path

NOT_THE_USERS = sys.stdlib_module_names | {"tf_agents_lite"}
_INSTALLED = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]


def with_imports(names: Iterable[str]) -> dict[str, str]:
    """Each module's source without its comments and layout. Installed packages are left out."""
    found: dict[str, str] = {}
    waiting = list(names)
    while waiting:
        if (name := waiting.pop()) not in found and (path := source_of(name)):
            with contextlib.suppress(OSError, SyntaxError, ValueError):
                tree = ast.parse(path.read_bytes())
                found[name] = ast.unparse(tree)
                package = name if path.stem == "__init__" else name.rpartition(".")[0]
                waiting += _imported(tree, package)
    return dict(sorted(found.items()))


def source_of(name: str) -> Path | None:
    """The file of a module, if it is the user's own."""
    top, *rest = name.split(".")
    if not top.isidentifier() or top in NOT_THE_USERS or top == "__main__":
        return None
    try:
        spec = importlib.util.find_spec(top)
    except ValueError:  # It was made in memory.
        return None
    for part in rest:
        places = spec and spec.submodule_search_locations
        spec = importlib.machinery.PathFinder.find_spec(part, list(places)) if places else None
    if spec is None or not (spec.origin or "").endswith(".py"):
        return None
    path = Path(str(spec.origin))
    return None if any(map(path.is_relative_to, _INSTALLED)) else path


def _imported(tree: ast.Module, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with contextlib.suppress(ImportError):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
