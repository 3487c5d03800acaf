"""Crosses lists of flag values."""

import itertools
import math
import re
from collections.abc import Iterator

from tf_agents_lite.errors import UserError
from tf_agents_lite.reports.inputs.suites import SWEEP_MARK
from tf_agents_lite.settings.flagfile import Setting
from tf_agents_lite.settings.secrets import told_apart, without_secrets

MOST_RUNS = 10_000


def sweep_points(sweep: str | None) -> list[tuple[Setting, ...]]:
    """Every combination in a text such as `gamma=0.9,0.99;layers=[64,64],[256,256]`."""
    axes: dict[str, list[Setting]] = {}
    for axis in filter(None, _split(sweep or "", ";")):
        match = re.fullmatch(r"-{0,2}([A-Za-z_][\w-]*)\s*=(.*)", axis)
        values = list(_split(match[2], ",")) if match else []
        if not match or not all(values):
            raise UserError(
                f"--sweep must look like gamma=0.9,0.99, not {without_secrets(axis)!r}."
            )
        name = match[1].replace("-", "_")
        if name in axes or len(set(values)) < len(values):
            raise UserError(f"--sweep lists {name}, or one of its values, twice.")
        axes[name] = [Setting(name, value) for value in values]
    check_run_count(math.prod(map(len, axes.values())))
    return list(itertools.product(*axes.values()))


def labels_of(points: list[tuple[Setting, ...]]) -> list[str]:
    """What each point adds to its entry's name, and so to its folder's. It holds no secret."""
    shown = {
        axis[0].name: told_apart((str(setting.value) for setting in axis), axis[0].name)
        for axis in zip(*points, strict=True)
    }
    return [
        "".join(f"{SWEEP_MARK}{s.name}={shown[s.name][str(s.value)]}" for s in point)
        for point in points
    ]


def check_run_count(count: int) -> None:
    if count > MOST_RUNS:
        raise UserError(
            f"reproduce plans at most {MOST_RUNS:,} runs, and this would be {count:,}. Lower "
            "--seeds, or shorten --sweep."
        )


def _split(text: str, separator: str) -> Iterator[str]:
    """Splits outside brackets only, so that a value can be a list or JSON."""
    depth = start = 0
    for index, character in enumerate(text):
        depth += (character in "[({") - (character in "])}")
        if character == separator and depth == 0:
            yield text[start:index].strip()
            start = index + 1
    yield text[start:].strip()
