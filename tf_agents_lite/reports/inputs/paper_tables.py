"""What a suite takes from its paper: the layout of the tables, and the claims."""

from collections.abc import Iterator
from typing import Self

from pydantic import Field, PositiveFloat, model_validator

from tf_agents_lite.reports.inputs.toml_files import Items, Table


class Claim(Table):
    text: str
    measure: str
    ranking: Items[str | float] = Field(min_length=2)  # Entries, or a number. The best is first.
    within: PositiveFloat | None = None  # The claim is then that the two are this close.

    @property
    def entries(self) -> list[str]:
        return [name for name in self.ranking if isinstance(name, str)]

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        if len(set(self.entries)) < len(self.entries) or len(self.ranking) > len(self.entries) + 1:
            raise ValueError(
                "a claim's ranking may name each entry once, and hold one number at most."
            )
        if self.within and len(self.ranking) > 2:
            raise ValueError("a claim with `within` needs a ranking of exactly two items.")
        return self


class Column(Table):
    label: str
    measure: str
    percent: bool = False


class TableRow(Table):
    labels: Items[str]  # One under each heading.
    entries: Items[str]  # One for each group of columns.


class Profile(Table):
    """A plot of the scores KEY/NUMBER against that number, as of success against radius."""

    key: str
    x_label: str
    y_label: str
    mark: float | None = None


class PaperTable(Table):
    name: str = Field(pattern=r"^\w[\w.+-]*$")  # For --only. The parts of one table share it.
    title: str
    description: str = ""
    headings: Items[str] = Field(min_length=1)
    groups: Items[str] = Field(("",), min_length=1)  # The columns repeat under each.
    columns: Items[Column] = Field(min_length=1)
    rows: Items[TableRow] = Field(min_length=1)
    claims: Items[Claim] = ()
    curves: Items[str] = ()
    profiles: Items[Profile] = ()

    @property
    def entries(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.needs()))

    def needs(self) -> Iterator[tuple[str, str]]:
        """Each entry with each measure that is read from it."""
        for row in self.rows:
            yield from ((name, column.measure) for name in row.entries for column in self.columns)
        yield from ((name, claim.measure) for claim in self.claims for name in claim.entries)

    @model_validator(mode="after")
    def _rows_fit(self) -> Self:
        labels, entries = len(self.headings), len(self.groups)
        for number, row in enumerate(self.rows, 1):
            if (len(row.labels), len(row.entries)) != (labels, entries):
                raise ValueError(
                    f"row {number} needs a label for each heading ({labels}), and an entry for "
                    f"each group ({entries})."
                )
        return self
