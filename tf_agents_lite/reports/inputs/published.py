"""Other people's figures and curves, to set beside ours."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, model_validator

from tf_agents_lite.reports.inputs.toml_files import Count, Items, Table, read_toml
from tf_agents_lite.settings.presets import presets_dir

DEFAULT_TOLERANCE = 0.05  # Of the figure's size, where no spread over seeds is published.


class Citation(Table):
    label: str
    source: str
    beside: Items[str] = ()  # With none, it stands beside every entry on its environment.
    env: str | None = None


class _Conditions(Table):
    """How a figure came about, and how it is to be judged."""

    env_kwargs: dict[str, Any] | None = None
    env_steps: int | None = None
    episodes: Count | None = None
    spread: NonNegativeFloat | None = None
    spread_over: Literal["seeds", "episodes"] = "seeds"
    tolerance: NonNegativeFloat | None = None
    goal: bool = False  # The budget is a limit within which the value is to be reached.
    not_comparable: str | None = None
    any_version: bool = False  # It is also judged on another version of its environment.


class Figure(Citation, _Conditions):
    value: float
    measure: str | None = None  # None is the first measure of the entry that it stands beside.

    @property
    def margin(self) -> float:
        """How far from the value a score still matches."""
        if self.tolerance is not None:
            return self.tolerance
        # A spread over episodes says how episodes differ, not how runs do.
        if self.spread is not None and self.spread_over == "seeds":
            return self.spread
        return DEFAULT_TOLERANCE * abs(self.value)


class OutsideCurve(Citation):
    env_steps: Items[float] = ()
    values: Items[float]
    wall_seconds: Items[float] | None = None
    series: str | None = None  # None is the first series that is drawn.


@dataclasses.dataclass(frozen=True)
class Published:
    figures: tuple[Figure, ...] = ()
    curves: tuple[OutsideCurve, ...] = ()

    def __add__(self, other: "Published") -> "Published":
        return Published(self.figures + other.figures, self.curves + other.curves)


class _Placed(Citation):
    """Unlike a user's CSV, a file of the project says where each thing belongs."""

    beside: Items[str] = Field(min_length=1)
    env: str


class _StatedConditions(_Conditions):
    env_kwargs: dict[str, Any] = Field(default_factory=dict)
    env_steps: Count | None = None

    @model_validator(mode="after")
    def _one_budget(self) -> Self:
        if self.env_steps and self.episodes:
            raise ValueError("give the budget once, as env_steps or as episodes.")
        return self


class _FigureTable(_Placed, _StatedConditions, Figure):
    measure: str


class _Grid(_StatedConditions):
    """Figures that differ only in their entry, measure and value."""

    label: str
    source: str
    env: str
    measures: Items[str] = Field(min_length=1)
    values: dict[str, Items[float]] = Field(min_length=1)

    @model_validator(mode="after")
    def _a_value_for_each_measure(self) -> Self:
        for name, values in self.values.items():
            if len(values) != len(self.measures):
                raise ValueError(
                    f"{name} has {len(values)} values for {len(self.measures)} measures."
                )
        return self

    def figures(self) -> Iterator[Figure]:
        shared = self.model_dump(exclude={"measures", "values"})
        for name, values in self.values.items():
            for measure, value in zip(self.measures, values, strict=True):
                yield Figure(beside=(name,), measure=measure, value=value, **shared)


class _CurveTable(_Placed, OutsideCurve):
    series: str
    every_env_steps: Count | None = None

    @model_validator(mode="after")
    def _a_step_for_each_value(self) -> Self:
        every, count = self.every_env_steps, len(self.values)
        steps = tuple(range(every, every * count + 1, every)) if every else self.env_steps
        if not count or len(steps) != count:
            raise ValueError(f"there are {count} values for {len(steps)} env_steps.")
        return self.model_copy(update={"env_steps": steps})


class _File(Table):
    figures: Items[_FigureTable] = ()
    grids: Items[_Grid] = ()
    curves: Items[_CurveTable] = ()


def all_published() -> Published:
    paths = sorted((presets_dir() / "published").glob("*.toml"))
    return sum(map(read_published, paths), Published())


def read_published(path: Path) -> Published:
    file = read_toml(path, _File)
    gridded = (figure for grid in file.grids for figure in grid.figures())
    return Published((*file.figures, *gridded), file.curves)
