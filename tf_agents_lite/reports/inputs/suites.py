"""Suites: the presets of a paper with its baselines, and what to report of them."""

import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import pydantic

from tf_agents_lite.errors import UserError
from tf_agents_lite.reports.inputs.measures import DEFAULT_MEASURES, Measure
from tf_agents_lite.reports.inputs.paper_tables import Claim, PaperTable
from tf_agents_lite.reports.inputs.toml_files import Count, Items, Table, Whole, read_toml
from tf_agents_lite.settings.flagfile import Setting, expand_includes, split_arguments
from tf_agents_lite.settings.presets import nearest, presets_dir

DEFAULT_SEEDS = 3
VARIANT_MARK = "+"  # As in ddpg_pendulum+myopic.
SWEEP_MARK = "@"  # As in ddpg_pendulum@gamma=0.9.


@dataclasses.dataclass(frozen=True)
class Entry:
    """One configuration, to be run with several seeds."""

    name: str
    preset: str | None = None
    flags: tuple[Setting, ...] = ()
    seeds: int = DEFAULT_SEEDS  # With 0 it is listed, but runs only when asked for by name.
    measures: tuple[Measure, ...] = DEFAULT_MEASURES
    curves: tuple[str, ...] = ()
    task: str | None = None
    note: str | None = None
    paper_env_steps: int | None = None
    # A pairing trains nothing. It plays the host's team with these sides from other entries.
    host: str | None = None
    sides: tuple[tuple[str, str], ...] = ()

    @property
    def trained(self) -> list[str]:
        """The entries whose runs give this one its scores."""
        return [self.host, *(guest for _, guest in self.sides)] if self.host else [self.name]

    def measure(self, key: str) -> Measure:
        known = {measure.key: measure for measure in self.measures}
        if key not in known:
            raise UserError(
                f"{key!r} is not among the measures of {self.name}.{nearest(key, known)}"
            )
        return known[key]

    def settings(self) -> list[Setting]:
        preset = [Setting("preset", self.preset)] if self.preset else []
        return expand_includes([*preset, *self.flags])


@dataclasses.dataclass(frozen=True)
class Suite:
    name: str
    title: str
    description: str
    entries: tuple[Entry, ...]
    tables: tuple[PaperTable, ...] = ()
    claims: tuple[Claim, ...] = ()  # Those that belong to no table.
    summary: tuple[str, ...] = ()  # The entries and tables that the results page shows.

    def entry(self, name: str) -> Entry:
        return _named(name, {entry.name: entry for entry in self.entries})


class _Inherited(Table):
    """The keys that an entry takes from its suite, unless it has its own."""

    flags: Items[str] = ()
    seeds: Annotated[Whole, pydantic.Field(ge=0)] = DEFAULT_SEEDS
    measures: Items[Measure] = ()
    curves: Items[str] = ()
    paper_env_steps: Count | None = None


class _EntryTable(_Inherited):
    name: str | None = None
    preset: str | None = None
    presets: Items[str] = ()
    variants: Items[str] = ()
    task: str | None = None
    note: str | None = None


class _PairingTable(Table):
    name: str
    entry: str
    sides: dict[str, str] = pydantic.Field(min_length=1)


class _SuiteFile(_Inherited):
    title: str | None = None
    description: str = ""
    variants: dict[str, Items[str]] = pydantic.Field(default_factory=dict)
    entries: Items[_EntryTable] = ()
    pairings: Items[_PairingTable] = ()
    tables: Items[PaperTable] = ()
    claims: Items[Claim] = ()
    summary: Items[str] = ()


def base_name(name: str) -> str:
    """The entry that a point of a sweep came from."""
    return name.partition(SWEEP_MARK)[0]


def all_suites() -> list[Suite]:
    return [read_suite(path) for path in _suite_paths().values()]


def find_suite(name: str) -> Suite:
    """A suite of the project by its name, or a user's by its path."""
    if name.endswith(".toml"):
        return read_suite(Path(name).expanduser())
    paths = _suite_paths()
    if name not in paths:
        hint = nearest(name, paths) or f" The suites are {', '.join(paths)}."
        raise UserError(f"There is no suite {name!r}.{hint}")
    return read_suite(paths[name])


