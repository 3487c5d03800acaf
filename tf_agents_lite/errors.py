"""The errors that a user can act on. The binaries print them without a traceback."""

import importlib
import sys
from collections.abc import Callable
from types import ModuleType
from typing import TypeVar

T = TypeVar("T")


class UserError(Exception):
    """A mistake in a flag, a file, a space or a call."""


class NumericsError(UserError):
    """A loss, a gradient or an environment gave NaN or infinity."""


class Interrupted(UserError):
    """A signal ended the work early, after its state was saved."""


class ActorsFailed(UserError):
    """Remote actors cannot go on, while the learner's own state is sound."""


class MaskAppeared(UserError):
    """Agents, which are the arguments, got an action mask after their policy was built."""

    def __str__(self) -> str:
        return (
            f"The environment gives agent {self.args[0]!r} an action mask, and this policy takes "
            "none. Evaluate the run's folder, or train it further to get an export that takes one."
        )


def heeding_masks(attempt: Callable[[frozenset[str]], T]) -> T:
    """Calls `attempt` again, with the agents that have got a mask, whenever one more does."""
    masked: frozenset[str] = frozenset()
    while True:
        try:
            return attempt(masked)
        except MaskAppeared as error:
            if masked.issuperset(error.args):
                raise
            masked = masked.union(error.args)


def import_extra(module: str, extra: str) -> ModuleType:
    """Imports an optional dependency, or says how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise missing_extra(module, extra) from error


def missing_extra(what: str, extra: str) -> UserError:
    return UserError(
        f"{what} is not installed. In the tf_agents_lite checkout, run: pip install '.[{extra}]'"
    )


def warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)
