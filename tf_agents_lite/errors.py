"""The errors that a user can act on. The binaries print them without a traceback."""

import importlib
import sys
from types import ModuleType


class UserError(Exception):
    """A mistake in a flag, a file, a space or a call."""


class NumericsError(UserError):
    """A loss, a gradient or an environment gave NaN or infinity."""


class Interrupted(UserError):
    """A signal ended the work early, after its state was saved."""


class ActorsFailed(UserError):
    """Remote actors cannot go on, while the learner's own state is sound."""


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