def read_suite(path: Path) -> Suite:
    file = read_toml(path, _SuiteFile)
    entries: dict[str, Entry] = {}
    place = str(path)
    try:
        shared = _flags(file.flags, path, place)
        variants = {name: _flags(words, path, place) for name, words in file.variants.items()}
        for number, table in enumerate(file.entries, 1):
            place = f"{path}, entries number {number}"
            inherited = {
                key: getattr(table if key in table.model_fields_set else file, key)
                for key in ("seeds", "curves", "paper_env_steps")
            }
            base = Entry(
                name="",
                flags=shared + _flags(table.flags, path, place),
                measures=table.measures or file.measures or DEFAULT_MEASURES,
                task=table.task,
                **inherited,
            )
            for entry in _entries(table, base, variants):
                _add(entry, entries)
        if not entries:
            raise UserError("there are no [[entries]].")
        trained = dict(entries)
        for number, pairing in enumerate(file.pairings, 1):
            place = f"{path}, pairings number {number}"
            _add(_pairing(pairing, trained), entries)
        for number, paper_table in enumerate(file.tables, 1):
            place = f"{path}, tables number {number}"
            _check_table(paper_table, entries)
        for number, claim in enumerate(file.claims, 1):
            place = f"{path}, claims number {number}"
            for name in claim.entries:
                _named(name, entries).measure(claim.measure)
        place = f"{path}, summary"
        for name in set(file.summary) - {table.name for table in file.tables}:
            _named(name, entries)
    except UserError as error:
        raise UserError(f"{place}: {error}") from None
    title, listed = file.title or path.stem, tuple(entries.values())
    return Suite(path.stem, title, file.description, listed, file.tables, file.claims, file.summary)


def _add(entry: Entry, entries: dict[str, Entry]) -> None:
    if not re.fullmatch(r"\w[\w.+-]*", entry.name):
        raise UserError(f"a name has letters, digits and _.+- only, not {entry.name!r}.")
    if entries.setdefault(entry.name, entry) is not entry:
        raise UserError(f"{entry.name} is listed twice. Give one of them its own name.")


def _named(name: str, entries: dict[str, Entry]) -> Entry:
    if name not in entries:
        raise UserError(f"there is no entry {name!r}.{nearest(name, entries)}")
    return entries[name]


def _pairing(table: _PairingTable, trained: dict[str, Entry]) -> Entry:
    host, *guests = (_named(name, trained) for name in (table.entry, *table.sides.values()))
    seeds, sides = min(x.seeds for x in (host, *guests)), tuple(table.sides.items())
    return dataclasses.replace(
        host, name=table.name, seeds=seeds, note=None, host=host.name, sides=sides
    )


def _check_table(table: PaperTable, entries: dict[str, Entry]) -> None:
    if table.name in entries:
        raise UserError(f"{table.name} names an entry too, so --only could mean either.")
    for name, key in table.needs():
        _named(name, entries).measure(key)
    for name in (name for row in table.rows for name in row.entries):
        # A record keeps only the curves of its entry.
        if lacking := [series for series in table.curves if series not in entries[name].curves]:
            raise UserError(f"{lacking[0]!r} is not among the curves of {name}.")


def _suite_paths() -> dict[str, Path]:
    return {path.stem: path for path in sorted((presets_dir() / "suites").glob("*.toml"))}


def _entries(
    table: _EntryTable, base: Entry, variants: dict[str, tuple[Setting, ...]]
) -> Iterator[Entry]:
    if bool(table.presets) == bool(table.name or table.preset):
        raise UserError("give either presets, or a name, a preset or both.")
    for preset in table.presets or [table.preset]:
        name = table.name or str(preset)
        yield dataclasses.replace(base, name=name, preset=preset, note=table.note)
        for variant in table.variants:
            if variant not in variants:
                raise UserError(f"[variants] has no {variant!r}.{nearest(variant, variants)}")
            varied, flags = name + VARIANT_MARK + variant, base.flags + variants[variant]
            yield dataclasses.replace(base, name=varied, preset=preset, flags=flags)


def _flags(words: tuple[str, ...], path: Path, place: str) -> tuple[Setting, ...]:
    """A flagfile is found from the suite's folder."""
    return tuple(
        Setting(
            name,
            str(path.parent / Path(value).expanduser()) if name == "flagfile" and value else value,
            f"{place}: ",
        )
        for name, value, _ in split_arguments(words)
    )
