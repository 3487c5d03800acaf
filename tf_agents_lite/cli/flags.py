"""absl flags derived from option classes, and the way every binary ends."""

import contextlib
import io
import os
import sys
import traceback
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from absl import flags

from tf_agents_lite.errors import UserError
from tf_agents_lite.runtime import own_process
from tf_agents_lite.settings.flagfile import Setting
from tf_agents_lite.settings.options import Option, Options, describe
from tf_agents_lite.settings.resolve import OptionsT, build, find_option, read_values
from tf_agents_lite.settings.secrets import scrubbed

_HELP_FLAGS = ("help", "h", "helpfull", "helpshort")
_format_warning = warnings.formatwarning  # Gymnasium warns with a subprocess's traceback.


@contextlib.contextmanager
def binary() -> Iterator[None]:
    """Decorates a binary's `main`. A user's mistake ends it with a message and no traceback."""
    sys.path.append("")  # So that a console script finds --env=module:factory, as `python` does.
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name may hold what the terminal cannot show.
        sys.stdout.reconfigure(errors="backslashreplace")
    own_process()
    warnings.formatwarning = lambda *warning, **place: scrubbed(_format_warning(*warning, **place))
    try:
        yield
    except BrokenPipeError:  # As from `--help | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except UserError as error:
        sys.exit(scrubbed(f"error: {error}"))
    except Exception:  # Most often the user's own, whose text may quote a secret.
        sys.exit(scrubbed(traceback.format_exc()).rstrip())
    except KeyboardInterrupt:
        sys.exit("error: Interrupted.")


def parse_options(cls: type[OptionsT], settings: Sequence[Setting], usage: str) -> OptionsT:
    if wants_help(settings):
        exit_with_help(usage, {"Flags": cls})
    return build(cls, read_values(settings, describe(cls), parse_with_absl))


def split_own(
    cls: type[Options], settings: Iterable[Setting]
) -> tuple[list[Setting], list[Setting]]:
    """Separates the settings that `cls` knows, and --help, from the others."""
    own: list[Setting] = []
    others: list[Setting] = []
    for setting in settings:
        known = setting.name in _HELP_FLAGS or find_option(setting, describe(cls))
        (own if known else others).append(setting)
    return own, others


def parse_with_absl(option: Option, text: str) -> Any:
    flag = _define(option, flags.FlagValues())
    flag.parse(text)
    return flag.value


def wants_help(settings: Iterable[Setting]) -> bool:
    return any(setting.name in _HELP_FLAGS for setting in settings)


def exit_with_help(usage: str, sections: dict[str, type[Options]]) -> None:
    print(usage.strip())
    for title, cls in sections.items():
        flag_values = flags.FlagValues()
        for option in describe(cls).values():
            _define(option, flag_values, section=title)
        print(flag_values.module_help(title))
    sys.exit(0)


class _Parser(flags.ArgumentParser):
    def __init__(self, option: Option) -> None:
        self._option = option
        self.syntactic_help = "<" + "|".join(option.choices) + ">" if option.choices else ""

    def parse(self, argument: Any) -> Any:
        return self._option.parse(argument) if isinstance(argument, str) else argument


def _define(option: Option, flag_values: flags.FlagValues, section: str = __name__) -> flags.Flag:
    default = option.format(option.default)
    flags.DEFINE(
        _Parser(option), option.name, default, option.help, flag_values, module_name=section
    )
    flag_values[option.name].default_as_str = repr(default)
    return flag_values[option.name]
