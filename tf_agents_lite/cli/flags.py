"""absl flags derived from option classes, and the way every binary ends."""

import contextlib
import io
import os
import sys
import textwrap
import traceback
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from absl import flags

from tf_agents_lite.errors import UserError
from tf_agents_lite.runtime import own_process
from tf_agents_lite.settings.flagfile import Setting
from tf_agents_lite.settings.options import Option, Options, describe
from tf_agents_lite.settings.resolve import OptionsT, build, find_option, read_values
from tf_agents_lite.settings.secrets import scrubbed

_WIDTH = 80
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
        exit_with_help(usage, {"Flags": _own_first(cls)})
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
    values = flags.FlagValues()
    flags.DEFINE(_Parser(option), option.name, option.format(option.default), option.help, values)
    flag = values[option.name]
    flag.parse(text)
    return flag.value


def wants_help(settings: Iterable[Setting]) -> bool:
    return any(setting.name in _HELP_FLAGS for setting in settings)


def exit_with_help(usage: str, sections: Mapping[str, Iterable[Option]], *end: str) -> None:
    """Keeps the order given. absl's own help sorts by name."""
    print(usage.strip())
    for title, options in sections.items():
        print(f"\n{title}:", *map(_help_of, options), sep="\n")
    for paragraph in end:
        print(f"\n{textwrap.fill(paragraph, _WIDTH)}")
    sys.exit(0)


def _own_first(cls: type[Options]) -> list[Option]:
    return sorted(describe(cls).values(), key=lambda x: x.name not in cls.__annotations__)


def _help_of(option: Option) -> str:
    form = f"--[no]{option.name}" if option.kind is bool else f"--{option.name}"
    choices = f"={'|'.join(option.choices)}" if option.choices else ""
    default = f" (default: {shown})" if (shown := option.format(option.default)) else ""
    text = textwrap.fill(option.help, _WIDTH - 6, break_on_hyphens=False)
    return f"  {form}{choices}{default}\n{textwrap.indent(text, ' ' * 6)}"


class _Parser(flags.ArgumentParser):
    def __init__(self, option: Option) -> None:
        self._option = option

    def parse(self, argument: Any) -> Any:
        return self._option.parse(argument) if isinstance(argument, str) else argument
